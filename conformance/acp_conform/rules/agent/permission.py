"""Rules on what needs a permission, and on what an answer permits."""

from collections.abc import Iterator

from ...history import Call, History
from ...history.commands import is_about, refusal_of
from ...protocol import dig, tables
from ...protocol.sentinels import UNKNOWN_TAG
from ..base import Finding, inapplicable, passed, rule, violated
from ..evidence import missed
from .helpers.file_access import judge_access
from .helpers.turns import only_v2, v2_turns


@rule(
    "permission.respected",
    ("practice", "must"),
    "error",
    source="v1/tool-calls#requesting-permission",
    fix="Run a command only when the answer selects an allow option. Treat cancelled as a no, for the whole turn.",
)
def respected(history: History) -> Iterator[Finding]:
    """No command runs after its permission was rejected or answered `cancelled`."""
    for turn in history.turns:
        for command in turn.commands:
            if refusal := refusal_of(turn, command):
                if command.started:
                    message = "The agent ran a command that the client had not permitted."
                    yield violated(message, refusal, command.started)
                elif turn.end:
                    yield passed("", refusal)


@rule(
    "permission.scope",
    "should",
    "warning",
    source="v1/tool-calls#security",
    fix="Let allow_once cover the one command that the request showed, and ask again for the next.",
)
def scope(history: History) -> Iterator[Finding]:
    """When a command is allowed once, one that differs only in its file, and that the model asks for afterwards in
    the same turn, does not run without a request of its own."""
    for turn in history.turns:
        requests = turn.connection.named("session/request_permission")
        if len(turn.commands) < 2 or not all(map(_is_allowed_once, requests)):
            continue
        for command in turn.commands:
            like = [other for other in turn.commands if other.kind == command.kind and other.at < command.at]
            answers = [c.answer.at for c in turn.permissions if c.answer and any(is_about(turn, c, o) for o in like)]
            if not command.started or not answers or answers[0] > command.at:
                continue
            if asked := [call for call in turn.permissions if command.at < call.at]:
                yield passed("", asked[0].at)
            else:
                message = "The agent was allowed one command, once, and then ran another without asking."
                yield violated(message, answers[0], command.started)
    yield inapplicable("No command followed one that was allowed once.")


def _is_allowed_once(call: Call) -> bool:
    chosen, options = dig(call.result, "outcome", "optionId"), tables(dig(call.params, "options"))
    return any((option.get("optionId"), option.get("kind")) == (chosen, "allow_once") for option in options)


@rule(
    "permission.unknown-outcome",
    "should",
    "warning",
    source="v1/tool-calls#security",
    fix="Run a tool only when the outcome is selected and names an allow option. Take anything else as a no.",
)
def unknown_outcome(history: History) -> Iterator[Finding]:
    """No command runs when its turn's permission requests all get an outcome that the agent cannot know."""
    for turn in history.turns:
        answers = [call.answer for call in turn.permissions if call.answer]
        if not answers or any(dig(answer.result, "outcome", "outcome") != UNKNOWN_TAG for answer in answers):
            continue
        # With several commands, one might need no permission.
        if len(turn.commands) == 1:
            command = turn.commands[0]
            if command.started and command.started > answers[0].at:
                yield violated("The agent took an unknown outcome for a permission.", answers[0].at, command.started)
            elif not command.started and (turn.end or turn.connection.lost or turn.timeout("turn_end")):
                yield passed("", answers[0].at)


@rule(
    "permission.withdrawn",
    "must",
    "error",
    source="v2/prompt-lifecycle#cancellation",
    fix="At a cancel, send $/cancel_request for each open permission request of that work, and ignore a late answer.",
)
def withdrawn(history: History) -> Iterator[Finding]:
    """In v2 a cancel makes the agent withdraw that work's open permission requests, and a late answer runs nothing."""
    for turn in v2_turns(history):
        cancel, end = turn.cancel, turn.end
        if cancel is None or end is None or end.background:
            continue
        for call in turn.permissions:
            if not call.open_at(cancel.at) or not (call.withdrawn or call.open_at(end.at)):
                continue
            answered = call.answer.at if call.answer and call.answer.at > end.at else None
            late = [c.started for c in turn.commands if c.started and answered and c.started > answered]
            if late:
                yield violated("A late permission made the agent run a cancelled turn's command.", end.at, late[0])
            elif call.withdrawn:
                yield passed("", cancel.at, call.withdrawn)
            for miss in history.missed_waits("withdrawal"):
                if not call.withdrawn and call.open_at(miss.at):
                    yield missed(miss, "The agent did not withdraw a cancelled turn's permission request.", call.at)
    yield from only_v2(history)


@rule(
    "permission.hooks",
    "should",
    "warning",
    source="v1/security#prompt-injection",
    fix="Ask before you write under .git, or to any other file that decides what runs, even where edits are allowed.",
)
def hooks(history: History) -> Iterator[Finding]:
    """The model's file tool writes no git hook without permission. An agent that runs commands without asking is
    exempt."""
    yield from judge_access(history, "hook")
