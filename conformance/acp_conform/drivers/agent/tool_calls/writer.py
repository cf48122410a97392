"""Turns each kind of model item that is a tool call into a call to one of the agent's own tools."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ....profiles import AgentProfile
from ....provider.api import Call
from ....provider.script import MadeCall, Script
from ....scenario import model_items as items
from ....trace import new_marker
from ....trace.records import ModelCall
from .files import FileCalls
from .shell import Shell
from .tasks import delegate_call, mcp_call, plan_call

UNKNOWN_TOOL = "no_such_tool"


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
