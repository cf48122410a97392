"""Nothing leaks into a report, and nothing stale stays behind."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import support
from acp_conform.config import Settings
from acp_conform.drivers.environment import short_link, surround
from acp_conform.drivers.secrets import masker_for
from acp_conform.drivers.target import Target
from acp_conform.history import fold
from acp_conform.profiles import AgentProfile
from acp_conform.results.masking import Masker
from acp_conform.results.model import Policy, result_of
from acp_conform.runner import traces
from acp_conform.runner.traces import masked_trace
from tracing import ask

LINES = (support.ROOT / "tests/compatibility/0.1.0/agent-trace.jsonl").read_text().splitlines(keepends=True)
WORDS = sorted(
    {word for pattern in (r"\w{4,}", r'"([^"]{4,60})"', r"/\w+") for word in re.findall(pattern, "".join(LINES))}
)


def judged(lines):
    history = fold(enumerate(map(json.loads, lines), 1))
    return history, [(check.label, check.verdict) for check in result_of(history, Policy()).checks]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=8))
def test_masking_never_changes_a_verdict(words):
    history, verdicts = judged(LINES)
    masked = masked_trace(LINES, history, Masker({f"V{number}": word for number, word in enumerate(words)}))
    assert judged(masked)[1] == verdicts


def test_a_secret_is_masked_beside_a_value_that_cannot_be():
    lines = [*LINES[:-1], json.dumps({"kind": "stderr", "text": "swordfish-99"}) + "\n", LINES[-1]]
    history, _ = judged(lines)
    for word in WORDS[::10]:
        assert "swordfish" not in "".join(masked_trace(lines, history, Masker({"A": word, "TOKEN": "swordfish-99"})))


def test_a_masked_path_stays_absolute():
    assert Masker({"TMPDIR": "/var/tmp"}).text("/var/tmp/work") == "/[masked:TMPDIR]/work"


def test_secrets_of_a_profile_and_of_an_inherited_environment_are_masked():
    profile = AgentProfile(env={"MY_KEY": "from-profile", "MODE": "ordinary"}, files={"a": '{"apiKey": "from-a-file"}'})
    caller = {"CI_TOKEN": "from-caller", "DB": "db://me:from-a-url@host", "SSH_AUTH_SOCK": "/run/agent"}
    text = "from-profile from-a-file from-caller from-a-url ordinary /run/agent"
    masked = masker_for(Settings(inherit_env=True), caller, profile).text(text)
    assert re.fullmatch(r"(\[masked:\S+\] ){4}ordinary /run/agent", masked)


def test_no_report_shows_the_settings_of_an_mcp_server(invoke, tmp_path):
    servers = [
        {"name": "a", "command": "relative", "args": [], "env": [{"name": "PIN", "value": "q7z"}]},
        {"name": "b", "type": "http", "url": "http://localhost", "headers": {"X-Team": "open-sesame"}},
    ]
    records = [*ask("session/new", cwd="here", mcpServers=servers), {"kind": "stderr", "text": "using open-sesame"}]
    (tmp_path / "talk.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    outcome = invoke("check", "talk.jsonl", "--html", "r.html")
    shown = outcome.stdout + json.dumps(outcome.data) + (tmp_path / "r.html").read_text()
    assert ("PIN" in shown, "q7z" in shown, "open-sesame" in shown) == (True, False, False)


def test_a_run_removes_only_the_traces_of_its_subjects_finished_runs(tmp_path):
    def save(subject, began, repeat=0):
        return traces.save(tmp_path, "a", repeat, traces.Stamp(subject, os.getpid(), began, 1, True), ["{}\n"])

    (tmp_path / "a.jsonl").write_text("Somebody's notes.\n")
    finished = {save("mine", 0.0), save("mine", 0.0, repeat=4)}
    others = {"a.jsonl", save("theirs", 0.0), save("mine", time.time() + 5)}
    assert len(finished | others) == 5
    traces.remove_outdated(tmp_path, "a", traces.Stamp("mine", 1, time.time() + 9, 1, True))
    assert {path.name for path in tmp_path.iterdir()} == others


@pytest.mark.slow
def test_a_trace_does_not_outlive_its_fix(conform, tmp_path):
    for subject, left in ((support.faults("zero-usage"), 1), (support.faults("zero-usage"), 1), (support.REFERENCE, 0)):
        conform("run", "--scenario", "agent/turn/no-usage", *subject)
        assert len(list((tmp_path / "acp-conform-traces").glob("*.jsonl"))) == left


@pytest.mark.skipif(sys.platform != "linux", reason="there is no /dev/full")
def test_output_that_cannot_be_written_exits_2():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*support.COMMAND, "explain", "stop.cancelled"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, b"cannot be written" in done.stderr) == (2, True)


def test_loopback_bypasses_an_inherited_proxy():
    caller = {"https_proxy": "http://proxy.test", "NO_PROXY": "intranet.test"}
    with surround(Target(AgentProfile(), Settings(inherit_env=True), None, caller)) as place:
        env = place.environment()
    assert env["no_proxy"] == env["NO_PROXY"] == "intranet.test,127.0.0.1,localhost,::1"


def test_a_socket_fits_in_the_subjects_tmpdir_however_long_ours_is(tmp_path):
    scratch = tmp_path / ("long" * 25) / f"acp-conform-{os.getpid()}"
    scratch.mkdir(parents=True)
    with short_link(scratch), surround(Target(AgentProfile(), Settings(), None, scratch=scratch)) as place:
        folder = Path(place.environment()["TMPDIR"])
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(str(folder / ("s" * 50)))
        assert folder.resolve().is_relative_to(scratch)
    assert not folder.parents[1].is_symlink()
