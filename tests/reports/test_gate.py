"""The gate as a build meets it: the real command on the reference agent."""

import json
import re
from xml.etree import ElementTree

import jsonschema

from acp_conform import __version__
from acp_conform.results import file as results_file
from support import REFERENCE, conform, faults, invoke

CANCEL = ["--scenario", "agent/cancel/mid-stream"]
KNOWN = ["--baseline", "known.txt"]


def test_a_baseline_makes_the_build_green_until_something_changes(tmp_path):
    def run(*arguments):
        return conform("run", *CANCEL, *KNOWN, *arguments, cwd=tmp_path)

    assert run("--update-baseline", *faults("end-turn-on-cancel")).code == 0
    written = (tmp_path / "known.txt").read_text()
    assert re.search(r"\[fail\]\nv1  agent  stop.cancelled.*\n    in agent/cancel/mid-stream\n\n", written)

    worse = run(*faults("end-turn-on-cancel", "zero-usage"))
    assert worse.code == 1
    assert "FAIL usage.omitted" in worse.stdout
    assert "KNOWN stop.cancelled" in worse.stdout

    fixed = run(*REFERENCE)
    assert fixed.code == 1
    assert re.search("STALE stop.cancelled.* in agent/cancel/mid-stream", fixed.stdout)

    assert run("--update-baseline", "--", "./no-such-agent").code == 2
    assert (tmp_path / "known.txt").read_text() == written


def test_severities_decide_what_fails(tmp_path):
    failed = conform("run", *CANCEL, *faults("zero-usage"), cwd=tmp_path)
    assert (failed.code, failed.rules("fail")) == (1, {"usage.omitted"})

    def judged(*options):
        outcome = invoke("check", *options, "acp-conform-traces", cwd=tmp_path)
        return outcome.code, outcome.verdicts.get(("agent/cancel/mid-stream", "usage.omitted"))

    assert judged("--spec-only") == (0, "warn")
    (tmp_path / "acp-conform.toml").write_text('[rules]\nusage.omitted = "warning"\n')
    assert (judged(), judged("--strict")) == ((0, "warn"), (1, "fail"))
    (tmp_path / "acp-conform.toml").write_text('[rules]\n"usage.omitted" = "off"\n')
    assert judged() == (0, None)


def test_one_run_writes_every_report(tmp_path):
    (tmp_path / "summary.md").write_text("An earlier step.\n")
    reports = ["--junit", "out/r.xml", "--html", "out/r.html", "--markdown", "out/r.md"]
    env = {"GITHUB_STEP_SUMMARY": "summary.md"}
    outcome = conform("run", *CANCEL, *reports, *faults("end-turn-on-cancel"), cwd=tmp_path, env=env)
    jsonschema.validate(outcome.data, json.loads(results_file.SCHEMA.read_text()))
    assert outcome.data["tool"] == __version__
    assert outcome.data["spec_schema"].startswith("@agentclientprotocol/sdk@")
    assert outcome.data["subject"]["version"]
    message = outcome.checks["agent/cancel/mid-stream", "stop.cancelled"]["message"]
    assert ElementTree.parse(tmp_path / "out/r.xml").find(".//failure").get("message") == message
    assert "Breaks stop.cancelled" in (tmp_path / "out/r.html").read_text()
    assert (tmp_path / "summary.md").read_text() == f"An earlier step.\n\n{(tmp_path / 'out/r.md').read_text()}"
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["r.html", "r.md", "r.xml"]
