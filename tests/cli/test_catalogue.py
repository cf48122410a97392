from dataclasses import fields

from acp_conform import __version__, profiles, scenario
from acp_conform.cli.main import COMMANDS, LIGHT_COMMANDS
from acp_conform.cli.run import run
from acp_conform.config import Settings
from acp_conform.rules import RULES
from support import ROOT


def test_list_names_everything_that_is_built_in(invoke):
    outcome = invoke("list")
    named = {line.split()[0].partition("[")[0] for line in outcome.stdout.splitlines() if line}
    assert named >= {*RULES, *scenario.built_in(), *profiles.built_in(), "cooperative"}, outcome


def test_explain_gives_the_basis_the_source_the_fix_and_the_scenarios(invoke):
    said, rule = " ".join(invoke("explain", "stop.cancelled").stdout.split()), RULES["stop.cancelled"]
    for part in (rule.holds, "spec MUST", rule.grounds(1).url, rule.fix, "agent/cancel/mid-stream"):
        assert part in said


def test_help_names_every_command(invoke):
    outcome = invoke("--help")
    named = {line.split()[0] for line in outcome.stdout.partition("Commands:")[2].splitlines() if line}
    assert named == {*COMMANDS, *LIGHT_COMMANDS}, outcome


def test_version(invoke):
    assert invoke("--version").stdout == f"acp-conform {__version__}\n"


def test_every_setting_is_a_documented_option_of_run():
    only_in_the_file = {"rules", "snapshot_ignore", "snapshot_mask"}
    assert {each.name for each in run.params} - {"config"} == {f.name for f in fields(Settings)} - only_in_the_file
    manual = (ROOT / "docs/configuration.md").read_text()
    assert [name for param in run.params for name in param.opts if name[0] == "-" and f"`{name}" not in manual] == []
