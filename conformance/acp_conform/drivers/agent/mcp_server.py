"""A tiny MCP server on stdio, run as a script. It writes down each request in the file that its argument names."""

import json
import os
import sys
from typing import Any

VARIABLE = "ACP_CONFORM_MCP"
TOOL = {"name": "check", "description": "Says that all is well.", "inputSchema": {"type": "object", "properties": {}}}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    results: dict[str, Any] = {
        "initialize": {
            "protocolVersion": params.get("protocolVersion", "2025-06-18"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "acp-conform", "version": "1"},
        },
        "ping": {},
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": "All is well."}]},
    }
    if method in results:
        return {"result": results[method]}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main(log: str) -> None:
    for line in sys.stdin.buffer:
        message = json.loads(line) if line.strip() else {}
        if "method" in message and "id" in message:
            with open(log, "a", encoding="utf-8") as file:
                print(json.dumps({"method": message["method"], "env": VARIABLE in os.environ}), file=file)
            reply = answer(message["method"], message.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
