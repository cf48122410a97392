"""The coverage table is current, and agrees with the rules in both directions."""

import pytest

from acp_conform.rules import RULES
from support import ROOT
from tools import coverage

PAGES = coverage.pages()
ROWS = [(page, row) for page in PAGES for row in page.requirements]


def test_the_page_is_current():
    written = (ROOT / "docs/coverage.md").read_text("utf-8")
    assert written.splitlines() == "\n".join(coverage.lines()).splitlines(), (
        "run `python tools/coverage.py > docs/coverage.md`"
    )


def test_the_rows_account_for_every_keyword():
    found = {page.path: sum(row.keywords.total() for row in page.requirements) for page in PAGES}
    assert found == {page.path: page.keywords for page in PAGES}
    assert len(found) == len(PAGES)


def test_each_named_rule_exists():
    assert not {id for _, row in ROWS for id in row.rules} - RULES.keys()


def test_each_named_rule_is_for_the_bound_side():
    for page, row in ROWS:
        for id in row.rules:
            assert coverage.SIDES[row.who] & set(RULES[id].sides), (page.path, row.says, id)


def test_a_row_is_wholly_judged_only_if_each_bound_side_is():
    for page, row in ROWS:
        if row.standing == coverage.JUDGED:
            assert coverage.SIDES[row.who] <= {side for id in row.rules for side in RULES[id].sides}, (page.path, row)


def test_no_rule_claims_the_specification_without_a_requirement():
    claims = {id for id, rule in RULES.items() if {rule.grounds(1).basis, rule.grounds(2).basis} & {"must", "should"}}
    unfounded = sorted(claims - {id for _, row in ROWS for id in row.rules})
    assert not unfounded, "name each in tools/coverage/, or make its basis practice"


def test_a_must_rule_has_a_must_requirement():
    named = {id for _, row in ROWS for id in row.rules}
    backed = {id for _, row in ROWS if "MUST" in row.level for id in row.rules}
    assert not {id for id in named - backed if "must" in (RULES[id].grounds(1).basis, RULES[id].grounds(2).basis)}


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"rules": ["wire.schema"], "unseen": "Why"},
        {"unseen": "Why", "left": "The rest"},
        {"unseen": "Why", "who": "user"},
        {"unseen": "Why", "level": "MAY"},
    ],
)
def test_a_malformed_row_is_refused(fields):
    with pytest.raises(ValueError, match="Do it"):
        coverage.Requirement(**{"anchor": "", "who": "agent", "level": "MUST", "says": "Do it"} | fields)
