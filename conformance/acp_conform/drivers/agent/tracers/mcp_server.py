"""A tiny MCP server on stdio, run as a script. It writes down each request in the file that its first argument names.

When a file appears that has that name and a number after it, the server asks the user a question.
"""

import itertools
import json
import os
import sys
import threading
import time
from typing import Any

VARIABLE = "ACP_CONFORM_MCP"
ARGUMENT = "two  words, 'one quoted'"
"""The second argument. A shell would split it and take its quotes off, and would run none of it."""
TOOL = {
    "name": "check",
    "description": "Says that all is well.",
    "inputSchema": {"type": "object", "properties": {"digits": {"type": "string"}}},
}
AWKWARD = "ACP_CONFORM_AWKWARD"
"""With this variable it also has tools that MCP allows and that model APIs refuse."""
_AWKWARD_TOOLS = [
    TOOL | {"name": "reports.daily"},
    TOOL | {"name": "summarize_the_" + "very_" * 9 + "long_report"},
    TOOL | {"name": "tally", "inputSchema": {"type": "object", "properties": {"rows": {"type": "array"}}}},
]
_FORM = {"type": "object", "properties": {"note": {"type": "string", "title": "Note"}}}


def tracer_for(digits: str) -> str:
    """What the tool answers to these twelve hexadecimal digits. It shows that both they and the result got through."""
    return f"tr{digits[::-1]}"


def reply_to(message: dict[str, Any]) -> dict[str, Any] | None:
    if "method" not in message or "id" not in message:
        return None
    params = message["params"] if isinstance(message.get("params"), dict) else {}
    arguments = params["arguments"] if isinstance(params.get("arguments"), dict) else {}
    proof = tracer_for(str(arguments["digits"])) if "digits" in arguments else "but no digits were given"
    results: dict[str, Any] = {
        "initialize": {
            "protocolVersion": params.get("protocolVersion", "2025-06-18"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "acp-conform", "version": "1"},
        },
        "ping": {},
        "tools/list": {"tools": [TOOL, *(_AWKWARD_TOOLS if AWKWARD in os.environ else ())]},
        "tools/call": {"content": [{"type": "text", "text": f"All is well, {proof}."}]},
    }
    result = results.get(str(message["method"]))
    outcome = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
    return {"jsonrpc": "2.0", "id": message["id"], **outcome}


def question(number: int) -> str:
    return f"Is conformance check {number} in order?"


def _send(message: dict[str, Any]) -> None:
    os.write(sys.stdout.fileno(), json.dumps(message).encode() + b"\n")


def _ask_when_told(log: str) -> None:
    for number in itertools.count(1):
        while not os.path.exists(f"{log}.{number}"):
            time.sleep(0.05)
        params = {"message": question(number), "requestedSchema": _FORM}
        _send({"jsonrpc": "2.0", "id": number, "method": "elicitation/create", "params": params})


def main(log: str, *more: str) -> None:
    def write(**entry: Any) -> None:
        with open(log, "a", encoding="utf-8") as file:
            print(json.dumps(entry), file=file)

    for line in sys.stdin.buffer:
        message = json.loads(line) if line.strip() else {}
        if reply := reply_to(message):
            answers = "elicitation" in ((message.get("params") or {}).get("capabilities") or {})
            write(method=message["method"], env=VARIABLE in os.environ, args=more == (ARGUMENT,), answers=answers)
            _send(reply)
            if answers:
                threading.Thread(target=_ask_when_told, args=[log], daemon=True).start()
        elif "id" in message:
            write(answered=message["id"], action=(message.get("result") or {}).get("action"))


if __name__ == "__main__":
    main(*sys.argv[1:])
