"""Correct agents draw no finding, however they are built."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from agent.fault_table import CASES
from playing import play

from acp_conform.mock_agents.reference.faults import TRAITS
from support import REFERENCE

ECHO = ["--", sys.executable, Path(__file__).with_name("echo_agent.py")]
TURN_ENDS = [
    word for group in ("turn", "cancel", "provider", "permission") for word in ("--scenario", f"agent/{group}")
]
VARIATIONS = [
    ("no-stream", "string-ids", "null-usage", "errors-as-text", "side-requests", "session-usage"),
    ("no-permission", "lazy-tools", "slow-stop", "no-retry"),
    ("no-tools", "side-requests"),
    ("own-notices", "retry-cut-streams", "short-output", "fenced-output", "plain-titles"),
    ("fragment-diffs", "tools-on-demand"),
]


PILLARS = ("stop.cancelled", "usage.omitted", "tool.finalized")
NEVER_PASSED = {
    "auth.terminal-args": "it advertises no terminal login",
    "capability.declared": "it advertises both list and load, so it has neither to refuse",
    "compaction.unique-id": "no scenario compacts a session twice",
    "subagent.state": "no scenario answers a cancelled subagent's permission request, or restores one that works",
}
"""The agent rules that the correct reference agent gives no occasion to pass, and why."""


def assert_clean(outcome):
    assert outcome.code == 0, outcome
    skipped = {result["scenario"] for result in outcome.data["results"] if result["skipped"]}
    assert not {name for name in skipped if name.split("/")[1] in ("turn", "cancel", "provider", "permission")}


@pytest.mark.slow
def test_the_reference_agent_is_clean_and_passes_every_rule_that_a_fault_trips(tmp_path):
    outcome = play(require=PILLARS, folder=tmp_path)
    assert_clean(outcome)
    passed = outcome.rules("pass")
    for case in CASES:  # A rule that version 1's catalogue leaves out gets its fault's scenario, without the fault.
        if case.fault and case.rules - passed - NEVER_PASSED.keys():
            control = play(case.scenario, protocol=case.protocol, allow_logout=True, folder=tmp_path)
            assert control.findings == set(), control
            passed |= control.rules("pass")
    unpassed = {rule for case in CASES for rule in case.rules} - passed
    assert sorted(unpassed) == sorted(NEVER_PASSED)


@pytest.mark.parametrize("protocol", [1, 2])
@pytest.mark.slow
def test_the_command_finds_the_reference_agent_clean_and_the_pillars_exercised(conform, protocol):
    required = [f"--require={rule}" for rule in PILLARS]
    assert_clean(conform("run", *REFERENCE, "--protocol", protocol, "--strict", *required))


@pytest.mark.parametrize("traits", VARIATIONS, ids="+".join)
@pytest.mark.slow
def test_a_variation_is_clean(conform, traits):
    outcome = conform("run", *REFERENCE, "--env", f"REFERENCE_TRAITS={','.join(traits)}", "--strict", *TURN_ENDS)
    assert outcome.code == 0, outcome
    assert outcome.verdicts["agent/cancel/mid-stream", "stop.cancelled"] == "pass"
    absent = {
        "no-stream": ("agent/provider/error-event", "error.visible"),
        "no-tools": ("agent/turn/tool", "tool.finalized"),
        "no-permission": ("agent/permission/rejected", "permission.respected"),
        "lazy-tools": ("agent/cancel/during-tool-before-usage", "stop.cancelled"),
        "no-retry": ("agent/cancel/during-backoff", "stop.cancelled"),
    }
    for trait in absent.keys() & set(traits):
        assert outcome.verdicts[absent[trait]] == "not_applicable"


def test_an_agent_that_waits_for_the_streams_end_is_not_asked_to_run_a_command_before_it():
    scenarios = ["agent/cancel/during-tool-before-usage", "agent/provider/error-during-tool"]
    outcome = play(*scenarios, traits="lazy-tools")
    assert not outcome.rules("fail", "warn", "inconclusive"), outcome
    assert {outcome.verdicts[scenario, "tool.finalized"] for scenario in scenarios} == {"not_applicable"}


@pytest.mark.parametrize(("asked", "answered"), [(1, 1), ("1", 1), (2, 2), (65535, 2)])
def test_the_version_that_the_reference_agent_answers(tmp_path, asked, answered):
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": asked}}
    command = [sys.executable, "-m", "acp_conform.mock_agents.reference"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        print(json.dumps(request), file=agent.stdin, flush=True)
        assert json.loads(agent.stdout.readline())["result"]["protocolVersion"] == answered


def test_every_trait_is_tested():
    assert {trait for traits in VARIATIONS for trait in traits} == set(TRAITS)


@pytest.mark.slow
def test_an_echo_agent_passes_with_no_model(conform):
    outcome = conform("run", "--no-model", "--strict", "--stop-wait", "2", "-n", "2", *ECHO)
    assert outcome.code == 0, outcome
    assert outcome.verdicts["agent/turn/plain", "turn.completes"] == "pass"
    assert "stop.cancelled" not in outcome.rules("pass")


def test_an_agent_that_never_calls_the_provider_is_inconclusive_and_told_so_once(conform):
    outcome = conform("run", "-n", "1", *TURN_ENDS, *ECHO)
    assert (outcome.code, outcome.findings) == (3, set()), outcome
    assert outcome.stderr.count("--no-model") == outcome.stderr.count("OPENAI_BASE_URL") == 1
    assert (outcome.checks, "Nothing was played" in outcome.stdout) == ({}, True)
