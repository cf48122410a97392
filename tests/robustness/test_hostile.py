"""Whatever a subject does, the run ends clearly, in bounded memory, and leaves nothing behind."""

import sys
from pathlib import Path

import pytest

from support import Outcome
from watched import WEIGHING, Watched

AGENT = Path(__file__).with_name("hostile_agent.py")
SCENARIO = "exercises: [turn.completes]\nsteps:\n  - prompt: misbehave\n  - wait: turn_end\n"
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt its orphans")


def endure(folder: Path, behaviour: str, moment: str, *options: str) -> Outcome:
    (folder / "turn.yaml").write_text(SCENARIO)
    command = [sys.executable, "-S", AGENT, behaviour, moment]
    run = Watched(folder, "--no-model", "--scenario", "turn.yaml", *options, "--", *command, wrapper=WEIGHING)
    outcome = run.finish()
    assert "Traceback" not in outcome.stdout + outcome.stderr, outcome
    assert "\x1b" not in outcome.stdout + outcome.stderr
    assert len(outcome.stdout + outcome.stderr) < 10_000
    assert run.peak_megabytes < 500
    assert run.leftovers() == []
    return outcome


@pytest.mark.parametrize("behaviour", ["silent", "deaf", "blank-line-flood", "stderr-flood", "ignores-sigterm"])
@pytest.mark.slow
def test_one_that_never_answers_is_refused(tmp_path, behaviour):
    outcome = endure(tmp_path, behaviour, "start", "--startup-timeout", "1")
    assert outcome.code == 2
    assert outcome.stderr.count("error:") == 1
    assert "did not answer initialize within 1 s" in outcome.stderr


@pytest.mark.parametrize(
    ("behaviour", "moment", "said"),
    [
        ("endless-line", "start", "a line is longer than 16 MiB"),
        ("deep-json", "start", "nested"),
        ("many-values", "warm-up", "more than 500000 values"),
        ("tiny-line-flood", "start", "the trace is over"),
        ("locks-its-folders", "start", "exited with code 1"),
        pytest.param("daemon", "start", "exited with code 1", marks=linux),
    ],
)
@pytest.mark.slow
def test_one_that_breaks_a_limit_or_exits_is_refused_without_a_wait(tmp_path, behaviour, moment, said):
    outcome = endure(tmp_path, behaviour, moment, "--startup-timeout", "3600", "--timeout", "3600")
    assert outcome.code == 2
    assert said in outcome.stderr


@pytest.mark.parametrize("behaviour", ["endless-line", "stdout-flood", "wide-text-flood", "value-flood", "deep-json"])
@pytest.mark.slow
def test_a_limit_of_the_harness_is_not_an_accusation(tmp_path, behaviour):
    outcome = endure(tmp_path, behaviour, "scenario")
    assert (outcome.code, outcome.findings) == (3, set()), outcome
    assert "a limit of the harness" in outcome.checks["turn.yaml", "turn.completes"]["message"]


def test_binary_output_breaks_the_framing(tmp_path):
    outcome = endure(tmp_path, "binary", "scenario", "--timeout", "2")
    assert outcome.code == 1
    assert outcome.verdicts["turn.yaml", "wire.framing"] == "fail"


@pytest.mark.parametrize("behaviour", ["silent", "deaf", "stderr-flood", pytest.param("kills-its-parent", marks=linux)])
@pytest.mark.slow
def test_a_turn_that_never_ends_does_not_pass(tmp_path, behaviour):
    outcome = endure(tmp_path, behaviour, "scenario", "--timeout", "1")
    assert (outcome.code, outcome.verdicts["turn.yaml", "turn.completes"]) == (3, "inconclusive"), outcome


@linux
def test_a_daemon_does_not_hide_that_the_agent_went_away(tmp_path):
    outcome = endure(tmp_path, "daemon", "scenario")
    assert outcome.code == 1
    assert "went away" in outcome.checks["turn.yaml", "turn.completes"]["message"]
