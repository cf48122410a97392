"""One command that the harness runs for the agent, through `terminal/create`."""

import contextlib
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
import psutil

from ....errors import ConformError
from ...process import Tree, background, read_some, spawn

MAX_OUTPUT = 1024 * 1024
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Terminal:
    def __init__(self, limit: Any) -> None:
        self.status: dict[str, Any] | None = None
        self.over = anyio.Event()
        """Set once nothing of the command is left."""
        self._limit = min(limit, MAX_OUTPUT) if type(limit) is int and limit >= 0 else MAX_OUTPUT
        self._output = b""
        self._truncated = False
        self._tree: Tree | None = None
        self._killed = anyio.Event()
        self._waiting: list[Callable[[dict[str, Any]], None]] = []

    def members(self) -> list[psutil.Process]:
        return self._tree.members() if self._tree else []

    def output(self) -> dict[str, Any]:
        data = self._output.lstrip(_CONTINUATION_BYTES) if self._truncated else self._output
        report = {"output": data.decode(errors="replace"), "truncated": self._truncated}
        return report | ({"exitStatus": self.status} if self.status else {})

    def on_exit(self, report: Callable[[dict[str, Any]], None]) -> None:
        if self.status:
            report(self.status)
        else:
            self._waiting.append(report)

    def kill(self) -> None:
        """End the command with all that it started."""
        self._killed.set()

    async def run(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        try:
            async with spawn(argv, env, cwd, stdout=writing, stderr=writing) as self._tree, background() as tasks:
                tasks.start_soon(self._read, reading)
                tasks.start_soon(self._await_exit, self._tree, reading)
                await self._killed.wait()
        except ConformError as error:  # as a shell reports a command that it cannot start
            self._take(f"{error}\n".encode())
            self._end(127)
        finally:
            self._tree = None
            os.close(reading)
            os.close(writing)
            self._end(-signal.SIGKILL)
            self.over.set()

    async def _read(self, pipe: int) -> None:
        while data := await read_some(pipe):
            self._take(data)

    async def _await_exit(self, tree: Tree, pipe: int) -> None:
        await tree.exited.wait()
        with contextlib.suppress(BlockingIOError):
            self._take(os.read(pipe, MAX_OUTPUT))
        self._end(tree.returncode or 0)

    def _take(self, data: bytes) -> None:
        self._output += data
        if (excess := len(self._output) - self._limit) > 0:
            self._output, self._truncated = self._output[excess:], True

    def _end(self, code: int) -> None:
        if self.status is None:
            name = next((known.name for known in signal.Signals if known == -code), str(-code))
            self.status = {"exitCode": code, "signal": None} if code >= 0 else {"exitCode": None, "signal": name}
            for report in self._waiting:
                report(self.status)
