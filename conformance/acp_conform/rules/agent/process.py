"""The rule on the agent's process."""

from ...history import History
from ...trace.records import Survivors, Wait
from ..base import Findings, inapplicable, passed, rule
from ..evidence import missed


@rule(
    "process.exits",
    "practice",
    source=("v1/transports#stdio", "v2/transports#shutdown"),
    fix="At the end of stdin, abort the running turns, kill their commands, and exit.",
    needs="a step that closes the agent's stdin while it is still running",
)
def exits(history: History) -> Findings:
    """The agent exits when stdin closes, and leaves no process behind."""
    for connection in history.connections.values():
        closed = connection.closed.get("client")
        if closed is None or history.header.side != "agent":
            continue
        misses = {wait.awaited: wait for wait in history.records(Wait) if wait.missed and wait.conn == connection.id}
        looked = next((record for record in history.records(Survivors) if record.conn == connection.id), None)
        if history.observes.processes is False and (looked or "exit" in misses):
            yield inapplicable("The profile says that the agent's processes cannot be seen.")
        elif "exit" in misses:
            message = f"The agent was still running {history.stop_wait:g} s after its stdin closed."
            yield missed(misses["exit"], message, closed, cause="still-running", basis=("practice", "should"))
        elif looked and looked.processes and "children" in misses:
            yield missed(
                misses["children"],
                "The agent exited, but left a process running.",
                closed,
                looked.at,
                cause="left-process",
            )
        elif looked and not connection.lost:
            yield passed("", closed, looked.at)
