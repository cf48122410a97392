"""The coverage table is current, and agrees with the rules in both directions."""

import pytest

from acp_conform.rules import RULES
from acp_conform.rules.base import SPEC
from support import ROOT
from tools import coverage

PAGES = coverage.pages()
ROWS = [(page, row) for page in PAGES for row in page.requirements]


def test_the_page_is_current():
    written = (ROOT / "docs/reference/coverage.md").read_text("utf-8")
    assert written.splitlines() == "\n".join(coverage.lines()).splitlines(), (
        "run `python tools/coverage.py > docs/reference/coverage.md`"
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


@pytest.mark.parametrize("version", [1, 2])
def test_a_rule_that_cites_a_counted_page_has_a_requirement_as_strong(version):
    counted = {f"{SPEC}/{page.path}" for page in PAGES}
    unfounded = []
    for id, rule in RULES.items():
        basis, url, _ = rule.grounds(version)
        levels = [row.level for _, row in ROWS if id in row.rules]
        if basis != "practice" and url.partition("#")[0] in counted:
            founded = any("MUST" in level for level in levels) if basis == "must" else levels
            unfounded += [] if founded else [id]
    assert not unfounded, "name each in tools/coverage/, or lower its basis"


def test_a_must_row_needs_a_rule_that_can_fail_as_a_must_in_its_version():
    row = coverage.Requirement("", "agent", "MUST", "Do it", rules=["turn.flushed"])
    coverage.Page("v2/page", "Page", "today", 1, [row])
    with pytest.raises(ValueError, match="'Do it' is a MUST"):
        coverage.Page("v1/page", "Page", "today", 1, [row])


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
