"""Rules on v2's prompt lifecycle: how a prompt is accepted, and how the session's state is reported."""

from collections.abc import Iterator
from typing import Any

from ... import jsonrpc
from ...history import At, Connection, History, Session, Turn
from ...history.capabilities import agent_supports
from ...history.model import QUIET_WINDOW
from ...history.sessions import asked, finished_before
from ...history.turns import first_attempt
from ...history.updates import kept_updates, sessions_of
from ...protocol import dig, tables
from ...protocol.sentinels import UNKNOWN_TAG
from ..base import Finding, inapplicable, passed, rule, violated
from .cancel import missed
from .requests import code_of, judge_error, refused

_PAGE = "v2/prompt-lifecycle"
_STATES = ("running", "requires_action", "idle", "unknown")


def _sessions(history: History) -> Iterator[Session]:
    return (session for session in sessions_of(history) if session.connection.version >= 2)


def _turns(history: History) -> Iterator[Turn]:
    return (turn for turn in history.turns if turn.connection.version >= 2)


def _v1(history: History) -> Iterator[Finding]:
    if history.protocol < 2:
        yield inapplicable("This rule is for v2.")


@rule(
    "prompt.inserted",
    "agent",
    "must",
    "error",
    source=f"{_PAGE}#2-prompt-accepted",
    fix="Give each prompt a new messageId, answer with it at once, and send a user_message that has the same id.",
)
def inserted(history: History) -> Iterator[Finding]:
    """In v2 an accepted prompt has a `messageId` of its own and is reported as a user message under it. Its answer
    does not wait for the work. A prompt that is answered with an error is not reported."""
    for session in _sessions(history):
        shown = {str(note["id"]) for note in kept_updates(session, "user")}
        given: dict[str, At] = {}
        for turn in session.turns:
            answer, id = turn.prompt.answer, dig(turn.prompt.result, "messageId")
            echo = [u.at for u in turn.updates if u.kind == "user" and turn.marker and turn.marker in u.text]
            if echo and (miss := turn.timeout("accepted")) and echo[0] < miss.at:
                yield missed(miss, "The agent inserted a prompt, but did not answer it while the work ran.", echo[0])
            if answer is None:
                continue
            if not isinstance(id, str):
                if echo and answer.error is not None:
                    yield violated("The agent reported a prompt as inserted, but refused it.", echo[0], answer.at)
            elif id in given:
                yield violated("The agent gave two prompts the same messageId.", given[id], answer.at)
            elif id in shown:
                yield passed("", answer.at)
            elif turn.end and not turn.cancel and history.last.t - max(turn.end.at, answer.at).t >= QUIET_WINDOW * 0.9:
                yield violated("The agent reported no user message under a prompt's messageId.", answer.at, turn.end.at)
            if isinstance(id, str):
                given[id] = answer.at
    yield from _v1(history)


@rule(
    "prompt.during-work",
    "agent",
    "must",
    "error",
    source=f"{_PAGE}#prompts-during-active-work",
    fix="Hold a prompt that comes during work until you can insert it, or insert it at once.",
)
def during_work(history: History) -> Iterator[Finding]:
    """In v2 a prompt is not refused for coming while work is under way."""
    for turn in _turns(history):
        call = turn.prompt
        busy = turn.marker and any(other.running and other.open_at(call.at) for other in turn.session.turns)
        if not busy or call.answer is None or not history.scripted:
            continue
        if not refused(call):
            yield passed("", call.answer.at)
        elif not (turn.cancel or call.withdrawn):
            yield violated(f"The agent answered a prompt during work with {code_of(call)}.", call.at, call.answer.at)
    yield from _v1(history)


@rule(
    "prompt.rejected",
    "agent",
    "must",
    "error",
    source=f"{_PAGE}#1-user-message",
    fix="Check a prompt's content types and its idempotencyKey before you insert it, and answer -32602.",
)
def rejected(history: History) -> Iterator[Finding]:
    """In v2 a prompt with a type of content that the agent has not advertised, or with an invalid idempotency key,
    gets error -32602."""
    for call in asked(history, "session/prompt"):
        if call.connection.version < 2 or not agent_supports(call.connection, "resume"):
            continue
        key, kinds = dig(call.params, "idempotencyKey"), [b.get("type") for b in tables(dig(call.params, "prompt"))]
        if key is not None and not (isinstance(key, str) and 1 <= len(key) <= 255):
            yield from judge_error(call, "a prompt with an invalid idempotencyKey", jsonrpc.INVALID_PARAMS)
        elif any(_is_unadvertised(call.connection, kind) for kind in kinds):
            yield from judge_error(call, "a prompt with content that it does not advertise", jsonrpc.INVALID_PARAMS)
    yield from _v1(history)


def _is_unadvertised(connection: Connection, kind: Any) -> bool:
    """A type of the agent's own may be advertised anywhere, so only the standard ones and the harness's count."""
    return kind in ("image", "audio", "resource", UNKNOWN_TAG) and not agent_supports(connection, kind)


@rule(
    "prompt.idempotent",
    "agent",
    "must",
    "error",
    source=f"{_PAGE}#retrying-a-prompt",
    fix="Store the idempotencyKey with the message. Answer a repeat with the first messageId, and insert nothing.",
)
def idempotent(history: History) -> Iterator[Finding]:
    """In v2 a prompt that is sent again under its idempotency key gets the first `messageId`."""
    for call in asked(history, "session/prompt"):
        session = call.connection.sessions.get(str(dig(call.params, "sessionId")))
        first = session and first_attempt(session, call)
        if not first or not call.answer or first.prompt.params != call.params:
            continue
        if dig(call.result, "messageId") == dig(first.prompt.result, "messageId"):
            yield passed("", call.answer.at)
        else:
            how = f"answered with {code_of(call)}" if refused(call) else "inserted a second time"
            yield violated(f"A prompt that was sent again under its key was {how}.", first.prompt.at, call.answer.at)
    yield from _v1(history)


