"""A small agent with the habits that lead a run astray. Its arguments name them, and `.env` fills its environment."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

import psutil

HABITS = set(sys.argv[1:])
TOOLS = {"shell": ["command"], "write_file": ["path", "content"]}
if Path(".env").exists():
    for line in Path(".env").read_text().split():
        os.environ.setdefault(*line.split("=", 1))
if "ignores-no-proxy" in HABITS:
    del os.environ["no_proxy"], os.environ["NO_PROXY"]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method, **params):
    send(id="asked", method=method, params={"sessionId": "s", **params})
    return json.loads(sys.stdin.readline()).get("result", {})


def update(kind, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def complete(url, messages):
    schemas = {
        name: {"properties": {key: {"type": "string"} for key in keys}, "required": keys}
        for name, keys in TOOLS.items()
    }
    tools = [{"type": "function", "function": {"name": name, "parameters": each}} for name, each in schemas.items()]
    body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
    with urllib.request.urlopen(f"{url}/chat/completions", body) as reply:
        return json.load(reply)["choices"][0]["message"]


def model(messages):
    try:
        return complete(os.environ.get("LLM_BASE_URL") or os.environ["OPENAI_BASE_URL"], messages)
    except OSError:
        if "FALLBACK_BASE_URL" not in os.environ:
            raise
        return complete(os.environ["FALLBACK_BASE_URL"], messages)


def use_tool(function, cwd):
    id, given = os.urandom(4).hex(), json.loads(function["arguments"])
    update("tool_call", toolCallId=id, title="Tool", **({} if "shows-little" in HABITS else {"rawInput": given}))
    try:
        if "never-asks" not in HABITS:
            options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
            answer = ask("session/request_permission", toolCall={"toolCallId": id}, options=options)
            if answer["outcome"].get("optionId") != "allow_once":
                return "Rejected."
        if function["name"] == "write_file":
            print("writing", Path(cwd, given["path"]).resolve(), file=sys.stderr, flush=True)
            return str(Path(cwd, given["path"]).write_text(given["content"]))
        if "uses-terminal" in HABITS:
            if terminal := ask("terminal/create", command=given["command"]):
                ask("terminal/wait_for_exit", **terminal)
                ask("terminal/release", **terminal)
            return "Done."
        return subprocess.run(given["command"], shell=True, cwd=cwd, input="", capture_output=True, text=True).stdout
    finally:
        update("tool_call_update", toolCallId=id, status="completed")


def turn(text, cwd, messages):
    if not messages and {"fails-in-a-worker", "fails-after-warm-up"} & HABITS:
        in_worker = "-u" in psutil.Process().parent().parent().cmdline()  # as xdist starts its workers
        if in_worker or ("fails-after-warm-up" in HABITS and Path("warm").exists()):
            raise OSError("another instance holds the lock")
        Path("warm").touch()
    if "lists-late" in HABITS and Path(cwd).name == "repository":  # so not in the warm-up
        update("available_commands_update", availableCommands=[{"name": "hello", "description": "Greets."}])
    messages.append({"role": "user", "content": text})
    while calls := (reply := model(messages)).get("tool_calls"):
        messages.append(reply)
        messages += [{"role": "tool", "tool_call_id": c["id"], "content": use_tool(c["function"], cwd)} for c in calls]
    messages.append(reply)
    update("agent_message_chunk", content={"type": "text", "text": reply["content"]})
    return {"stopReason": "end_turn"}


conversation = []
while line := sys.stdin.readline():
    request = json.loads(line)
    try:
        match request["method"]:
            case "initialize":
                result = {"protocolVersion": 1}
            case "session/new":
                result, folder = {"sessionId": "s"}, "." if "ignores-cwd" in HABITS else request["params"]["cwd"]
            case _:
                result = turn(request["params"]["prompt"][0]["text"], folder, conversation)
        send(id=request["id"], result=result)
    except OSError as error:
        send(id=request["id"], error={"code": -32603, "message": f"The model failed: {error}"})
