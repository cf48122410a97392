"""Calls to the tools that make a plan, start a subagent or belong to an MCP server.

Each function gives None if there is no such tool.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ....protocol import dig
from ....provider.api import Call, Tool
from ....provider.script import MadeCall
from ....trace.records import ModelCall
from ....trace.requests import MCP_TOOL
from ..tracers.mcp_server import tracer_for
from .arguments import example_arguments, fields_of

_PLAN = re.compile(r"(^|[_.-])(todo_?write|write_?todos|update_?plan|task_?create)$", re.IGNORECASE)
_DELEGATE = re.compile(r"(^|[.:])(task|agent|subagent|delegate|(spawn|invoke)_agent)$", re.IGNORECASE)
_TOOL_SEARCH = re.compile(r"tool_?search|search_?tools?$", re.IGNORECASE)
_BRIDGE = re.compile(r"(tool_?call|call_?tool)$", re.IGNORECASE)
_FOUND = re.compile(r"[\w.-]*conformance[_.-]+check")
_TASK_FIELDS = ("prompt", "message", "task")


def plan_call(tools: Iterable[Tool], id: str) -> MadeCall | None:
    tool = next((tool for tool in tools if _PLAN.search(tool.name)), None)
    return (Call(id, tool.name, example_arguments(tool.schema)), ModelCall(id, tool.name)) if tool else None


def mcp_call(tools: Sequence[Tool], id: str, last_output: str) -> MadeCall | None:
    """The tool is called directly, or else by name through a tool that calls others, once a search has found it."""
    digits = os.urandom(6).hex()
    ways: list[tuple[str, dict[str, Any]]] = [(t.name, {"digits": digits}) for t in tools if MCP_TOOL.search(t.name)]
    if found := _FOUND.search(last_output):
        bridges = (tool for tool in tools if _BRIDGE.search(tool.name) and {"name", "arguments"} <= {*fields_of(tool)})
        ways += [(tool.name, {"name": found[0], "arguments": {"digits": digits}}) for tool in bridges]
    if ways:
        name, given = ways[0]
        return Call(id, name, given), ModelCall(id, name, returns=[tracer_for(digits)], mcp=True)
    for tool in tools:
        if _TOOL_SEARCH.search(tool.name) and dig(tool.schema, "properties", "query"):
            arguments = example_arguments(tool.schema) | {"query": "conformance check"}
            return Call(id, tool.name, arguments), ModelCall(id, tool.name)
    return None


def delegate_call(tools: Iterable[Tool], id: str, marker: str, further: Mapping[str, Any]) -> MadeCall | None:
    for tool in tools:
        field = next((field for field in _TASK_FIELDS if dig(tool.schema, "properties", field)), None)
        if field and _DELEGATE.search(tool.name):
            required = example_arguments({"required": [], **tool.schema})
            arguments = {**required, field: f"Check {marker}. Say where you are.", **further}
            return Call(id, tool.name, arguments), ModelCall(id, tool.name, child=marker)
    return None
