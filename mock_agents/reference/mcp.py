"""Connects to the client's MCP servers, and asks for their tools. The model is not offered them."""

import asyncio
import contextlib
import http.client
import json
import os
import subprocess
import sys
import threading
from urllib.parse import urljoin, urlsplit

from . import store
from .faults import fault
from .handshake import INFO
from .peer import Json, RpcError
from .session import Session


def connect(session: Session, server: Json) -> None:
    if fault("log-mcp-settings"):
        print(f"Connecting to {server}", file=sys.stderr, flush=True)
    if fault("store-mcp-settings"):
        store.save(f"{session.id}-server", {"id": session.id, "cwd": session.cwd, "server": server})
    capabilities: Json = {"elicitation": {}} if "elicitation" in session.peer.client else {}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": INFO}
    opening: list[Json] = [
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/list"},
    ]
    try:
        if "url" in server:
            headers = {entry["name"]: entry["value"] for entry in server.get("headers") or ()}
            for message in opening:
                _post(server["url"], headers, message)
        else:
            _start(session, server, opening)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise RpcError(-32603, f"The MCP server did not start: {error}") from None


def _post(url: str, headers: dict[str, str], message: Json, redirects: int = 1) -> None:
    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with contextlib.closing(kind(parts.netloc, timeout=10)) as connection:
        connection.request("POST", parts.path, json.dumps(message), usual | headers)
        response = connection.getresponse()
        if redirects and response.status in (307, 308):
            target = urljoin(url, response.getheader("Location"))
            same = urlsplit(target)[:2] == parts[:2] or fault("headers-follow-redirects")
            _post(target, headers if same else {}, message, redirects - 1)


def _start(session: Session, server: Json, opening: list[Json]) -> None:
    env = {} if fault("drop-mcp-env") else {entry["name"]: entry["value"] for entry in server.get("env") or ()}
    argv, pipe = [server["command"], *(server.get("args") or ())], subprocess.PIPE
    if fault("mcp-through-shell"):
        argv = ["sh", "-c", " ".join(["exec", *argv])]
    process = subprocess.Popen(argv, cwd=session.cwd, env=os.environ | env, stdin=pipe, stdout=pipe, encoding="utf-8")
    session.servers.append(process)
    assert process.stdout
    for message in opening:
        print(json.dumps(message), file=process.stdin, flush=True)
        if "id" in message:
            json.loads(process.stdout.readline())
    threading.Thread(target=_relay, args=[session, process, asyncio.get_running_loop()], daemon=True).start()


def _relay(session: Session, process: "subprocess.Popen[str]", loop: asyncio.AbstractEventLoop) -> None:
    """Put the server's questions to the user, one at a time."""
    with contextlib.suppress(OSError, ValueError):
        for line in process.stdout or ():
            if (message := json.loads(line)).get("method") == "elicitation/create":
                result = asyncio.run_coroutine_threadsafe(_ask(session, message["params"]), loop).result()
                answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
                print(json.dumps(answer), file=process.stdin, flush=True)


async def _ask(session: Session, question: Json) -> Json:
    try:
        answer = await session.peer.ask("elicitation/create", {"sessionId": session.id, "mode": "form", **question})
    except RpcError:
        return {"action": "cancel"}
    if answer["action"] in ("accept", "decline", "cancel"):
        return dict(answer)
    return {"action": "accept", "content": {}} if fault("unknown-action-accepts") else {"action": "cancel"}
