"""An agent that speaks only the made-up API of the manual's bridge."""

import json
import os
import sys
import urllib.request

history = []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(params):
    history.append({"who": "user", "says": " ".join(block.get("text", "") for block in params["prompt"])})
    try:
        with urllib.request.urlopen(os.environ["MAKER_URL"], json.dumps({"history": history}).encode()) as response:
            history.append({"who": "assistant", "says": json.load(response)["answer"]})
    except urllib.error.HTTPError as error:
        return {"error": {"code": -32603, "message": json.load(error)["answer"]}}
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": history[-1]["says"]}}
    send(method="session/update", params={"sessionId": params["sessionId"], "update": update})
    return {"result": {"stopReason": "end_turn"}}


for message in map(json.loads, sys.stdin):
    match message.get("method"):
        case "initialize":
            send(id=message["id"], result={"protocolVersion": 1})
        case "session/new":
            history.clear()
            send(id=message["id"], result={"sessionId": os.urandom(4).hex()})
        case "session/prompt":
            send(id=message["id"], **answer(message["params"]))
        case _ if "id" in message:
            send(id=message["id"], error={"code": -32601, "message": "Method not found"})
