"""The client's processes: starts them, records what they show, and asks for the status."""

import codecs
import contextlib
import json
import os
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import anyio
import anyio.abc

from ...jsonrpc import too_deep
from ...trace.records import Clipboard, Limit, Output, ProcessExited, ProcessStarted, Record, Screen, Status
from ..deadlines import run_delays
from ..environment import Surroundings
from ..process import Tree, read_some, spawn
from ..recorder import Recorder
from .displays.terminal import Terminal
from .mock import Mock

MAX_OUTPUT = 4 * 1024 * 1024
"""The most that is kept of one command's output, or of one status."""
FRAME_GAP = 0.005
DRAIN = 0.1
"""How long an exited command's output may stay silent before it is left to whatever inherited it."""
STATES = ("idle", "running", "stopping", "done", "cancelled", "max_tokens", "refusal", "failed", "abandoned")
STATUS_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("text", "error"), (str, "text")),
    **dict.fromkeys(("tools", "plan", "commands", "children"), (list, "a list")),
    "inexact": (bool, "true or false"),
    "usage": (object, "anything"),
    "cost": (int | float, "a number"),
}


@dataclass(eq=False)
class Program:
    number: int
    action: str
    tree: Tree
    terminal: Terminal | None
    log: bool
    """Whether its output is hidden from the user."""
    text: str = ""
    """Its screen now, or its output so far."""
    over: bool = False
    """Whether it has exited, and what it wrote has been recorded."""
    emptied: bool = False


class Programs:
    """Everything that is started here is killed when `stack` closes."""

    def __init__(
        self,
        place: Surroundings,
        recorder: Recorder,
        mock: Mock,
        stack: contextlib.AsyncExitStack,
        tasks: anyio.abc.TaskGroup,
    ) -> None:
        self.started: list[Program] = []
        self.page_is_open: Callable[[], bool] = lambda: False
        self._helpers: list[Tree] = []
        self._place, self._recorder, self._mock, self._stack, self._tasks = place, recorder, mock, stack, tasks
        defaults = {"TERM": "xterm-256color", "PYTHONUNBUFFERED": "1", "BROWSER": str(mock.browser)}
        self.environment = place.environment(defaults)

    def record(self, record: Record) -> None:
        self._mock.read()
        self._recorder.add(replace(record, sender="client"))

    def run_delays(self) -> dict[str, float]:
        return run_delays(*self._helpers, *(program.tree for program in self.started if not program.emptied))

    @property
    def gone(self) -> bool:
        """Whether nothing is left that could show or send anything."""
        if not self.started or not all(program.over for program in self.started):
            return False
        for program in self.started:
            program.emptied = program.emptied or not program.tree.members()
        return all(program.emptied for program in self.started) and not self.page_is_open()

    async def launch_helper(self, argv: Sequence[str], environment: Mapping[str, str], **streams: Any) -> Tree:
        """Start a program that shows the client, such as a browser, and is no part of it."""
        starting = spawn(argv, environment, self._place.root, changed=self._recorder.wake, **streams)
        self._helpers.append(tree := await self._stack.enter_async_context(starting))
        return tree

    async def launch(self, argv: Sequence[str], action: str, pty: bool, log: bool = False) -> Program:
        terminal = Terminal() if pty else None
        read: Callable[[], Awaitable[bytes]]
        if terminal:
            read, sink = terminal.read, terminal.slave
            self._stack.callback(terminal.close)
        else:
            source, sink = os.pipe()
            os.set_blocking(source, False)
            read = partial(read_some, source)
            self._stack.callback(os.close, source)
        number, cwd = len(self.started) + 1, self._place.target.cwd
        self.record(ProcessStarted(action=action, command=number))
        try:
            streams = {"stdout": sink, "stderr": sink} | ({"stdin": sink} if pty else {})
            tree = await self._stack.enter_async_context(
                spawn(argv, self.environment, cwd, tty=pty, changed=self._recorder.wake, **streams)
            )
        finally:
            os.close(sink)
        program = Program(number, action, tree, terminal, log)
        self.started.append(program)
        reading = anyio.CancelScope()
        self._stack.callback(reading.cancel)
        self._tasks.start_soon(self._follow, program, read, reading)
        return program

    async def _follow(self, program: Program, read: Callable[[], Awaitable[bytes]], scope: anyio.CancelScope) -> None:
        ended, reads = anyio.Event(), 0

        async def report_exit() -> None:
            await program.tree.exited.wait()
            for _ in range(20):
                seen = reads
                with anyio.move_on_after(DRAIN):
                    await ended.wait()
                if seen == reads:
                    break
            program.over = True
            self.record(ProcessExited(program.tree.returncode, action=program.action, command=program.number))

        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        with scope:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(report_exit)
                while data := await read():
                    reads += 1
                    self._show(program, program.terminal.feed(data) if program.terminal else decoder.decode(data))
                    await anyio.sleep(FRAME_GAP)
                ended.set()

    def _show(self, program: Program, text: str) -> None:
        if program.terminal:
            while program.terminal.copied:
                self.record(Clipboard(program.terminal.copied.pop(), command=program.number))
            if text != program.text:
                program.text = text
                self.record(Screen(text, command=program.number))
        elif len(program.text) > MAX_OUTPUT:
            self.record(Limit(f"a command of the client wrote more than {MAX_OUTPUT // 2**20} MiB"))
        elif text:
            program.text += text
            self.record(Output(text, command=program.number, action=program.action, log=program.log or None))

    async def ask(self, argv: Sequence[str], seconds: float) -> tuple[int | None, bytes, bytes]:
        """Run a command off the record. Gives its exit code (None if it took too long), its output and its errors."""
        root = self._place.root
        with tempfile.TemporaryFile(dir=root) as output, tempfile.TemporaryFile(dir=root) as errors:
            async with spawn(argv, self.environment, self._place.target.cwd, stdout=output, stderr=errors) as tree:
                with anyio.move_on_after(seconds):
                    await tree.exited.wait()
            output.seek(0)
            errors.seek(0)
            return tree.returncode, output.read(MAX_OUTPUT), errors.read(300)

    async def ask_status(self, argv: Sequence[str], seconds: float) -> None:
        """`asked` is the last line before the command began, so the status reflects no less than that."""
        self._mock.read()
        asked = len(self._recorder.lines)
        self.record(replace(_status(*await self.ask(argv, seconds)), asked=asked))


def failure_of(code: int | None, errors: bytes) -> str:
    failure = "did not finish" if code is None else f"exited with code {code}"
    return f"{failure}: {errors.decode(errors='replace')}".strip().rstrip(":")


def _status(code: int | None, output: bytes, errors: bytes) -> Status:
    if code != 0:
        return Status(problem=f"it {failure_of(code, errors)}")
    try:
        data = json.loads(output)
    except (ValueError, RecursionError):
        return Status(problem=f"it did not print JSON, but {output[:80].decode(errors='replace')!r}")
    if not isinstance(data, dict) or data.get("state") not in STATES or too_deep(data):
        return Status(problem=f'it did not print an object whose "state" is one of {", ".join(STATES)}')
    for key, (kind, words) in STATUS_FIELDS.items():
        if data.get(key) is not None and not isinstance(data[key], kind):
            return Status(problem=f'its "{key}" is not {words}')
    return Status.from_json({key: data[key] for key in ("state", *STATUS_FIELDS) if key in data})
