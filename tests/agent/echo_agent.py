"""An agent with no model: it repeats each prompt."""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


sessions, initialized = set(), False
for number, line in enumerate(sys.stdin.buffer):
    try:
        call = json.loads(line)
    except ValueError:
        send(id=None, error={"code": -32700, "message": "Parse error"})
        continue
    method, params = call.get("method"), call.get("params")
    if "id" not in call or method is None:
        continue
    if method == "initialize":
        initialized = True
        send(id=call["id"], result={"protocolVersion": 1, "agentInfo": {"name": "echo", "version": "1"}})
    elif not initialized:
        send(id=call["id"], error={"code": -32600, "message": "Send initialize first"})
    elif method == "session/new" and isinstance(params, dict) and "cwd" in params:
        sessions.add(f"session-{number}")
        send(id=call["id"], result={"sessionId": f"session-{number}"})
    elif method == "session/prompt" and isinstance(params, dict) and "prompt" in params:
        if params["sessionId"] not in sessions:
            send(id=call["id"], error={"code": -32002, "message": "No such session"})
            continue
        for block in params["prompt"]:
            update = {"sessionUpdate": "agent_message_chunk", "content": block}
            send(method="session/update", params={"sessionId": params["sessionId"], "update": update})
        send(id=call["id"], result={"stopReason": "end_turn"})
    elif method in ("session/new", "session/prompt"):
        send(id=call["id"], error={"code": -32602, "message": "Invalid params"})
    else:
        send(id=call["id"], error={"code": -32601, "message": "Method not found"})
