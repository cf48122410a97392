"""Faults that lose the conversation when a setting changes."""

from .case import Case

CASES = [
    Case("model-change-forgets", "setting/every-value", {"content.history"}),
    Case("mode-change-forgets", "setting/every-value", {"content.history"}),
    Case("mid-turn-change-forgets", "setting/mid-turn", {"content.history"}),
]
