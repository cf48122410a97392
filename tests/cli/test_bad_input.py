"""What cannot be run exits 2, with one message that names the cause."""

import sys

import pytest

from support import REFERENCE, Outcome

DEMANDS_A_LOGIN = """\
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    reply = {"error": {"code": -32000, "message": "Authentication required"}}
    if message["method"] == "initialize":
        reply = {"result": {"protocolVersion": 1, "authMethods": [{"id": "browser", "name": "Browser"}]}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


def refusal(outcome: Outcome) -> str:
    assert (outcome.code, outcome.stdout) == (2, ""), outcome
    assert outcome.stderr.lower().count("error:") == 1
    assert "Traceback" not in outcome.stderr
    return outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run"], "name the program to test"),
        (["rnu"], "did you mean 'run'"),
        (["run", "agent", "--acp"], "put the whole command after --"),
        (["run", "--profile", "opencod"], "did you mean 'opencode'"),
        (["run", "x", "--scenario", "agent/cancel/midstream"], "did you mean 'agent/cancel/mid-stream'"),
        (["run", "x", "--require", "stop.canceled"], "did you mean 'stop.cancelled'"),
        (["run", "x", "--shard", "3/2"], "expected I/N"),
        (["run", "x", "--timeout", "nan"], "seconds above 0"),
        (["run", "x", "--env", "=1"], "expected KEY=VALUE"),
        (["run", "x", "--live", "--no-network"], "cannot go with --no-network"),
        (["run", "x", "--json", "."], "it is a folder"),
        (["run", "x", "--config", "absent.toml"], "absent.toml: cannot be read"),
        (["explain", "usage.omited"], "did you mean 'usage.omitted'"),
    ],
)
def test_bad_usage(invoke, arguments, said):
    assert said in refusal(invoke(*arguments))


def test_a_variable_to_pass_on_must_be_set(conform):
    assert "that is not set" in refusal(conform("run", *REFERENCE, "--env", "NEVER_SET_ANYWHERE"))


@pytest.mark.parametrize(
    ("text", "mode", "said"),
    [
        (None, 0, "No such file"),
        ("#!/bin/sh\n", 0o644, "chmod +x"),
        ("#!/no/such/interpreter\n", 0o755, "#! line"),
        ("#!/bin/sh\necho the settings are missing >&2\nexit 7\n", 0o755, "the settings are missing"),
        (f"#!{sys.executable}\n{DEMANDS_A_LOGIN}", 0o755, "--auth-method with one of: browser"),
    ],
    ids=["missing", "not executable", "no interpreter", "exits", "authentication"],
)
def test_a_subject_that_does_not_start(conform, tmp_path, text, mode, said):
    if text:
        (tmp_path / "my-agent").write_text(text)
        (tmp_path / "my-agent").chmod(mode)
    outcome = conform("run", "./my-agent")
    assert said in refusal(outcome)
    assert (outcome.data["complete"], outcome.data["results"]) == (False, [])
    assert said in outcome.data["error"]


def test_a_program_on_path_whose_interpreter_is_gone(conform, tmp_path):
    (tmp_path / "my-agent").write_text("#!/no/such/interpreter\n")
    (tmp_path / "my-agent").chmod(0o755)
    assert "my-agent: the interpreter on its #! line" in refusal(
        conform("run", "my-agent", env={"PATH": str(tmp_path)})
    )


def test_an_invalid_scenario_is_refused_by_file_line_and_key(invoke, tmp_path):
    (tmp_path / "mine.yaml").write_text("steps:\n  - prompt: hello\n  - wait: turn_ned\n")
    said = refusal(invoke("run", *REFERENCE, "--scenario", "mine.yaml"))
    assert "mine.yaml:3: steps[1].wait" in said
    assert "did you mean 'turn_end'" in said


def test_a_known_agent_without_its_profile_is_told_of_it(conform):
    assert "--profile opencode" in refusal(conform("run", "./opencode", "acp"))
