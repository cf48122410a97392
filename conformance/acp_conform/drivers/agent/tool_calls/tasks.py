"""Calls to the tools that make a plan, start a subagent or belong to an MCP server.

Each function gives None if there is no such tool.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ....profiles import AgentProfile
from ....protocol import dig
from ....provider.api import Call, Tool
from ....provider.script import MadeCall
from ....trace.records import ModelCall
from ....trace.requests import MCP_TOOL, new_tracer
from ..tracers.mcp_server import tracer_for
from .arguments import Places, Unsafe, fields_of, made_up
from .roles import has_role

_TOOL_SEARCH = re.compile(r"tool_?search|search_?tools?$", re.IGNORECASE)
_BRIDGE = re.compile(r"(tool_?call|call_?tool)$", re.IGNORECASE)
_FOUND = re.compile(r"[\w.-]*conformance[_.-]+check")
_TASK_FIELDS = ("prompt", "message", "task")


def plan_call(tools: Iterable[Tool], id: str, profile: AgentProfile) -> MadeCall | None:
    tool = next((tool for tool in tools if has_role(tool, "plan", profile)), None)
    if not tool or not (made := _call(tool, id, profile.arguments.get(tool.name, {}))):
        return None
    # Each plan has a word of its own, so that one which is not kept up to date shows.
    arguments = json.dumps(made[0].arguments).replace("Conformance check", f"Conformance check {new_tracer()}")
    return replace(made[0], arguments=json.loads(arguments)), made[1]


def _call(tool: Tool, id: str, given: Mapping[str, Any], child: str | None = None) -> MadeCall | None:
    try:
        return Call(id, tool.name, made_up(tool, Places(), given)), ModelCall(id, tool.name, child=child)
    except Unsafe:
        return None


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
            return _call(tool, id, {"query": "conformance check"})
    return None


def delegate_call(tools: Iterable[Tool], id: str, marker: str, profile: AgentProfile) -> MadeCall | None:
    for tool in (tool for tool in tools if has_role(tool, "delegate", profile)):
        if field := next((field for field in _TASK_FIELDS if field in fields_of(tool)), None):
            given = {field: f"Check {marker}. Say where you are.", **profile.subagent_arguments}
            return _call(replace(tool, schema={"required": [field], **tool.schema}), id, given, marker)
    return None
