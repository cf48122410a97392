"""A small agent that, in the modes named as its arguments, goes on asking its model after the reply and never ends."""

import json
import os
import sys
import urllib.request

mode = "chat"
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(messages):
    body = json.dumps({"model": "m", "messages": messages}).encode()
    with opener.open(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body) as response:
        return json.load(response)["choices"][0]["message"]


for call in map(json.loads, sys.stdin):
    method, params, result = call["method"], call.get("params"), {}
    if method == "initialize":
        result = {"protocolVersion": 1}
    elif method == "session/new":
        modes = [{"id": name, "name": name} for name in ("chat", "goal")]
        result = {"sessionId": "only", "modes": {"currentModeId": mode, "availableModes": modes}}
    elif method == "session/set_mode":
        mode = params["modeId"]
    elif method == "session/prompt":
        messages = [{"role": "user", "content": params["prompt"][0]["text"]}]
        for _ in range(6 if mode in sys.argv else 1):
            messages += [ask(messages), {"role": "user", "content": "Go on."}]
        if mode in sys.argv:
            continue
        chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": messages[1]["content"]}}
        send(method="session/update", params={"sessionId": "only", "update": chunk})
        result = {"stopReason": "end_turn"}
    if "id" in call:
        send(id=call["id"], result=result)
