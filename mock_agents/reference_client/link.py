"""One child process, and JSON-RPC with it: the client's agent, or an MCP server of the reference agent."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Callable, Collection, Coroutine
from typing import Any

from ..filters import through
from .faults import INCOMING, OUTGOING

GRACE = 0.4
"""How long a process gets after the end of its input, and again after SIGTERM."""

Message = dict[str, Any]
_tasks: set[asyncio.Task[None]] = set()


def in_background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


class LinkError(Exception):
    """The process answered with an error, or cannot be used."""

    def __init__(self, message: str = "The connection has ended.", code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class Disconnected(LinkError):
    pass


def _parsed(line: bytes) -> Message | None:
    with contextlib.suppress(ValueError):
        if isinstance(message := json.loads(line), dict):
            return message
    return None


class Link:
    def __init__(
        self, process: asyncio.subprocess.Process, receive: Callable[["Link", Message], None], faults: Collection[str]
    ) -> None:
        self._process, self._receive, self._faults = process, receive, faults
        self._incoming = [INCOMING[name][1] for name in faults if name in INCOMING]
        self._outgoing = [OUTGOING[name][1] for name in faults if name in OUTGOING]
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Message]] = {}
        self.gone = asyncio.Event()
        self._reader = asyncio.create_task(self._read())

    def send(self, **message: Any) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            for passed in through(self._outgoing, [message]):
                self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **passed}).encode() + b"\n")

    async def request(self, method: str, params: Message) -> Message:
        if self.gone.is_set():
            raise Disconnected
        id = next(self._ids)
        self._waiting[id] = asyncio.get_running_loop().create_future()
        self.send(id=id, method=method, params=params)
        return await self._waiting[id]

    async def _read(self) -> None:
        assert self._process.stdout
        pending = b""
        try:
            while data := await self._process.stdout.read(1 << 16):
                if "decodes-each-read" in self._faults:
                    data = data.decode(errors="replace").encode()
                *lines, pending = (pending + data).split(b"\n")
                if "short-lines" in self._faults and max(map(len, [*lines, pending])) > 1 << 16:
                    raise LinkError
                if "reorders-chunks" in self._faults:
                    chunks = [line for line in lines if b"agent_message_chunk" in line]
                    lines = [chunks.pop() if b"agent_message_chunk" in line else line for line in lines]
                for message in through(self._incoming, list(filter(None, map(_parsed, lines)))):
                    await self._dispatch(message)
        except LinkError:
            assert self._process.stdin
            self._process.stdin.close()
        self.gone.set()
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_exception(Disconnected())

    async def _dispatch(self, message: Message) -> None:
        if "method" in message:
            self._receive(self, message)
        elif (answer := self._waiting.pop(message.get("id", 0), None)) and not answer.done():
            if "error" in message:
                text, data = message["error"].get("message"), message["error"].get("data")
                details = data.get("details") if isinstance(data, dict) else None
                answer.set_exception(LinkError(details or text, message["error"].get("code")))
            else:
                answer.set_result(message.get("result") or {})
            await asyncio.sleep(0)  # the asker acts on an answer before the next message is handled

    async def retire(self) -> None:
        """Close the process's input, then ask it to end, then make it."""
        assert self._process.stdin
        self._process.stdin.close()
        if "leaks-agent" in self._faults:
            return
        for end in (self._process.terminate, self._process.kill):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), GRACE)
                return
            with contextlib.suppress(ProcessLookupError):
                end()
        await self._process.wait()
