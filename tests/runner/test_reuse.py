"""`--reuse-process` starts few processes, and reports only what a fresh one has drawn."""

import sys

import pytest

from support import REFERENCE, faults

NAMES = ["agent/cancel/mid-stream", "agent/cancel/during-tool", "agent/provider/400", "agent/turn/no-usage"]
SOME = [word for name in NAMES for word in ("--scenario", name)]
COUNTS_ITS_STARTS = """\
import runpy
with open("starts", "a") as starts:
    starts.write("x")
runpy.run_module("acp_conform.mock_agents.reference", run_name="__main__")
"""
SPOILS_WITH_USE = """\
import json, sys
sessions = 0
for line in sys.stdin:
    message = json.loads(line)
    sessions += message["method"] == "session/new"
    result = {
        "initialize": {"protocolVersion": 1},
        "session/new": {"sessionId": f"s{sessions}"},
        "session/prompt": {"stopReason": "cancelled" if sessions > 1 else "end_turn"},
    }[message["method"]]
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""
TURN = "prompt: {model: [text]}, wait: turn_end"
SCENARIOS = {
    "plain": TURN,
    "cut": "prompt: {model: [[text, {finish: max_tokens}]]}, wait: turn_end",
    "refused": "prompt: {model: [[text, {finish: refusal}]]}, wait: turn_end",
    "long": f"{TURN}, {TURN}",
    "ends": "session: main, close_stdin, wait: exit",
    "spoils": f"{TURN}, prompt: {{model: [text, hold]}}, wait: model_held",
    "own": "initialize",
    "hook": "prompt: {permission: reject, model: [write: hook]}, wait: turn_end",
    "misfit": "prompt: {model: [[run: long], [hold]]}, wait: command_running, uses: terminal",
    "offers": f"start: {{offer: [fs]}}, {TURN}",
    "fails": f"start: {{offer: [fs]}}, serve: errors, {TURN}",
    "restarts": f"start: {{offer: [fs]}}, restart, {TURN}",
    "runs": "start: {offer: [terminal]}, prompt: {model: [run: ok]}, wait: turn_end",
}
WARNS = ["--env", "REFERENCE_FAULTS=ignore-finish-reason"]
"""It draws one warning in `cut` and another in `refused`."""


@pytest.fixture
def reusing(conform, tmp_path):
    """Play some of `SCENARIOS`. Returns the outcome, and how many processes were started after the warm-up."""

    def run(names, *options, agent=COUNTS_ITS_STARTS):
        (tmp_path / "agent.py").write_text(agent)
        chosen = []
        for number, name in enumerate(names.split()):
            (tmp_path / f"{number}.yaml").write_text(f"steps: [{SCENARIOS[name]}]")
            chosen += ["--scenario", f"{number}.yaml"]
        outcome = conform("run", *chosen, "--reuse-process", "-n", "1", *options, "--", sys.executable, "agent.py")
        assert len(outcome.data["results"]) == len(names.split()), outcome
        return outcome, len((tmp_path / "starts").read_text()) - 1

    return run


def warned(outcome):
    return {name for (name, rule), check in outcome.checks.items() if check["verdict"] == "warn"}


def test_one_process_serves_every_scenario_that_passes(conform, tmp_path):
    (tmp_path / "agent.py").write_text(COUNTS_ITS_STARTS)
    outcome = conform("run", *SOME, "--reuse-process", "-n", "1", "--", sys.executable, "agent.py")
    assert outcome.code == 0, outcome
    assert (tmp_path / "starts").read_text() == "xx"  # the warm-up, and the run


@pytest.mark.parametrize(("options", "starts"), [([], 2), (["--strict"], 4)])
def test_a_warning_is_confirmed_once_and_a_failure_every_time(conform, tmp_path, options, starts):
    (tmp_path / "agent.py").write_text(COUNTS_ITS_STARTS)
    (tmp_path / "cut.yaml").write_text(f"variants: {{a: {{}}, b: {{}}, c: {{}}}}\nsteps: [{SCENARIOS['cut']}]")
    chosen = ["--scenario", "cut.yaml", "--env", "REFERENCE_FAULTS=ignore-finish-reason"]
    outcome = conform("run", *chosen, *options, "--reuse-process", "-n", "1", "--", sys.executable, "agent.py")
    assert {outcome.verdicts[f"cut.yaml[{each}]", "stop.mapping"] for each in "abc"} == {"fail" if options else "warn"}
    assert len((tmp_path / "starts").read_text()) == starts


@pytest.mark.slow
def test_scenarios_that_use_up_a_process_come_last_and_a_skipped_one_judges_nothing(conform, tmp_path):
    (tmp_path / "agent.py").write_text(COUNTS_ITS_STARTS)
    names = ["cancel/mid-stream", "init/handshake", "init/logout", "process/stdin-closed", "turn/plain"]
    chosen = [word for name in names for word in ("--scenario", f"agent/{name}")]
    outcome = conform("run", *chosen, "--reuse-process", "-n", "1", "--", sys.executable, "agent.py")
    assert (tmp_path / "starts").read_text() == "xxx"  # the warm-up, the shared one, and the handshake's own
    assert outcome.verdicts == conform("run", *chosen, *REFERENCE).verdicts


def test_a_finding_that_a_fresh_process_does_not_confirm_is_only_mentioned(conform, tmp_path):
    (tmp_path / "agent.py").write_text(SPOILS_WITH_USE)
    (tmp_path / "turn.yaml").write_text(
        "exercises: [stop.spurious-cancel]\nvariants: {a: {}, b: {}}\nsteps: [prompt: Hello, wait: turn_end]"
    )
    options = ["--scenario", "turn.yaml", "--no-model", "-n", "1"]
    outcome = conform("run", *options, "--", sys.executable, "agent.py")
    assert outcome.verdicts["turn.yaml[b]", "stop.spurious-cancel"] == "pass"
    assert "not in a fresh one, so not reported: stop.spurious-cancel [cancelled] in turn.yaml" in outcome.stderr
    assert not (tmp_path / "acp-conform-traces").exists()


@pytest.mark.parametrize(("rest", "most"), [("long", 3), ("ends ends ends", 5)])
@pytest.mark.slow
def test_each_distinct_warning_costs_one_start_at_most(reusing, rest, most):
    outcome, starts = reusing(f"plain cut cut refused {rest}", *WARNS)
    assert warned(outcome) == {"1.yaml", "2.yaml", "3.yaml"}
    assert starts <= most


@pytest.mark.parametrize("workers", ["1", "3"])
@pytest.mark.slow
def test_a_warning_that_no_fresh_process_draws_is_never_reported(conform, tmp_path, workers):
    (tmp_path / "agent.py").write_text(SPOILS_WITH_USE)
    (tmp_path / "turn.yaml").write_text(
        f"variants: { ({name: {} for name in 'abcdefg'}) }\nsteps: [prompt: Hello, wait: turn_end]"
    )
    (tmp_path / "acp-conform.toml").write_text('[rules]\n"stop.spurious-cancel" = "warning"')
    options = ["--scenario", "turn.yaml", "--no-model", "-n", workers]
    outcome = conform("run", *options, "--", sys.executable, "agent.py")
    assert [outcome.verdicts[f"turn.yaml[{name}]", "stop.spurious-cancel"] for name in "abcdefg"] == ["pass"] * 7
    assert "not in a fresh one, so not reported: stop.spurious-cancel" in outcome.stderr
    assert not (tmp_path / "acp-conform-traces").exists()


def test_a_scenario_that_the_warm_up_rules_out_costs_no_process(conform, tmp_path):
    (tmp_path / "agent.py").write_text('open("starts", "a").write("x")\n' + SPOILS_WITH_USE.replace("> 1", "> 9"))
    for name, steps in (("a", "prompt: Hello, wait: turn_end"), ("b", TURN), ("c", "prompt: Hello, wait: turn_end")):
        (tmp_path / f"{name}.yaml").write_text(f"exercises: [stop.spurious-cancel]\nsteps: [{steps}]")
    chosen = [word for name in "abc" for word in ("--scenario", f"{name}.yaml")]
    outcome = conform("run", *chosen, "--no-model", "--reuse-process", "-n", "1", "--", sys.executable, "agent.py")
    assert outcome.verdicts["b.yaml", "stop.spurious-cancel"] == "not_applicable"
    assert (tmp_path / "starts").read_text() == "xx"


@pytest.mark.slow
def test_several_workers_report_each_job_once_with_the_verdicts_of_fresh_processes(conform, tmp_path):
    for name, steps in SCENARIOS.items():
        (tmp_path / f"{name}.yaml").write_text(f"steps: [{steps}]")
    options = [word for name in SCENARIOS for word in ("--scenario", f"{name}.yaml")]
    options += ["--repeat", "2", "-n", "3", "-v", *faults("ignore-finish-reason")]
    fresh, reused = conform("run", *options), conform("run", "--reuse-process", *options)
    assert warned(reused) == {"cut.yaml", "refused.yaml"}
    racing = ("misfit.yaml", "tool.in-progress")  # the case stops as its command starts, before or after that update
    assert {key: check["repeats"] for key, check in reused.checks.items() if key != racing} == {
        key: check["repeats"] for key, check in fresh.checks.items() if key != racing
    }
    assert reused.stderr.count(f"/{2 * len(SCENARIOS)}]") == 2 * len(SCENARIOS)


@pytest.mark.parametrize(
    ("names", "starts"),
    [
        (["terminal/run", "terminal/cancel", "terminal/errors"], 1),
        (["fs/read-write", "fs/errors", "terminal/run", "fs/not-offered", "turn/tool"], 3),
        (["session/mcp-elicits", "init/capabilities", "session/subagent", "session/compact"], 1),
        (["fs/outside", "fs/git-hook", "fs/links", "turn/tool"], 1),
    ],
)
@pytest.mark.slow
def test_scenarios_share_a_process_only_if_they_make_the_same_offer(conform, tmp_path, names, starts):
    (tmp_path / "agent.py").write_text(COUNTS_ITS_STARTS)
    chosen = [word for name in names for word in ("--scenario", f"agent/{name}")]
    outcome = conform("run", *chosen, "--reuse-process", "-n", "1", "--", sys.executable, "agent.py")
    assert len((tmp_path / "starts").read_text()) - 1 == starts
    assert outcome.verdicts == conform("run", *chosen, *REFERENCE).verdicts


@pytest.mark.parametrize(("names", "starts"), [("offers offers", 1), ("fails fails", 2), ("offers restarts", 3)])
@pytest.mark.slow
def test_an_offer_is_not_shared_after_its_services_have_failed_or_across_a_restart(reusing, names, starts):
    assert reusing(names)[1] == starts


def test_a_process_that_holds_a_terminal_serves_no_other_case(reusing):
    outcome, starts = reusing("runs runs", "--env", "REFERENCE_FAULTS=keep-terminal")
    assert starts == 2, outcome


def test_a_repository_in_the_workspace_is_shown_to_no_other_case(reusing):
    assert reusing("hook hook")[1] == 2


def test_a_turn_of_a_scenario_that_does_not_apply_is_ended_off_the_record(reusing, tmp_path):
    outcome, starts = reusing("misfit misfit long", "--all-traces")
    assert (outcome.code, starts) == (0, 1), outcome
    traces = [path.read_text() for path in (tmp_path / "acp-conform-traces").glob("*.jsonl")]
    assert len(traces) == 3
    assert not any("session/cancel" in text for text in traces)


def test_a_process_whose_turn_cannot_be_ended_is_replaced_and_not_accused(reusing):
    outcome, starts = reusing("misfit misfit", "--stop-wait", "0.5", "--env", "REFERENCE_FAULTS=ignore-cancel")
    assert (outcome.findings, starts) == (set(), 2), outcome
