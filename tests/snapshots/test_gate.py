"""`--snapshots` and `--update-snapshots`, on the reference agent."""

import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import support
from support import REFERENCE, faults

TOOL = ["--scenario", "agent/turn/tool", "--snapshots", "snapshots", "-n", "1"]
FILE = "snapshots/agent-turn-tool.yaml"
SECRET = "sk-live-0123456789abcdefghij"
pytestmark = pytest.mark.xdist_group("snapshots")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    done = support.conform("run", *REFERENCE, *TOOL, "--update-snapshots", "--json", "before.json", cwd=folder)
    assert done.code == 0, done
    return folder


@pytest.fixture
def recorded(recording, tmp_path):
    shutil.copytree(recording, tmp_path, dirs_exist_ok=True)
    return tmp_path


def test_an_unchanged_agent_is_green_in_another_folder_and_the_files_hold_no_path(recorded, conform):
    assert conform("run", *REFERENCE, *TOOL).code == 0
    for path in (recorded / "snapshots").iterdir():
        assert not any(word in path.read_text().partition("\n")[2] for word in ("/tmp", sys.prefix, "<varies>"))


def test_a_change_that_breaks_no_rule_is_red_in_every_report_until_it_is_accepted(recorded, conform, invoke):
    reports = ["--json", "after.json", "--junit", "r.xml", "--html", "r.html", "--markdown", "r.md"]
    done = conform("run", *faults("nameless-tools"), *TOOL, *reports)
    said = "the name is gone, in agent/turn/tool"
    assert (done.code, said in done.stdout, "The behaviour has changed" in done.stdout) == (1, True, True), done
    assert all(said in (recorded / name).read_text() for name in ("r.html", "r.md"))
    assert said in ElementTree.parse(recorded / "r.xml").find(".//failure").get("message")
    assert invoke("report", "after.json").code == 1
    compared = invoke("report", "after.json", "--compare", "before.json", "-v").stdout
    assert said in compared
    assert "In: agent/turn/tool" in compared
    accept = next(line for line in done.stdout.splitlines() if "Accept:" in line).split()[2:]
    accepted = conform(*accept)
    assert (accepted.code, said in accepted.stdout) == (0, True), accepted
    assert "name:" not in (recorded / FILE).read_text().partition("tool calls:")[2].partition("permission:")[0]


def faulty_until(folder, last, fault):
    """The reference agent, with a fault in its starts up to the `last`. The first is the warm-up's."""
    starts = folder / f"starts-{last}"
    script = f'echo >> "{starts}"; [ $(wc -l < "{starts}") -le {last} ] && export REFERENCE_FAULTS={fault}; exec "$@"'
    return ["sh", "-c", script, "sh", sys.executable, "-P", "-m", "acp_conform.mock_agents.reference"]


def test_a_difference_that_does_not_come_back_varies(recorded, conform):
    done = conform("run", *REFERENCE, *TOOL, "--", *faulty_until(recorded, 2, "nameless-tools"))
    assert (done.code, "VARIES" in done.stdout) == (0, True), done


@pytest.mark.slow
@pytest.mark.parametrize(("name", "code"), [("any$$", 0), ("Broken at x$$", 1)])
def test_replays_that_disagree_excuse_only_the_words_that_vary(recorded, conform, name, code):
    script = f'"$@" | sed -u "/toolCallId/s/\\"name\\": \\"[a-z_]*\\"/\\"name\\": \\"{name}\\"/"'
    command = ["sh", "-c", script, "sh", sys.executable, "-P", "-m", "acp_conform.mock_agents.reference"]
    done = conform("run", *REFERENCE, *TOOL, "--", *command)
    assert (done.code, "the name changed" in done.stdout) == (code, True), done


@pytest.mark.slow
def test_a_new_failure_counts_only_if_it_comes_back(tmp_path, conform):
    gate = [*REFERENCE, *TOOL[:-1], "2", "--scenario", "agent/cancel/mid-stream", "--baseline", "known.txt"]
    assert conform("run", *gate, "--update").code == 0
    for last, code in ((3, 0), (99, 1)):
        done = conform("run", *gate, "--fresh-process", "--", *faulty_until(tmp_path, last, "end-turn-on-cancel"))
        assert (done.code, "It varies" in done.stderr) == (code, not code), done


