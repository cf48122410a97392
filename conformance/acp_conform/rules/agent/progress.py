"""Rules on what the agent tells of its work: a tool's start and name, a compaction, and how work ended."""

from collections.abc import Iterator
from itertools import groupby, takewhile
from typing import Any

from ...history import At, History, Session
from ...history.model import FINAL_STATUSES, QUIET_WINDOW
from ...history.sessions import commands_of
from ...history.turns import permission_subject
from ...history.updates import kept_updates, sessions_of
from ...protocol import dig
from ..base import Finding, inapplicable, passed, rule, violated
from .permission import refusal_of
from .tools import tool_of


@rule(
    "tool.in-progress",
    "agent",
    "should",
    "warning",
    source="v1/prompt-turn#5-tool-invocation-and-status-reporting",
    fix="Send the status in_progress when the tool starts, so that the client stops showing it as waiting.",
)
def in_progress(history: History) -> Iterator[Finding]:
    """A command that runs is marked `in_progress` before its final status. A cancelled turn is not judged."""
    for turn in history.turns:
        for command in turn.commands:
            tool = tool_of(turn, command)
            if tool is None or not command.started or turn.cancel or refusal_of(turn, command):
                continue
            asked = [(call.at, permission_subject(call)) for call in turn.permissions]
            statuses = tool.statuses + [(at, c.get("status")) for at, c in asked if c.get("toolCallId") == tool.id]
            ended, last = tool.status_at()
            if marked := [at for at, status in statuses if status == "in_progress"]:
                yield passed("", marked[0])
            elif last in FINAL_STATUSES and not any(status.startswith("_") for _, status in tool.statuses):
                yield violated("A command ran, but its tool call was never in_progress.", command.started, ended)
    yield inapplicable("No tool call could be matched to a command that ran to its end.")


@rule(
    "tool.named",
    "agent",
    "should",
    "warning",
    source="v1/tool-calls#creating",
    fix="Put the name under which the model called the tool in the tool call's name.",
)
def named(history: History) -> Iterator[Finding]:
    """The tool call of a command that the scripted model asked for by name, and that ran, has a `name` by its end."""
    for session in sessions_of(history):
        given = {str(note["id"]) for note in kept_updates(session, "named")}
        for turn in session.turns:
            subjects = map(permission_subject, turn.permissions)
            given.update(str(subject.get("toolCallId")) for subject in subjects if subject.get("name"))
            for command in turn.commands:
                if not command.started or turn.cancel or (tool := tool_of(turn, command)) is None:
                    continue
                ended, status = tool.status_at()
                if tool.id in given:
                    yield passed("", tool.at)
                elif status in FINAL_STATUSES:
                    yield violated("A tool call ended without ever having a name.", command.at, ended)
    yield inapplicable("No tool call could be matched to a command that ran to its end.")


@rule(
    "compaction.unique-id",
    "agent",
    "must",
    "error",
    source="v1/prompt-turn#session-compaction",
    fix="Give each compaction of a session a new compactionId.",
)
def compaction_id(history: History) -> Iterator[Finding]:
    """A compaction that has ended does not begin again under its id, other than in a replay."""
    for session in sessions_of(history):
        ended: dict[str, At] = {}
        for note in kept_updates(session, "compaction_update"):
            if note["restoring"] or not isinstance(id := note["compactionId"], str):
                continue
            if note["status"] == "in_progress" and id in ended:
                yield violated("The agent began a compaction under the id of one that had ended.", ended[id], note.at)
            elif note["status"] in FINAL_STATUSES:
                ended[id] = note.at
        if len(ended) > 1:
            yield passed("", *sorted(ended.values())[:2])
    yield inapplicable("The agent reported no second compaction.")


@rule(
    "compaction.finalized",
    "agent",
    "must",
    "error",
    source="v1/prompt-turn#session-compaction",
    fix="However a compaction ends, send completed, failed or cancelled for it.",
)
def compaction_finalized(history: History) -> Iterator[Finding]:
    """No compaction is left `in_progress` in a session that has been closed, which ends all of its work."""
    for session in sessions_of(history):
        newest = {str(n["compactionId"]): n for n in kept_updates(session, "compaction_update") if not n["restoring"]}
        closes = (c for c in session.connection.named("session/close") if dig(c.params, "sessionId") == session.id)
        closed = [(call.at, call.answer.at) for call in closes if call.answer and call.answer.error is None]
        for note in newest.values():
            if note["status"] in FINAL_STATUSES:
                yield passed("", note.at)
            for asked, at in closed if note["status"] == "in_progress" else ():
                if note.at < asked and history.last.t - at.t >= QUIET_WINDOW:
                    yield violated("A session was closed, and its compaction never got a final status.", note.at, at)
    yield inapplicable("The agent reported no compaction.")


@rule(
    "stop.command",
    "agent",
    "should",
    "warning",
    source="v2/prompt-lifecycle#work-boundaries-and-local-commands",
    fix="When one of your own commands is done, report idle with the stop reason end_turn.",
)
def command_ended(history: History) -> Iterator[Finding]:
    """In v2 the work of a command that the agent lists ends with a stop reason. Any but `end_turn` may mean that it
    did not succeed, and is not judged."""
    for turn in history.turns:
        end, word = turn.end, next(iter(turn.prompt_text.split(maxsplit=1)), "")
        if turn.connection.version < 2 or end is None or end.error is not None or turn.cancel or turn.overlapped:
            continue
        if word.startswith("/") and word[1:] in commands_of(turn.session):
            # A repeated idle may add the reason.
            states = (note for note in kept_updates(turn.session, "state_update") if note.at >= end.at)
            reasons = [note["stopReason"] for note in takewhile(lambda note: note["state"] == "idle", states)]
            if "end_turn" in reasons:
                yield passed("", end.at)
            elif not any(reasons) and history.last.t - end.at.t >= QUIET_WINDOW * 0.9:
                yield violated("The agent ended one of its commands with no stop reason.", turn.prompt.at, end.at)
    yield inapplicable("None of the agent's commands ran to a normal end in v2.")


@rule(
    "error.described",
    "agent",
    "should",
    "warning",
    source="v2/prompt-lifecycle#failures",
    fix="Beside the stop reason error, send an error with a code and a message.",
)
def described(history: History) -> Iterator[Finding]:
    """Work that ends with the stop reason `error`, a v2 session's or a subagent's, comes with an `error`."""
    for session in sessions_of(history):
        for states in _state_sequences(session):
            # An idle state that follows no work is a snapshot, and a repeated one may add the details.
            runs = [list(run) for _, run in groupby(states, key=lambda entry: dig(entry[1], "state") == "idle")]
            for run in runs[1:]:
                failed = [(at, state) for at, state in run if dig(state, "stopReason") == "error"]
                if any(dig(state, "error") is not None for _, state in failed):
                    yield passed("", failed[0][0])
                elif failed and dig(failed[0][1], "state") == "idle":
                    yield violated("The agent gave the stop reason error, but no error to say which.", failed[0][0])
    yield inapplicable("No work ended with the stop reason error.")


def _state_sequences(session: Session) -> list[list[tuple[At, Any]]]:
    """The session's own states, and those of each of its children."""
    children: dict[str, list[tuple[At, Any]]] = {}
    for note in kept_updates(session, "subagent_update"):
        if note["state"] is not None and not note["restoring"]:
            children.setdefault(str(note["sessionId"]), []).append((note.at, note["state"]))
    own = kept_updates(session, "state_update") if session.connection.version >= 2 else []
    return [[(note.at, note.body) for note in own], *children.values()]
