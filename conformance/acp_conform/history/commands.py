"""Matches a scripted command with the agent's permission requests for it."""

from .model import At, Call, Command, Turn
from .turns import markers_in, permission_outcome, permission_subject


def is_about(turn: Turn, call: Call, command: Command) -> bool:
    """Whether a permission request is for this command: by its marker, or else by the model's id for the call."""
    subject = permission_subject(call)
    id = subject.get("toolCallId")
    tools = [tool for tool in turn.tools if tool.id == id]
    named = set(markers_in(subject)) or set(markers_in(call.params if isinstance(call.params, dict) else {}))
    named = (named or (tools[0].markers if len(tools) == 1 else set())) & {other.marker for other in turn.commands}
    if named:
        return command.marker in named
    same_id = [other for other in turn.commands if other.call_id == id]
    return call.at > command.at and (same_id or turn.commands) == [command]


def requests_for(turn: Turn, command: Command) -> list[Call]:
    return [call for call in turn.permissions if is_about(turn, call, command)]


def refusal_of(turn: Turn, command: Command) -> At | None:
    """Where the client refused this command, unless it also allowed it.

    A `cancelled` answer stops the whole turn, so it also covers the commands that had not yet been asked about.
    """
    own = requests_for(turn, command)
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
    asked = [other for other in turn.commands if other.kind == command.kind and is_about(turn, call, other)]
    return bool(asked) and (command.started is None or command.started > call.answer.at)
