"""The agent's requests to the client's file system and terminals, and its elicitations."""

from dataclasses import dataclass, field
from itertools import takewhile

from .. import jsonrpc
from ..protocol import dig
from .model import At, Call, Connection, Turn


def is_service(call: Call) -> bool:
    return call.sender == "agent" and call.method.startswith(("fs/", "terminal/"))


@dataclass
class ClientTerminal:
    made: list[Call] = field(default_factory=list)
    """More than one if the client has reused its id."""
    released: At | None = None


def client_terminals(connection: Connection) -> dict[str, ClientTerminal]:
    terminals: dict[str, ClientTerminal] = {}
    for call in connection.named("terminal/create"):
        if call.sender == "agent" and (id := dig(call.result, "terminalId")) is not None:
            terminals.setdefault(str(id), ClientTerminal()).made.append(call)
    for call in connection.named("terminal/release"):
        if terminal := terminals.get(str(dig(call.params, "terminalId"))):
            terminal.released = terminal.released or call.at
    return terminals


def _answered_in(turn: Turn, call: Call) -> bool:
    return call.answer is not None and turn.open_at(call.answer.at) and call.session_id == turn.session.id


def failed_services(turn: Turn) -> list[Call]:
    """The turn's requests that the client answered with an error. A missing file is no failure of the client."""
    during = takewhile(lambda call: turn.open_at(call.at), turn.connection.calls_after(turn.prompt.at))
    refused = (call for call in during if call.refused and is_service(call) and _answered_in(turn, call))
    return [call for call in refused if call.code != jsonrpc.RESOURCE_NOT_FOUND]


def unaccepted_elicitations(turn: Turn) -> list[Call]:
    """Those that the client answered during the turn in any way but `accept`."""
    asked = (call for call in turn.connection.named("elicitation/create") if call.sender == "agent")
    return [call for call in asked if _answered_in(turn, call) and dig(call.result, "action") != "accept"]
