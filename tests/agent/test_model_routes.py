"""The ways in which an agent gets its model, and `init`, which finds them out."""

import http.server
import json
import re
import sys
import threading
import tomllib
from pathlib import Path

import pytest

from acp_conform import profiles
from acp_conform.config import Settings
from acp_conform.drivers.agent import warmup
from acp_conform.drivers.target import Target
from support import REFERENCE

PLAIN = ["--scenario", "agent/turn/plain"]
POINTED = ["--env", "MY_MODEL_URL={provider_url}/v1"]


def agent(how):
    return ["--", sys.executable, Path(__file__).with_name("configured_agent.py"), how]


@pytest.mark.parametrize(
    ("how", "options"),
    [
        ("variable", POINTED),
        ("providers", []),
        ("auth", [*POINTED, "--auth-method", "token"]),
        ("file", ["--profile", "mine.toml"]),
    ],
)
def test_each_route_reaches_the_provider(conform, tmp_path, how, options):
    (tmp_path / "mine.toml").write_text('[files]\n".config/configured/url" = "{provider_url}/v1"\n')
    outcome = conform("run", *PLAIN, *options, *agent(how))
    assert (outcome.code, outcome.verdicts["agent/turn/plain", "turn.completes"]) == (0, "pass"), outcome


def test_an_agent_that_demands_authentication_is_told_its_methods(conform):
    outcome = conform("run", *agent("auth"))
    assert outcome.code == 2
    assert "--auth-method with one of: token" in outcome.stderr


def test_processes_that_cannot_be_seen_are_not_judged(conform, tmp_path):
    (tmp_path / "boxed.toml").write_text("processes = false\n")
    command = ["--", sys.executable, "-m", "acp_conform.mock_agents.reference"]
    chosen = ["--scenario", "agent/cancel/during-tool", "--scenario", "agent/process/stdin-closed"]
    faults = ["--env", "REFERENCE_FAULTS=keep-command,ignore-eof", "--stop-wait", "1"]
    outcome = conform("run", "--profile", "boxed.toml", "--strict", *chosen, *faults, *command)
    assert (outcome.code, "No scenario applied" in outcome.stdout) == (3, True), outcome
    assert outcome.verdicts["agent/cancel/during-tool", "cancel.stops-tool"] == "not_applicable"
    assert outcome.verdicts["agent/process/stdin-closed", "process.exits"] == "not_applicable"


class TalkativeModel(http.server.BaseHTTPRequestHandler):
    """Stands in for a real model: a long task keeps it streaming until its client hangs up."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        self.send_response(200)
        self.end_headers()
        endless = "numbers" in messages[-1]["content"]
        choice = {"delta": {"content": "one\n"}, "finish_reason": None if endless else "stop"}
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
        if endless:
            self.rfile.read()

    def log_message(self, *_):
        pass


def test_live_uses_the_callers_own_environment_and_proves_what_it_can(conform):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), TalkativeModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        chosen = [word for name in ("cancel/mid-stream", "provider/400") for word in ("--scenario", f"agent/{name}")]
        env = {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1"}
        outcome = conform("run", *REFERENCE, "--live", *chosen, env=env)
        server.shutdown()
    assert (outcome.code, outcome.findings) == (3, set()), outcome
    assert "costs tokens" in outcome.stderr
    assert outcome.verdicts["agent/cancel/mid-stream", "stop.cancelled"] == "pass"
    assert outcome.verdicts["agent/cancel/mid-stream", "cancel.stops-model"] == "inconclusive"
    assert outcome.verdicts["agent/provider/400", "error.visible"] == "inconclusive"


def test_init_reports_what_it_found(conform):
    outcome = conform("init", *REFERENCE)
    assert outcome.code == 0, outcome
    for words in ("reference-agent 1", "reached", "Chat Completions, streamed", "shell (command); it ran", "asks"):
        assert words in outcome.stdout


def test_init_writes_a_file_that_then_works_and_holds_no_key(conform, tmp_path):
    key = "sk-" + "a1" * 20
    assert conform("init", *POINTED, "--env", f"MY_KEY={key}", "--auth-method", "token", *agent("auth")).code == 0
    text = (tmp_path / "acp-conform.toml").read_text()
    assert tomllib.loads(text)["env"] == {"MY_MODEL_URL": "{provider_url}/v1", "MY_KEY": "{secret:MY_KEY}"}
    assert conform("run", *PLAIN, env={"MY_KEY": key}).code == 0
    again = conform("init", *REFERENCE)
    assert (again.code, (tmp_path / "acp-conform.toml").read_text()) == (2, text)


def test_init_leads_from_an_unreached_provider_to_a_run(conform, tmp_path):
    outcome = conform("init", *agent("variable"))
    assert outcome.code == 3
    for words in ("not reached", "No model is configured.", "Starting with the key", "init --force --profile"):
        assert words in outcome.stdout
    assert "command" not in tomllib.loads((tmp_path / "acp-conform.toml").read_text()), "it would beat the profile's"
    profile = tmp_path / "agent-profile.toml"
    profile.write_text(profile.read_text().replace("# MY_AGENT_BASE_URL", "MY_MODEL_URL"))
    assert conform("run", *PLAIN).code == 0


def test_init_leaves_evidence_and_a_profile_after_a_login_error(conform, tmp_path):
    key = "sk-" + "b2" * 20
    outcome = conform("init", "--env", "MY_KEY", *agent("auth"), env={"MY_KEY": key})
    trace = (tmp_path / "acp-conform-traces" / "warm-up.jsonl").read_text()
    assert (outcome.code, (tmp_path / "acp-conform.toml").exists()) == (2, False)
    for text in (outcome.stderr, trace):
        assert "Starting with the key" in text
        assert "Authentication required" in text
        assert key not in text
    assert tomllib.loads((tmp_path / "agent-profile.toml").read_text())["command"][-1] == "auth"


def test_init_names_a_crash_and_keeps_the_users_profile(conform, tmp_path):
    (tmp_path / "agent-profile.toml").write_text("# mine")
    outcome = conform("init", *agent("crash"))
    assert (outcome.code, (tmp_path / "agent-profile.toml").read_text()) == (3, "# mine")
    assert "exited with code 1 during its first turn" in outcome.stdout
    assert "never called" not in outcome.stdout
    assert "KeyError: 'model'" in outcome.stdout


def test_init_lists_the_tools_when_none_is_a_shell(conform):
    outcome = conform("init", *POINTED, *agent("tools"))
    assert outcome.code == 0, outcome
    assert "fetch, do_it" in outcome.stdout
    assert re.search(r"none found, so [1-9]\d* of \d+ scenarios", outcome.stdout)


def test_later_starts_get_the_cache_that_was_filled_before_any_session(conform, tmp_path):
    log = tmp_path / "seen"
    outcome = conform("run", *PLAIN, "--repeat", "2", "-n", "1", *POINTED, *agent("cache"), log)
    assert log.read_text().splitlines() == ["[]", "['unpacked/program']", "['unpacked/program']"], outcome


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("faults", "worked", "finishes", "speaks"), [("", True, True, True), ("never-end", False, False, None)]
)
async def test_the_warm_up_says_how_its_turn_went(monkeypatch, faults, worked, finishes, speaks):
    monkeypatch.setattr(warmup, "BUSY_WAIT", 10 if worked else 0.5)
    settings = Settings(profile="reference", env={"REFERENCE_FAULTS": faults})
    found = await warmup.warm_up(Target(profiles.for_run(settings), settings, None))
    assert (found.turn_worked, found.facts.finishes, found.facts.speaks) == (worked, finishes, speaks)
