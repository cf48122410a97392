"""A misspelt field of a record, a fact or a step is an error to mypy."""

import subprocess
import sys

import pytest

from support import ROOT

HEAD = """\
from acp_conform.drivers.facts import AgentFacts
from acp_conform.history import History
from acp_conform.profiles import AgentProfile
from acp_conform.scenario.agent_steps import Cancel
from acp_conform.trace.records import Wait

def use(history: History, wait: Wait, facts: AgentFacts, profile: AgentProfile, step: Cancel) -> None:
"""
RIGHT_AND_WRONG = {
    "wait.starved": "wait.starvd",
    "Wait('stop', 1, met=False, starved=True)": "Wait('stop', 1, met=False, starvd=True)",
    "wait.awaited == 'clean_up'": "wait.awaited == 'cleanup'",
    "wait.met": "wait['met']",
    "history.observes.asks_permission": "history.observes.ask_permission",
    "facts.streams": "facts.stream",
    "profile.shell_tool": "profile.shell",
    "step.leave_permissions": "step.leave_permission",
}


@pytest.mark.interop  # it needs mypy, which the test extra lacks
def test_mypy_refuses_each_misspelling_and_nothing_else(tmp_path):
    lines = [f"    print({each})\n" for pair in RIGHT_AND_WRONG.items() for each in pair]
    (user := tmp_path / "user.py").write_text(HEAD + "".join(lines))
    said = subprocess.run([sys.executable, "-m", "mypy", user], cwd=ROOT, capture_output=True, text=True).stdout
    refused = {int(line.split(":")[1]) for line in said.splitlines() if ": error:" in line}
    first = HEAD.count("\n") + 2
    assert refused == set(range(first, first + len(lines), 2)), said
