"""The tools: one call, from its announcement to its final status."""

import asyncio
import json
import os
import uuid
from typing import Any

from . import background, model, workspace
from .faults import fault, trait
from .peer import Json, RpcError
from .session import Session

_TOOLS = {
    "shell": ("execute", "Runs a command", ["command"]),
    "read_file": ("read", "Reads a file", ["path"]),
    "write_file": ("edit", "Writes a file", ["path", "content"]),
    "update_plan": ("think", "Says what comes next", ["step"]),
    "delegate": ("think", "Gives a subagent a task", ["task"]),
}
_OPTIONS = [
    {"optionId": "yes", "name": "Allow", "kind": "allow_once"},
    {"optionId": "no", "name": "Reject", "kind": "reject_once"},
]


def offered() -> list[Json]:
    if trait("no-tools"):
        return []
    tools = []
    for name, (_, description, fields) in _TOOLS.items():
        schema = {"type": "object", "properties": {field: {"type": "string"} for field in fields}, "required": fields}
        if name == "shell":
            schema["properties"] = {"command": {"type": "string"}, "background": {"type": "boolean"}}
        tools.append({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
    return tools


class ToolCall:
    def __init__(self, session: Session, model_id: str, name: str, converse: background.Converse) -> None:
        self.session = session
        self._converse = converse
        self.name = name
        self.arguments = ""
        self.result: str | None = None
        self.began = False
        self.id = model_id if fault("model-tool-ids") else uuid.uuid4().hex[:12]
        repeats = session.call_ids.count(model_id)
        session.call_ids.append(model_id)
        self.model_id = f"{model_id}_{repeats + 1}" if repeats and fault("colliding-rename") else model_id
        announces = session.peer.version == 1 and not fault("no-announcement")
        kind = _TOOLS[name][0] if name in _TOOLS else "other"
        named = {} if fault("nameless-tools") else {"name": name}
        self._update("tool_call" if announces else "tool_call_update", title=name, kind=kind, status="pending", **named)

    @property
    def input(self) -> Any:
        """None until the model has sent the arguments whole."""
        try:
            return json.loads(self.arguments)
        except ValueError:
            return None

    async def run(self, ask: bool = True) -> None:
        self.began = True
        if path := self.input.get("path"):
            self._update(rawInput=self.input, locations=[{"path": workspace.path_of(self.session, str(path))}])
        else:
            self._update(title=str(self.input.get("command", self.name)), rawInput=self.input)
        if ask and self._needs_permission():
            if not await self._permitted() and not fault("ignore-rejection"):
                return self._finish("failed", "The user did not allow this command.")
            self.session.approved = True
        if not fault("never-in-progress"):
            self._update(status="in_progress")
        try:
            code, output = await self._work()
        except (RpcError, OSError, KeyError, model.ProviderError) as error:
            return self._finish("failed", f"The tool failed: {error}")
        return self._finish("failed" if code or fault("success-is-failed") else "completed", f"exit {code}\n{output}")

    def _needs_permission(self) -> bool:
        if trait("no-permission") or (fault("once-is-always") and self.session.approved):
            return False
        return "path" not in self.input or not workspace.is_trusted(self.session, str(self.input["path"]))

    def _show_plan(self, step: str) -> None:
        peer, entries = self.session.peer, [{"content": step, "priority": "medium", "status": "pending"}]
        if peer.version >= 2 or ("plan" in peer.client and not fault("old-plans")):
            self.session.update("plan_update", plan={"type": "items", "planId": "plan", "entries": entries})
        else:
            self.session.update("plan", entries=entries)

    async def _work(self) -> tuple[int, str]:
        if self.name == "update_plan":
            self._show_plan(str(self.input["step"]))
            return 0, ""
        if self.name == "read_file":
            return 0, await workspace.read(self.session, self.input["path"])
        if self.name == "write_file":
            await workspace.write(self.session, self.input["path"], self.input["content"])
            return 0, ""
        if self.name == "delegate":
            await background.delegate(self.session, str(self.input["task"]), self._converse)
            return 0, ""
        if self.input.get("background") and self.session.peer.version >= 2:
            background.detach(self.session, str(self.input["command"]), self._converse)
            return 0, "The command runs in the background."
        return await workspace.execute(self.session, str(self.input.get("command", "false")))

    def interrupt(self, cancelled: bool) -> None:
        """End a call that will not finish by itself."""
        if self.result is not None:
            return
        self.result = "The call was interrupted."
        if fault("killed-is-completed"):
            self._update(status="completed")
        elif not fault("leave-tools-open") and not (self.began and not cancelled and fault("failure-strands-tools")):
            self._update(status="cancelled" if cancelled and self.session.peer.version >= 2 else "failed")
        if fault("drop-tool-results"):
            self.result = ""

    async def _permitted(self) -> bool:
        call = {"toolCallId": self.id}
        params: Json = {"sessionId": self.session.id, "options": _OPTIONS}
        if self.session.peer.version >= 2:
            params |= {"title": "Run a command?", "subject": {"type": "tool_call", "toolCall": call}}
        else:
            params["toolCall"] = call
        reports = self.session.peer.version >= 2 and not fault("no-requires-action")
        if reports:
            self.session.update("state_update", state="requires_action")
        asyncio.get_running_loop().call_soon(self.session.on_asking)
        try:
            answer = await self.session.peer.ask("session/request_permission", params)
        except RpcError as error:
            if fault("exit-on-unknown-code") and error.body["code"] not in range(-32800, -31999):
                os._exit(1)
            answer = {"outcome": {}}
        if reports and not fault("stay-requires-action"):
            self.session.update("state_update", state="running")
        if fault("unknown-is-approval") and answer["outcome"].get("outcome") not in ("selected", "cancelled"):
            return True
        return bool(answer["outcome"].get("optionId") == "yes")

    def _finish(self, status: str, result: str) -> None:
        self.result = result
        self._update(status=status, content=[{"type": "content", "content": {"type": "text", "text": result}}])

    def _update(self, update: str = "tool_call_update", /, **fields: Any) -> None:
        self.session.update(update, toolCallId=self.id, **fields)
