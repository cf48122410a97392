"""catalogue.toml dates findings, so that an older baseline stays green."""

from fnmatch import filter as matching

import pytest

from acp_conform import scenario
from acp_conform.rules import RULES, Finding
from acp_conform.rules.catalogue import ADDED, CATALOGUE, found_since
from tracing import history_of, opened

RUN = [{"kind": "header", "scenario": "agent/turn/plain"}]


def test_every_entry_names_a_rule_and_a_known_place():
    places = {
        "v1",
        "v2",
        "recording",
        "agent-lost",
        "retries-ended",
        "retried-long",
        "log-or-status",
        *scenario.built_in(),
    }
    for entry in (entry for added in ADDED.values() for entries in added.values() for entry in entries):
        rules, *rest = entry.split()
        assert matching(RULES, rules), entry
        assert len(rest) < 2 or (len(rest) == 2 and matching(places, rest[1])), entry


def test_no_scenario_is_newer_than_the_catalogue():
    assert max(each.since for id, path in scenario.built_in().items() for each in scenario.load(path, id)) <= CATALOGUE


@pytest.mark.parametrize(
    ("rule", "finding", "records", "expected"),
    [
        ("stop.cancelled", Finding("violated", cause="end_turn"), RUN, 1),
        ("content.reply", Finding("violated", cause="doubled"), RUN, 2),
        ("content.reply", Finding("passed"), RUN, 1),
        ("session.close", Finding("violated", cause="refused"), RUN, 2),
        ("turn.completes", Finding("violated", cause="went-away"), RUN, 1),
        ("turn.completes", Finding("violated", cause="went-away"), [], 2),
        ("path.absolute", Finding("violated", cause="tool-call"), opened(1), 1),
        ("path.absolute", Finding("violated", cause="tool-call"), opened(2), 2),
        ("tool.finalized", Finding("inconclusive"), [], 1),
        ("tool.finalized", Finding("inconclusive", cause="recording-stops"), [], 2),
    ],
)
def test_a_finding_is_dated_by_its_rule_cause_and_place(rule, finding, records, expected):
    assert found_since(rule, finding, history_of(records)) == expected


def test_a_finding_may_have_become_a_must_later():
    finding, history = Finding("violated", cause="still-open"), history_of(RUN)
    assert [found_since("cancel.timely", finding, history, as_must) for as_must in (False, True)] == [1, 2]
