"""The files and terminals that the client offers when it is given a workspace."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Collection
from pathlib import Path

from .link import Link, Message
from .reply import CONTROLS

CAPABILITIES = {"fs": {"readTextFile": True, "writeTextFile": True}, "terminal": True}


class Terminal:
    def __init__(self, process: asyncio.subprocess.Process, limit: int | None) -> None:
        self.process, self.output, self.truncated = process, b"", False
        self.reading = asyncio.create_task(self._read(limit))

    async def _read(self, limit: int | None) -> None:
        assert self.process.stdout
        while data := await self.process.stdout.read(1 << 16):
            self.output += data
            if limit is not None and len(self.output) > limit:
                self.output, self.truncated = self.output[len(self.output) - limit :], True
        await self.process.wait()


class Workspace:
    def __init__(self, root: str, faults: Collection[str], changed: Callable[[], None]) -> None:
        self._root, self._faults, self._changed = Path(root).resolve(), faults, changed
        self._terminals: dict[str, Terminal] = {}
        self._released: dict[str, Terminal] = {}

    def output(self, id: str) -> str:
        """What to show of a terminal in a tool call."""
        terminal = self._terminals.get(id) or self._released.get(id)
        text = terminal.output.decode(errors="ignore") if terminal else ""
        return text if "raw-output" in self._faults else CONTROLS.sub("", text)

    async def serve(self, link: Link, id: object, method: str, params: Message) -> None:
        try:
            link.send(id=id, result=await self._do(method, params))
        except (OSError, KeyError, ValueError) as error:
            missing = isinstance(error, FileNotFoundError | KeyError)
            link.send(id=id, error={"code": -32002 if missing else -32603, "message": str(error)})
        self._changed()

    def _inside(self, name: str) -> Path:
        path = Path(name).resolve()
        trusted = "trusts-links" in self._faults and Path(os.path.normpath(name)).is_relative_to(self._root)
        trusted |= "trusts-prefix" in self._faults and str(path).startswith(str(self._root))
        if not path.is_relative_to(self._root) and not trusted:
            raise PermissionError(f"{name} is outside the workspace")
        return path

    async def _do(self, method: str, params: Message) -> Message:
        if method == "fs/read_text_file":
            lines = self._inside(params["path"]).read_text("utf-8").splitlines(keepends=True)
            start = (params.get("line") or 1) - 1
            return {"content": "".join(lines[start:][: params.get("limit")])}
        if method == "fs/write_text_file":
            with self._inside(params["path"]).open("r+b" if "creates-no-files" in self._faults else "wb") as file:
                file.write(params["content"].encode())
            return {}
        if method == "terminal/create":
            process = await asyncio.create_subprocess_exec(
                *("env", *(f"{variable['name']}={variable['value']}" for variable in params.get("env", []))),
                *(params["command"], *params.get("args", [])),
                cwd=self._inside(params.get("cwd") or str(self._root)),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
            )
            self._terminals[str(process.pid)] = Terminal(process, params.get("outputByteLimit"))
            return {"terminalId": str(process.pid)}
        terminal = self._terminals[params["terminalId"]]
        if method == "terminal/output":
            text = terminal.output.decode(errors="replace" if "cuts-characters" in self._faults else "ignore")
            return {"output": text, "truncated": terminal.truncated}
        if method == "terminal/wait_for_exit":
            await terminal.reading
            code = await terminal.process.wait()
            return {"exitCode": code} if code >= 0 else {"signal": str(-code)}
        with contextlib.suppress(ProcessLookupError):
            terminal.process.kill()
        if method == "terminal/release":
            del self._terminals[params["terminalId"]]
            if "drops-released-output" not in self._faults:
                self._released[params["terminalId"]] = terminal
        return {}
