"""The step vocabulary of client scenarios. See docs/clients.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import files

ACTIONS = ("prompt", "cancel", "replace", "force_stop", "allow", "reject", "accept", "delete", "quit")
"""The steps that a profile carries out."""
EVENTS = (
    "output",
    "end",
    "permission",
    "open_permission",
    "answers",
    "stop_wait",
    "idle_update",
    "gone",
    "retired",
    "services",
)

_STEPS: dict[str, Any] = {
    **{action: files.table(optional={"type": "boolean"}) for action in ACTIONS},
    "wait": {"enum": list(EVENTS)},
    "needs": {"type": "string", "minLength": 1},
    "settle": files.table(),
    "watch": {"type": "number", "minimum": 0},
}
KEYS: dict[str, Any] = {
    "mock": {"type": ["string", "object"]},
    "set": {"type": "object", "propertyNames": {"type": "string"}},
    "steps": {"type": "array", "minItems": 1, "items": files.table(**_STEPS, variant={"type": "string"})},
}


def normalize(data: Any) -> Any:
    """Write each shorthand out in full."""
    if not isinstance(data.get("steps"), list):
        return data
    return data | {"steps": [_in_full(step) for step in data["steps"]]}


def _in_full(step: Any) -> Any:
    if isinstance(step, dict):
        return {key: {} if value is None else value for key, value in step.items()}
    return {step: {}} if isinstance(step, str) else step


def check(path: Path, data: Mapping[str, Any]) -> None:
    """Refuse what the schema cannot. The mock checks its own script."""
    if "mock" not in data:
        raise files.problem(path, [], "a client scenario needs `mock`: a built-in mock's name, a file or a script")
    variants = data.get("variants", {})
    for index, step in enumerate(data["steps"]):
        if len(step.keys() - {"variant"}) != 1:
            raise files.problem(path, ["steps", index], "a step does one thing; begin each with its own dash")
        if "variant" in step and step["variant"] not in variants:
            message = f"there is no such variant{files.suggestion(step['variant'], variants)}"
            raise files.problem(path, ["steps", index, "variant"], message)
    if "prompt" not in data["steps"][0] or "variant" in data["steps"][0]:
        raise files.problem(path, ["steps", 0], "the first step must be `prompt`, in every variant")


def steps_of(body: Mapping[str, Any], variant: str | None) -> list[tuple[str, Any]]:
    """The name and the argument of each step of a variant."""
    chosen = [step for step in body["steps"] if step.get("variant", variant) == variant]
    return [(name, value) for step in chosen for name, value in step.items() if name != "variant"]
