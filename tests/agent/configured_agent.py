"""A small agent that gets its model's address in the way that its first argument names, and in no other."""

import json
import os
import sys
import urllib.request
from pathlib import Path

how = sys.argv[1]
url = os.environ.get("MY_MODEL_URL") if how in ("variable", "auth") else None
if how == "file":
    url = Path(os.environ["XDG_CONFIG_HOME"], "configured", "url").read_text().strip()
authenticated = how != "auth"


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def reply_to(prompt):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt[0]["text"]}]}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}/chat/completions", body) as response:
        return json.load(response)["choices"][0]["message"]["content"]


for line in sys.stdin:
    call = json.loads(line)
    method, params, result = call["method"], call.get("params"), {}
    if "id" not in call:
        continue
    if method == "initialize":
        result = {
            "protocolVersion": 1,
            "agentCapabilities": {"providers": {}} if how == "providers" else {},
            "authMethods": [{"id": "token", "name": "Token"}],
        }
    elif method == "authenticate":
        authenticated = params["methodId"] == "token"
    elif method == "providers/list":
        result = {"providers": [{"providerId": "main", "supported": ["vertex", "openai"], "required": True}]}
    elif method == "providers/set":
        url = params["baseUrl"]
    elif not authenticated:
        send(id=call["id"], error={"code": -32000, "message": "Authentication required"})
        continue
    elif method == "session/new":
        result = {"sessionId": "only"}
    elif method == "session/prompt":
        content = {"type": "text", "text": reply_to(params["prompt"]) if url else "No model is configured."}
        update = {"sessionUpdate": "agent_message_chunk", "content": content}
        send(method="session/update", params={"sessionId": "only", "update": update})
        result = {"stopReason": "end_turn"}
    else:
        send(id=call["id"], error={"code": -32601, "message": "Method not found"})
        continue
    send(id=call["id"], result=result)