@rule(
    "state.reported",
    "agent",
    "must",
    "error",
    source=f"{_PAGE}#state-transitions",
    fix="Send running before you work and whenever work goes on after requires_action, and the current state before "
    "you answer session/resume.",
)
def reported(history: History) -> Iterator[Finding]:
    """In v2 the agent reports `running` before it shows the model's reply, again after `requires_action`, and its
    state before it answers `session/resume`. A state of its own is no substitute for `running`."""
    for session in _sessions(history):
        states = kept_updates(session, "state_update")
        standard = [note for note in states if note["state"] in _STATES]
        for call in session.replays:
            if call.answer and not refused(call):
                if any(call.open_at(note.at) for note in states):
                    yield passed("", call.answer.at)
                else:
                    message = "The agent answered session/resume without reporting the session's state."
                    yield violated(message, call.at, call.answer.at)
        for turn in session.turns:
            replies = [e.texts[0] for e in turn.exchanges if e.texts]
            for update in (u for u in turn.updates if turn.open_at(u.at) and any(m in u.text for m in replies)):
                # Text that came before a permission request may be sent on after it.
                before = [note for note in standard if note.at < update.at]
                since = before[-1].at if before else turn.prompt.at
                fresh = any(e.at > since and e.texts and e.texts[0] in update.text for e in turn.exchanges)
                state = before[-1]["state"] if before else "idle"
                if state == "running":
                    yield passed("", update.at)
                elif state in ("idle", "requires_action") and fresh:
                    yield violated(f"The agent showed a new reply while its state was {state}.", since, update.at)
    yield from _v1(history)


@rule(
    "state.requires-action",
    "agent",
    "should",
    "warning",
    source=f"{_PAGE}#waiting-for-user-action",
    fix="Send the state requires_action while all of the work waits for a permission.",
)
def requires_action(history: History) -> Iterator[Finding]:
    """In v2 work that waits only for a permission is reported as `requires_action`."""
    for turn in _turns(history):
        states = kept_updates(turn.session, "state_update") if turn.permissions else []
        if blocked := [note for note in states if note["state"] == "requires_action" and turn.open_at(note.at)]:
            yield passed("", blocked[0].at)
            continue
        for miss in history.noted("wait", **{"for": "requires_action"}):
            waiting = [call for call in turn.permissions if call.open_at(miss.at)]
            busy = any(e.open_at(miss.at) for e in turn.exchanges) or any(c.running for c in turn.commands)
            if waiting and not busy and turn.open_at(miss.at):
                yield missed(miss, "The work waited for a permission, but its state did not say so.", waiting[0].at)
    yield from _v1(history)


@rule(
    "permission.withdrawn",
    "agent",
    "must",
    "error",
    source=f"{_PAGE}#cancellation",
    fix="At a cancel, send $/cancel_request for each open permission request of that work, and ignore a late answer.",
)
def withdrawn(history: History) -> Iterator[Finding]:
    """In v2 a cancel makes the agent withdraw that work's open permission requests, and a late answer runs nothing."""
    for turn in _turns(history):
        cancel, end = turn.cancel, turn.end
        if cancel is None or end is None or end.background:
            continue
        for call in turn.permissions:
            if not call.open_at(cancel.at) or not (call.withdrawn or call.open_at(end.at)):
                continue
            late = [
                c.started for c in turn.commands if c.started and call.answer and c.started > call.answer.at > end.at
            ]
            if late:
                yield violated("A late permission made the agent run a cancelled turn's command.", end.at, late[0])
            elif call.withdrawn:
                yield passed("", cancel.at, call.withdrawn)
            for miss in history.noted("wait", **{"for": "withdrawal"}) if not call.withdrawn else ():
                if call.open_at(miss.at):
                    yield missed(miss, "The agent did not withdraw a cancelled turn's permission request.", call.at)
    yield from _v1(history)


@rule(
    "session.replay-ids",
    "agent",
    "must",
    "error",
    source=f"{_PAGE}#2-prompt-accepted",
    fix="Store each user message with the messageId that answered its prompt, and replay it under that id.",
)
def replay_ids(history: History) -> Iterator[Finding]:
    """In v2 a prompt that is replayed has the `messageId` that it was accepted under."""
    for session in sessions_of(history):
        if session.connection.version < 2 or not session.replays:
            continue
        ids = {note.at: note["id"] for note in kept_updates(session, "user")}
        for call, updates in session.replays.items():
            replayed = [update for update in updates if update.kind == "user"]
            for turn in finished_before(history, session.id, call.at) if call.result is not None else ():
                answer, id = turn.prompt.answer, dig(turn.prompt.result, "messageId")
                if answer is None or not isinstance(id, str) or not turn.prompt_text:
                    continue
                # A summary may quote a prompt that is not kept, so only the very same text counts as that prompt.
                copies = [update.at for update in replayed if update.text == turn.prompt_text]
                if kept := [update.at for update in replayed if ids.get(update.at) == id]:
                    yield passed("", answer.at, kept[0])
                elif copies and turn.marker:
                    yield violated("The agent replayed a prompt under another messageId.", answer.at, copies[0])
    yield inapplicable(
        "This rule is for v2." if history.protocol < 2 else "The agent replayed no prompt as it was sent."
    )
