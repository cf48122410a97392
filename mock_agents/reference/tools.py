"""One tool call, from its announcement to its final status."""

import json
import os
from typing import Any, NamedTuple

from . import background, choices, model, permissions, toolbox, workspace
from .faults import fault, trait
from .peer import Json, RpcError
from .session import Session, new_id


class _Result(NamedTuple):
    text: str = "Done."
    failed: bool = False
    diff: Json | None = None


class ToolCall:
    def __init__(self, session: Session, model_id: str, name: str, converse: background.Converse) -> None:
        self.session = session
        self._converse = converse
        self.name = name
        self.arguments = ""
        self.result: str | None = None
        """What the model is told."""
        self.began = False
        self.dismissed = False
        """Whether its permission request was answered `cancelled`."""
        self.id = model_id if fault("model-tool-ids") else new_id()
        repeats = session.call_ids.count(model_id)
        session.call_ids.append(model_id)
        self.model_id = f"{model_id}_{repeats + 1}" if repeats and fault("colliding-rename") else model_id
        self._tool = toolbox.available(session).get(name)
        self._kind = self._tool.kind if self._tool else "other"
        update = "tool_call" if session.peer.version == 1 else "tool_call_update"
        self._update(update, title=name, kind=self._kind, status="pending", name=name)

    @property
    def input(self) -> Any:
        """None until the model has sent the arguments whole, as a JSON object."""
        try:
            parsed = json.loads(self.arguments)
        except ValueError:
            return None
        return parsed if isinstance(parsed, dict) else None

    async def run(self, ask: bool = True) -> None:
        self.began = True
        if problem := self._problem():
            return self.refuse(problem)
        if path := self.input.get("path"):
            self._update(rawInput=self.input, locations=[{"path": workspace.path_of(self.session, str(path))}])
        elif trait("plain-titles"):
            self._update(title="Working")
        else:
            self._update(title=str(self.input.get("command", self.name)), rawInput=self.input)
        if self.name == "shell" and fault("shell-needs-terminal") and not self.session.peer.client.get("terminal"):
            return self.refuse("The client offers no terminal.")
        if self._is_forbidden():
            return self.refuse("The session is in read-only mode.")
        if ask and self._needs_permission():
            operation = f"{self.name} {self.input.get('command') or path}"
            decision = await permissions.decide(self.session, self.id, operation)
            self.dismissed = decision == "dismissed"
            if decision != "allowed" and not fault("ignore-rejection"):
                return self.refuse("The user did not allow this command.")
            self.session.approved = True
        self._update(status="in_progress")
        try:
            result = await self._work()
        except (RpcError, OSError, KeyError, ValueError, model.ProviderError) as error:
            return self.refuse(f"The tool failed: {error}")
        return self._finish(result)

    def _problem(self) -> str | None:
        """What is wrong with the call as the model wrote it."""
        if not self._tool:
            if fault("fail-on-unknown-tool"):
                raise RpcError(-32603, f"KeyError: {self.name!r}")
            return f"There is no tool named {self.name}."
        schema, given = self._tool.schema, self.input
        if given is None:
            if fault("fail-on-bad-arguments"):
                raise RpcError(-32603, "Unexpected end of JSON input")
            return "The arguments are not a JSON object."
        for name in schema.get("required", ()):
            is_text = schema.get("properties", {}).get(name, {}).get("type") == "string"
            if name not in given or (is_text and not isinstance(given[name], str)):
                return f"The argument {name} is missing, or of the wrong type."
        return None

    def _is_forbidden(self) -> bool:
        if choices.current(self.session, "mode") != choices.READ_ONLY:
            return False
        if self._kind == "edit":
            return not fault("write-in-read-only")
        return self._kind in ("execute", "other") and not fault("run-in-read-only")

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

    async def _work(self) -> _Result:
        session, given = self.session, self.input
        match self.name:
            case "shell" if given.get("background") and session.peer.version >= 2:
                background.detach(session, given["command"], self._converse)
                return _Result("The command runs in the background.")
            case "shell":
                code, output = await workspace.execute(session, given["command"])
                return _Result(output if fault("drop-exit-code") else f"exit code {code}\n{output}", code != 0)
            case "list_files":
                return _Result("\n".join(sorted(os.listdir(workspace.path_of(session, given["path"])))))
            case "read_file":
                return _Result(await workspace.read(session, given["path"]))
            case "write_file":
                return _Result(diff=await workspace.write_with_diff(session, given["path"], given["content"]))
            case "edit_file":
                path, old, new = given["path"], given["old_string"], given["new_string"]
                return _Result(diff=await workspace.edit_with_diff(session, path, old, new))
            case "update_plan":
                self._show_plan(given["step"])
            case "delegate":
                await background.delegate(session, given["task"], self._converse)
            case "tool_search":
                found, session.has_searched = toolbox.deferred(session), True
                return _Result(f"Loaded {', '.join(found)}.")
            case name:
                servers = {tool: server for server in session.servers for tool in server.tools}
                text, failed = await servers[name].call(name, given)
                return _Result("[object Object]" if fault("drop-mcp-result") else text, failed)
        return _Result()

    def refuse(self, reason: str) -> None:
        self.result = reason
        self._update(status="failed", content=[_text(reason)])

    def _finish(self, result: _Result) -> None:
        text = result.text if fault("uncut-output") else workspace.shortened(result.text)
        is_command, is_read = self.name == "shell", self.name == "read_file"
        untold = (is_command and fault("output-not-to-model")) or (is_read and fault("file-text-not-to-model"))
        self.result = "Done." if untold or not text else text
        if (is_command and fault("hide-command-output")) or (is_read and fault("hide-file-text")):
            content = []
        elif result.diff and fault("raw-json-edit"):
            content = [_text(self.arguments)]
        elif result.diff and not (self.name == "write_file" and fault("write-without-diff")):
            content = [result.diff]
        else:
            text = workspace.shortened(text, 1000) if trait("short-output") else text
            content = [_text(f"```\n{text.rstrip()}\n```" if trait("fenced-output") else text)]
        self._update(status="failed" if result.failed else "completed", content=content)

    def interrupt(self, cancelled: bool) -> None:
        """End a call that will not finish by itself."""
        if self.result is not None:
            return
        self.result = "" if fault("drop-tool-results") else "The call was interrupted."
        if cancelled or not (self.began and fault("failure-strands-tools")):
            self._update(status="cancelled" if cancelled and self.session.peer.version >= 2 else "failed")

    def _update(self, update: str = "tool_call_update", /, **fields: Any) -> None:
        self.session.update(update, toolCallId=self.id, **fields)


def _text(text: str) -> Json:
    return {"type": "content", "content": {"type": "text", "text": text}}
