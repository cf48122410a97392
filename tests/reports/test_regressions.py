"""The runner of the benchmark of real bugs. Faults of the reference agent stand in for releases."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from acp_conform import profiles, scenario
from acp_conform.errors import ConformError
from acp_conform.rules import RULES
from reports import pairs
from reports.pairs import Finding
from reports.regressions import judge
from support import ROOT, Outcome, environment
from tests.reports.samples import check, one, result, run
from tests.reports.test_nightly import namespace  # noqa: F401

RELEASES = """
[release]
old = { options = ["--env", "REFERENCE_FAULTS=end-turn-on-cancel,ignore-finish-reason"] }
new = {}
absent = { pip = ["absent==1.0"], python = "no-such-python" }
"""
PAIR = replace(pairs.load()["opencode-cancel-ignored"], scenarios=("agent/a",), finding=Finding("stop.cancelled"))


def pair(name, scenario=None, rule=None, buggy="old", fixed="new"):
    lines = [f"[pair.{name}]", 'product = "reference"', f'buggy = "{buggy}"', f'fixed = "{fixed}"']
    lines += ['report = "https://example.com/1"', 'symptom = "It is wrong"']
    lines += [f'scenarios = ["agent/{scenario}"]'] if scenario else []
    return "\n".join([*lines, f'finding = {{ rule = "{rule}" }}' if rule else "", ""])


@pytest.fixture
def regressions(tmp_path):
    def regressions(listed, *arguments):
        (tmp_path / "pairs.toml").write_text(RELEASES + listed)
        done = subprocess.run(
            [sys.executable, "-m", "reports.regressions", "--pairs=pairs.toml", "--out=out", *arguments],
            cwd=tmp_path,
            env=environment({"PYTHONPATH": os.fspath(ROOT), "ACP_CONFORM_INSTALLS": "installs"}),
            capture_output=True,
            encoding="utf-8",
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    return regressions


@pytest.mark.parametrize(
    ("buggy", "fixed", "verdict"),
    [
        (one("violated"), one("passed"), "told apart"),
        (one("violated", severity="warning"), one("passed"), "told apart"),
        (one("passed"), one("passed"), "missed"),
        (one("inconclusive"), one("passed"), "missed"),
        (one("violated", rule="wire.schema"), one("passed"), "missed"),
        (one("violated"), one("violated"), "fix accused"),
        (one("violated"), one("inconclusive"), "fix unproven"),
        (one("violated"), one(None), "fix unproven"),
        (one("violated"), run(error="It did not start."), "not run"),
    ],
)
def test_the_verdict_on_a_pair(buggy, fixed, verdict):
    assert judge(PAIR, buggy, fixed, catalogue=False).verdict == verdict


def test_a_cause_tells_the_bug_from_another_under_the_same_rule():
    exact = replace(PAIR, finding=Finding("stop.cancelled", "end-turn"))
    named, other = one("violated", cause="end-turn"), one("violated", cause="error")
    assert judge(exact, named, other, catalogue=False).verdict == "told apart"
    assert judge(exact, other, one("passed"), catalogue=False).verdict == "missed"


def test_another_scenario_counts_only_under_the_whole_catalogue():
    buggy, fixed = run(result("agent/b", check())), run(result("agent/b", check(outcome="passed")))
    assert judge(PAIR, buggy, fixed, catalogue=False).verdict == "missed"
    assert judge(PAIR, buggy, fixed, catalogue=True).verdict == "told apart"


def test_a_known_miss_stays_one_and_lists_what_differs():
    row = judge(replace(PAIR, finding=None), one("violated"), one("passed"), catalogue=False)
    assert (row.verdict, row.differences) == ("known miss", {"stop.cancelled": ["agent/a"]})


@pytest.mark.usefixtures("namespace")
@pytest.mark.slow
def test_shared_releases_run_once_and_a_known_miss_counts(regressions, tmp_path):
    listed = pair("cancel", "cancel/mid-stream", "stop.cancelled") + pair("limit", "turn/max-tokens", "stop.mapping")
    outcome = regressions(listed + pair("unseen"), "--run-options=-n 1")
    assert (outcome.code, outcome.stdout.count("Running")) == (0, 2), outcome
    table = (tmp_path / "out/table.md").read_text()
    assert "Told apart: 2 of 3 pairs (67%), over 1 product. By --quick alone: 1." in table

    swapped = pair("cancel", "cancel/mid-stream", "stop.cancelled", buggy="new", fixed="old")
    outcome = regressions(swapped + pair("unseen"), "cancel", "--from-results=out")
    assert (outcome.code, outcome.stdout.count("Running")) == (1, 0), outcome
    assert [row["verdict"] for row in json.loads((tmp_path / "out/table.json").read_text())] == ["missed"]


def test_the_first_try_is_counted_only_among_the_pairs_that_were_chosen_blind(regressions, tmp_path):
    outcome = regressions(pair("known") + pair("caught") + "first_try = true\n" + pair("new") + "first_try = false\n")
    assert "By --quick alone: 0. At first try: 1 of the 2 that were chosen blind." in " ".join(outcome.stdout.split())
    assert "| known before | known miss |" in (tmp_path / "out/table.md").read_text()


def test_a_bug_that_does_not_reproduce_stays_in_the_count(regressions):
    outcome = regressions(pair("hidden") + 'not_reproduced = "Another bug hides it."\n', "--catalogue")
    assert (outcome.code, outcome.stdout.count("Running")) == (0, 0), outcome
    assert "0 of 1 pair (0%), over 1 product. Of the rest, 1 did not reproduce." in " ".join(outcome.stdout.split())


def test_a_release_that_cannot_be_installed_is_no_miss(regressions):
    outcome = regressions(pair("lost", "turn/plain", "turn.completes", buggy="absent", fixed="absent"))
    assert outcome.code == 2, outcome
    assert "no-such-python is not on PATH" in outcome.stdout


@pytest.mark.parametrize(
    ("listed", "words"), [(pair("a", buggy="odl"), "pair.a.buggy"), (pair("a", rule="wire.schema"), "`scenarios`")]
)
def test_a_bad_list_is_refused(tmp_path, listed, words):
    (tmp_path / "pairs.toml").write_text(RELEASES + listed)
    with pytest.raises(ConformError, match=words):
        pairs.load(tmp_path / "pairs.toml")


def test_the_real_pairs_name_profiles_default_scenarios_and_rules_that_exist():
    default = {side: {each.id for each in scenario.select([], side, 1)} for side in ("agent", "client")}
    for each in pairs.load().values():
        assert set(each.scenarios) <= default[profiles.load(each.buggy.profile).side], each.name
        assert each.finding is None or each.finding.rule in RULES, each.name
