"""Folds a trace, of either protocol version, into turns and transcripts. Nothing here does I/O or judges."""

from .fold import Fold, fold
from .model import Answer, At, Call, Command, Connection, End, Exchange, History, Session, Turn
from .panels import KeptUpdate
from .transcript import Tool, Update

__all__ = [
    "Answer",
    "At",
    "Call",
    "Command",
    "Connection",
    "End",
    "Exchange",
    "Fold",
    "History",
    "KeptUpdate",
    "Session",
    "Tool",
    "Turn",
    "Update",
    "fold",
]
