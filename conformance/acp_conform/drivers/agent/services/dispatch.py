"""Serves the agent's `fs/` and `terminal/` requests, as far as the harness has advertised them."""

from collections.abc import Collection
from functools import partial
from typing import Any

import psutil

from .... import jsonrpc
from ....history import Call
from ....protocol import dig, tables
from .. import approval
from ..process import AgentProcess
from ..subject import Agent
from . import files
from .files import Refused
from .terminal import Terminal

MAX_TERMINALS = 32
_OFFERS: dict[str, dict[str, Any]] = {
    "fs": {"fs": {"readTextFile": True, "writeTextFile": True}},
    "fs-read": {"fs": {"readTextFile": True}},
    "terminal": {"terminal": True},
    "extras": {
        "auth": {"terminal": True},
        "elicitation": {"form": {}},
        "plan": {},
        "session": {"compaction": {}, "notices": {}, "configOptions": {"boolean": {}}},
        "subagents": {},
        "_meta": {"terminal_output": True, "terminal-auth": True},  # as Zed sends
    },
}
_V2_OFFERS: dict[str, dict[str, Any]] = {"extras": {"auth": {"terminal": {}}, "elicitation": {"form": {}}}}
_FILE_METHODS = {"fs/read_text_file": files.read, "fs/write_text_file": files.write}


class Services:
    def __init__(self, agent: Agent, offered: Collection[str] = ()) -> None:
        offers = _V2_OFFERS if agent.target.settings.protocol >= 2 else _OFFERS
        self.capabilities = {key: value for name in offered for key, value in offers.get(name, {}).items()}
        self.failing = False
        """Whether every file request and every new terminal is answered with an error."""
        self.open: dict[str, Terminal] = {}
        """The terminals that the agent has not released."""
        self._agent = agent
        self._made: list[Terminal] = []

    def members(self) -> list[psutil.Process]:
        return [process for terminal in self._made for process in terminal.members()]

    async def close(self) -> None:
        for terminal in self._made:
            terminal.kill()
            await terminal.over.wait()

    def serve(self, process: AgentProcess, call: Call) -> None:
        try:
            if (result := self._result(process, call)) is not None:
                process.respond(call, result)
        except Refused as refusal:
            process.refuse(call, refusal.code, str(refusal))
        except (OSError, ValueError) as error:
            process.refuse(call, jsonrpc.INTERNAL_ERROR, str(error)[:200])

    def _result(self, process: AgentProcess, call: Call) -> dict[str, Any] | None:
        """None if the answer comes later."""
        family, _, action = call.method.partition("/")
        begins = call.method in _FILE_METHODS or call.method == "terminal/create"
        known = begins or (family == "terminal" and action in ("output", "wait_for_exit", "kill", "release"))
        read_only = action == "write_text_file" and not dig(self.capabilities, "fs", "writeTextFile")
        if family not in self.capabilities or not known or read_only:
            raise Refused(jsonrpc.METHOD_NOT_FOUND, "Method not found")
        if begins and self.failing:
            raise Refused(jsonrpc.INTERNAL_ERROR, "The client failed this request on purpose.")
        if family == "fs":
            return _FILE_METHODS[call.method](self._agent.place.workspace, call.params)
        if action == "create":
            if not approval.may_run(process.recorder.history, call):
                raise Refused(jsonrpc.INTERNAL_ERROR, "The client runs only the commands that it has scripted.")
            return {"terminalId": self._create(call.params)}
        id = dig(call.params, "terminalId")
        if not isinstance(id, str) or id not in self.open:
            raise Refused(jsonrpc.RESOURCE_NOT_FOUND, "Resource not found: there is no such terminal.")
        if action == "output":
            return self.open[id].output()
        if action == "wait_for_exit":
            self.open[id].on_exit(partial(process.respond, call))
            return None
        terminal = self.open.pop(id) if action == "release" else self.open[id]
        terminal.kill()
        terminal.on_exit(lambda _: process.respond(call, {}))
        return None

    def _create(self, params: Any) -> str:
        place = self._agent.place
        command, args = dig(params, "command"), dig(params, "args") or []
        if not isinstance(args, list) or not all(_is_word(word) for word in [command, *args]):
            raise Refused(jsonrpc.INVALID_PARAMS, "The command and its arguments must be strings.")
        if len(self.open) >= MAX_TERMINALS:
            raise Refused(jsonrpc.INTERNAL_ERROR, "Too many terminals are open.")
        cwd = files.inside(place.workspace, dig(params, "cwd") or self._folder_of(dig(params, "sessionId")))
        given = [(entry.get("name"), entry.get("value")) for entry in tables(dig(params, "env"))]
        env = {str(name): str(value) for name, value in given if name and _is_word(name) and _is_word(value)}
        terminal = Terminal(dig(params, "outputByteLimit"))
        self._made.append(terminal)
        # Editors take a command with no arguments for a line of shell, and agents rely on that.
        argv = [command, *args] if args else ["sh", "-c", command]
        self._agent.tasks.start_soon(terminal.run, argv, place.environment() | env, cwd)
        id = f"terminal-{len(self._made)}"
        self.open[id] = terminal
        return id

    def _folder_of(self, session: Any) -> Any:
        assert self._agent.process
        for call in self._agent.process.connection.calls:
            named = dig(call.result, "sessionId") or dig(call.params, "sessionId")
            if call.sender == "client" and named == session and (cwd := dig(call.params, "cwd")):
                return cwd
        return str(self._agent.place.workspace)


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value
