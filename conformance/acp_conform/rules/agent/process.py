"""The rule on the agent's process."""

from collections.abc import Iterator

from ...history import History
from ..base import Finding, inapplicable, passed, rule
from .cancel import missed


@rule(
    "process.exits",
    "agent",
    "practice",
    "warning",
    source="v1/transports#stdio",
    fix="At the end of stdin, abort the running turns, kill their commands, and exit.",
)
def exits(history: History) -> Iterator[Finding]:
    """The agent exits when stdin closes, and leaves no process behind."""
    for connection in history.connections.values():
        closed = connection.closed.get("client")
        if closed is None or history.header.side != "agent":
            continue
        misses = {str(note["for"]): note for note in history.noted("wait", conn=connection.id, met=False)}
        looked = history.noted("process", event="survivors", conn=connection.id)
        if history.observes.processes is False and (looked or "exit" in misses):
            yield inapplicable("The profile says that the agent's processes cannot be seen.")
        elif "exit" in misses:
            message = f"The agent was still running {history.stop_wait:g} s after its stdin closed."
            yield missed(misses["exit"], message, closed)
        elif looked and looked[0]["processes"] and "children" in misses:
            yield missed(misses["children"], "The agent exited, but left a process running.", closed, looked[0].at)
        elif looked and not connection.lost:
            yield passed("", closed, looked[0].at)
