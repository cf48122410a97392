"""Connects to the client's MCP servers, lists their tools and calls them."""

import asyncio
import contextlib
import http.client
import itertools
import json
import os
import re
import sys
from urllib.parse import urljoin, urlsplit

from ..reference_client.link import Link, LinkError, in_background
from . import store
from .faults import fault
from .handshake import INFO
from .peer import Json, RpcError
from .session import Session

_FAILURES = (LinkError, OSError, ValueError, http.client.HTTPException)


async def connect(session: Session, settings: Json) -> None:
    if fault("log-mcp-settings"):
        print(f"Connecting to {settings}", file=sys.stderr, flush=True)
    if fault("store-mcp-settings"):
        store.save(f"{session.id}-server", {"id": session.id, "cwd": session.cwd, "server": settings})
    try:
        server = Server(_HttpLink(settings) if "url" in settings else await _start(session, settings))
        session.servers.append(server)
        await server.open(settings["name"], {"elicitation": {}} if "elicitation" in session.peer.client else {})
    except _FAILURES as error:
        raise RpcError(-32603, f"The MCP server did not start: {error}") from None


class Server:
    def __init__(self, link: "Link | _HttpLink") -> None:
        self.link = link
        self.tools: dict[str, Json] = {}
        """By the name that the model knows."""

    async def open(self, name: str, capabilities: Json) -> None:
        hello = {"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": INFO}
        greeting = await self.link.request("initialize", hello)
        self.link.send(method="notifications/initialized")
        if "tools" in greeting.get("capabilities", {}):
            listed = (await self.link.request("tools/list", {})).get("tools", ())
            self.tools = {re.sub(r"[^\w-]", "_", f"mcp__{name}__{tool['name']}")[:64]: tool for tool in listed}

    async def call(self, name: str, arguments: Json) -> tuple[str, bool]:
        """The result's text, and whether it is an error."""
        params = {"name": self.tools[name]["name"], "arguments": {} if fault("drop-mcp-arguments") else arguments}
        try:
            result = await self.link.request("tools/call", params)
        except _FAILURES as error:
            return f"The MCP server gave no result: {error}", True
        return "\n".join(block.get("text", "") for block in result["content"]), bool(result.get("isError"))


class _HttpLink:
    """What a `Link` is to a server on stdio."""

    def __init__(self, settings: Json) -> None:
        self._url = settings["url"]
        self._headers = {entry["name"]: entry["value"] for entry in settings.get("headers") or ()}
        self._ids = itertools.count(1)

    def send(self, **message: object) -> Json:
        return _post(self._url, self._headers, {"jsonrpc": "2.0", **message})

    async def request(self, method: str, params: Json) -> Json:
        answer = await asyncio.to_thread(self.send, id=next(self._ids), method=method, params=params)
        if "error" in answer:
            raise LinkError(answer["error"].get("message"))
        return answer.get("result") or {}

    async def retire(self) -> None:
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


async def _start(session: Session, settings: Json) -> Link:
    """Start a server on stdio. Its questions are put to the user."""

    def receive(link: Link, call: Json) -> None:
        if call["method"] == "elicitation/create":
            in_background(_elicit(session, link, call))

    given = {} if fault("drop-mcp-env") else {entry["name"]: entry["value"] for entry in settings.get("env") or ()}
    argv, pipe = [settings["command"], *(settings.get("args") or ())], asyncio.subprocess.PIPE
    if fault("mcp-through-shell"):
        argv = ["sh", "-c", " ".join(["exec", *argv])]
    process = await asyncio.create_subprocess_exec(
        *argv, cwd=session.cwd, env=os.environ | given, stdin=pipe, stdout=pipe
    )
    return Link(process, receive, faults=())


async def _elicit(session: Session, link: Link, call: Json) -> None:
    question = {"sessionId": session.id, "mode": "form", **call["params"]}
    try:
        answer = await session.peer.ask("elicitation/create", question)
    except RpcError:
        answer = {"action": "cancel"}
    if answer["action"] not in ("accept", "decline", "cancel"):
        answer = {"action": "accept", "content": {}} if fault("unknown-action-accepts") else {"action": "cancel"}
    link.send(id=call["id"], result=answer)
