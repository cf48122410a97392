"""No secret that a subject is given, or gives away, reaches the console or a file."""

import json
import shlex
import subprocess
import sys

import pytest

import support
from acp_conform.history import fold
from acp_conform.results.masking import RecordingMasker
from acp_conform.results.model import Policy, result_of
from tracing import ask

LOUD = """
import os, sys
from pathlib import Path
given = [*sys.argv[1:], *(value for name, value in os.environ.items() if name.startswith("MY_"))]
print(*(word.split()[-1].split("=")[-1] for word in given + Path(".env").read_text().split()), file=sys.stderr)
Path("given").write_text(" ".join(given))
os.execv(sys.executable, [sys.executable, "-m", "acp_conform.mock_agents.reference"])
"""
"""The reference agent, after it has logged each value with no name beside it."""
AGENT = ["--", sys.executable, "loud.py", "--api-key", "LEAKinOption", "--header", "x-api-key: LEAKinHeader"]


@pytest.fixture
def written(tmp_path):
    """Gives the text of every file that the tool wrote."""
    (tmp_path / "loud.py").write_text(LOUD)
    (tmp_path / ".env").write_text("LLM_API_KEY=LEAKinDotenv\n")
    (tmp_path / "mine.toml").write_text(
        'command = ["x"]\n[env]\nMY_A = "Basic LEAKinProfile=="\nMY_B = "Bearer LEAK7b"'
    )
    theirs = {"loud.py", ".env", "mine.toml", "given"}
    return lambda: "".join(p.read_text() for p in tmp_path.rglob("*") if p.is_file() and p.name not in theirs)


def test_a_run_shows_and_saves_no_secret_and_its_repeat_line_runs(conform, written):
    options = ["--profile=mine.toml", "--env=MY_TOKEN=LEAKinEnv", "--env=REFERENCE_FAULTS=zero-usage"]
    options += [f"--{kind}=report.{kind}" for kind in ("junit", "html", "markdown")]
    outcome = conform("run", "--json", "r.json", "--scenario=agent/turn/no-usage", *options, *AGENT)
    assert "LEAK" not in f"{outcome}{written()}"
    assert "[masked:LLM_API_KEY]" in written()
    repeat = shlex.split(outcome.stdout.partition("Repeat: acp-conform")[2].partition("\n")[0])
    assert (outcome.code, conform(*repeat).findings) == (1, {"usage.omitted"})


def test_init_writes_no_secret_and_a_run_takes_each_from_the_environment(conform, written, tmp_path):
    outcome = conform("init", "--env=MY_API_KEY=LEAKinEnv", *AGENT)
    assert (outcome.code, "LEAK" in f"{outcome}{written()}") == (0, False), outcome
    assert conform("run", "--scenario=agent/turn/plain", "--all-traces", env={"API_KEY": "LEAKagain"}).code == 0
    assert (tmp_path / "given").read_text() == "--api-key LEAKagain --header x-api-key: dummy dummy"
    assert "LEAK" not in written()


def test_init_puts_no_secret_in_a_new_profile_or_an_error(conform, written):
    outcome = conform(
        "init", "--env=MY_API_KEY=LEAKinEnv", *AGENT[:2], "-c", "import sys; sys.exit(sys.argv)", *AGENT[3:]
    )
    assert "agent-profile.toml" in str(outcome)
    assert "LEAK" not in f"{outcome}{written()}"


def test_the_plugin_shows_no_secret_of_an_agent_that_does_not_start(tmp_path):
    command = [sys.executable, "-c", "import sys; sys.exit(sys.argv[-1])", "--api-key", "LEAKinOption"]
    (tmp_path / "acp-conform.toml").write_text(f"command = {json.dumps(command)}")
    (tmp_path / "test_it.py").write_text("def test_it(acp_subject): pass")
    argv = [sys.executable, "-m", "pytest"]
    done = subprocess.run(argv, cwd=tmp_path, env=support.environment(), capture_output=True, text=True)
    assert ("[masked:API_KEY]" in done.stdout, "LEAK" in done.stdout) == (True, False), done.stdout


def test_init_forces_its_settings_on_no_other_file(invoke, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[project]\n")
    assert invoke("init", "--force", "--config=pyproject.toml", *support.REFERENCE).code == 2
    assert (tmp_path / "pyproject.toml").read_text() == "[project]\n"


SERVERS = [
    {"name": "a", "command": "relative", "args": ["--token", "LEAKinArgs", "pg://me:LEAKinUrl@db"], "env": []},
    {"name": "b", "command": "/b", "args": [], "env": [{"name": "TEAM", "value": "LEAK-in-env"}]},
    {"name": "c", "type": "http", "url": "https://c.invalid/s/LEAK0in1the2path3/mcp?key=LEAKinQuery", "headers": []},
]


def test_a_report_of_a_log_shows_no_secret_of_an_mcp_server(invoke, written, tmp_path_factory):
    log = tmp_path_factory.mktemp("logs") / "talk.jsonl"
    records = [*ask("session/new", cwd="here", mcpServers=SERVERS), {"kind": "stderr", "text": "using LEAKinArgs"}]
    log.write_text("".join(json.dumps(record) + "\n" for record in records))
    shown = [invoke("check", "--json", "r.json", "--html", "r.html", log), invoke("show", f"{log}:1")]
    assert "[masked:TOKEN]" in written()
    assert "LEAK" not in f"{shown}{written()}"


@pytest.mark.parametrize("command", [["record", "cat"], ["mock", "plain"]], ids=["record", "mock"])
def test_a_recording_holds_no_secret_unless_that_is_asked(tmp_path, command):
    said = json.dumps(ask("session/new", cwd="/", mcpServers=SERVERS)[0]["message"]) + "\n"
    for options in (["--trace=masked"], ["--trace=whole", "--unmasked"]):
        argv = [*support.COMMAND, command[0], *options, command[1]]
        done = subprocess.run(argv, input=said, cwd=tmp_path, capture_output=True, text=True)
        assert command[0] == "mock" or done.stdout == said
    assert ["LEAK" in (tmp_path / name).read_text() for name in ("masked", "whole")] == [False, True]


@pytest.mark.parametrize("value", ["short-one-1", "a-credential-of-real-length-1", "Bearer " + "a1" * 12])
def test_masking_a_recording_changes_no_verdict(value):
    server = {"name": "a", "command": "/a", "args": [], "env": [{"name": "SESSION", "value": "session-0001"}]}
    records = ask("session/new", {"sessionId": "session-0001"}, cwd="/", mcpServers=[], _meta={"x-api-key": value})
    records += ask("session/load", {}, sessionId="session-0001", cwd="/", mcpServers=[server])
    lines = [json.dumps(record) for record in records]
    masked = list(map(RecordingMasker(), lines))
    before, after = (result_of(fold(enumerate(map(json.loads, each), 1)), Policy()) for each in (lines, masked))
    assert [(c.label, c.verdict) for c in after.checks] == [(c.label, c.verdict) for c in before.checks]
    assert (value in "".join(masked), "".join(masked).count("session-0001")) == (False, 2)
