"""The manual agrees with the code. Its commands are run by tests/interop/test_manual_commands.py."""

import re

import pytest

from acp_conform import config, profiles, scenario
from acp_conform.protocol import sentinels
from acp_conform.rules import RULES
from support import PAGES, REFERENCE, ROOT, examples
from tools import rule_reference, step_reference


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def test_the_rule_reference_is_current():
    outdated = [page for page, text in rule_reference.pages().items() if text_of(page) != text]
    assert outdated == [], "run tools/rule_reference.py"


def test_every_rule_has_an_example():
    assert RULES.keys() - rule_reference.best_examples().keys() == set()


def test_explain_leads_to_the_rules_section(invoke):
    assert "docs/rules/agents.md#stopcancelled" in invoke("explain", "stop.cancelled").stdout
    assert "\n## stop.cancelled\n" in text_of("docs/rules/agents.md")


@pytest.mark.slow
@pytest.mark.parametrize("id", sorted(RULES))
def test_a_rules_example_shows_its_finding(conform, tmp_path, id):
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    outcome = conform("run", *rule_reference.best_examples()[id].arguments)
    assert id in outcome.findings, outcome


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE) if anchor and target.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        if not target.exists() or (anchor and anchor not in anchors):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES[1:] if f"({page})" not in text_of("README.md")] == []


def test_the_step_tables_are_current_and_all_there():
    text = "".join(map(text_of, step_reference.PAGES))
    assert text == step_reference.filled(text), "run tools/step_reference.py"
    assert sorted(re.findall(r"<!-- table: (.*) -->", text)) == sorted(step_reference.tables())


def test_each_sentinel_is_described():
    values = [value for name, value in vars(sentinels).items() if name.isupper() and name != "OURS"]
    words = [word for value in values for word in ([value] if isinstance(value, str | int) else value)]
    assert [word for word in words if f"`{word}`" not in text_of("docs/scenarios.md")] == []


def test_the_example_files_load(tmp_path):
    def saved(page, language):
        for text in examples(f"docs/{page}.md", language):
            (tmp_path / f"example.{language}").write_text(text)
            yield tmp_path / f"example.{language}"

    pages = ("agents", "clients", "clients-terminals", "clients-pages", "clients-windows")
    sides = [profiles.load(str(path)).side for page in pages for path in saved(page, "toml")]
    assert sides == ["agent"] * 2 + ["client"] * 4
    settings = [config.load({}, path) for page in ("ci", "configuration") for path in saved(page, "toml")]
    assert [each.rules for each in settings] == [{"usage.omitted": "warning"}] * 2
    assert [scenario.load(path)[0].side for path in saved("clients", "yaml")] == ["client"]


def test_the_example_scenario_runs(conform, tmp_path):
    (tmp_path / "mine.yaml").write_text(examples("docs/scenarios.md", "yaml")[0])
    outcome = conform("run", *REFERENCE, "--scenario", "mine.yaml")
    assert (outcome.code, outcome.verdicts["mine.yaml", "stop.cancelled"]) == (0, "pass"), outcome
