"""How the work is divided does not change the verdicts."""

import json

import pytest

from acp_conform import scenario
from acp_conform.runner.plan import default_workers, shard_of
from support import REFERENCE, faults
from surroundings import PLAIN, WANDERING

NAMES = ["agent/cancel/mid-stream", "agent/cancel/during-tool", "agent/provider/400", "agent/turn/no-usage"]
SOME = [word for name in NAMES for word in ("--scenario", name)]


@pytest.mark.slow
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


@pytest.mark.slow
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
    assert default_workers(jobs=14, start_cpu=5.0, cores=2, reusing=True) == 2
    assert default_workers(jobs=60, start_cpu=0.1, cores=2) > 2


@pytest.mark.parametrize(("habit", "code", "notes"), [("fails-in-a-worker", 0, 2), ("fails-after-warm-up", 1, 0)])
def test_a_turn_that_errs_beside_other_workers_is_played_again_alone(conform, tmp_path, habit, code, notes):
    outcome = conform("run", *PLAIN, "--repeat", "2", "-n", "2", *WANDERING, habit)
    assert (outcome.code, outcome.stderr.count("but not alone")) == (code, notes), outcome
    first = tmp_path / "acp-conform-traces/agent-turn-plain.jsonl"
    assert "holds the lock" in first.read_text()
    assert first.name in outcome.stdout + outcome.stderr


@pytest.mark.slow
def test_commands_that_the_warm_up_missed_are_played(conform, tmp_path):
    conform("run", "--scenario", "agent/advertised/commands", "--all-traces", *WANDERING, "lists-late")
    assert '"/hello' in (tmp_path / "acp-conform-traces/agent-advertised-commands.jsonl").read_text()
