"""`check` on recordings. That it repeats a run's verdicts is among the properties."""

import json
import subprocess
import sys

import pytest

import support

PERMISSION = {
    "sessionId": "s",
    "toolCall": {"toolCallId": "t"},
    "options": [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}],
}
CONVERSATION = [
    ("client", {"id": 1, "method": "initialize", "params": {"protocolVersion": 1}}),
    ("agent", {"id": 1, "result": {"protocolVersion": 1}}),
    ("client", {"id": 2, "method": "session/prompt", "params": {"sessionId": "s", "prompt": []}}),
    ("agent", {"id": 1, "method": "session/request_permission", "params": PERMISSION}),
    ("client", {"id": 1, "result": {"outcome": "maybe"}}),
    ("agent", {"id": 2, "result": {"stopReason": "cancelled"}}),
]
TEXT = "".join(json.dumps({"from": side, "message": {"jsonrpc": "2.0", **body}}) + "\n" for side, body in CONVERSATION)


def failures(outcome: support.Outcome) -> set[tuple[str, str]]:
    checks = [check for result in outcome.data["results"] for check in result["checks"]]
    return {(check["side"], check["rule"]) for check in checks if check["verdict"] == "fail"}


def test_both_sides_of_a_recording_are_judged(invoke, tmp_path):
    (tmp_path / "talk.jsonl").write_text(TEXT)
    outcome = invoke("check", "talk.jsonl", "--junit", "junit.xml")
    assert outcome.code == 1
    assert failures(outcome) == {("client", "wire.schema"), ("agent", "stop.spurious-cancel")}
    assert "Trace: talk.jsonl:5" in outcome.stdout
    assert "wire.schema" in (tmp_path / "junit.xml").read_text()


def test_a_cut_trace_is_judged_up_to_the_cut(invoke, tmp_path):
    (tmp_path / "talk.jsonl").write_text(TEXT[:-20])
    outcome = invoke("check", "talk.jsonl")
    assert failures(outcome) == {("client", "wire.schema")}
    assert "talk.jsonl:6: the last line is cut off" in outcome.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="there is no /dev/stdin")
def test_a_trace_can_come_through_a_pipe():
    command = [*support.COMMAND, "check", "/dev/stdin"]
    done = subprocess.run(command, input=TEXT, capture_output=True, text=True, env=support.environment())
    assert done.returncode == 1
    assert '{"stopReason": "cancelled"}' in done.stdout


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "holds no messages"),
        (TEXT.replace("\n", "\noops\n", 1), "talk.jsonl:2: this line is not JSON"),
        ('{"method": "initialize"}\n', 'expected "from"'),
        ('{"kind": "header", "format": 99}\n', "upgrade acp-conform"),
    ],
    ids=["empty", "damaged", "other objects", "newer"],
)
def test_what_is_not_a_trace_is_refused(invoke, tmp_path, text, said):
    (tmp_path / "talk.jsonl").write_text(text)
    outcome = invoke("check", "talk.jsonl")
    assert outcome.code == 2
    assert said in outcome.stderr


def test_check_needs_no_posix_module_and_run_points_windows_to_wsl(tmp_path):
    (tmp_path / "talk.jsonl").write_text(TEXT)
    script = """if True:
        import asyncio, click, psutil, shutil, subprocess, sys
        sys.modules.update(dict.fromkeys(["fcntl", "grp", "pexpect", "pty", "pwd", "resource", "termios", "tty"]))
        from acp_conform.cli import check, run
        from acp_conform.__main__ import main
        sys.platform = "win32"
        main()
    """

    def on_windows(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=support.environment())

    assert "FAIL wire.schema" in on_windows("check", "talk.jsonl").stdout
    refused = on_windows("run", "my-agent")
    assert refused.returncode == 2
    assert "WSL" in refused.stderr


def test_a_time_that_is_not_a_number_counts_as_absent(invoke, tmp_path):
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}})
    lines = [f'{{"t": {t}, "from": "client", "message": {message}}}\n' for t in ("1.5", "Infinity", "NaN")]
    (tmp_path / "odd.jsonl").write_text("".join(lines))
    assert invoke("check", "odd.jsonl").data["results"][0]["runs"][0]["seconds"] == 1.5
