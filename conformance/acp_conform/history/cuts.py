"""What a log may lack because it begins late or stops early. Nobody is accused for that."""

from ..trace.records import Header, TraceEnd
from .model import History, Turn


def begins_late(history: History, turn: Turn) -> bool:
    """Whether the turn's session may have had messages from before the log's first line."""
    from_the_start = history.first(Header) or turn.connection.first_call("initialize")
    return not (from_the_start or turn.session.id in history.created)


def stops_early(history: History, turn: Turn) -> bool:
    """Whether the turn's connection may have gone on after the log's last line."""
    return not (history.first(TraceEnd) or turn.connection.closed)
