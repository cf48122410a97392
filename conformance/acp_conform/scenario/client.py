"""TRANSITIONAL"""

from collections.abc import Mapping
from typing import Any

ACTIONS = ("prompt", "cancel", "replace", "force_stop", "allow", "reject", "accept", "delete", "quit")


def steps_of(body: Mapping[str, Any], variant: str | None) -> list[tuple[str, Any]]:
    """The name and the argument of each step of a variant."""
    chosen = [step for step in body["steps"] if step.get("variant", variant) == variant]
    return [(name, value) for step in chosen for name, value in step.items() if name != "variant"]
