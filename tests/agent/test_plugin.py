"""The pytest plugin, in another project's test run."""

import re
import subprocess
import sys

import pytest

import support
from tests.cli.test_working_turn import MUTE_AGENT

MANUAL = (support.ROOT / "docs/reference/pytest.md").read_text()
SUITE = """
import sys

import pytest

def reference(faults="", **more):
    return pytest.mark.acp(profile="reference", env={"REFERENCE_FAULTS": faults}, **more)

@reference("zero-usage", scenario=["agent/turn/plain", "agent/turn/no-usage"])
def test_catalogue(acp_subject, acp_scenario):
    acp_subject.run(acp_scenario)

@reference("zero-usage", scenario=["agent/turn/no-usage"], baseline="known")
def test_with_baseline(acp_subject, acp_scenario):
    assert acp_subject.run(acp_scenario)["usage.omitted"] == "fail"

@reference("end-turn-on-cancel")
def test_judged_without_asking(acp_agent):
    acp_agent.prompt(["hold"])
    acp_agent.cancel()
    assert acp_agent.end_of_turn().stop_reason == "end_turn"

@pytest.mark.acp(profile="reference", env={"REFERENCE_TRAITS": "no-tools"})
def test_not_applicable(acp_agent):
    acp_agent.prompt([{"run": "ok"}])

@reference()
def test_event_that_cannot_come(acp_agent):
    acp_agent.prompt(["text"])
    acp_agent.wait("model_held")

@reference(no_model=True, scenario=["agent/init/handshake"], command=[sys.executable, "mute.py"])
def test_no_working_turn(acp_subject, acp_scenario):
    acp_subject.run(acp_scenario)

@reference(stop_wiat=1)
def test_misspelt(acp_subject):
    pass
"""
TWO_TURNS = """
def test_two_turns(acp_agent):
    acp_agent.prompt([{"text": "first words"}], turn="a")
    acp_agent.end_of_turn()
    acp_agent.prompt([{"text": "second words"}], turn="b")
    second, first = acp_agent.end_of_turn("b"), acp_agent.end_of_turn("a")
    for ending in (first, second):
        chunks = [each["content"]["text"] for each in ending.updates if each["sessionUpdate"] == "agent_message_chunk"]
        assert "".join(chunks) == ending.text != ""
    assert ["first words" in each.text for each in (*first.requests, *second.requests)] == [False, True]
"""


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-rA", *arguments]
    return subprocess.run(command, cwd=folder, env=support.environment(), capture_output=True, text=True).stdout


@pytest.mark.slow
def test_findings_become_test_outcomes_under_xdist(conform, tmp_path):
    listed = ["--scenario", "agent/turn/no-usage", "--baseline", "known", "--update-baseline"]
    assert conform("run", *support.faults("zero-usage"), *listed).code == 0
    (tmp_path / "test_mine.py").write_text(SUITE)
    (tmp_path / "mute.py").write_text(MUTE_AGENT)
    output = run_pytest(tmp_path, "-n", "2")
    assert {name: word for word, name in re.findall(r"^([A-Z]+) test_mine.py::test_(\S+)", output, re.MULTILINE)} == {
        "catalogue[agent/turn/plain]": "PASSED",
        "catalogue[agent/turn/no-usage]": "FAILED",
        "with_baseline[agent/turn/no-usage]": "PASSED",
        "judged_without_asking": "FAILED",
        "event_that_cannot_come": "FAILED",
        "no_working_turn[agent/init/handshake]": "FAILED",
        "misspelt": "ERROR",
    }, output
    for words in ("FAIL usage.omitted", "FAIL stop.cancelled", "offers the model no shell tool", "'stop-wait'"):
        assert words in output
    assert "No turn was seen to work" in output


def test_the_manuals_examples_pass(tmp_path):
    (tmp_path / "acp-conform.toml").write_text('profile = "reference"\nscenario = ["agent/cancel/twice"]\n')
    (tmp_path / "test_mine.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)))
    assert " 4 passed in " in (output := run_pytest(tmp_path)), output


def test_an_ending_has_its_own_turns_updates_and_requests(tmp_path):
    (tmp_path / "acp-conform.toml").write_text('profile = "reference"\n')
    (tmp_path / "test_mine.py").write_text(TWO_TURNS)
    assert " 1 passed in " in (output := run_pytest(tmp_path)), output


def test_it_loads_none_of_the_engine_when_unused(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    assert {m for m in sys.modules if 'acp_conform.' in m} == {'acp_conform.plugin'}\n"
    )
    assert " 1 passed in " in (output := run_pytest(tmp_path)), output
