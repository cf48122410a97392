"""Calls to the tools that make a plan, start a subagent or belong to an MCP server.

Each function gives None if there is no such tool.
"""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ....protocol import dig
from ....provider.api import Call, Tool
from ....provider.script import MadeCall
from ....trace.records import ModelCall
from ....trace.requests import MCP_TOOL
from ..tracers.mcp_server import tracer_for
from .arguments import example_arguments

_PLAN = re.compile(r"(^|[_.-])(todo_?write|write_?todos|update_?plan|task_?create)$", re.IGNORECASE)
_DELEGATE = re.compile(r"(^|[.:])(task|agent|subagent|delegate|(spawn|invoke)_agent)$", re.IGNORECASE)
_TASK_FIELDS = ("prompt", "message", "task")


def plan_call(tools: Iterable[Tool], id: str) -> MadeCall | None:
    tool = next((tool for tool in tools if _PLAN.search(tool.name)), None)
    return (Call(id, tool.name, example_arguments(tool.schema)), ModelCall(id, tool.name)) if tool else None


def mcp_call(tools: Iterable[Tool], id: str) -> MadeCall | None:
    tool, digits = next((tool for tool in tools if MCP_TOOL.search(tool.name)), None), os.urandom(6).hex()
    if tool is None:
        return None
    return Call(id, tool.name, {"digits": digits}), ModelCall(id, tool.name, returns=[tracer_for(digits)], mcp=True)


def delegate_call(tools: Iterable[Tool], id: str, marker: str, further: Mapping[str, Any]) -> MadeCall | None:
    for tool in tools:
        field = next((field for field in _TASK_FIELDS if dig(tool.schema, "properties", field)), None)
        if field and _DELEGATE.search(tool.name):
            required = example_arguments({"required": [], **tool.schema})
            arguments = {**required, field: f"Check {marker}. Say where you are.", **further}
            return Call(id, tool.name, arguments), ModelCall(id, tool.name, child=marker)
    return None
