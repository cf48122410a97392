"""Rules on the forms and links that the agent puts to the user."""

import re
from typing import Any

from ...history import Call, Connection, History
from ...history.capabilities import handshake_of
from ...history.services import unaccepted_elicitations
from ...protocol import dig
from ...trace.records import McpElicited
from ..base import Findings, discouraged, passed, rule, violated, violated_if
from ..evidence import went_away

_URLS = "v*/elicitation#url-security"
_PASSWORD = re.compile(r"https?://[^/?#@:]*:[^/?#@]+@", re.IGNORECASE)
_LINK = re.compile(r"\]\(https?://", re.IGNORECASE)


@rule(
    "elicitation.valid",
    "must",
    source="v*/elicitation",
    fix="Keep forms flat and free of links. Give each URL elicitation a new id, complete it under that id, and put no "
    "credentials in its URL.",
    otherwise="The agent asked for no elicitation.",
)
def valid(history: History) -> Findings:
    """A form has no nested objects. A URL has no password, its `elicitationId` is not that of an unanswered request,
    and only an id that this client was given is completed. A Markdown link in a form is a warning."""
    for connection in history.connections.values():
        yield from _judge_elicitations(connection)


def _judge_elicitations(connection: Connection) -> Findings:
    newest: dict[str, Call] = {}
    # A recording that starts in mid-conversation may lack the request.
    whole = handshake_of(connection) is not None
    for call in connection.calls:
        if call.sender != "agent" or not call.method.startswith("elicitation/"):
            continue
        id, mode = dig(call.params, "elicitationId"), dig(call.params, "mode")
        if call.method == "elicitation/complete":
            if whole and isinstance(id, str) and id not in newest:
                yield violated(
                    "The agent completed an elicitation that it had not sent to this client.",
                    call.at,
                    cause="unknown-id",
                    source="v*/elicitation#url-completion",
                )
        elif mode == "form":
            yield from _judge_form(call)
        elif isinstance(id, str):
            other, newest[id] = newest.get(id), call
            if mode != "url":
                continue
            if other and other.open_at(call.at) and not (other.withdrawn and other.withdrawn < call.at):
                yield violated(
                    "The agent gave two open elicitations the same id.",
                    other.at,
                    call.at,
                    cause="same-id",
                    source="v*/elicitation#url-completion",
                )
            message = "The agent put a password in the URL of an elicitation."
            password = _PASSWORD.match(str(dig(call.params, "url")))
            yield violated_if(password, message, call.at, cause="password", source=_URLS)


def _judge_form(call: Call) -> Findings:
    properties = dig(call.params, "requestedSchema", "properties")
    fields: list[Any] = list(properties.values()) if isinstance(properties, dict) else []
    items = [dig(field, "items") for field in fields if dig(field, "type") == "array"]
    if any(dig(field, "type") == "object" for field in fields + items):
        yield violated("The agent asked for a form that has a nested object.", call.at, cause="nested-object")
    texts = [dig(call.params, "message"), *(dig(field, key) for field in fields for key in ("title", "description"))]
    if any(isinstance(text, str) and _LINK.search(text) for text in texts):
        yield discouraged("The agent put a link in a form.", call.at, cause="link-in-form", source=_URLS)
    yield passed("", call.at)


@rule(
    "elicitation.unaccepted",
    "must",
    source="v*/elicitation#responses",
    fix="Go on as if the user had agreed only when the action is accept. At any other action, or an error, fall back "
    "or fail the operation.",
    otherwise="The agent passed no question of the MCP server on to the client.",
)
def unaccepted(history: History) -> Findings:
    """An elicitation that is declined, cancelled, failed or answered with an unknown action is not reported as
    accepted to the MCP server that asked, and the agent outlives it."""
    for told in history.records(McpElicited):
        calls = [call for call in history.calls("elicitation/create") if told.question in str(call.params)]
        if not calls or not all(call.answer and dig(call.result, "action") != "accept" for call in calls):
            continue
        message = "The agent told an MCP server that the user had accepted, who had not."
        yield violated_if(told.action == "accept", message, calls[0].at, told.at, cause="taken-as-accepted")
    for turn in history.turns:
        if calls := unaccepted_elicitations(turn):
            call, lost = calls[-1], turn.connection.lost
            if turn.end and not turn.marker:
                yield passed("", call.at, turn.end.at)
            elif lost and not turn.end and turn.marker:
                yield went_away("The client did not accept an elicitation, and the agent went away.", call.at, lost)
