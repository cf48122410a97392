"""Faults that lose the conversation when a setting changes."""

from .case import Case

CASES = [
    Case("model-change-forgets", "setting/every-value", "content.history=lost-after-model"),
    Case(
        "mode-change-forgets",
        "setting/every-value",
        "content.history=lost-after-mode content.history=lost-after-option",
    ),
    Case("mid-turn-change-forgets", "setting/mid-turn", "content.history=lost-after-mode"),
]
