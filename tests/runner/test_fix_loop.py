"""`--quick`, `--last-failed`, `--fail-fast` and `--keep-scratch`."""

import re
import tomllib
from pathlib import Path

import pytest

from acp_conform import scenario
from acp_conform.runner import selection
from support import REFERENCE, faults

CANCEL, USAGE, PLAIN = "agent/cancel/mid-stream", "agent/turn/no-usage", "agent/turn/plain"
THREE = ["--scenario", CANCEL, "--scenario", USAGE, "--scenario", PLAIN]


def played(outcome):
    return [result["scenario"] for result in outcome.data["results"]]


@pytest.mark.parametrize("side", ["agent", "client"])
def test_the_quick_list_names_under_a_fifth_of_the_catalogue(side):
    everything = scenario.select([], side, 1)
    quick = selection.quick(everything, side)
    assert sorted(each.name for each in quick) == sorted(tomllib.loads(selection.QUICK_FILE.read_text())[side])
    assert len(quick) <= len(everything) / 5


def test_a_quick_run_is_partial_to_a_baseline(conform, tmp_path):
    (tmp_path / "acp-conform.toml").write_text('scenario = ["agent/*/mid-*m", "agent/cancel/twice"]')
    (tmp_path / "known").write_text("format = 1\ncatalogue = 1\n[fail]\nagent/cancel/twice v1 agent stop.cancelled\n")
    outcome = conform("run", *REFERENCE, "--quick", "--baseline", "known", "--update-baseline")
    assert (outcome.code, played(outcome), outcome.data["selection"]) == (0, [CANCEL], [CANCEL]), outcome
    assert "stop.cancelled" in (text := (tmp_path / "known").read_text())
    assert "catalogue = 1" in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--quick", "--scenario", "agent/cancel/twice"], "none of the chosen"),
        (["-x", "--baseline", "known", "--update-baseline"], "cannot go with --fail-fast"),
    ],
)
def test_what_cannot_go_together_is_refused(invoke, arguments, words):
    outcome = invoke("run", *REFERENCE, *arguments)
    assert (outcome.code, words in outcome.stderr) == (2, True), outcome


def test_last_failed_keeps_a_failure_until_it_is_played_and_passes(conform, tmp_path):
    both = faults("end-turn-on-cancel", "zero-usage")
    assert played(conform("run", *both, *THREE, "-n", "1", "--last-failed")) == [CANCEL, USAGE, PLAIN]
    stopped = conform("run", *both, *THREE, "-n", "1", "--last-failed", "-x", "--fresh-process")
    assert (stopped.code, played(stopped), stopped.data["selection"]) == (1, [CANCEL], [CANCEL]), stopped
    mended = conform("run", *REFERENCE, *THREE, "-n", "1", "--lf")
    assert (mended.code, played(mended), mended.data["selection"]) == (0, [CANCEL, USAGE], [CANCEL, USAGE]), mended
    assert [path.name for path in (tmp_path / selection.LAST_FAILED_FOLDER).iterdir()] == [".gitignore"]


def test_fail_fast_passes_over_what_the_baseline_lists(conform, tmp_path):
    listed = "".join(f"{CANCEL} v1 agent {rule}\n" for rule in ("stop.cancelled", "usage.omitted"))
    (tmp_path / "known").write_text(f"format = 1\ncatalogue = 1\n[fail]\n{listed}")
    outcome = conform(
        "run",
        *faults("end-turn-on-cancel", "zero-usage"),
        *THREE,
        "-n1",
        "-x",
        "--baseline",
        "known",
        "--fresh-process",
    )
    assert (outcome.code, played(outcome)) == (1, [CANCEL, USAGE]), outcome
    assert f"stopped the run at {USAGE}, with 1 of 3 not played" in outcome.stderr


def test_fail_fast_ends_the_other_workers_and_leaves_nothing(conform, tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "slow.yaml").write_text("steps: [{prompt: {model: [text]}}, {wait: turn_end}, {watch: 60}]")
    chosen = ["--scenario", USAGE, "--scenario", "slow.yaml", "-n", "2", "-x"]
    outcome = conform("run", *faults("zero-usage"), *chosen, env={"TMPDIR": str(tmp_path / "tmp")})
    assert (outcome.code, played(outcome), list((tmp_path / "tmp").iterdir())) == (1, [USAGE], []), outcome


@pytest.mark.parametrize(
    ("subject", "failing", "passing"),
    [
        ([*faults("zero-usage"), "--reuse-process"], USAGE, PLAIN),
        (
            ["--profile", "reference-client", "--env", "REFERENCE_FAULTS=zero-usage", "--strict"],
            "client/no-usage",
            "client/login",
        ),
    ],
)
def test_keep_scratch_keeps_only_a_failing_scenarios_folders(conform, tmp_path, subject, failing, passing):
    (tmp_path / "tmp").mkdir()
    chosen = ["--scenario", failing, "--scenario", passing, "--keep-scratch"]
    outcome = conform("run", *subject, *chosen, env={"TMPDIR": str(tmp_path / "tmp")})
    kept = re.findall(r"workspace of (\S+) are kept in (\S+)", outcome.stderr)
    assert [name for name, _ in kept] == [failing], outcome
    assert list((tmp_path / "tmp").iterdir()) == [folder := Path(kept[0][1])]
    assert (folder / "home").is_dir()
    assert (folder / "workspace").is_dir()
