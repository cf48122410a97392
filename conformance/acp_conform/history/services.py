"""The agent's requests to the client's file system and terminals."""

from itertools import takewhile

from .. import jsonrpc
from ..protocol import dig
from .model import Call, Turn


def is_service(call: Call) -> bool:
    return call.sender == "agent" and call.method.startswith(("fs/", "terminal/"))


def failed_services(turn: Turn) -> list[Call]:
    """The turn's requests that the client answered with an error. A missing file is no failure of the client."""
    during = takewhile(lambda call: turn.open_at(call.at), turn.connection.calls_after(turn.prompt.at))
    return [
        call
        for call in during
        if call.answer
        and call.answer.error is not None
        and call.answer.code != jsonrpc.RESOURCE_NOT_FOUND
        and is_service(call)
        and dig(call.params, "sessionId") == turn.session.id
        and turn.open_at(call.answer.at)
    ]
