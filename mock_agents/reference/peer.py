"""JSON-RPC on stdio."""

import asyncio
import itertools
import json
import os
import select
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

from ..filters import through
from .faults import FILTERS, INCOMING_FILTERS, fault, trait
from .wire_faults import OwnAnswer

Json = dict[str, Any]


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.body = {"code": code, "message": message}


class _DecodingEachRead(asyncio.StreamReaderProtocol):
    def data_received(self, data: bytes) -> None:
        super().data_received(data.decode(errors="replace").encode())


class Peer:
    def __init__(self) -> None:
        self.version = 1
        self.initialized = False
        self.client: Json = {}
        """The client's capabilities."""
        self.newest_session = ""
        self.on_chunk: Callable[[str], None] = lambda _: None
        """Is given the id of each session whose model has sent something."""
        self._serving = ""
        self._ids = itertools.count(1)
        self._waiting: dict[Any, asyncio.Future[Json]] = {}

    def send(self, **message: Any) -> None:
        """The filters are also told, as `during`, the method of the call that is being served."""
        for passed in through(FILTERS, [message | {"during": self._serving}]):
            self.write(json.dumps({"jsonrpc": "2.0"} | {key: passed[key] for key in passed if key != "during"}))

    @property
    def is_full(self) -> bool:
        """Whether a write would have to wait for the client."""
        return not select.select([], [sys.stdout], [], 0)[1]

    def write(self, line: str) -> None:
        """It blocks while the pipe is full, so a client that reads slowly loses nothing."""
        try:
            print(line, flush=True)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    async def ask(self, method: str, params: Json) -> Any:
        id = f"ask-{next(self._ids)}" if trait("string-ids") else next(self._ids)
        answer = self._waiting[id] = asyncio.get_running_loop().create_future()
        self.send(id=id, method=method, params=params)
        try:
            response = await answer
        except asyncio.CancelledError:
            if self.version >= 2:
                self.send(method="$/cancel_request", params={"requestId": id})
            raise
        finally:
            del self._waiting[id]
        if "error" in response:
            raise RpcError(response["error"]["code"], response["error"]["message"])
        return response.get("result")

    async def calls(self) -> AsyncIterator[Json]:
        """The client's requests and notifications, until stdin closes."""
        reader = asyncio.StreamReader(limit=1 << (16 if fault("short-lines") else 26))
        protocol = _DecodingEachRead if fault("decode-each-read") else asyncio.StreamReaderProtocol
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol(reader), sys.stdin)
        while line := await reader.readline():
            try:
                sent = json.loads(line)
            except ValueError:
                if fault("exit-on-garbage"):
                    raise
                self.send(id=None, error={"code": -32700, "message": "Parse error"})
                continue
            if not isinstance(sent, dict):
                self.send(id=None, error={"code": -32600, "message": "Invalid request"})
                continue
            for message in through(INCOMING_FILTERS, [sent]):
                if isinstance(message, OwnAnswer):
                    self.send(**message)
                elif "method" in message:
                    self._serving = message["method"]
                    yield message
                    self._serving = ""
                elif (answer := self._waiting.get(message.get("id"))) and not answer.done():
                    answer.set_result(message)
