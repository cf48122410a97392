"""`explore` on the reference agent."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import support

MOODY = ["--", sys.executable, Path(__file__).with_name("moody_agent.py")]
SMALL = ["--env", "REFERENCE_TRAITS=no-tools,no-retry"]
"""An agent with few boundaries, for the tests that are not about those."""
HIDDEN_FAULTS = {
    "end-turn-while-thinking": ("stop.cancelled", "Reasoning, a cancel"),
    "end-turn-after-error": ("stop.cancelled", "A provider error; then a cancel"),
    "failure-spreads": ("stop.spurious-cancel", "A provider error in another session, a reply"),
}


def saved(folder: Path) -> dict[tuple[str, str], Path]:
    scenarios = {path: yaml.safe_load(path.read_text()) for path in (folder / "found").glob("*.yaml")}
    return {(data["exercises"][0], data["title"]): path for path, data in scenarios.items()}


def findings(outcome: support.Outcome) -> list[dict]:
    return [check for check in outcome.checks.values() if check["verdict"] in ("fail", "warn", "inconclusive")]


@pytest.mark.parametrize("protocol", [1, 2])
@pytest.mark.slow
def test_a_correct_agent_is_swept_whole_and_accused_of_nothing(explore, tmp_path, protocol):
    outcome = explore(*support.REFERENCE, "--protocol", protocol, "--html", "report.html", cases=6)
    assert outcome.code == 0, outcome
    assert "Sweep: 38 of 38 points covered; 0 failing." in outcome.stderr
    assert "Search: 6 generated cases played, from --seed 1." in outcome.data["notices"]
    assert outcome.verdicts["explore/sweep/cancel-in-backoff", "stop.cancelled"] == "pass"
    assert outcome.verdicts["explore/sweep/failure-in-first-command", "tool.finalized"] == "pass"
    assert "cancel-in-backoff" in (tmp_path / "report.html").read_text()
    assert {path.name for path in tmp_path.iterdir()} == {"explored.json", "report.html"}


@pytest.mark.slow
def test_faults_that_the_catalogue_misses_are_found_together_shrunk_and_repeated(explore, conform, tmp_path):
    subject = [*support.faults(*HIDDEN_FAULTS), *SMALL]
    outcome = explore(*subject, cases=20)
    assert outcome.code == 1, outcome
    assert "stop.cancelled is broken at cancel-after-reasoning." in outcome.stderr
    files = [saved(tmp_path)[key] for key in HIDDEN_FAULTS.values()]
    assert all(len(yaml.safe_load(path.read_text())["steps"]) <= 10 for path in files)
    assert all(len(check["repeats"]) >= 3 for check in findings(outcome))
    selection = [word for path in files for word in ("--scenario", path)]
    again = conform("run", *selection, *subject)
    assert [again.verdicts[str(path), rule] for path, (rule, _) in zip(files, HIDDEN_FAULTS.values(), strict=True)] == [
        "fail"
    ] * 3
    assert conform("run", *selection, *support.REFERENCE).code == 0
    assert conform("check", files[0].with_suffix(".jsonl")).findings == {"stop.cancelled"}


@pytest.mark.slow
def test_the_sweep_alone_finds_a_fault_at_one_boundary(explore, tmp_path):
    outcome = explore(*support.faults("failure-strands-tools"))
    assert outcome.findings == {"tool.finalized"}, outcome
    assert ("tool.finalized", "A command that runs in mid-stream, a provider error") in saved(tmp_path)


@pytest.mark.slow
def test_boundaries_that_an_agent_lacks_are_not_counted_as_covered(explore):
    outcome = explore(*support.REFERENCE, "--env", "REFERENCE_TRAITS=lazy-tools,no-permission,no-retry", cases=4)
    assert outcome.code == 0, outcome
    for reason in ("does not ask permission", "starts a tool only once the stream has ended", "has no back-off"):
        assert f"Sweep: the agent {reason}" in outcome.stderr
    assert not any("permission" in name or "backoff" in name for name, _ in outcome.checks)


@pytest.mark.slow
def test_the_baseline_excuses_what_it_lists_and_not_another_cause_of_the_same_words(explore, tmp_path):
    first = explore(*support.faults("end-turn-while-thinking"), *SMALL, "--baseline", "known", "--update-baseline")
    assert first.code == 0, first
    both = support.faults("end-turn-while-thinking", "end-turn-after-error")
    second = explore(*both, *SMALL, "--baseline", "known", cases=12)
    assert second.code == 1, second
    standing = {result["title"]: result["checks"][0]["baseline"] for result in second.data["results"]}
    assert standing["Reasoning, a cancel"] == "known"
    assert standing["A provider error; then a cancel"] is None


@pytest.mark.slow
def test_a_fault_that_the_baseline_of_a_run_lists_is_not_found_again(explore, conform, tmp_path):
    subject = [*support.faults("zero-usage"), *SMALL, "--baseline", "known"]
    conform("run", "--scenario", "agent/cancel/mid-stream", "--update-baseline", *subject)
    outcome = explore(*subject)
    assert outcome.code == 0, outcome
    assert outcome.checks["agent/cancel/mid-stream", "usage.omitted"]["baseline"] == "known"
    assert not saved(tmp_path)


@pytest.mark.slow
def test_an_intermittent_fault_comes_with_its_rate(explore, tmp_path):
    outcome = explore(*MOODY, "every-third", tmp_path / "tickets")
    assert outcome.code == 1, outcome
    for check in findings(outcome):
        assert {"fail", "pass"} == set(check["repeats"])
    assert " of 12)" in outcome.stdout
    assert "--repeat 12" in outcome.stdout


@pytest.mark.slow
def test_a_fault_that_does_not_repeat_is_inconclusive_and_keeps_its_trace(explore, conform, tmp_path):
    outcome = explore("-n", 3, *MOODY, "once", tmp_path / "tickets")
    assert outcome.code == 3, outcome
    [check] = findings(outcome)
    assert "did not repeat in a fresh one (0 of 12)" in check["message"]
    [trace] = (tmp_path / "found").glob("*.jsonl")
    assert conform("check", trace).findings == {"stop.cancelled"}


@pytest.mark.slow
def test_a_fault_that_an_earlier_case_set_up_is_shrunk_to_both(explore, tmp_path):
    outcome = explore("-n", 3, *MOODY, "worn")
    assert outcome.code == 1, outcome
    assert {title.lower().count("cancel") for rule, title in saved(tmp_path) if rule == "stop.cancelled"} == {2}


def test_a_budget_that_ends_before_the_sweep_does_is_no_pass(explore):
    outcome = explore(*support.faults("never-end"), "--timeout", 1, budget=0.01, cases=100)
    assert outcome.code == 3, outcome
    assert "Sweep: 0 of 38 points covered" in outcome.stderr
    assert "Raise --budget" in outcome.stdout


@pytest.mark.slow
def test_an_interrupt_keeps_what_was_found(tmp_path):
    command = [*support.COMMAND, "explore", "--out", "found", *support.faults("end-turn-while-thinking"), *SMALL]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, env=support.environment(), text=True, **pipes) as process:
        assert any("found stop.cancelled" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate()
    assert process.returncode == 2
    assert "FAIL stop.cancelled" in stdout
    assert "Traceback" not in stderr
    assert HIDDEN_FAULTS["end-turn-while-thinking"] in saved(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--no-model"], "explore steers a turn through the scripted model, and --no-model was given"),
        (["--budget", "nan"], "expected a number of seconds above 0"),
        (["--out", __file__], "is not a folder"),
    ],
)
def test_what_cannot_be_explored_is_refused(explore, arguments, complaint):
    outcome = explore(*support.REFERENCE, *arguments)
    assert outcome.code == 2
    assert complaint in outcome.stderr
    assert "Traceback" not in outcome.stderr
