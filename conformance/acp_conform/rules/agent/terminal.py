"""The rule on the client's terminals."""

from itertools import product

from ...history import At, Call, Connection, History
from ...history.paths import linked, links
from ...history.services import ClientTerminal, client_terminals
from ...history.sessions import activity_at
from ...history.turns import permission_subject
from ..base import Basis, Findings, passed, rule, violated
from ..evidence import missed


@rule(
    "terminal.released",
    "must",
    severity="warning",
    source="v1/terminals#releasing-terminals",
    fix="Call terminal/release in a finally block, so that a cancel or an error frees the terminal too.",
    needs="a terminal that the agent creates through the client, in a turn that ends; an agent that runs commands "
    "itself can skip this scenario",
)
def released(history: History) -> Findings:
    """Each terminal is released once its turn has ended and its command is over or was cancelled, and is not first
    put in a tool call after that. Only the agent knows how long it needs a terminal, so keeping one is a broken MUST
    only once its session is closed."""
    for connection in history.connections.values():
        terminals = client_terminals(connection)
        yield from _embedded_late(connection, terminals)
        for terminal in terminals.values():
            if terminal.released:
                yield passed("", terminal.released)
                continue
            for made, miss in product(terminal.made, history.missed_waits("terminals_released")):
                if _is_done_with(history, made, miss.at):
                    basis: Basis = "must" if activity_at(connection, made.session_id, miss.at) is False else "practice"
                    yield missed(
                        miss,
                        "The agent did not release a terminal whose turn was over.",
                        made.at,
                        cause="not-released",
                        basis=basis,
                    )


def _embedded_late(connection: Connection, terminals: dict[str, ClientTerminal]) -> Findings:
    freed = {id: each.released for id, each in terminals.items() if each.released and len(each.made) == 1}
    if not freed:
        return
    embedded = (entry for session in connection.sessions.values() for entry in linked(session, "terminal"))
    shown = [(at, id) for at, id in embedded if not connection.is_restoring(at)]
    for call in connection.named("session/request_permission"):
        shown += [(call.at, id) for id in links(permission_subject(call), "terminal")]
    for id, at in {id: at for at, id in sorted(shown, reverse=True)}.items():
        if id in freed and freed[id] < at:
            yield violated(
                "The agent put a terminal in a tool call only after it had released it.",
                freed[id],
                at,
                cause="embedded-after-release",
                source="v1/schema#terminal",
            )


def _is_done_with(history: History, made: Call, at: At) -> bool:
    """An agent may leave a command running in the background of a turn that nobody cancelled."""
    return any(
        turn.end.at < at and (turn.cancel or not any(command.running_at(at) for command in turn.commands))
        for turn in history.turns
        if turn.end and turn.connection is made.connection and turn.open_at(made.at)
    )
