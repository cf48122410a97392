"""Real clients complete a turn with a tool call against `acp-conform agent`, with no key and no network."""

import json
import os
import shlex
import subprocess
import sys

import pexpect
import pytest

import support

pytestmark = pytest.mark.interop
_SEAL = """
import os, sys
from acp_conform.runner.network import namespace
assert namespace.move_process()
os.execvp(sys.argv[1], sys.argv[1:])
"""
SEALED = [sys.executable, "-c", _SEAL]
"""Starts the client with loopback as its only network."""


def surroundings(installed, folder, client, agent):
    """The agent's command, and the client's variables."""
    command = [*support.COMMAND, "agent", "--profile", agent, "--trace", str(folder / "trace.jsonl")]
    path = os.pathsep.join([str(installed(client).bin), installed(agent).path])
    return shlex.join(command), {"PATH": path, "HOME": str(folder), "LANG": "C.UTF-8", "TERM": "xterm-256color"}


def assert_a_tool_ran(invoke):
    checked = invoke("check", "trace.jsonl", "--side", "agent")
    assert "tool.finalized" in checked.rules("pass"), checked


@pytest.mark.parametrize("agent", ["pi", "claude"])
def test_acpx(installed, tmp_path, invoke, agent):
    command, env = surroundings(installed, tmp_path, "acpx", agent)
    argv = [*SEALED, "acpx", "--approve-all", "--agent", command, "exec", "Please use a tool."]
    done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=180)
    assert (done.returncode, "This is the scripted model." in done.stdout) == (0, True), done
    assert_a_tool_ran(invoke)


@pytest.mark.parametrize("agent", ["pi", "claude"])
def test_toad(installed, tmp_path, invoke, agent):
    command, env = surroundings(installed, tmp_path, "toad", agent)
    (settings := tmp_path / ".config/toad").mkdir(parents=True)
    (settings / "toad.json").write_text(json.dumps({"statistics": {"allow_collect": False}}))
    program, *argv = [*SEALED, "toad", "acp", command, str(tmp_path)]
    with pexpect.spawn(program, argv, cwd=tmp_path, env=env, dimensions=(50, 140), timeout=120) as toad:

        def until_recorded(words):
            for _ in range(600):
                if (trace := tmp_path / "trace.jsonl").exists() and words in trace.read_text():
                    return
                toad.expect([pexpect.TIMEOUT], timeout=0.2)
            pytest.fail(f"{words} never came")

        until_recorded('"sessionId"')
        toad.send("use a tool")
        toad.expect("tool")
        toad.send("\r")
        toad.expect("This is the scripted model")
        until_recorded('"stopReason"')
        toad.sendcontrol("q")
    assert_a_tool_ran(invoke)
