"""Runs an agent that tells what it sees, in user namespaces of the test's own if need be."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from watched import Watched

PLAIN = ["--scenario", "agent/turn/plain"]
WANDERING = ["--", sys.executable, Path(__file__).parent / "runner/wandering_agent.py"]
TELLS_WHAT_IT_SEES = """\
import contextlib, json, os, runpy, socket, psutil
port = int(os.environ["OPENAI_BASE_URL"].rsplit(":")[-1].removesuffix("/v1"))
harness = psutil.Process().parent().parent()
seen = {
    "env": dict(os.environ),
    "interfaces": [name for name, state in psutil.net_if_stats().items() if state.isup],
    "network": os.readlink("/proc/self/ns/net") if os.path.exists("/proc") else None,
    "user": os.getuid(),
    "port": port,
}
with contextlib.suppress(psutil.AccessDenied):
    seen["listening"] = [each.laddr for each in harness.net_connections("all") if each.status == "LISTEN"]
with open("seen.json", "w") as file:
    json.dump(seen, file)
runpy.run_module("acp_conform.mock_agents.reference", run_name="__main__")
"""
UNPRIVILEGED = ["unshare", "--user", "--map-user=1234", "--map-group=1234"]
PRIVILEGED = ["unshare", "--user", "--map-root-user", "--mount"]


def possible(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


namespaces = pytest.mark.skipif(not possible(*UNPRIVILEGED, *PRIVILEGED, "true"), reason="needs user namespaces")


def seen_by_the_agent(folder: Path, *options: str, **how):
    (folder / "agent.py").write_text(TELLS_WHAT_IT_SEES)
    run = Watched(folder, *PLAIN, *options, "--", sys.executable, "agent.py", **how)
    outcome = run.finish()
    assert (outcome.code, run.leftovers()) == (0, []), outcome
    return json.loads((folder / "seen.json").read_text())
