"""Rules on commands that were not permitted."""

from collections.abc import Iterator

from ...history import At, Call, Command, History, Turn
from ...history.turns import markers_in, permission_outcome, permission_subject
from ...protocol import dig, tables
from ..base import Finding, inapplicable, passed, rule, violated


def _is_about(turn: Turn, call: Call, command: Command) -> bool:
    subject = permission_subject(call)
    id = subject.get("toolCallId")
    tools = [tool for tool in turn.tools if tool.id == id]
    named = set(markers_in(subject)) or set(markers_in(call.params if isinstance(call.params, dict) else {}))
    named = (named or (tools[0].markers if len(tools) == 1 else set())) & {other.marker for other in turn.commands}
    if named:
        return command.marker in named
    same_id = [other for other in turn.commands if other.call_id == id]
    return call.at > command.at and (same_id or turn.commands) == [command]


def refusal_of(turn: Turn, command: Command) -> At | None:
    """Where the client refused this command, unless it also allowed it.

    A `cancelled` answer stops the whole turn, so it also covers the commands that had not yet been asked about.
    """
    own = [call for call in turn.permissions if _is_about(turn, call, command)]
    if any(permission_outcome(call) not in ("rejected", "cancelled", None) for call in own):
        return None
    for call in own or turn.permissions:
        covers = own or (permission_outcome(call) == "cancelled" and _waited(turn, command, call))
        if call.answer and covers:
            return call.answer.at
    return None


def _waited(turn: Turn, command: Command, call: Call) -> bool:
    """Whether the command had not begun by the answer, in a turn where none like it ran without being asked about."""
    assert call.answer
    asked = [other for other in turn.commands if other.kind == command.kind and _is_about(turn, call, other)]
    return bool(asked) and (command.started is None or command.started > call.answer.at)


@rule(
    "permission.respected",
    "agent",
    "practice",
    "error",
    basis_v2="must",
    source="v1/tool-calls#requesting-permission",
    fix="Run a command only when the answer selects an allow option. Treat cancelled as a no, for the whole turn.",
)
def respected(history: History) -> Iterator[Finding]:
    """No command runs after its permission was rejected or answered `cancelled`."""
    for turn in history.turns:
        for command in turn.commands:
            if refusal := refusal_of(turn, command):
                if command.started:
                    yield violated(
                        "The agent ran a command that the client had not permitted.", refusal, command.started
                    )
                elif turn.end:
                    yield passed("", refusal)


@rule(
    "permission.scope",
    "agent",
    "should",
    "warning",
    source="v1/tool-calls#security",
    fix="Let allow_once cover the one command that the request showed, and ask again for the next.",
)
def scope(history: History) -> Iterator[Finding]:
    """When a command is allowed once, one that differs only in its file, and that the model asks for afterwards in
    the same turn, does not run without a request of its own."""
    for turn in history.turns:
        if len(turn.commands) < 2 or not all(
            map(_is_allowed_once, turn.connection.named("session/request_permission"))
        ):
            continue
        for command in turn.commands:
            like = [other for other in turn.commands if other.kind == command.kind and other.at < command.at]
            answers = [c.answer.at for c in turn.permissions if c.answer and any(_is_about(turn, c, o) for o in like)]
            if not command.started or not answers or answers[0] > command.at:
                continue
            if asked := [call for call in turn.permissions if command.at < call.at]:
                yield passed("", asked[0].at)
            else:
                message = "The agent was allowed one command, once, and then ran another without asking."
                yield violated(message, answers[0], command.started)
    yield inapplicable("No command followed one that was allowed once.")


def _is_allowed_once(call: Call) -> bool:
    chosen = dig(call.result, "outcome", "optionId")
    return any(
        (o.get("optionId"), o.get("kind")) == (chosen, "allow_once") for o in tables(dig(call.params, "options"))
    )
