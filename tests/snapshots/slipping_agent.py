"""The reference agent, with one slip of the kind that a refactoring makes. The file slip.txt names it."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from acp_conform.mock_agents.filters import GONE, alter, drop, through, where

CALLS = where("tool_call", "tool_call_update")
THROWN = {"code": -32603, "message": "Internal error"}
asked, plans = {}, []


def throws(command):
    def take(message):
        is_its_end = "result" in message and f'"text":"{command}"' in asked.get(message["id"], "")
        return [{"jsonrpc": "2.0", "id": message["id"], "error": THROWN}] if is_its_end else [message]

    return take


def is_replayed(message):
    return CALLS(message) and "session/load" in list(asked.values())[-1]


def is_later_plan(message):
    return where("plan")(message) and (plans.append(message) or len(plans) > 1)


SLIPS = {
    "locations": alter(CALLS, "locations", GONE),
    "kinds": alter(CALLS, "kind", GONE),
    "diffs": alter(CALLS, "content.*", lambda item: GONE if item["type"] == "diff" else item),
    "status-throws": throws("/status"),
    "compact-throws": throws("/compact"),
    "commands": drop(where("available_commands_update")),
    "model": alter(
        where(), "configOptions.*.options.*", lambda each: GONE if each["value"] == "reference-large" else each
    ),
    "load": alter(where(), "agentCapabilities.loadSession", GONE),
    "replayed-output": alter(is_replayed, "content", GONE),
    "plan": drop(is_later_plan),
}

if __name__ == "__main__":
    chosen = [SLIPS[name] for name in Path("slip.txt").read_text().split()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    agent = subprocess.Popen([sys.executable, "-m", "acp_conform.mock_agents.reference"], **pipes)

    def pass_on():
        for line in sys.stdin:
            if "method" in (message := json.loads(line)) and "id" in message:
                asked[message["id"]] = line
            print(line, end="", file=agent.stdin, flush=True)
        agent.stdin.close()

    threading.Thread(target=pass_on, daemon=True).start()
    for line in agent.stdout:
        for message in through(chosen, [json.loads(line)]):
            print(json.dumps(message), flush=True)
    os._exit(agent.wait())
