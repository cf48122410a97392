"""The files that a release wrote, or took, open whole in this one. A release's folder is never edited."""

import json
import shutil
from pathlib import Path

import pytest

from acp_conform.report import recognition
from acp_conform.results import file as results_file
from acp_conform.runner import traces
from acp_conform.trace import io as trace_io
from acp_conform.trace.records import parse

TRACES = ["agent-trace.jsonl", "client-trace.jsonl", "recording.jsonl"]


@pytest.fixture(params=["0.1.0", "0.2.0"])
def stored(request, tmp_path):
    """The test's folder, with one file of each kind. verdicts.json has what that release said of its traces."""
    return shutil.copytree(Path(__file__).with_name(request.param), tmp_path, dirs_exist_ok=True)


def is_within(old, new):
    """Whether some JSON holds all that another did."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(is_within(value, new.get(key)) for key, value in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize("name", TRACES)
def test_every_field_of_a_trace_is_read(stored, name):
    for _, line in trace_io.read(stored / name, pytest.fail):
        if "kind" in line:
            del line["t"]
            if stamp := line.pop("saved_by", None):
                assert traces.stamp_of(stored / name)._asdict() == stamp
            assert is_within(line, parse(line).to_json())


@pytest.mark.parametrize("name", TRACES)
def test_a_trace_keeps_its_verdicts(stored, invoke, name):
    sides = [["--side", "agent"], ["--side", "client"]] if name == "recording.jsonl" else [[]]
    checks = [check for side in sides for check in invoke("check", name, *side).data["results"][0]["checks"]]
    verdicts = {f"{check['side']} {check['rule']}": check["verdict"] for check in checks}
    assert is_within(json.loads((stored / "verdicts.json").read_text())[name], verdicts)


def test_results_lose_nothing_and_give_a_report(stored, conform):
    before = json.loads((stored / "results.json").read_text())
    del before["format"]
    assert is_within(before, json.loads(results_file.dumps(results_file.load(stored / "results.json"))))
    outcome = conform("report", "results.json", "--html", "report.html")
    assert outcome.code == 1, outcome
    assert "stop.cancelled" in (stored / "report.html").read_text()


def test_an_earlier_releases_reports_may_be_replaced(stored):
    kinds = {"results.json": "json", "junit.xml": "junit", "report.md": "markdown", "report.html": "html"}
    assert all(recognition.is_ours(stored / name, kind) for name, kind in kinds.items() if (stored / name).exists())


def test_a_config_profile_scenario_and_baseline_keep_an_unchanged_agent_green(stored, conform):
    chosen = ["--scenario", "agent-scenario.yaml", "--scenario", "agent/cancel/mid-stream"]
    outcome = conform("run", *chosen, "--baseline", "baseline.txt")
    assert outcome.code == 0, outcome
    assert outcome.rules("fail") == {"stop.cancelled", "tool.finalized", "usage.omitted"}


def test_a_client_profile_scenario_and_mock_script_still_play(stored, conform):
    outcome = conform("run", "--profile", "client.toml", "--scenario", "client-scenario.yaml")
    assert outcome.code == 0, outcome
    assert outcome.verdicts["client-scenario.yaml", "client.late-output"] == "pass"
