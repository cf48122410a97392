import re
from dataclasses import replace
from pathlib import Path

import pytest

from acp_conform.errors import ConformError
from acp_conform.report import matrix
from acp_conform.report.compare import compare
from acp_conform.report.merge import merge
from acp_conform.results import file as results_file
from support import invoke
from tests.reports.samples import check, every_verdict, hostile, one, result, run, save


def shard(index, total=3, **more):
    return run(result(f"agent/{index}", check(outcome="passed")), shard=(index, total), **more)


def merged(*runs):
    return merge({Path(f"{number}.json"): each for number, each in enumerate(runs, 1)})


def test_shards_merge_in_any_order():
    whole = merged(shard(3), shard(1), shard(2))
    assert ([each.name for each in whole.results], whole.shard) == (["agent/1", "agent/2", "agent/3"], None)


def test_a_required_rule_is_decided_on_the_merged_run():
    parts = [shard(index, 2, required=["stop.cancelled", "usage.omitted"]) for index in (1, 2)]
    assert parts[0].exit_code == 0
    assert (merged(*parts).unmet, merged(*parts).exit_code) == (["usage.omitted"], 3)


def test_one_broken_shard_breaks_the_run():
    assert merged(shard(1, 2), run(shard=(2, 2), error="It does not start.")).exit_code == 2


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([shard(1), shard(3)], "shard 2 of 3 is missing"),
        ([shard(2)], "shards 1 and 3 of 3 are missing"),
        ([shard(1, 2), shard(2, 2), shard(2, 2)], "2.json and 3.json are both shard 2 of 2"),
        ([shard(1, 2), shard(2, 3)], "differ in number of shards"),
        ([shard(1, 2), run()], "differ in number of shards"),
        ([shard(1, 2), shard(2, 2, label="other")], "differ in subject"),
        ([shard(1, 2), shard(2, 2, tool="0.0")], "differ in release"),
        ([shard(1, 2), shard(2, 2, selection=["agent/*"])], "differ in --scenario"),
        ([one("passed"), one("violated")], "both hold agent/a; to set runs side by side, use --compare"),
    ],
)
def test_parts_that_do_not_make_one_run_are_refused(parts, message):
    with pytest.raises(ConformError, match=message):
        merged(*parts)


@pytest.mark.parametrize(
    ("before", "after", "kind", "code"),
    [
        (one("passed"), one("violated"), "regressed", 1),
        (one("passed"), one("violated", severity="warning"), "regressed", 0),
        (one("passed"), one("violated", baseline="known"), "regressed", 0),
        (one("violated", severity="warning", message="Minor."), one("violated"), "regressed", 1),
        (one("passed"), one("violated", baseline="flaky"), "flaky", 0),
        (one("violated"), one("passed"), "fixed", 0),
        (one("violated"), one("inconclusive"), "no longer exercised", 3),
        (one("violated"), one(None), "no longer exercised", 3),
        (one("passed"), one("not_applicable"), "no longer exercised", 3),
        (one("passed"), run(), "no longer exercised", 3),
        (one("inconclusive"), one("violated"), "newly failing", 1),
        (run(), one("violated"), "newly failing", 1),
        (one("inconclusive"), one("passed"), "newly exercised", 0),
        (one("violated"), one("violated"), None, 0),
        (one("violated", severity="warning"), one("violated"), None, 0),
    ],
)
def test_each_kind_of_change(before, after, kind, code):
    comparison = compare(before, after)
    assert [change.kind for change in comparison.changes] == ([kind] if kind else [])
    assert (comparison.exit_code, comparison.unchanged) == (code, 0 if kind else 1)


def test_one_rule_that_breaks_in_many_scenarios_is_one_regression():
    before = run(result("a"), *(result(name, check(outcome="passed")) for name in "bc"))
    after = run(*(result(name, check(message=f"In {name}.")) for name in "abc"))
    (change,) = compare(before, after).changes
    assert (change.kind, change.where) == ("regressed", "b and 2 more")


