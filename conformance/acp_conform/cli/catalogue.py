"""`acp-conform list` and `explain`: what the tool can run and judge."""

import shutil
import textwrap
from importlib.resources import files as package_files
from pathlib import Path

import click

from .. import files, profiles, rules, scenario
from ..report import console
from ..report.summary import BASES
from ..trace import Side

Rows = list[tuple[str, ...]]


def _all_scenarios() -> list[scenario.Scenario]:
    return [each for id, path in scenario.built_in().items() for each in scenario.load(path, id)]


def _scenarios() -> Rows:
    def title(each: scenario.Scenario) -> str:
        return f"{each.title} (runs only when named)" if each.only_when_named else each.title

    return [(each.name, " ".join(f"v{n}" for n in each.protocols), title(each)) for each in _all_scenarios()]


def _rules() -> Rows:
    ordered = sorted(rules.RULES.values(), key=lambda rule: (-len(rule.sides), rule.sides, rule.id))
    judges = {("agent",): "agent", ("client",): "client", ("agent", "client"): "both"}
    return [(rule.id, judges[rule.sides], rule.grounds(1).basis, rule.severity, rule.holds) for rule in ordered]


def _profiles() -> Rows:
    loaded = {name: profiles.load(name) for name in profiles.built_in()}
    return [(name, profile.side, profile.description) for name, profile in loaded.items()]


def _mocks() -> Rows:
    scripts = sorted(Path(str(package_files("acp_conform.mock_agents"))).glob("*.yaml"))
    return [(path.stem, str(files.load_yaml(path).get("description", ""))) for path in scripts]


SECTIONS = {"scenarios": _scenarios, "rules": _rules, "profiles": _profiles, "mocks": _mocks}


def manual_page(sides: tuple[Side, ...]) -> str:
    return f"docs/reference/rules/{'both' if len(sides) > 1 else f'{sides[0]}s'}.md"


def manual_section(rule: rules.Rule) -> str:
    """The anchor is the one that GitHub makes from the rule's heading."""
    return f"{manual_page(rule.sides)}#{rule.id.replace('.', '')}"


@click.command("list")
@click.argument("section", required=False, type=click.Choice(list(SECTIONS)))
def list_catalogue(section: str | None) -> None:
    """List the built-in scenarios, rules, profiles and mock agents."""
    for index, name in enumerate([section] if section else SECTIONS):
        if not section:
            console.say(label=("\n" if index else "") + name.capitalize(), style="bold")
        rows, indent = SECTIONS[name](), "" if section else "  "
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            console.say((indent + "  ".join(map(str.ljust, row, widths))).rstrip())


@click.command()
@click.argument("id", metavar="RULE")
def explain(id: str) -> None:
    """Say what a rule requires, on what authority, and how to meet it."""
    rule = rules.find(id)
    v1, v2 = rule.grounds(1), rule.grounds(2)
    basis = BASES[v1.basis] + (f"; {BASES[v2.basis]} in v2" if v2.basis != v1.basis else "")
    exercised = sorted({each.id for each in _all_scenarios() if id in each.exercises})
    entries = {
        "Holds when": rule.holds,
        "Judges": " and ".join(f"{side}s" for side in rule.sides),
        "Basis": basis + (" (this project's own rule, not the specification's)" if basis == BASES["practice"] else ""),
        "Severity": rule.severity,
        "Source": v1.url,
        "Fix": rule.fix,
        "Scenarios": ", ".join(exercised) or "every one in which its situation arises",
        "Manual": manual_section(rule),
        "Code": rule.file,
    }
    console.say(label=rule.id, style="bold")
    wrapper = textwrap.TextWrapper(min(shutil.get_terminal_size().columns, 120), subsequent_indent=" " * 14)
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    for name, text in entries.items():
        console.say(wrapper.fill(f"  {name:<12}{text}"))
