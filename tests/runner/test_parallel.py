"""How the work is divided does not change the verdicts."""

import json
import sys

import pytest

from acp_conform import scenario
from acp_conform.runner.plan import default_workers, shard_of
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


def test_serial_parallel_sharded_and_reusing_runs_agree(conform, tmp_path):
    def run(*options):
        return conform("run", *SOME, *faults("zero-usage", "leave-tools-open"), *options)

    serial = run("-n", "1")
    assert (serial.code, serial.findings) == (1, {"usage.omitted", "tool.finalized"})
    assert run("-n", "3").verdicts == serial.verdicts
    assert run("-n", "1", "--reuse-process").verdicts == serial.verdicts
    for index in (1, 2):
        run("--shard", f"{index}/2", "--json", f"shards/{index}.json")
    merged = conform("report", "shards", "--json", "merged.json")
    merged.data, first = (json.loads((tmp_path / name).read_bytes()) for name in ("merged.json", "shards/1.json"))
    assert (first["shard"], len(first["results"])) == ([1, 2], 2)
    assert (merged.code, merged.verdicts) == (1, serial.verdicts)


def test_one_process_serves_every_scenario_that_passes(conform, tmp_path):
    (tmp_path / "agent.py").write_text(COUNTS_ITS_STARTS)
    outcome = conform("run", *SOME, "--reuse-process", "-n", "1", "--", sys.executable, "agent.py")
    assert outcome.code == 0, outcome
    assert (tmp_path / "starts").read_text() == "xx"  # the warm-up, and the run


@pytest.mark.parametrize(("options", "starts"), [([], 2), (["--strict"], 4)])
def test_a_warning_is_confirmed_once_and_a_failure_every_time(conform, tmp_path, options, starts):
    (tmp_path / "agent.py").write_text(COUNTS_ITS_STARTS)
    chosen = ["--scenario", "agent/turn/max-tokens", "--repeat", "3", "--env", "REFERENCE_FAULTS=ignore-finish-reason"]
    outcome = conform("run", *chosen, *options, "--reuse-process", "-n", "1", "--", sys.executable, "agent.py")
    assert outcome.checks["agent/turn/max-tokens", "stop.mapping"]["repeats"] == ["fail" if options else "warn"] * 3
    assert len((tmp_path / "starts").read_text()) == starts


def test_scenarios_that_use_up_a_process_come_last_and_a_skipped_one_judges_nothing(conform, tmp_path):
    (tmp_path / "agent.py").write_text(COUNTS_ITS_STARTS)
    names = ["cancel/mid-stream", "init/handshake", "init/logout", "process/stdin-closed", "turn/plain"]
    chosen = [word for name in names for word in ("--scenario", f"agent/{name}")]
    outcome = conform("run", *chosen, "--reuse-process", "-n", "1", "--", sys.executable, "agent.py")
    assert (tmp_path / "starts").read_text() == "xxx"  # the warm-up, the shared one, and the handshake's own
    assert outcome.verdicts == conform("run", *chosen, *REFERENCE).verdicts


def test_a_finding_that_a_fresh_process_does_not_confirm_is_only_mentioned(conform, tmp_path):
    (tmp_path / "agent.py").write_text(SPOILS_WITH_USE)
    (tmp_path / "turn.yaml").write_text("exercises: [stop.spurious-cancel]\nsteps: [prompt: Hello, wait: turn_end]")
    options = ["--scenario", "turn.yaml", "--no-model", "--repeat", "2", "--reuse-process", "-n", "1"]
    outcome = conform("run", *options, "--", sys.executable, "agent.py")
    assert outcome.checks["turn.yaml", "stop.spurious-cancel"]["repeats"] == ["pass", "pass"]
    assert "not in a fresh one, so not reported: stop.spurious-cancel in turn.yaml" in outcome.stderr
    assert not (tmp_path / "acp-conform-traces").exists()


def test_nothing_of_the_users_own_pytest_or_python_files_is_loaded(conform, tmp_path):
    for name in ("conftest.py", "queue.py", "planted.py"):
        (tmp_path / name).write_text("raise SystemExit('loaded')")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    env = {"PYTEST_ADDOPTS": "--collect-only", "PYTEST_PLUGINS": "planted", "TMPDIR": str(tmp_path)}
    outcome = conform("run", "--scenario", "agent/provider/40?", "-n", "2", *REFERENCE, env=env)
    assert (outcome.code, len(outcome.data["results"])) == (0, 2), outcome


@pytest.mark.parametrize("total", [1, 3, 500])
def test_shards_share_out_the_catalogue_whatever_its_order(total):
    catalogue = scenario.select(["agent/cancel"], "agent", 1)
    shards = [shard_of(catalogue[:: (-1) ** index], (index, total)) for index in range(1, total + 1)]
    assert sorted(each.name for shard in shards for each in shard) == sorted(each.name for each in catalogue)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_workers_suit_the_subject_and_the_work():
    assert default_workers(jobs=1, start_cpu=0.1, cores=8) == 1
    assert default_workers(jobs=60, start_cpu=5.0, cores=2) == 2
    assert default_workers(jobs=60, start_cpu=5.0, cores=2, reusing=True) == 4
    assert default_workers(jobs=60, start_cpu=0.1, cores=2) > 2