def test_a_night_is_compared_with_the_last_whole_one():
    nights = [run(*one("passed").results), run(day=2, error="No."), run(*one("violated").results, day=3)]
    (column,) = matrix.columns(nights[::-1])
    assert [night.comparison and night.comparison.tally for night in column.nights] == [
        None,
        None,
        "1 regression, 0 fixes; 0 checks unchanged",
    ]


def test_each_protocol_version_has_its_own_column():
    second = run(replace(result("agent/a", check()), protocol=2))
    assert [column.name for column in matrix.columns([one("passed"), second])] == ["mine", "mine-v2"]


def test_every_link_of_the_matrix_leads_to_its_evidence(tmp_path):
    for number, each in enumerate([one("passed"), every_verdict(day=2), hostile(), shard(1, 2, label="../s")]):
        save(tmp_path / "nights" / f"{number}.json", each)
    assert "shard 2 of 2 is missing" in invoke("report", "--matrix", "site", "nights", cwd=tmp_path).stderr
    save(tmp_path / "nights" / "deeper" / "last.json", shard(2, 2, label="../s"))
    outcome = invoke("report", "--matrix", "site", "--markdown", "matrix.md", "nights", cwd=tmp_path)
    assert outcome.code == 0, outcome
    assert "| stop.cancelled | must | ✅ | ❌ 1/1 | ❌ 2/3 |" in (tmp_path / "matrix.md").read_text()
    pages = list((tmp_path / "site").rglob("*.html"))
    assert len(pages) == 5
    for page in pages:
        links = re.findall(r'href="(?!https:)([^"#]*)#?([^"]*)"', page.read_text())
        assert links
        for file, anchor in set(links):
            text = (page.parent / file if file else page).read_text()
            assert not anchor or f'id="{anchor}"' in text


def test_the_command_compares_and_renders(tmp_path):
    save(tmp_path / "before.json", one("passed"))
    save(tmp_path / "after.json", one("violated"))
    reports = ["--html", "r.html", "--markdown", "r.md", "--json", "r.json"]
    outcome = invoke("report", "--compare", "before.json", "after.json", *reports, cwd=tmp_path)
    assert outcome.code == 1
    assert "REGRESSED stop.cancelled (spec MUST) in agent/a" in outcome.stdout
    for text in (outcome.stdout, (tmp_path / "r.html").read_text(), (tmp_path / "r.md").read_text()):
        assert "1 regression, 0 fixes" in text
    assert results_file.load(tmp_path / "r.json") == one("violated")


def test_nothing_is_compared_with_a_run_that_broke(tmp_path):
    save(tmp_path / "before.json", run(error="It does not start."))
    outcome = invoke("report", "--compare", "before.json", save(tmp_path / "a.json", one("violated")), cwd=tmp_path)
    assert (outcome.code, outcome.stdout) == (2, "")
    assert "before.json is incomplete" in outcome.stderr


@pytest.mark.parametrize(
    ("nights", "standing"),
    [
        ("1:a 1:b 1:a 2:b", "varies"),
        ("1:a 1:b 1:c 1:d", "varies"),
        ("1:a 1:b 1:b 2:a", "changed"),
        ("1:a 2:b 3:c 4:d", "changed"),
    ],
    ids=["race", "random-name", "changed-once", "changed-in-each-release"],
)
def test_the_matrix_learns_what_varies_from_the_nights_of_one_release(nights, standing):
    runs = []
    for day, (version, text) in enumerate((night.split(":") for night in nights.split()), 1):
        runs.append(run(result("agent/a", behaviour={"turn 1": {"message": text}}, script="1"), day=day))
        runs[-1].subject.version = version
    (column,) = matrix.columns(runs)
    assert [change.standing for change in column.last.comparison.behaviour] == [standing]
