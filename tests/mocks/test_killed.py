"""A recording outlives the process that wrote it."""

import json
import time

import pytest

import support
from acp_conform.errors import ConformError
from acp_conform.history import fold
from acp_conform.trace import io as trace_io
from acp_conform.trace import recording
from acp_conform.trace.records import Alive, Closed
from tracing import ends, prompt


def history_at(path):
    return fold(trace_io.read(path, print))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
@pytest.mark.parametrize("tapped", [False, True])
def test_a_client_that_kills_its_agent_leaves_the_proof(start, conform, tmp_path, tapped):
    path, mock = tmp_path / "t.jsonl", ("mock", "permission-during-stop")
    peer = start("record", "--trace", path, "--", *support.COMMAND, *mock) if tapped else start(*mock, "--trace", path)
    peer.prompt(session := peer.session())
    peer.cancel(session)
    peer.until(lambda message: message.get("method") == "session/request_permission")
    asked = history_at(path).turns[0].permissions[0].at
    until(lambda: any(alive.at.t - asked.t > 2 for alive in history_at(path).records(Alive)))
    peer.process.kill()
    peer.process.wait()
    assert not history_at(path).records(Closed)
    assert "client.late-permission" in conform("check", "t.jsonl").rules("fail")


def test_signs_of_life_are_few_and_only_for_an_open_request(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "LOOK", 0.005)
    silent, answered = (recording.Recording(tmp_path / "t.jsonl") for _ in range(2))
    monkeypatch.setattr(recording, "SILENCES", (3600,))
    answered.add(prompt())
    answered.add(ends("end_turn"))
    monkeypatch.setattr(recording, "SILENCES", (0.02,))
    silent.add(prompt())
    until(lambda: history_at(silent.path).records(Alive))
    time.sleep(0.2)
    silent.closed("client")
    assert [alive.conn for alive in history_at(silent.path).records(Alive)] == [silent.conn]


@pytest.mark.parametrize("kept", [1, 9, 60, -3])
def test_a_recording_that_was_cut_and_appended_to_opens(tmp_path, kept):
    path, notices = tmp_path / "t.jsonl", []
    recording.Recording(path)
    with open(path, "a") as file:
        file.write(json.dumps({"t": 1, "from": "agent", "message": {"a": {"kind": "edit"}, "b": '{"t": 2}'}})[:kept])
    later = recording.Recording(path)
    later.add(prompt("again"))
    later.closed("client")
    history = fold(trace_io.read(path, notices.append))
    assert [turn.prompt_text for turn in history.turns] == ["again"]
    assert [":2: a record is cut off" in notice for notice in notices] == [True]
    assert dict(trace_io.pick(path, {2}))[2]["conn"] == later.conn


def test_other_damage_is_still_an_error(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"kind": "end"}\nlog: {"kind": "end"}\n{"kind": "end"}\n')
    with pytest.raises(ConformError, match=":2: this line is not JSON"):
        history_at(tmp_path / "t.jsonl")


def test_a_recording_may_begin_with_a_tests_own_observations(tmp_path):
    (path := tmp_path / "t.jsonl").write_text(
        '{"kind": "shows", "patterns": {}}\n{"kind": "user", "action": "prompt"}\n'
    )
    recording.Recording(path)
    recording.Recording(path).add(prompt())
    assert [line.get("kind") for _, line in trace_io.read(path, pytest.fail)] == ["shows", "user", "header", None]
    path.write_text('{"kind": "Deployment"}\n')
    with pytest.raises(ConformError, match="not a recording"):
        recording.Recording(path)
