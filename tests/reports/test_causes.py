"""Several checks may share a rule, and each has its own grounds."""

from xml.etree import ElementTree

import pytest

from acp_conform.report import html, junit, markdown, matrix
from acp_conform.report.compare import compare
from acp_conform.results import model
from acp_conform.results.model import Policy
from acp_conform.rules import RULES, Finding, Judgement
from tests.reports.samples import check, result, run
from tracing import history_of


def found(*causes, **more):
    return run(
        result("agent/a", *(check(cause=cause, source=f"https://spec.test/{cause}") for cause in causes)), **more
    )


def changes(before, after):
    return [(change.kind, change.check.cause) for change in compare(before, after).changes]


def test_a_comparison_goes_cause_by_cause():
    assert changes(found("x", "y"), found("y", "z")) == [("regressed", "z"), ("fixed", "x")]


def test_results_that_name_no_cause_compare_without_false_changes():
    assert changes(found(None, catalogue=1), found("x", "y")) == []


def test_what_only_a_later_catalogue_finds_is_no_regression():
    before = run(result("agent/a", check(outcome="passed")), catalogue=1)
    after = run(result("agent/a", check(cause="x", since=2)), result("agent/b", check(outcome="passed"), since=2))
    assert (changes(before, after), compare(before, after).exit_code) == ([("newly checked", "x")], 0)


def test_every_report_shows_each_cause_with_its_own_grounds():
    both = found("x", "y")
    both.results[0].checks[1].basis, both.results[0].checks[1].unstable = "should", True
    for text in (html.render(both), markdown.render(both), junit.render(both)):
        assert all(part in text for part in ("spec.test/x", "spec.test/y", "spec SHOULD, unstable"))
    names = [case.get("name") for case in ElementTree.fromstring(junit.render(both)).iter("testcase")]
    assert names == ["stop.cancelled [x]", "stop.cancelled [y]"]
    assert len(set(html.anchors(both).values())) == 2
    assert matrix.columns([both])[0].last.rules["stop.cancelled"].share == "1/1"


@pytest.mark.parametrize(
    ("rule", "about", "severities", "expected"),
    [
        ("usage.accurate", {"basis": "must"}, {}, ("fail", 2)),
        ("usage.accurate", {"basis": "must"}, {"usage.accurate": "warning"}, ("warn", 1)),
        ("stop.cancelled", {"basis": "must"}, {}, ("fail", 1)),
        ("cancel.timely", {"basis": "must", "cause": "still-open"}, {}, ("fail", 2)),
        ("stop.cancelled", {"basis": "should"}, {"stop.cancelled": "error"}, ("warn", 1)),
    ],
)
def test_spec_only_fails_a_broken_must_and_nothing_else(monkeypatch, rule, about, severities, expected):
    monkeypatch.setattr(model, "judge", lambda *_: [Judgement(RULES[rule], "agent", Finding("violated", **about))])
    [only] = model.result_of(history_of([]), Policy(severities, spec_only=True)).checks
    assert (only.verdict, only.since) == expected


@pytest.mark.parametrize(("outcome", "verdict"), [("passed", "pass"), ("not_applicable", "not_applicable")])
def test_a_scenario_passes_only_by_what_it_exists_for(monkeypatch, outcome, verdict):
    findings = {"wire.schema": Finding("passed"), "usage.omitted": Finding(outcome)}
    monkeypatch.setattr(model, "judge", lambda *_: [Judgement(RULES[id], "agent", f) for id, f in findings.items()])
    history = history_of([{"kind": "header", "scenario": "agent/a", "exercises": ["usage.omitted"]}])
    assert model.result_of(history, Policy()).verdict == verdict
