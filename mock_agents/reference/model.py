"""A Chat Completions client, on the provider that OPENAI_BASE_URL names."""

import asyncio
import json
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.parse import urlsplit

import h11

from .faults import fault, trait
from .peer import Json

STALL = float(os.environ.get("REFERENCE_STALL_SECONDS", "60"))
"""How long the provider may be silent before the agent gives up on its reply."""
_forgotten: list[asyncio.StreamWriter] = []


class ProviderError(Exception):
    def __init__(self, message: str, retryable: bool = False, overflow: bool = False) -> None:
        super().__init__(f"The model provider failed: {message}")
        self.retryable = retryable
        self.overflow = overflow
        """Whether the conversation is too long for the model."""


async def complete(name: str, messages: list[Json], tools: list[Json]) -> AsyncGenerator[Json, None]:
    """Yield the reply's chunks. A reply that is not streamed comes as one."""
    streamed = not trait("no-stream")
    body: Json = {"model": name, "messages": messages, **({"tools": tools} if tools else {})}
    body |= {"stream": True, "stream_options": {"include_usage": True}} if streamed else {}
    encoding = "latin-1" if fault("latin-1") else "utf-8"
    finished, unread = False, b""
    try:
        async with aclosing(_post(body)) as pieces:
            if not streamed:
                reply = json.loads(b"".join([piece async for piece in pieces]))
                yield reply | {"choices": [choice | {"delta": choice["message"]} for choice in reply["choices"]]}
                return
            async for piece in pieces:
                *events, unread = (unread + piece).split(b"\n\n")
                for event in events:
                    if event != b"data: [DONE]" and (fault("crash-on-comment") or not event.startswith(b":")):
                        chunk = json.loads(event.removeprefix(b"data: ").decode(encoding))
                        if chunk.get("usage", {}) is None and fault("crash-on-null-usage"):
                            os._exit(1)
                        if "error" in chunk:
                            raise ProviderError(chunk["error"]["message"])
                        finished |= any(choice["finish_reason"] for choice in chunk["choices"])
                        yield chunk
    except TimeoutError:
        raise ProviderError(f"it was silent for {STALL:g} s") from None
    except (OSError, ValueError, h11.ProtocolError) as error:
        raise ProviderError(f"its reply could not be read ({error})", trait("retry-cut-streams")) from None
    if not finished:
        raise ProviderError("its reply was cut off", trait("retry-cut-streams"))


async def _post(body: Json) -> AsyncGenerator[bytes, None]:
    url = urlsplit(os.environ.get("OPENAI_BASE_URL", ""))
    if url.scheme != "http":
        raise ProviderError("OPENAI_BASE_URL is not an http:// URL")
    reader, writer = await asyncio.open_connection(url.hostname, url.port or 80)
    connection, data = h11.Connection(h11.CLIENT), json.dumps(body).encode()
    headers = [("Host", url.netloc), ("Content-Type", "application/json"), ("Content-Length", str(len(data)))]
    status, complaint = 200, b""
    try:
        request = h11.Request(method="POST", target=f"{url.path}/chat/completions", headers=headers)
        writer.write(connection.send(request) + connection.send(h11.Data(data=data)))
        while not isinstance(event := connection.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Response):
                status = event.status_code
            elif not isinstance(event, h11.Data):
                async with asyncio.timeout(None if fault("no-stall-timeout") else STALL):
                    connection.receive_data(await reader.read(1 << 16))
            elif status == 200:
                yield bytes(event.data)
            else:
                complaint += event.data
    finally:
        if fault("keep-model-request"):
            _forgotten.append(writer)
        else:
            writer.close()
    if status != 200:
        error = json.loads(complaint)["error"]
        overflow = error.get("code") == "context_length_exceeded"
        is_passing = status >= 500 or (status == 429 and error.get("code") != "insufficient_quota")
        raise ProviderError(f"{status} {error['message']}", is_passing, overflow)
