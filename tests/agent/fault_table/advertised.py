"""Faults that show only when all that the agent advertises is played, in any order."""

from .case import Case

CASES = [
    Case("exit-on-command", "advertised/commands", "prompt.answered=went-away:status"),
    Case("delete-must-find", "order/used", "session.delete-again=refused"),
]
