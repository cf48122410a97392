"""Folds a trace, of either protocol version, into a compact history of turns. Nothing here does I/O or judges."""

from .fold import Fold, fold
from .model import (
    Answer,
    At,
    Call,
    Command,
    Connection,
    End,
    Exchange,
    History,
    KeptUpdate,
    Session,
    Tool,
    Turn,
    Update,
)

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
