"""The shell tool: one call, from its announcement to its final status."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import uuid
from typing import Any

from .peer import Json, RpcError
from .session import Session
from .switches import fault, trait

_PARAMETERS = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
_SHELL = {"type": "function", "function": {"name": "shell", "description": "Runs a command", "parameters": _PARAMETERS}}
_OPTIONS = [
    {"optionId": "yes", "name": "Allow", "kind": "allow_once"},
    {"optionId": "no", "name": "Reject", "kind": "reject_once"},
]


def offered() -> list[Json]:
    return [] if trait("no-tools") else [_SHELL]


class ToolCall:
    def __init__(self, session: Session, model_id: str, name: str) -> None:
        self.session = session
        self.name = name
        self.arguments = ""
        self.result: str | None = None
        self.began = False
        self.id = model_id if fault("model-tool-ids") else uuid.uuid4().hex[:12]
        repeats = session.call_ids.count(model_id)
        session.call_ids.append(model_id)
        self.model_id = f"{model_id}_{repeats + 1}" if repeats and fault("colliding-rename") else model_id
        announces = session.peer.version == 1 and not fault("no-announcement")
        self._update("tool_call" if announces else "tool_call_update", title=name, kind="execute", status="pending")

    @property
    def input(self) -> Any:
        """None until the model has sent the arguments whole."""
        try:
            return json.loads(self.arguments)
        except ValueError:
            return None

    async def run(self, ask: bool = True) -> None:
        self.began = True
        command = str(self.input.get("command", "false"))
        self._update(title=command, rawInput=self.input)
        if ask and not trait("no-permission") and not await self._permitted() and not fault("ignore-rejection"):
            return self._finish("failed", "The user did not allow this command.")
        self._update(status="in_progress")
        code, output = await _execute(command, self.session.cwd)
        return self._finish("failed" if code or fault("success-is-failed") else "completed", f"exit {code}\n{output}")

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
        try:
            answer = await self.session.peer.ask("session/request_permission", params)
        except RpcError:
            return False
        return bool(answer["outcome"].get("optionId") == "yes")

    def _finish(self, status: str, result: str) -> None:
        self.result = result
        self._update(status=status, content=[{"type": "content", "content": {"type": "text", "text": result}}])

    def _update(self, update: str = "tool_call_update", /, **fields: Any) -> None:
        self.session.update(update, toolCallId=self.id, **fields)


async def _execute(command: str, cwd: str) -> tuple[int, str]:
    # Popen returns at once, so no cancel can fall between the start of the process and the means to kill it.
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        ["sh", "-c", command], cwd=cwd, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
    )
    try:
        output, errors = await asyncio.to_thread(process.communicate)
    finally:
        if process.returncode is None and not fault("keep-command"):
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, (output + errors).decode(errors="replace")[-4000:]
