"""The provider as an HTTP server: holds, hang-ups, cuts, side requests and bad input."""

import asyncio
import contextlib
import gzip
import json
import socket
import struct
from urllib.parse import urlsplit

import anyio
import pytest
import zstandard
from provider.dialect_sdks import IN_ONE_WORKER, openai

from acp_conform.drivers.process import background
from acp_conform.provider import http
from acp_conform.provider.routing import Router
from acp_conform.provider.script import Script
from acp_conform.scenario.model_items import read_round

pytestmark = [IN_ONE_WORKER, pytest.mark.anyio]
MARKER = "mk12345678"
PROMPT = [{"role": "user", "content": f"Check {MARKER}."}]
TOOLS = [{"type": "function", "function": {"name": "shell", "parameters": {}}}]


class Provider:
    def __init__(self, rounds):
        self.notes = []
        self.changed = anyio.Event()
        self.script = Script(MARKER, list(map(read_round, rounds)), lambda *_: None, self.note)
        self.router = Router(self.note, turns_have_tools=True, scripts={MARKER: self.script})

    def note(self, record):
        self.notes.append(record.to_json())
        self.changed.set()

    @property
    def events(self):
        return [note["event"] for note in self.notes]

    async def sees(self, event):
        while event not in self.events:
            self.changed = anyio.Event()
            await self.changed.wait()

    def ask(self, messages=PROMPT, tools=TOOLS, **more):
        return self.client.chat.completions.create(model="m", messages=messages, tools=tools, **more)

    async def raw(self, data):
        async with await anyio.connect_tcp("127.0.0.1", int(self.url.rsplit(":", 1)[1])) as stream:
            await stream.send(data)
            head, _, body = b"".join([piece async for piece in stream]).partition(b"\r\n\r\n")
        return int(head.split()[1]), body


@contextlib.asynccontextmanager
async def serving(*rounds):
    provider = Provider(rounds)
    with anyio.fail_after(120):
        async with (
            background() as tasks,
            http.listen(provider.router.handle, tasks) as provider.url,
            openai.AsyncOpenAI(base_url=f"{provider.url}/v1", api_key="k", max_retries=0) as provider.client,
        ):
            yield provider


def post(path, body, *headers):
    head = [f"POST {path} HTTP/1.1", "Host: x", f"Content-Length: {len(body)}", *headers]
    return "\r\n".join(head).encode() + b"\r\n\r\n" + body


async def test_a_held_stream_goes_on_when_it_is_released():
    async with serving([{"text": "one"}, {"hold": True}, {"text": "two"}]) as provider:
        stream = await provider.ask(stream=True)
        await provider.sees("held")
        assert provider.events == ["request", "text", "held"]
        provider.script.release()
        deltas = [choice.delta async for chunk in stream for choice in chunk.choices if choice.delta]
        words = "".join(delta.content or "" for delta in deltas).split()
    assert words[0][:2] == "mk"
    assert words[-1] == "two"
    assert provider.notes[-1]["usage"] is None, "a stream carries usage only if the request asks for it"


async def test_it_sees_the_agent_hang_up():
    async with serving([{"text": ""}, {"hold": True}]) as provider:
        await (await provider.ask(stream=True)).close()
        await provider.sees("hangup")
    assert "done" not in provider.events


async def test_a_gate_holds_a_request_that_comes_later():
    async with serving([{"text": ""}]) as provider, anyio.create_task_group() as tasks:
        provider.script.gate()
        tasks.start_soon(provider.ask)
        await provider.sees("held")
        assert not provider.script.finished
        provider.script.release()
    assert provider.script.finished


async def test_a_failure_stays_in_force_and_a_cut_does_not():
    async with serving([{"http_error": 400}]) as provider:
        for _ in range(3):
            with pytest.raises(openai.BadRequestError):
                await provider.ask()
    async with serving([{"cut": "dropped"}]) as provider:
        with pytest.raises(openai.APIConnectionError):
            await provider.ask()
        assert (await provider.ask()).choices[0].finish_reason == "stop"


@pytest.mark.parametrize(
    "request_",
    [
        {"tools": []},
        {"response_format": {"type": "json_object"}},
        {"messages": [{"role": "user", "content": "Are you there?"}]},
    ],
)
async def test_a_side_request_is_answered_and_leaves_the_script_alone(request_):
    async with serving([{"http_error": 400}]) as provider:
        assert (await provider.ask(**request_)).choices[0].message.content
        assert (await provider.client.models.list()).data
    assert provider.events == ["side", "side"]


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
async def test_a_compressed_request_is_read(encoding, compress):
    body = compress(json.dumps({"model": "m", "messages": PROMPT, "tools": TOOLS}).encode())
    async with serving() as provider:
        assert (await provider.raw(post("/v1/chat/completions", body, f"Content-Encoding: {encoding}")))[0] == 200
    assert provider.script.finished


@pytest.mark.parametrize(
    ("data", "status", "mark"),
    [
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400, b"invalid_request_error"),
        (post("/v1/chat/completions", b"{"), 400, b"invalid_request_error"),
        (post("/v1/chat/completions", b"[" * 100_000), 400, b"invalid_request_error"),
        (post("/v1/chat/completions", b"x", "Content-Encoding: gzip"), 400, b"invalid_request_error"),
        (post("/v1/responses", b"not zstd", "Content-Encoding: zstd"), 400, b"zstd"),
        (post("/v1/responses", b"x", "Content-Encoding: br"), 400, b"Content-Encoding is br"),
        (post("/v1/messages", b'{"messages": 7}'), 400, b'"type": "error"'),
        (post("/v1beta/models/m:generateContent", b"\xff"), 400, b"INVALID_ARGUMENT"),
        (post("/v1/images/generations", b"{}"), 404, b"error"),
    ],
    ids=range(9),
)
async def test_a_bad_request_gets_its_apis_error_and_the_server_goes_on(data, status, mark):
    async with serving() as provider:
        got, body = await provider.raw(data)
        assert (got, provider.events) == (status, ["invalid"])
        assert mark in body
        assert (await provider.ask()).choices[0].finish_reason == "stop"


@pytest.mark.parametrize("iterations", range(8))
async def test_a_connection_that_arrives_as_the_listener_stops_raises_nothing(iterations):
    """Each case stops the listener one iteration of the event loop later."""
    errors = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
    with socket.socket() as peer:
        async with background() as tasks, http.listen(Provider([]).router.handle, tasks) as url:
            await anyio.wait_all_tasks_blocked()
            peer.connect(("127.0.0.1", urlsplit(url).port))
            for _ in range(iterations):
                await asyncio.sleep(0)
        await anyio.wait_all_tasks_blocked()
    assert errors == []


async def test_a_connection_that_is_reset_before_it_is_accepted_stops_nothing():
    async with serving() as provider:
        with socket.create_connection(("127.0.0.1", urlsplit(provider.url).port)) as peer:
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        assert (await provider.ask()).choices[0].finish_reason == "stop"
