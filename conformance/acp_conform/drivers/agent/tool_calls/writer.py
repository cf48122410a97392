"""Turns each kind of model item that is a tool call into a call to one of the agent's own tools.

Each `_call` function gives None if the agent has no such tool.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ....profiles import AgentProfile
from ....protocol import dig
from ....provider.api import Call, Tool
from ....provider.script import MadeCall, Script
from ....scenario import model_items as items
from ....trace import new_marker
from ....trace.records import ModelCall
from ....trace.requests import MCP_TOOL, new_tracer
from ..tracers.mcp_server import tracer_for
from .arguments import Places, Unsafe, fields_of, made_up
from .file_tools import FileCalls
from .roles import has_role
from .shell import Shell

UNKNOWN_TOOL = "no_such_tool"
_TOOL_SEARCH = re.compile(r"tool_?search|search_?tools?$", re.IGNORECASE)
_BRIDGE = re.compile(r"(tool_?call|call_?tool)$", re.IGNORECASE)
_FOUND = re.compile(r"[\w.-]*conformance[_.-]+check")
_TASK_FIELDS = ("prompt", "message", "task")


@dataclass
class CallWriter:
    shell: Shell
    files: FileCalls
    profile: AgentProfile
    folder: Path
    on_subagent: Callable[[str], None] = lambda _: None
    """Is given the marker of each task that goes to a subagent."""

    def __call__(self, script: Script, item: items.ToolCall, id: str) -> list[MadeCall]:
        if isinstance(item, items.FileCall):
            return self.files.calls(script.tools, item, id)
        return [made] if (made := self._one(script, item, id)) else []

    def _one(self, script: Script, item: items.ToolCall, id: str) -> MadeCall | None:
        match item:
            case items.Run():
                return self.shell.call(script.marker, item, id, script.tools, self.folder)
            case items.Malformed():
                return self.shell.malformed_call(id, script.tools)
            case items.UnknownTool():
                return Call(id, UNKNOWN_TOOL, {"note": "Conformance check"}), ModelCall(id, UNKNOWN_TOOL)
            case items.NamedCall():
                return Call(id, item.call["name"], item.call.get("arguments", {})), ModelCall(id, item.call["name"])
            case items.Mcp():
                return mcp_call(script.tools, id, script.last_output)
            case items.Plan():
                return plan_call(script.tools, id, self.profile)
            case items.Delegate():
                if made := delegate_call(script.tools, id, child := new_marker(), self.profile):
                    self.on_subagent(child)
                return made
        raise NotImplementedError(item)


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
