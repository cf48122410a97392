"""`acp-conform record`, and `check` on what it and the mocks write."""

import json
import signal
import subprocess

import pytest

import support

RECORD = [*support.COMMAND, "record", "--trace"]


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_every_byte_passes_through_unchanged(tmp_path):
    data = b'{"jsonrpc":  "2.0", "method": "_a"}\r\n\n\xff\x00 not json\n' + b"x" * 300_000 + b"\nno newline"
    done = subprocess.run([*RECORD, tmp_path / "t.jsonl", "--", "cat"], input=data, capture_output=True, check=True)
    assert done.stdout == data
    for side in ("client", "agent"):
        kinds = [record.get("kind") for record in records(tmp_path / "t.jsonl") if record.get("from") == side]
        assert kinds == [None, "garbage", "garbage", "garbage", "closed"]


@pytest.mark.parametrize(("ending", "code"), [("exit 7", 7), ("kill -USR1 $$", -signal.SIGUSR1)])
def test_the_exit_and_stderr_are_the_agents(tmp_path, ending, code):
    command = [*RECORD, tmp_path / "t.jsonl", "--", "sh", "-c", f"echo a log >&2; {ending}"]
    done = subprocess.run(command, input=b"", capture_output=True)
    assert (done.returncode, done.stderr) == (code, b"a log\n")


def test_a_signal_is_passed_on(start, tmp_path):
    tap = start("record", "--trace", tmp_path / "t.jsonl", "--", *support.COMMAND, "mock", "plain")
    tap.session()
    tap.process.terminate()
    assert tap.process.wait() == 128 + signal.SIGTERM  # the mock's own exit code, not a death by the signal


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["t.jsonl", "--", "no-such-agent"], "cannot start no-such-agent"),
        (["t.jsonl"], "name the agent"),
        (["notes.txt", "--", "cat"], "not a recording"),
    ],
)
def test_bad_usage(conform, tmp_path, arguments, complaint):
    (tmp_path / "notes.txt").write_text("mine\n")
    outcome = conform("record", "--trace", *arguments)
    assert outcome.code == 2
    assert complaint in outcome.stderr
    assert (tmp_path / "notes.txt").read_text() == "mine\n"


def test_check_judges_the_client_in_a_tapped_conversation(start, conform, tmp_path):
    tap = start("record", "--trace", tmp_path / "t.jsonl", "--", *support.COMMAND, "mock", "ignore-cancel")
    tap.prompt(session := tap.session())
    tap.until(lambda message: "tool_call" in str(message))
    tap.cancel(session)
    tap.answer_to(tap.prompt(session))
    tap.process.stdin.close()
    tap.process.wait()
    assert conform("check", "t.jsonl").findings == {"client.no-overlap"}


@pytest.mark.parametrize(("state", "expected"), [("cancelled", {"client.confirms-cancel"}), ("stopping", set())])
def test_a_users_own_test_can_append_what_its_client_shows(start, conform, tmp_path, state, expected):
    mock = start("mock", "replace-after-ignored-cancel", "--trace", tmp_path / "t.jsonl")
    mock.prompt(session := mock.session())
    with open(tmp_path / "t.jsonl", "a", buffering=1) as file:
        mock.call("_barrier")
        print(json.dumps({"kind": "user", "action": "cancel"}), file=file)
        mock.cancel(session)
        mock.call("_barrier")
        print(json.dumps({"kind": "status", "state": state}), file=file)
        print(json.dumps({"kind": "settled"}), file=file)
    outcome = conform("check", "t.jsonl")
    assert outcome.findings == expected, outcome
    assert outcome.rules("pass") >= {"client.cancel-sent", "client.confirms-cancel"} - expected
