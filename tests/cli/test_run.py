"""The exit codes of `run`, and the options that decide them."""

import shlex
import sys
from pathlib import Path

import pytest

from support import REFERENCE, faults

PLAIN = ["--scenario", "agent/turn/plain"]
CANCEL = ["--scenario", "agent/cancel/mid-stream"]
FAULTY_EVERY_OTHER_START = """\
import os, runpy, sys
with open(sys.argv[1], "a") as starts:
    starts.write("x")
    if starts.tell() % 2:
        os.environ["REFERENCE_FAULTS"] = "end-turn-on-cancel"
runpy.run_module("acp_conform.mock_agents.reference", run_name="__main__")
"""


def test_a_correct_agent_exits_0_and_leaves_no_file(conform, tmp_path):
    outcome = conform("run", *CANCEL, *REFERENCE, "--require", "stop.cancelled")
    assert outcome.code == 0, outcome
    assert outcome.verdicts["agent/cancel/mid-stream", "stop.cancelled"] == "pass"
    assert (outcome.data["complete"], outcome.data["subject"]["name"]) == (True, "reference-agent")
    assert "[1/1] pass" in outcome.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_failure_exits_1_with_a_trace_and_a_command_that_repeats_it(conform, tmp_path):
    outcome = conform("run", *CANCEL, *PLAIN, "-n", "1", "--stop-wait", "7.5", *faults("end-turn-on-cancel"))
    assert (outcome.code, outcome.findings) == (1, {"stop.cancelled"})
    assert [path.name for path in (tmp_path / "acp-conform-traces").glob("*.jsonl")] == [
        "agent-cancel-mid-stream.jsonl"
    ]

    (command,) = [line.removeprefix("  Repeat: ") for line in outcome.stdout.splitlines() if "Repeat:" in line]
    assert "--stop-wait 7.5" in command
    again = conform(*shlex.split(command)[1:], env={"REFERENCE_FAULTS": "end-turn-on-cancel"})
    assert (again.code, again.findings, len(again.data["results"])) == (1, {"stop.cancelled"}, 1)


def test_scenarios_share_a_process_unless_told_not_to(conform, tmp_path):
    (tmp_path / "agent.py").write_text(FAULTY_EVERY_OTHER_START.replace("starts.tell() % 2", "False"))

    def starts(log, *options):
        scenarios = [*PLAIN, "--scenario", "agent/turn/no-usage", "-n", "1"]
        assert conform("run", *scenarios, *options, "--", sys.executable, "agent.py", log).code == 0
        return len((tmp_path / log).read_text())

    assert starts("shared") < starts("fresh", "--fresh-process")


def test_an_empty_file_can_become_a_baseline(conform, tmp_path):
    (tmp_path / "known.txt").touch()
    outcome = conform("run", *PLAIN, "--baseline", "known.txt", "--update-baseline", *REFERENCE)
    assert outcome.code == 0, outcome
    assert "[exercised]" in (tmp_path / "known.txt").read_text()


def test_a_required_rule_that_nothing_exercises_exits_3(conform):
    outcome = conform("run", *PLAIN, *REFERENCE, "--require", "stop.cancelled")
    assert (outcome.code, outcome.rules("fail", "inconclusive")) == (3, set())
    assert "stop.cancelled was required" in outcome.stdout


def test_repeats_are_counted_and_any_failure_fails(conform, tmp_path):
    (tmp_path / "agent.py").write_text(FAULTY_EVERY_OTHER_START)
    outcome = conform("run", *CANCEL, "--repeat", "3", "-n", "1", "--", sys.executable, "agent.py", "starts")
    assert outcome.code == 1
    assert outcome.checks["agent/cancel/mid-stream", "stop.cancelled"]["repeats"] == ["pass", "fail", "pass"]
    assert "(1 of 3)" in outcome.stdout
    assert outcome.data["subject"]["label"] == "agent.py"


@pytest.mark.parametrize(("option", "verdict"), [("--all-traces", None), ("--no-model", "not_applicable")])
def test_an_agent_that_never_calls_the_provider_is_noticed_once(conform, option, verdict):
    agent = [sys.executable, Path(__file__).parents[1] / "robustness/hostile_agent.py", "silent", "scenario"]
    outcome = conform("run", "--scenario", "agent/provider/40?", "-n", "1", option, "--", *agent)
    assert (outcome.code, outcome.verdicts.get(("agent/provider/400", "error.visible"))) == (3, verdict)
    assert outcome.stderr.count("--no-model") == (option != "--no-model")
    # It answers the warm-up without a model, which is a working turn only if none was expected.
    assert ("Nothing was played" in outcome.stdout) == (option != "--no-model")


def test_the_configuration_file_is_read_and_an_option_beats_it(conform, tmp_path):
    (tmp_path / "acp-conform.toml").write_text(
        'profile = "reference"\nscenario = ["agent/turn/no-usage"]\n'
        '[env]\nREFERENCE_FAULTS = "zero-usage"\n[rules]\nusage.omitted = "warning"\n'
    )
    outcome = conform("run")
    assert (outcome.code, outcome.rules("warn")) == (0, {"usage.omitted"})
    outcome = conform("run", *PLAIN, "--env", "REFERENCE_FAULTS=log-to-stdout")
    assert (outcome.code, outcome.findings) == (1, {"wire.framing"})
    assert [result["scenario"] for result in outcome.data["results"]] == ["agent/turn/plain"]
