"""Makes up arguments that fit a tool's JSON Schema, which comes from the agent and may be malformed."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....provider.api import Tool

_FOLDER_FIELD = re.compile(r"cwd|^cd$|dir|path", re.IGNORECASE)
_DEEPEST = 6
_TEXT = "Conformance check"


def fields_of(tool: Tool) -> dict[str, Any]:
    return fields if isinstance(fields := tool.schema.get("properties"), dict) else {}


def required_of(tool: Tool) -> list[str]:
    required = tool.schema.get("required")
    return [key for key in required if isinstance(key, str)] if isinstance(required, list) else []


def filler(name: str, schema: Mapping[str, Any], folder: Path) -> Any:
    """A harmless value for a required field of a shell or file tool. A number is large, as it may be a timeout."""
    if "default" in schema:
        return schema["default"]
    kinds = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    values: dict[str, Any] = {"null": None, "boolean": False, "array": [], "object": {}}
    values |= dict.fromkeys(("integer", "number"), schema.get("maximum", 60_000))
    text = str(folder) if _FOLDER_FIELD.search(name) else _TEXT
    return _first_choice(schema, next((value for kind, value in values.items() if kind in kinds), text))


def example_arguments(schema: Any, depth: int = 0) -> dict[str, Any]:
    """Small values for the required fields, with one entry in each list."""
    fields, required = schema.get("properties"), schema.get("required")
    if not isinstance(fields, dict) or depth > _DEEPEST:
        return {}
    wanted = [name for name in fields if not isinstance(required, list) or name in required]
    return {name: _example(fields[name], depth) for name in wanted if isinstance(fields[name], dict)}


def _example(schema: dict[str, Any], depth: int) -> Any:
    value: Any = "pending" if "pending" in str(schema.get("description")) else _TEXT
    match schema.get("type"):
        case "object":
            value = example_arguments(schema, depth + 1)
        case "array":
            items = schema.get("items")
            value = [_example(items, depth + 1)] if isinstance(items, dict) and depth < _DEEPEST else []
        case "boolean":
            value = False
        case "integer" | "number":
            value = 1
    return _first_choice(schema, value)


def _first_choice(schema: Mapping[str, Any], otherwise: Any) -> Any:
    return choices[0] if isinstance(choices := schema.get("enum"), list) and choices else otherwise
