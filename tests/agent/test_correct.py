"""Correct agents draw no finding, however they are built."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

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
]


@pytest.mark.parametrize("protocol", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_reference_agent_is_clean_and_the_pillars_are_exercised(conform, protocol):
    required = [word for rule in ("stop.cancelled", "usage.omitted", "tool.finalized") for word in ("--require", rule)]
    outcome = conform("run", *REFERENCE, "--protocol", protocol, "--strict", *required)
    assert outcome.code == 0, outcome
    skipped = {result["scenario"] for result in outcome.data["results"] if result["skipped"]}
    assert not {name for name in skipped if name.split("/")[1] in ("turn", "cancel", "provider", "permission")}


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


def test_an_agent_that_waits_for_the_streams_end_is_not_asked_to_run_a_command_before_it(conform):
    scenarios = ["agent/cancel/during-tool-before-usage", "agent/provider/error-during-tool"]
    chosen = [word for scenario in scenarios for word in ("--scenario", scenario)]
    outcome = conform("run", *REFERENCE, "--env", "REFERENCE_TRAITS=lazy-tools", "--strict", *chosen)
    assert outcome.code == 0, outcome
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


def test_an_echo_agent_passes_with_no_model(conform):
    outcome = conform("run", "--no-model", "--strict", "--stop-wait", "2", *ECHO)
    assert outcome.code == 0, outcome
    assert outcome.verdicts["agent/turn/plain", "turn.completes"] == "pass"
    assert "stop.cancelled" not in outcome.rules("pass")


def test_an_agent_that_never_calls_the_provider_is_inconclusive_and_told_so_once(conform):
    outcome = conform("run", *TURN_ENDS, *ECHO)
    assert (outcome.code, outcome.findings) == (3, set()), outcome
    assert outcome.stderr.count("--no-model") == outcome.stderr.count("OPENAI_BASE_URL") == 1
    assert outcome.verdicts["agent/turn/plain", "wire.schema"] == "pass"
    assert outcome.verdicts["agent/turn/plain", "turn.completes"] == "inconclusive"
