"""A small HTTP/1.1 server on loopback that can stall a reply, cut it off, and see its client hang up."""

import contextlib
import json
import socket
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import anyio
import anyio.abc
import h11
import zstandard

MAX_BODY = 64 * 1024 * 1024
Headers = Sequence[tuple[str, str]]
_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream, OSError)


class HungUp(Exception):
    """The client closed the connection before the reply was complete."""


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    problem: str | None = None
    """Why it could not be read as HTTP, if it could not."""


class Response:
    """One reply. Every connection serves a single request, so closing it means one thing only."""

    def __init__(self, stream: anyio.abc.SocketStream, connection: h11.Connection, head_only: bool) -> None:
        self.began = False
        self._stream = stream
        self._connection = connection
        self._head_only = head_only

    async def begin(self, status: int, content_type: str, headers: Headers = ()) -> None:
        self.began = True
        fields = [("Content-Type", content_type), ("Connection", "close"), *headers]
        await self._send(h11.Response(status_code=status, headers=fields))

    async def write(self, data: bytes) -> None:
        if data and not self._head_only:
            await self._send(h11.Data(data=data))

    async def end(self) -> None:
        """End the body properly. A handler that returns without this drops the connection."""
        await self._send(h11.EndOfMessage())

    async def json(self, status: int, body: Any, headers: Headers = ()) -> None:
        data = json.dumps(body).encode()
        await self.begin(status, "application/json", [("Content-Length", str(len(data))), *headers])
        await self.write(data)
        if not self._head_only:
            await self.end()

    async def _send(self, event: h11.Event) -> None:
        try:
            await self._stream.send(self._connection.send(event) or b"")
        except _GONE:
            raise HungUp from None


Handler = Callable[[Request, Response], Awaitable[None]]


@contextlib.asynccontextmanager
async def listen(handler: Handler, tasks: anyio.abc.TaskGroup, port: int = 0) -> AsyncIterator[str]:
    """Serve on loopback, and yield its URL. A handler is cancelled when its client hangs up."""
    listener = socket.create_server(("127.0.0.1", port))
    listener.setblocking(False)
    scope = anyio.CancelScope()

    async def serve() -> None:
        with listener, scope:
            async with anyio.create_task_group() as connections:
                while True:
                    connections.start_soon(_serve, await _accept(listener), handler)

    tasks.start_soon(serve)
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        scope.cancel()


async def _accept(listener: socket.socket) -> anyio.abc.SocketStream:
    """Safe to cancel. anyio's listener is not: it uses asyncio's `sock_accept`, which logs an `InvalidStateError` if a
    connection arrives in the same iteration of the event loop as the cancellation (CPython's gh-153761)."""
    while True:
        await anyio.wait_readable(listener)
        try:
            peer, _ = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            continue
        try:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return await anyio.abc.SocketStream.from_socket(peer)
        except (OSError, ValueError):  # it was reset while it waited to be accepted
            peer.close()


async def _serve(stream: anyio.abc.SocketStream, handler: Handler) -> None:
    connection = h11.Connection(h11.SERVER, max_incomplete_event_size=1 << 20)
    async with stream:
        try:
            request = await _read(stream, connection)
        except _GONE:
            return
        async with anyio.create_task_group() as tasks:
            if not request.problem:
                tasks.start_soon(_cancel_on_close, stream, tasks.cancel_scope)
            with contextlib.suppress(HungUp):
                await handler(request, Response(stream, connection, request.method == "HEAD"))
            tasks.cancel_scope.cancel()


async def _cancel_on_close(stream: anyio.abc.SocketStream, scope: anyio.CancelScope) -> None:
    with contextlib.suppress(*_GONE):
        while True:
            await stream.receive()
    scope.cancel()


async def _read(stream: anyio.abc.SocketStream, connection: h11.Connection) -> Request:
    method, path, headers, body = "", "", {}, bytearray()
    try:
        while not isinstance(event := connection.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Request):
                method, path = event.method.decode("latin-1"), event.target.decode("latin-1")
                headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in event.headers}
            elif isinstance(event, h11.Data):
                body += event.data
                if len(body) > MAX_BODY:
                    return Request(method, path, headers, b"", "the body is too large")
            else:
                if connection.they_are_waiting_for_100_continue:
                    await stream.send(connection.send(h11.InformationalResponse(status_code=100, headers=[])))
                connection.receive_data(await stream.receive())
        decoded = _decompress(bytes(body), headers.get("content-encoding", "").lower())
    except (h11.RemoteProtocolError, zlib.error, zstandard.ZstdError, ValueError) as error:
        return Request(method, path, headers, b"", str(error)[:200])
    if len(decoded) > MAX_BODY:
        return Request(method, path, headers, b"", "the body is too large")
    return Request(method, path, headers, decoded)


def _decompress(body: bytes, encoding: str) -> bytes:
    """It stops one byte past `MAX_BODY`."""
    if encoding in ("gzip", "deflate"):
        return zlib.decompressobj(wbits=47).decompress(body, MAX_BODY + 1)
    if encoding == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True).read(MAX_BODY + 1)
    if encoding not in ("", "identity"):
        raise ValueError(f"the body's Content-Encoding is {encoding}; only gzip, deflate and zstd are read")
    return body