@pytest.mark.parametrize(
    ("edit", "config", "label"), [("script: 1-", "", "NOT COMPARED"), ("", 'snapshot-ignore = ["* > name"]', None)]
)
def test_an_upgrade_or_an_ignored_change_is_green(recorded, conform, edit, config, label):
    (recorded / "acp-conform.toml").write_text(config)
    if edit:
        (recorded / FILE).write_text((recorded / FILE).read_text().replace(edit, "script: 0-"))
    done = conform("run", *faults("nameless-tools"), *TOOL)
    assert (done.code, "the name is gone" in done.stdout) == (0, bool(label)), done
    assert not label or label in done.stdout


def test_a_scenario_with_no_snapshot_is_red_and_an_update_removes_only_stale_files(recorded, conform):
    stale, other = recorded / "snapshots/agent-gone.yaml", recorded / "snapshots/notes.yaml"
    stale.write_text((recorded / FILE).read_text().replace("agent/turn/tool", "agent/gone"))
    other.write_text("mine: true\n")
    handshake = [*REFERENCE, "--scenario", "agent/init/handshake", *TOOL[2:]]
    assert "no snapshot yet of agent/init/handshake" in conform("run", *handshake).stdout
    before = (recorded / FILE).read_text()
    assert conform("run", *handshake, "--update-snapshots").code == 0
    assert (stale.exists(), other.exists(), (recorded / FILE).read_text()) == (False, True, before)


def test_a_secret_that_the_agent_shows_stays_out(tmp_path, conform):
    (tmp_path / "own.yaml").write_text(
        f"steps: [{{prompt: {{model: [{{text: 'Use {SECRET} $reply'}}]}}}}, {{wait: turn_end}}]"
    )
    conform(
        "run", *REFERENCE, "--env", f"MY_API_KEY={SECRET}", "--scenario", "own.yaml", *TOOL[2:], "--update-snapshots"
    )
    [text] = (path.read_text() for path in (tmp_path / "snapshots").glob("own*"))
    assert "Use [masked:MY_API_KEY]" in text


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        ({}, [], "there are no snapshots yet; add --update-snapshots"),
        ({FILE: "mine: true"}, ["--update-snapshots"], "is not a snapshot of acp-conform"),
        ({"snapshots/common.yaml": "# A behaviour snapshot of acp-conform\n<<<<<<< HEAD\na: [\n"}, [], "common.yaml:"),
        ({"acp-conform.toml": 'snapshot-mask = ["("]'}, [], "not a regular expression"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(tmp_path, invoke, files, options, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    done = invoke("run", *REFERENCE, *TOOL, *options)
    assert (done.code, expected in done.stderr) == (2, True), done
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_init_sets_up_the_baseline_and_the_snapshots_and_one_update_makes_them_a_gate(conform):
    assert conform("init", *REFERENCE).code == 0
    before = conform("run", *TOOL[:2])
    assert (before.code, "no snapshot yet" in before.stdout) == (0, True), before
    assert conform("run", *TOOL[:2], "--update").code == 0
    assert conform("run", *TOOL[:2], "--env", "REFERENCE_FAULTS=nameless-tools").code == 1


def test_the_plugin_compares_a_scenario_with_its_snapshot(recorded):
    (recorded / "test_it.py").write_text(
        """import pytest
pytestmark = pytest.mark.acp(profile="reference", scenario=["agent/turn/tool"], snapshots="snapshots")
def test_same(acp_subject, acp_scenario): acp_subject.run(acp_scenario)
@pytest.mark.acp(env={"REFERENCE_FAULTS": "nameless-tools"})
def test_changed(acp_subject, acp_scenario): acp_subject.run(acp_scenario)
def test_own_steps(acp_agent): acp_agent.prompt(["text"]); acp_agent.end_of_turn()
"""
    )
    command = [sys.executable, "-m", "pytest"]
    said = subprocess.run(command, cwd=recorded, env=support.environment(), capture_output=True, text=True).stdout
    assert ("1 failed, 2 passed" in said, "the name is gone" in said) == (True, True), said
