"""Folds a trace, of either protocol version, into turns and transcripts. Nothing here does I/O or judges."""

from .fold import Fold, fold
from .model import At, Call, Command, Connection, End, Exchange, History, Session, Turn
from .transcript import Tool, Update

__all__ = [
    "At",
    "Call",
    "Command",
    "Connection",
    "End",
    "Exchange",
    "Fold",
    "History",
    "Session",
    "Tool",
    "Turn",
    "Update",
    "fold",
]
