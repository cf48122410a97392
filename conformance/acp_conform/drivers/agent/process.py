"""One agent process, spoken to in raw JSON-RPC. Everything that passes goes into the trace."""

import contextlib
import fcntl
import itertools
import json
import os
import re
import sys
import termios
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import anyio

from ... import jsonrpc
from ...history import Call, Connection
from ...history.capabilities import handshake_of
from ...protocol import dig, schemas
from ...trace import io as trace_io
from ...trace.records import Closed, ProcessExited, ProcessStarted, Record, SplitRequest, Stalled, Stderr
from ..process import Tree, background, read_some, spawn
from ..recorder import Recorder
from .stderr import INTERVAL, StderrKeeper

MAX_PIECES = 16
_PIECE_GAP = 0.01
_PIECE_WAIT = 2.0
_PIPE_FULL = 48 * 1024
"""A pipe holds 64 KiB, less what is lost at the end of each page."""
_FILL_WAIT = 5.0
_DRAIN = 0.2
"""How long output is still read after the exit, when a child of the agent keeps the pipe open."""


class AgentProcess:
    tree: Tree

    def __init__(self, number: int, recorder: Recorder, stdin: int, stdout: int) -> None:
        self.number = number
        self.recorder = recorder
        self.on_request: Callable[[Call], None] = self.refuse
        self.gone = False
        """Whether the agent can no longer say anything."""
        self.exited = False
        """Whether its exit is in the trace."""
        self.closed = False
        """Whether the harness has closed the agent's stdin."""
        self.spelling: Literal["usual", "sparse", "nulls"] = "usual"
        """What becomes of the optional fields that a request does not need."""
        self.stderr = StderrKeeper(lambda text: self.recorder.add(Stderr(text, conn=number)))
        self._stdin, self._stdout = stdin, stdout
        self._reading = anyio.Lock(fast_acquire=True)
        self._unsent = bytearray()
        self._deferred: bytearray | None = None
        self._wanted = anyio.Event()
        self._ids = itertools.count(1)

    @property
    def connection(self) -> Connection:
        return self.recorder.history.connections[self.number]

    @property
    def initialize_result(self) -> Any:
        return handshake.result if (handshake := handshake_of(self.connection)) else None

    def send(self, message: Mapping[str, Any]) -> None:
        if not self.closed:
            self.stderr.offer("message")
            self.recorder.add({"from": "client", "conn": self.number, "message": message})
            self.write(jsonrpc.encode(message))

    def write(self, data: bytes) -> None:
        """Write without a record. It never blocks, whether or not the agent reads."""
        if self._deferred is not None:
            self._deferred += data
        else:
            self._put(data)

    def _put(self, data: bytes) -> None:
        self._unsent += data
        self._flush()
        self._wanted.set()

    def notify(self, method: str, params: Any) -> None:
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def request(self, method: str, params: Any) -> Call:
        known = schemas(self.recorder.history.header.protocol or 1)
        if self.spelling != "usual" and (name := known.definition(method, "agent", "Request")):
            sparse = {key: value for key, value in params.items() if value != [] and key != "clientInfo"}
            respelled = known.with_nulls(params, name) if self.spelling == "nulls" else sparse
            params = respelled if known.accepts(name, respelled) else params
        self.send({"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params})
        self.recorder.check_limit()
        return self.connection.calls[-1]

    async def request_in_pieces(self, method: str, params: Any, sent: Callable[[], None]) -> None:
        """Cut a request inside each character of several bytes, and let the agent read each piece by itself."""
        message = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        self.recorder.add({"from": "client", "conn": self.number, "message": message})
        self.recorder.check_limit()
        self.record(SplitRequest(self.connection.calls[-1].at.line))
        sent()
        line = json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n"
        *pieces, last = re.split(rb"(?<=[\xc0-\xff])", line, maxsplit=MAX_PIECES)
        self._deferred = bytearray(last)
        try:
            for piece in pieces:
                self._put(piece)
                await anyio.sleep(_PIECE_GAP)
                await self.recorder.until(lambda: self.gone or not self._unread(), _PIECE_WAIT)
        finally:
            rest, self._deferred = bytes(self._deferred), None
            self._put(rest)

    def _unread(self) -> bool:
        """Whether the agent has yet to take something from the pipe. Only Linux tells the writer."""
        with contextlib.suppress(OSError, ValueError):
            return bool(self._unsent) or any(fcntl.ioctl(self._stdin, termios.FIONREAD, bytes(4)))
        return False

    async def stall(self, seconds: float) -> None:
        """Read nothing until the agent's stdout pipe is full, and for this long after."""

        def waiting() -> int:
            return int.from_bytes(fcntl.ioctl(self._stdout, termios.FIONREAD, bytes(4)), sys.byteorder)

        began = self.recorder.now()
        async with self._reading:
            await self.recorder.until(lambda: waiting() >= _PIPE_FULL or self.exited, _FILL_WAIT)
            await self.recorder.until(lambda: self.exited, seconds)
            self.record(Stalled(round(self.recorder.now() - began, 1), waiting()))

    def respond(self, call: Call, result: Any) -> None:
        self.send({"jsonrpc": "2.0", "id": call.id, "result": result})

    def refuse(self, call: Call, code: int = jsonrpc.METHOD_NOT_FOUND, message: str = "Method not found") -> None:
        self.send({"jsonrpc": "2.0", "id": call.id, "error": {"code": code, "message": message}})

    async def answered(self, call: Call, seconds: float) -> bool:
        """Wait for a response. A miss is recorded, for `wire.response`."""
        await self.recorder.until(lambda: call.answer or self.gone, seconds, "response", line=call.at.line)
        return call.answer is not None

    def close_stdin(self) -> None:
        if not self.closed:
            self.closed = True
            self.record(Closed(sender="client"))
            self._wanted.set()

    def record(self, record: Record) -> None:
        self.stderr.flush()
        record.conn = self.number
        self.recorder.add(record)

    def _flush(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: os.write(self._stdin, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:  # the agent has closed its end
            self._unsent.clear()

    async def _write_out(self, close: Callable[[], None]) -> None:
        while self._unsent or not self.closed:
            if self._unsent:
                await anyio.wait_writable(self._stdin)
                self._flush()
            else:
                await self._wanted.wait()
                self._wanted = anyio.Event()
        self._stdin = -1
        close()

    async def _read_in(self) -> None:
        splitter = jsonrpc.LineSplitter()
        while not self.recorder.over_limit and (data := await read_some(self._stdout)):
            async with self._reading:
                for line in splitter.feed(data):
                    self._receive(line)
        for line in splitter.flush():
            self._receive(line)
        self._lose()

    def _receive(self, line: bytes) -> None:
        connection = self.recorder.history.connections.get(self.number)
        known = len(connection.calls) if connection else 0
        record = trace_io.wire_line("agent", line)
        if dig(record, "message", "method") != "session/update":
            self.stderr.offer("message")
        self.recorder.add(record | {"conn": self.number})
        if connection is None:
            return
        for call in connection.calls[known:]:
            if call.is_request:
                self.on_request(call)

    async def _read_errors(self, stderr: int) -> None:
        while data := await read_some(stderr):
            self.stderr.take(data)
        self.stderr.flush()

    async def _offer_errors(self) -> None:
        while True:
            await anyio.sleep(INTERVAL)
            self.stderr.offer("interval")

    async def _await_exit(self) -> None:
        await self.tree.exited.wait()
        self.exited = True
        self.record(ProcessExited(self.tree.returncode))
        await anyio.sleep(_DRAIN)
        self._lose()

    def _lose(self) -> None:
        if not self.gone:
            self.gone = True
            self.record(Closed(sender="agent"))


@contextlib.asynccontextmanager
async def connect(
    argv: Sequence[str], env: Mapping[str, str], cwd: Path, number: int, recorder: Recorder
) -> AsyncIterator[AgentProcess]:
    """Start the agent. Leaving the block kills it with all that it started."""
    with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
        ends = []
        for we_write in (True, False, False):
            reading, writing = os.pipe()
            mine, other = (writing, reading) if we_write else (reading, writing)
            os.set_blocking(mine, False)
            theirs.callback(os.close, other)
            ends.append((ours.enter_context(open(mine, "wb" if we_write else "rb", buffering=0)), other))
        (stdin, their_in), (stdout, their_out), (stderr, their_err) = ends
        process = AgentProcess(number, recorder, stdin.fileno(), stdout.fileno())

        def wake() -> None:
            process.recorder.wake()  # each case that reuses the process gives it another recorder

        async with (
            spawn(argv, env, cwd, stdin=their_in, stdout=their_out, stderr=their_err, changed=wake) as process.tree,
            background() as tasks,
        ):
            theirs.close()
            process.record(ProcessStarted(process.tree.pid))
            tasks.start_soon(process._write_out, stdin.close)
            tasks.start_soon(process._read_in)
            tasks.start_soon(process._read_errors, stderr.fileno())
            tasks.start_soon(process._offer_errors)
            tasks.start_soon(process._await_exit)
            yield process
