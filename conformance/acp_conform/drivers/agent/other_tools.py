"""Finds the agent's tools for things other than commands and files, and writes calls to them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ...protocol import dig
from ...provider.api import Call, Tool

_PLAN = re.compile(r"(^|[_.-])(todo_?write|write_?todos|update_?plan|task_?create)$", re.IGNORECASE)
_DELEGATE = re.compile(r"(^|[.:])(task|agent|subagent|delegate|(spawn|invoke)_agent)$", re.IGNORECASE)
_TASK_FIELDS = ("prompt", "message", "task")
_DEEPEST = 6


def plan_call(tools: Iterable[Tool], id: str) -> tuple[Call, dict[str, Any]] | None:
    """None if the agent offers no such tool."""
    tool = next((tool for tool in tools if _PLAN.search(tool.name)), None)
    return (Call(id, tool.name, _arguments(tool.schema)), {}) if tool else None


def delegate_call(tools: Iterable[Tool], id: str, task: str, further: Mapping[str, Any]) -> Call | None:
    """A call that gives a subagent a task. None if the agent offers no such tool."""
    for tool in (tool for tool in tools if _DELEGATE.search(tool.name)):
        if field := next((field for field in _TASK_FIELDS if dig(tool.schema, "properties", field)), None):
            required = _arguments({"required": [], **tool.schema})
            return Call(id, tool.name, {**required, field: task, **further})
    return None


def _arguments(schema: Any, depth: int = 0) -> dict[str, Any]:
    fields, required = schema.get("properties"), schema.get("required")
    if not isinstance(fields, dict) or depth > _DEEPEST:
        return {}
    wanted = [name for name in fields if not isinstance(required, list) or name in required]
    return {name: _example(fields[name], depth) for name in wanted if isinstance(fields[name], dict)}


def _example(schema: dict[str, Any], depth: int) -> Any:
    """A small value that fits, with one entry in each list."""
    if isinstance(choices := schema.get("enum"), list) and choices:
        return choices[0]
    match schema.get("type"):
        case "object":
            return _arguments(schema, depth + 1)
        case "array":
            items = schema.get("items")
            return [_example(items, depth + 1)] if isinstance(items, dict) and depth < _DEEPEST else []
        case "boolean":
            return False
        case "integer" | "number":
            return 1
    return "pending" if "pending" in str(schema.get("description")) else "Conformance check"
