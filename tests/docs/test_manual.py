"""The manual agrees with the code. Its commands are run by tests/interop/test_manual_commands.py."""

import os
import re
import sys
from pathlib import Path

import click
import pytest
from agent.fault_table import CASES as AGENT_CASES
from client.fault_table import CASES as CLIENT_CASES
from client.fault_table import ids

from acp_conform import config, profiles, scenario
from acp_conform.cli.run import run
from acp_conform.drivers.agent import standalone
from acp_conform.mock_agents.player import script
from acp_conform.protocol import sentinels
from support import PAGES, REFERENCE, ROOT, examples
from tools import rule_reference, step_reference

EXAMPLES = rule_reference.best_examples()


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def test_the_rule_reference_is_current():
    outdated = [page for page, text in rule_reference.pages().items() if text_of(page) != text]
    assert outdated == [], "run tools/rule_reference.py"


def test_explain_leads_to_the_rules_section(invoke):
    assert "docs/reference/rules/agents.md#stopcancelled" in invoke("explain", "stop.cancelled").stdout
    assert "\n## stop.cancelled\n" in text_of("docs/reference/rules/agents.md")


def test_each_example_plays_a_row_of_a_fault_table_that_trips_its_rule():
    """The tables' own tests play every row, so only a few examples are run as commands below."""
    rows = {
        ("reference", case.fault, case.scenario.removeprefix(f"{ROOT}/"), case.protocol, id)
        for case in AGENT_CASES
        for id in case.rules
    }
    for protocol, fault, profile, name, expected in CLIENT_CASES:
        chosen = f"tests/client/scenarios/{name}" if name.endswith(".yaml") else f"client/{name}"
        rows |= {(profile, fault, chosen, protocol, id) for id in ids(expected)}
    for id, example in EXAMPLES.items():
        given, _, _ = run.make_parser(click.Context(run)).parse_args(list(example.arguments))
        fault = dict(pair.split("=") for pair in given.get("env", ())).get("REFERENCE_FAULTS", "")
        assert (given["profile"], fault, *given["scenario"], int(given.get("protocol", 1)), id) in rows


def one_example_of_each_kind():
    """Rules whose examples between them have every profile and option, and a scenario file of each side."""
    seen = set()
    for id, example in sorted(EXAMPLES.items()):
        profile = example.arguments[1]
        kinds = {profile, *(word.partition("=")[0] for word in example.arguments if word.startswith("--"))}
        kinds |= {Path(word).parent for word in example.arguments if word.endswith(".yaml")}
        if kinds - seen:
            seen |= kinds
            yield id


@pytest.mark.slow
@pytest.mark.parametrize("id", list(one_example_of_each_kind()))
def test_a_rules_example_shows_its_finding(conform, tmp_path, id):
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # an example may name `python`
    outcome = conform("run", *EXAMPLES[id].arguments, env={"PATH": path})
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
    assert [word for word in words if f"`{word}`" not in text_of("docs/reference/steps.md")] == []


def test_the_example_files_load(tmp_path):
    def saved(page, language):
        for text in examples(f"docs/{page}.md", language):
            (tmp_path / f"example.{language}").write_text(text)
            yield tmp_path / f"example.{language}"

    pages = ("agents", "clients", *(f"reference/clients-{route}" for route in ("terminals", "pages", "windows")))
    sides = [profiles.load(str(path)).side for page in pages for path in saved(page, "toml")]
    assert sides == ["agent"] * 2 + ["client"] * 4
    settings = [config.load({}, path) for page in ("ci", "configuration") for path in saved(page, "toml")]
    assert [each.rules for each in settings] == [{"usage.omitted": "warning"}] * 2
    assert [scenario.load(path)[0].side for path in saved("scenarios", "yaml")] == ["agent"] * 3 + ["client"]
    assert [len(standalone.load_script(path)) for path in saved("reference/model", "yaml")] == [2]
    assert [bool(script.load(str(path), {}).turns) for path in saved("reference/mocks", "yaml")] == [True, True]


def test_the_example_scenario_runs(conform, tmp_path):
    (tmp_path / "mine.yaml").write_text(examples("docs/scenarios.md", "yaml")[0])
    outcome = conform("run", *REFERENCE, "--scenario", "mine.yaml")
    assert (outcome.code, outcome.verdicts["mine.yaml", "stop.cancelled"]) == (0, "pass"), outcome


def test_the_examples_of_expect_hold(conform, tmp_path):
    *_, of_an_agent, of_a_client = examples("docs/scenarios.md", "yaml")
    for profile, text in (("reference", of_an_agent), ("reference-client", of_a_client)):
        (tmp_path / "mine.yaml").write_text(text)
        outcome = conform("run", "--profile", profile, "--scenario", "mine.yaml")
        assert (outcome.code, outcome.verdicts["mine.yaml", "expect.met"]) == (0, "pass"), outcome


def test_the_bridge_lets_an_agent_with_its_own_api_be_tested(conform, tmp_path):
    (tmp_path / "bridge.py").write_text(examples("docs/reference/model.md", "python")[0])
    agent = [sys.executable, "bridge.py", sys.executable, Path(__file__).with_name("own_api_agent.py")]
    outcome = conform("run", "--scenario", "agent/turn/plain", "--scenario", "agent/provider/400", "--", *agent)
    assert outcome.code == 0, outcome
    assert {"content.reply", "error.visible"} <= outcome.rules("pass")


def test_the_manual_itself_is_short():
    assert sum(len(page.read_text("utf-8").split()) for page in (ROOT / "docs").glob("*.md")) < 12_000
