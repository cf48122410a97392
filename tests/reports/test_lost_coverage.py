"""A baseline's `[exercised]` section: what goes into it, and what happens when that no longer applies."""

import sys
from xml.etree import ElementTree

import pytest

from acp_conform.errors import ConformError
from acp_conform.results import baseline
from acp_conform.results.model import CATALOGUE, merge_repeats
from support import REFERENCE
from tests.reports.samples import check, result, run, save

RULE = "permission.respected"
A, B = "agent/cancel/mid-stream", "agent/turn/tool"
UNASKING = "REFERENCE_TRAITS=no-permission"
REASON = "The agent does not ask."
WORKS = result("agent/turn/plain", check("wire.schema", "passed"))


def catalogue(side, protocol):
    return {A, B, "agent/turn/plain"}


def played(name, outcome, promised=True, **more):
    return result(name, check(RULE, outcome, promised=promised, message=REASON), **more)


def updated(*results, known=None, **more):
    known = known or baseline.new()
    baseline.update(known, run(*results, **more), catalogue)
    return known


def listed(known):
    return baseline.dumps(known).partition("[exercised]\n")[2].splitlines()


def code(known, *results, **more):
    baseline.apply(known, judged := run(WORKS, *results, **more), catalogue)
    return judged.exit_code


def test_a_rule_takes_one_line_which_reads_back_with_its_comment(tmp_path):
    known = updated(played(A, "passed"), played(B, "violated"))
    assert listed(known) == [f"v1  agent  {RULE}  in {A} {B}"]
    text = baseline.dumps(known).rstrip() + "  # ours\n"
    (tmp_path / "b").write_text(text)
    assert baseline.dumps(updated(played(A, "passed"), known=baseline.load(tmp_path / "b"))) == text
    (tmp_path / "b").write_text(text.replace(f"{RULE}  in", f"{RULE}  cause  in"))
    with pytest.raises(ConformError, match="names no cause"):
        baseline.load(tmp_path / "b")


@pytest.mark.parametrize(
    "unsteady",
    [
        played(A, "passed", promised=False),
        played(A, "passed", racy=True),
        played(A, "passed", live=True),
        played(A, "violated", skipped=True),
        played(A, "inconclusive"),
        merge_repeats([played(A, "passed"), played(A, "not_applicable")]),
        merge_repeats([played(A, "passed"), played(A, "inconclusive")]),
    ],
)
def test_what_may_be_chance_is_not_recorded(unsteady):
    assert listed(updated(unsteady)) == []


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (played(A, "not_applicable"), 1),
        (played(A, "passed"), 0),
        (played(A, "inconclusive"), 3),
        (played(B, "not_applicable"), 0),  # it never applied there, and A was not played
        (result(A, check("wire.schema", "passed")), 0),  # the rule is off
        (played(A, "not_applicable", live=True), 0),
        (merge_repeats([played(A, "not_applicable"), played(A, "passed")]), 0),
    ],
)
def test_exit_codes(now, expected):
    assert code(updated(played(A, "passed")), now) == expected


def test_a_flaky_rule_is_never_lost():
    known = updated(played(A, "passed"))
    known.entries[baseline.Entry("flaky", 1, "agent", RULE, "*")] = next(iter(known.entries.values()))
    assert code(known, played(A, "not_applicable")) == 0


def test_an_update_accepts_a_loss_and_leaves_what_it_did_not_play():
    known = updated(played(A, "passed"), played(B, "passed"))
    updated(played(A, "not_applicable"), played(B, "not_applicable", live=True), known=known, selection=[A, B])
    assert listed(known) == [f"v1  agent  {RULE}  in {B}"]


@pytest.mark.parametrize("version", [CATALOGUE - 1, CATALOGUE + 1])
def test_under_another_catalogue_a_loss_is_only_noted(tmp_path, invoke, version):
    known = updated(played(A, "passed"))
    known.catalogue = version
    (tmp_path / "b").write_text(baseline.dumps(known))
    done = invoke("report", save(tmp_path / "r.json", run(WORKS, played(A, "not_applicable"))), "--baseline", "b")
    assert (done.code, f"No longer exercised: {RULE}" in done.stderr) == (0, True), done


def test_one_reason_is_said_once_in_every_report(tmp_path, invoke):
    (tmp_path / "b").write_text(baseline.dumps(updated(played(A, "passed"), played(B, "passed"))))
    saved = save(tmp_path / "r.json", run(WORKS, played(A, "not_applicable"), played(B, "not_applicable")))
    reports = ["--json", "out.json", "--junit", "r.xml", "--html", "r.html", "--markdown", "r.md"]
    done = invoke("report", saved, "--baseline", "b", *reports)
    assert (done.code, "Coverage was lost" in done.stdout) == (1, True), done
    said = f"{RULE} is no longer exercised in {A} and 1 more: {REASON}"
    texts = [
        done.stdout,
        invoke("report", "out.json").stdout,
        *((tmp_path / f).read_text() for f in ("r.html", "r.md")),
    ]
    assert [text.count(said) for text in texts] == [1] * 4
    assert [each.get("type") for each in ElementTree.parse(tmp_path / "r.xml").iter("failure")] == ["lost"] * 2


def gate(tmp_path, entry, scenario):
    (tmp_path / "b").write_text(f"format = 3\ncatalogue = {CATALOGUE}\n[exercised]\nv1 agent {entry} in {scenario}\n")
    return ["--baseline", "b", "--scenario", scenario, "--scenario", "agent/turn/plain", "-n", "1"]


def test_an_agent_that_stops_asking_permission_is_red(tmp_path, conform):
    done = conform("run", *REFERENCE, "--env", UNASKING, *gate(tmp_path, RULE, "agent/permission/rejected"))
    assert (done.code, done.stdout.count("does not ask permission")) == (1, 1), done


@pytest.mark.parametrize(("faulty", "expected"), [("-eq 2", 0), ("-ge 2", 1)])
def test_a_loss_counts_only_if_it_comes_back_in_fresh_processes(tmp_path, conform, faulty, expected):
    """The first start is the warm-up's."""
    starts = tmp_path / "starts"
    script = f'echo >> "{starts}"; [ $(wc -l < "{starts}") {faulty} ] && export {UNASKING}; exec "$@"'
    agent = ["sh", "-c", script, "sh", sys.executable, "-P", "-m", "acp_conform.mock_agents.reference"]
    options = gate(tmp_path, "stop.cancelled", "agent/cancel/during-permission")
    done = conform("run", *REFERENCE, *options, "--", *agent)
    assert (done.code, "so not lost" in done.stderr) == (expected, not expected), done
