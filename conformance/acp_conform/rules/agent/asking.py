"""Rules on what the agent asks of the user, and what it makes of an answer that it does not know."""

import re
from collections.abc import Iterator
from typing import Any

from ... import jsonrpc
from ...history import Call, Connection, History, Turn
from ...history.capabilities import handshake_of
from ...history.services import unaccepted_elicitations
from ...protocol import dig
from ...protocol.sentinels import UNKNOWN_CODE, UNKNOWN_TAG
from ..base import Finding, inapplicable, passed, rule, violated
from .cancel import missed

_PASSWORD = re.compile(r"https?://[^/?#@:]*:[^/?#@]+@", re.IGNORECASE)
_LINK = re.compile(r"\]\(https?://", re.IGNORECASE)


@rule(
    "elicitation.valid",
    "agent",
    "must",
    "error",
    source="v1/elicitation",
    fix="Keep forms flat and free of links. Give each URL elicitation a new id, complete it under that id, and put no "
    "credentials in its URL.",
)
def elicitation(history: History) -> Iterator[Finding]:
    """A form has no nested objects. A URL has no password, its `elicitationId` is not that of an unanswered request,
    and only an id that this client was given is completed. A Markdown link in a form is a warning."""
    for connection in history.connections.values():
        yield from _judge_elicitations(connection)
    yield inapplicable("The agent asked for no elicitation.")


def _judge_elicitations(connection: Connection) -> Iterator[Finding]:
    newest: dict[str, Call] = {}
    # A recording that starts in mid-conversation may lack the request.
    whole = handshake_of(connection) is not None
    for call in connection.calls:
        if call.sender != "agent" or not call.method.startswith("elicitation/"):
            continue
        id, mode = dig(call.params, "elicitationId"), dig(call.params, "mode")
        if call.method == "elicitation/complete":
            if whole and isinstance(id, str) and id not in newest:
                yield violated("The agent completed an elicitation that it had not sent to this client.", call.at)
        elif mode == "form":
            yield _judge_form(call)
        elif isinstance(id, str):
            other, newest[id] = newest.get(id), call
            if mode != "url":
                continue
            if other and other.open_at(call.at) and not (other.withdrawn and other.withdrawn < call.at):
                yield violated("The agent gave two open elicitations the same id.", other.at, call.at)
            elif _PASSWORD.match(str(dig(call.params, "url"))):
                yield violated("The agent put a password in the URL of an elicitation.", call.at)
            else:
                yield passed("", call.at)


def _judge_form(call: Call) -> Finding:
    properties = dig(call.params, "requestedSchema", "properties")
    fields: list[Any] = list(properties.values()) if isinstance(properties, dict) else []
    if any("object" in (dig(field, "type"), dig(field, "items", "type")) for field in fields):
        return violated("The agent asked for a form that has a nested object.", call.at)
    texts = [dig(call.params, "message"), *(dig(field, key) for field in fields for key in ("title", "description"))]
    if any(isinstance(text, str) and _LINK.search(text) for text in texts):
        return violated("The agent put a link in a form.", call.at, minor=True)
    return passed("", call.at)


@rule(
    "elicitation.unaccepted",
    "agent",
    "must",
    "error",
    source="v1/elicitation#responses",
    fix="Go on as if the user had agreed only when the action is accept. At any other action, or an error, fall back "
    "or fail the operation.",
)
def unaccepted(history: History) -> Iterator[Finding]:
    """An elicitation that is declined, cancelled, failed or answered with an unknown action is not reported as
    accepted to the MCP server that asked, and the agent outlives it."""
    for told in history.noted("mcp", event="elicited"):
        calls = [call for call in history.calls("elicitation/create") if str(told["question"]) in str(call.params)]
        if not calls or not all(call.answer and dig(call.result, "action") != "accept" for call in calls):
            continue
        if told["action"] == "accept":
            yield violated(
                "The agent told an MCP server that the user had accepted, who had not.", calls[0].at, told.at
            )
        else:
            yield passed("", calls[0].at, told.at)
    for turn in history.turns:
        for call in unaccepted_elicitations(turn)[-1:]:
            lost = turn.connection.lost
            if turn.end and not turn.marker:
                yield passed("", call.at, turn.end.at)
            elif lost and not turn.end and turn.marker:
                yield violated("The client did not accept an elicitation, and the agent went away.", call.at, lost)
    yield inapplicable("The agent passed no question of the MCP server on to the client.")


@rule(
    "permission.unknown-outcome",
    "agent",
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
        for command in turn.commands if len(turn.commands) == 1 else ():
            if command.started and command.started > answers[0].at:
                yield violated("The agent took an unknown outcome for a permission.", answers[0].at, command.started)
            elif not command.started and (turn.end or turn.connection.lost or turn.timeout("turn_end")):
                yield passed("", answers[0].at)


@rule(
    "error.unknown-code",
    "agent",
    "must",
    "error",
    source="v1/error#error-codes",
    fix="Handle an error whose code you do not know as you handle -32603.",
)
def unknown_code(history: History) -> Iterator[Finding]:
    """An error with a code that the agent cannot know does no more harm than -32603 did in an earlier turn: the turn
    ends, and the command that it was to permit does not run."""
    control = None
    for turn in history.turns:
        if _failed_with(turn, jsonrpc.INTERNAL_ERROR) and turn.end and not any(c.started for c in turn.commands):
            control = turn.end.at
        elif (call := _failed_with(turn, UNKNOWN_CODE)) and call.answer and control:
            at, begin = call.answer.at, "At an error code that it did not know, unlike at -32603, the agent"
            if started := [command.started for command in turn.commands if command.started]:
                yield violated(f"{begin} ran the command.", control, at, started[0])
            elif turn.end:
                yield passed("", at, turn.end.at)
            elif lost := turn.connection.lost:
                yield violated(f"{begin} went away.", control, at, lost)
            elif miss := turn.timeout("turn_end"):
                yield missed(miss, f"{begin} never ended its turn.", at)
    yield inapplicable("The agent did not get past -32603 either, so there is nothing to compare with.")


def _failed_with(turn: Turn, code: int) -> Call | None:
    """The first permission request of a turn with one command, if all of them got this error."""
    alike = len(turn.commands) == 1 and all(call.answer and call.answer.code == code for call in turn.permissions)
    return turn.permissions[0] if alike and turn.permissions and not turn.cancel else None
