"""A small agent that gets its model's address in the way that its first argument names, and in no other."""

import atexit
import json
import os
import sys
import urllib.request
from pathlib import Path

how = sys.argv[1]
url = os.environ.get("MY_MODEL_URL") if how in ("variable", "auth", "tools", "cache") else None
if how == "file":
    url = Path(os.environ["XDG_CONFIG_HOME"], "configured", "url").read_text().strip()
authenticated = how != "auth"
messages = []
print(f"Starting with the key {os.environ.get('MY_KEY')}", file=sys.stderr, flush=True)
cache = Path(os.environ["XDG_CACHE_HOME"])
if how == "cache":
    with open(sys.argv[2], "a") as log:
        print(sorted(str(file.relative_to(cache)) for file in cache.glob("*/*")), file=log)
    for name in ("unpacked", "mixed"):
        if not (cache / name).exists():
            (cache / name).mkdir()
            (cache / name / "program").write_text("unpacked once")
    lock = cache / "unpacked" / f"lock.{os.getpid()}"
    lock.touch()
    atexit.register(lock.unlink)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def reply_to(prompt):
    if how == "cache":
        (cache / "mixed" / "session").write_text("state")
        if len(Path(sys.argv[2]).read_text().splitlines()) > 1:
            (cache / "unpacked" / "later").write_text("state")
    tools = [{"type": "function", "function": {"name": name}} for name in ("fetch", "do_it") if how == "tools"]
    messages.append({"role": "user", "content": prompt[0]["text"]})
    body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}/chat/completions", body) as response:
        messages.append(json.load(response)["choices"][0]["message"])
    return messages[-1]["content"]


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
    elif how == "crash":
        sys.exit("KeyError: 'model'")
    elif method == "session/prompt":
        content = {"type": "text", "text": reply_to(params["prompt"]) if url else "No model is configured."}
        update = {"sessionUpdate": "agent_message_chunk", "content": content}
        send(method="session/update", params={"sessionId": "only", "update": update})
        result = {"stopReason": "end_turn"}
    else:
        send(id=call["id"], error={"code": -32601, "message": "Method not found"})
        continue
    send(id=call["id"], result=result)
