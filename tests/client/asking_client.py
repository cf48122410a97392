"""A one-shot client that asks its user before each write: `asking_client.py AGENT WORKSPACE PROMPT`."""

import json
import subprocess
import sys
from pathlib import Path

command, workspace, prompt = sys.argv[1:]
agent = subprocess.Popen([command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=agent.stdin, flush=True)


def call(method, **params):
    send(id=method, method=method, params=params)
    for message in map(json.loads, agent.stdout):
        if "result" in message:
            return message["result"]
        if message["method"] == "fs/write_text_file":
            input("Write it? ")
            Path(message["params"]["path"]).write_text(message["params"]["content"])
            send(id=message["id"], result={})
    sys.exit("The agent went away.")


info, offers = {"name": "asking", "version": "1"}, {"fs": {"writeTextFile": True}}
call("initialize", protocolVersion=1, clientInfo=info, clientCapabilities=offers)
session = call("session/new", cwd=workspace, mcpServers=[])
call("session/prompt", **session, prompt=[{"type": "text", "text": prompt}])
