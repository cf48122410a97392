"""Connects to the client's stdio MCP servers, and asks for their tools. The model is not offered them."""

import json
import os
import subprocess

from .handshake import INFO
from .peer import Json, RpcError
from .switches import fault


def connect(server: Json, cwd: str) -> "subprocess.Popen[str]":
    env = {} if fault("drop-mcp-env") else {entry["name"]: entry["value"] for entry in server.get("env") or ()}
    argv, pipe = [server["command"], *(server.get("args") or ())], subprocess.PIPE
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": INFO}
    try:
        process = subprocess.Popen(argv, cwd=cwd, env=os.environ | env, stdin=pipe, stdout=pipe, encoding="utf-8")
        assert process.stdout
        for message in (
            {"id": 1, "method": "initialize", "params": greeting},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)
            if "id" in message:
                json.loads(process.stdout.readline())
    except (OSError, ValueError) as error:
        raise RpcError(-32603, f"The MCP server did not start: {error}") from None
    return process
