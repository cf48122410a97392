import os
import re
import subprocess
import sys

import pytest

from acp_conform.protocol import schemas
from acp_conform.results import file as results_file
from reports import targets
from reports.nightly import schema_news
from support import ROOT, Outcome, environment
from tests.reports.samples import check, one, result, run, save

TWO_TARGETS = '[target]\nmine = { profile = "reference" }\nother = { profile = "reference" }\n'


@pytest.fixture
def nightly(tmp_path):
    def nightly(targets, *arguments):
        (tmp_path / "targets.toml").write_text(targets)
        done = subprocess.run(
            [sys.executable, "-m", "reports.nightly", "--targets=targets.toml", "--out=out", *arguments],
            cwd=tmp_path,
            env=environment({"PYTHONPATH": os.fspath(ROOT), "ACP_CONFORM_INSTALLS": "installs"}),
            capture_output=True,
            encoding="utf-8",
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    return nightly


@pytest.fixture(scope="module")
def namespace():
    probe = "from acp_conform.runner.network.namespace import move_process; assert move_process()"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode:
        pytest.skip("this machine allows no network namespace")


@pytest.mark.usefixtures("namespace")
@pytest.mark.slow
def test_a_planted_fault_is_exactly_one_regression_and_its_removal_exactly_one_fix(nightly, tmp_path):
    def night(fault):
        target = f'[target]\nmine = {{ profile = "reference", options = ["--env", "REFERENCE_FAULTS={fault}"] }}'
        outcome = nightly(target, "-n1", "--scenario=agent/cancel/mid-stream", "--scenario=agent/cancel/twice")
        index = (tmp_path / "out/site/index.html").read_text()
        # Without a `cancelled`, the rules about what follows one are rightly no longer exercised.
        return outcome, [kind for kind in re.findall('data-change="(.*?)"', index) if "exercised" not in kind]

    outcome, changes = night("")
    assert (outcome.code, changes) == (0, []), outcome
    outcome, changes = night("end-turn-on-cancel")
    assert (outcome.code, changes) == (1, ["regressed", "behaviour"]), outcome
    assert "FAIL stop.cancelled (spec MUST) [end_turn] in agent/cancel/mid-stream and 1 more" in outcome.stdout
    assert ": 1 regression, 0 fixes" in outcome.stdout
    outcome, changes = night("")
    assert (outcome.code, changes) == (0, ["fixed", "behaviour"]), outcome
    assert ": 0 regressions, 1 fix" in outcome.stdout


@pytest.mark.usefixtures("namespace")
@pytest.mark.slow
def test_broken_targets_do_not_stop_the_rest(nightly, tmp_path):
    targets = """
    [install]
    absent = { pip = ["absent==1.0"], python = "no-such-python" }
    [target]
    uninstallable = { install = "absent", profile = "reference" }
    dead = { profile = "reference", options = ["--", "./no-such-agent"] }
    misspelt = { profile = "reference", options = ["--no-such-option"] }
    well = { profile = "reference" }
    """
    outcome = nightly(targets, "--scenario=agent/turn/plain", "--update-baselines")
    assert outcome.code == 2, outcome
    runs = {path.stem: results_file.load(path) for path in tmp_path.glob("out/nights/*/*.json")}
    assert {name: each.exit_code for name, each in runs.items()} == {
        "uninstallable": 2,
        "dead": 2,
        "misspelt": 2,
        "well": 0,
    }
    assert [path.name for path in (tmp_path / "baselines").iterdir()] == ["well.txt"]
    index = (tmp_path / "out/site/index.html").read_text()
    for reason in ("no-such-python is not on PATH", "no-such-agent", "--no-such-option"):
        assert reason in index


@pytest.mark.usefixtures("namespace")
@pytest.mark.slow
def test_a_target_that_runs_out_of_time_is_stopped(nightly):
    outcome = nightly('[target]\nmute = { profile = "reference", options = ["--", "sleep", "600"] }', "--limit=1")
    assert outcome.code == 2
    assert "the run was stopped after 1 s" in outcome.stderr


def test_saved_results_give_baselines(nightly, tmp_path):
    save(tmp_path / "saved/mine.json", one("violated"))
    outcome = nightly(TWO_TARGETS, "--from-results=saved", "--update-baselines")
    assert outcome.code == 0, outcome
    assert "v1 agent stop.cancelled in agent/a" in " ".join((tmp_path / "baselines/mine.txt").read_text().split())

    (tmp_path / "baselines/mine.txt").write_text("damaged")
    save(tmp_path / "saved/other.json", one("passed"))
    outcome = nightly(TWO_TARGETS, "--from-results=saved")
    assert outcome.code == 2
    assert "mine.txt:1" in outcome.stderr
    assert "Passed. other: 1 check passed" in outcome.stdout


def test_history_keeps_the_last_runs_of_each_target(nightly, tmp_path):
    for day, label in enumerate(("other", "mine", "mine"), 1):
        night = run(result("agent/a", check(outcome="passed")), label=label, day=day)
        save(tmp_path / f"out/nights/2020120{day}T000000Z/{label}.json", night)
    (tmp_path / "out/nights/20201203T000000Z/cut.json").write_text("{")
    save(tmp_path / "saved/mine.json", run(day=4))
    outcome = nightly(TWO_TARGETS, "--from-results=saved", "--keep=2")
    pages = sorted(path.stem[:-9] for path in (tmp_path / "out/site/runs").iterdir())
    assert pages == ["mine-2026-12-03", "mine-2026-12-04", "other-2026-12-01"]
    assert not (tmp_path / "out/nights/20201202T000000Z").exists()
    assert "left out of the history" in outcome.stderr


def test_a_misspelt_target_is_refused(nightly):
    outcome = nightly(TWO_TARGETS, "mien")
    assert outcome.code == 2
    assert "did you mean 'mine'" in outcome.stderr


@pytest.mark.parametrize(
    ("npm", "said"), [("echo {pinned}", None), ("echo 99.0.0", "and npm has 99.0.0"), ("exit 1", "may be behind")]
)
def test_it_says_when_the_schema_is_behind(tmp_path, monkeypatch, npm, said):
    installs = targets.load().installs
    [pinned] = (
        version for name, version in installs["ts-sdk"].pins.items() if f"{name}@{version}" == schemas(1).source
    )
    (tmp_path / "npm").write_text(f"#!/bin/sh\n{npm.format(pinned=pinned)}\n")
    (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    news = schema_news(installs.values())
    assert said in news if said else news is None
