"""Connects to the client's MCP servers, lists their tools and calls them."""

import asyncio
import contextlib
import http.client
import itertools
import json
import os
import queue
import re
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from urllib.parse import urljoin, urlsplit

from . import store
from .faults import fault
from .handshake import INFO
from .peer import Json, RpcError
from .session import Session


def connect(session: Session, settings: Json) -> None:
    if fault("log-mcp-settings"):
        print(f"Connecting to {settings}", file=sys.stderr, flush=True)
    if fault("store-mcp-settings"):
        store.save(f"{session.id}-server", {"id": session.id, "cwd": session.cwd, "server": settings})
    try:
        server = _HttpServer(settings) if "url" in settings else _StdioServer(session, settings)
        session.servers.append(server)
        server.open(settings["name"], {"elicitation": {}} if "elicitation" in session.peer.client else {})
    except (OSError, ValueError) as error:
        raise RpcError(-32603, f"The MCP server did not start: {error}") from None


class Server(ABC):
    def __init__(self) -> None:
        self.tools: dict[str, Json] = {}
        """By the name that the model knows."""
        self._ids = itertools.count(1)
        self._one_at_a_time = threading.Lock()

    def open(self, name: str, capabilities: Json) -> None:
        self._ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": INFO})
        self._exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
        listed = self._ask("tools/list", {}).get("result", {}).get("tools", ())
        self.tools = {re.sub(r"[^\w-]", "_", f"mcp__{name}__{tool['name']}")[:64]: tool for tool in listed}

    async def call(self, name: str, arguments: Json) -> tuple[str, bool]:
        """The result's text, and whether it is an error."""
        params = {"name": self.tools[name]["name"], "arguments": {} if fault("drop-mcp-arguments") else arguments}
        answer = await asyncio.to_thread(self._ask, "tools/call", params)
        if "result" not in answer:
            return f"The MCP server gave no result: {answer.get('error')}", True
        result = answer["result"]
        return "\n".join(block.get("text", "") for block in result["content"]), bool(result.get("isError"))

    def _ask(self, method: str, params: Json) -> Json:
        with self._one_at_a_time:
            return self._exchange({"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params})

    @abstractmethod
    def _exchange(self, message: Json) -> Json:
        """Send it, and wait for the response. That is empty if there is none."""

    @abstractmethod
    def stop(self) -> None: ...


class _HttpServer(Server):
    def __init__(self, settings: Json) -> None:
        super().__init__()
        self._url = settings["url"]
        self._headers = {entry["name"]: entry["value"] for entry in settings.get("headers") or ()}

    def _exchange(self, message: Json) -> Json:
        try:
            return _post(self._url, self._headers, message)
        except http.client.HTTPException as error:
            raise ConnectionError(error) from None

    def stop(self) -> None:
        """No connection stays open."""


def _post(url: str, headers: dict[str, str], message: Json, redirects: int = 1) -> Json:
    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with contextlib.closing(kind(parts.netloc, timeout=10)) as connection:
        connection.request("POST", parts.path, json.dumps(message), usual | headers)
        response = connection.getresponse()
        if redirects and response.status in (307, 308):
            target = urljoin(url, response.getheader("Location"))
            same = urlsplit(target)[:2] == parts[:2] or fault("headers-follow-redirects")
            return _post(target, headers if same else {}, message, redirects - 1)
        is_json = response.status == 200 and response.headers.get_content_type() == "application/json"
        return dict(json.load(response)) if is_json and "id" in message else {}


class _StdioServer(Server):
    def __init__(self, session: Session, settings: Json) -> None:
        super().__init__()
        given = {} if fault("drop-mcp-env") else {entry["name"]: entry["value"] for entry in settings.get("env") or ()}
        argv, pipe = [settings["command"], *(settings.get("args") or ())], subprocess.PIPE
        if fault("mcp-through-shell"):
            argv = ["sh", "-c", " ".join(["exec", *argv])]
        self._process = subprocess.Popen(
            argv, cwd=session.cwd, env=os.environ | given, stdin=pipe, stdout=pipe, encoding="utf-8"
        )
        self._responses: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        """None once the server has closed its stdout."""
        threading.Thread(target=self._read, args=[session, asyncio.get_running_loop()], daemon=True).start()

    def _exchange(self, message: Json) -> Json:
        print(json.dumps(message), file=self._process.stdin, flush=True)
        response = self._responses.get() if "id" in message else {}
        if response is None:
            self._responses.put(None)
            raise ConnectionError("it has closed its stdout")
        return response

    def _read(self, session: Session, loop: asyncio.AbstractEventLoop) -> None:
        """Pass on the server's responses, and put its questions to the user, one at a time."""
        with contextlib.suppress(OSError, ValueError):
            for line in self._process.stdout or ():
                message = json.loads(line)
                if "method" not in message:
                    self._responses.put(message)
                elif message["method"] == "elicitation/create":
                    result = asyncio.run_coroutine_threadsafe(_elicit(session, message["params"]), loop).result()
                    answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
                    print(json.dumps(answer), file=self._process.stdin, flush=True)
        self._responses.put(None)

    def stop(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._process:
            self._process.kill()


async def _elicit(session: Session, question: Json) -> Json:
    try:
        answer = await session.peer.ask("elicitation/create", {"sessionId": session.id, "mode": "form", **question})
    except RpcError:
        return {"action": "cancel"}
    if answer["action"] in ("accept", "decline", "cancel"):
        return dict(answer)
    return {"action": "accept", "content": {}} if fault("unknown-action-accepts") else {"action": "cancel"}
