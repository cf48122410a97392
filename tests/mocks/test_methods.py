"""Scripts that answer any method, and replays of recordings."""

import json

import pytest

from acp_conform.mock_agents.player import script
from acp_conform.protocol import samples, schemas
from tracing import CANCEL, ask, ends, prompt, says, update

SCRIPT = """
methods:
  session/list:
    - when: {params: {cursor: second}, steps: [result: {sessions: []}]}
    - result: {sessions: [{sessionId: old, cwd: /}], nextCursor: second}
  session/set_model: [fail: No such model]
  _vendor/price: [sleep: 0.01, result: {price: $$5 in $$home}]
  session/new:
    - when: {nth: 2, steps: [wait: forever]}
    - result: {sessionId: chosen, configOptions: null}
turns:
  - - ask: Deploy
    - wait: answers
    - when: {chose: reject, steps: [end: refusal], else: [end: end_turn]}
"""


@pytest.fixture
def scripted(start, tmp_path):
    (tmp_path / "mock.yaml").write_text(SCRIPT)
    return start("mock", tmp_path / "mock.yaml", "acp", "--experimental-acp")


def test_a_script_pages_fails_answers_a_vendor_and_hangs(scripted):
    assert scripted.session() == "chosen"
    assert scripted.heard[-1]["result"] == {"sessionId": "chosen"}
    hung = scripted.ask("session/new", cwd="/", mcpServers=[])
    assert scripted.call("session/list")["result"]["nextCursor"] == "second"
    assert scripted.call("session/list", cursor="second")["result"] == {"sessions": []}
    assert scripted.call("session/set_model", sessionId="chosen")["error"]["message"] == "No such model"
    assert scripted.call("_vendor/price")["result"] == {"price": "$5 in $home"}
    assert hung not in [message.get("id") for message in scripted.heard]


@pytest.mark.parametrize(("option", "reason"), [("reject", "refusal"), ("allow", "end_turn")])
def test_a_turn_ends_by_the_clients_answer(scripted, option, reason):
    id = scripted.prompt(scripted.session())
    assert scripted.until(lambda message: "options" in message.get("params", {}))["id"] == 0
    scripted.send(id=0, result={"outcome": {"outcome": "selected", "optionId": option}})
    assert scripted.answer_to(id)["result"] == {"stopReason": reason}


def test_a_base_lies_under_a_mock(start, tmp_path):
    (tmp_path / "base.yaml").write_text("modes: [default]\nmethods: {_vendor/ping: [result: {}]}")
    peer = start("mock", "plain", "--base", tmp_path / "base.yaml")
    assert "result" in peer.call("session/set_mode", sessionId=peer.session(), modeId="default")
    assert "result" in peer.call("_vendor/ping")
    modes = script.load("choices", {}, tmp_path / "base.yaml").modes
    assert list(modes) == ["mock-ask", "mock-code", "default"]


def replaying(start, folder, *turn):
    hello = ask("initialize", {"protocolVersion": 1, "agentInfo": {"name": "recorded"}}, protocolVersion=1)
    lines = [*hello, *ask("session/new", {"sessionId": "s"}, cwd="/old/work"), prompt("Go."), *turn]
    (folder / "t.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    peer = start("mock", folder / "t.jsonl", "--trace", folder / "out.jsonl")
    offered = {"fs": {"writeTextFile": True}, "terminal": True}
    assert peer.call("initialize", protocolVersion=1, clientCapabilities=offered)["result"]["agentInfo"] == {
        "name": "recorded"
    }
    (workspace := folder / "work").mkdir()
    return peer, peer.call("session/new", cwd=str(workspace))["result"]["sessionId"], workspace


def complaints(folder):
    notes = map(json.loads, (folder / "out.jsonl").read_text().splitlines())
    return [note["about"] for note in notes if note.get("event") == "complaint"]


def test_a_replay_maps_paths_waits_for_the_cancel_and_says_where_the_client_departs(start, tmp_path):
    called = update("tool_call", toolCallId="t", title="Costs $x", locations=[{"path": "/old/work/a.txt"}])
    peer, session, workspace = replaying(start, tmp_path, called, CANCEL, says("Late."), ends("cancelled"))
    id = peer.prompt(session)
    shown = peer.until(lambda message: "method" in message)["params"]
    assert (shown["sessionId"], shown["update"]["title"]) == (session, "Costs $x")
    assert shown["update"]["locations"] == [{"path": f"{workspace}/a.txt"}]
    assert "error" in peer.call("session/fork")
    assert "Late." not in str(peer.heard)
    peer.cancel(session)
    assert peer.answer_to(id)["result"] == {"stopReason": "cancelled"}
    assert "only 1 of session/prompt" in peer.answer_to(peer.prompt(session))["error"]["message"]
    assert "no session/fork" in complaints(tmp_path)[0]


def test_a_replay_runs_no_recorded_command_and_writes_only_in_the_workspace(start, tmp_path):
    paths = ["/etc/passwd", "/old/work/../x", "/old/work/link/x", "/old/work/fine"]
    turn = [line for path in paths for line in ask("fs/write_text_file", sender="agent", path=path, content="")]
    turn += ask("_vendor/run", sender="agent")
    turn += ask("terminal/create", {"terminalId": "old"}, "agent", command="rm", args=["-r", "/"], env=[])
    turn += ask("terminal/output", {"output": "removed"}, "agent", terminalId="old")
    peer, session, workspace = replaying(start, tmp_path, *turn, ends("end_turn"))
    (workspace / "link").symlink_to(tmp_path)
    peer.prompt(session)
    asked = []
    while "method" in (message := peer.until(lambda _: True)):
        asked.append({key: value for key, value in message["params"].items() if key != "sessionId"})
        peer.send(id=message["id"], result={"terminalId": "new"} if "command" in asked[-1] else {})
    written, run = {"path": f"{workspace}/fine", "content": ""}, {"command": "printf", "args": ["%s", "removed"]}
    assert asked == [written, run, {"terminalId": "new"}]
    assert len(complaints(tmp_path)) == 4


def test_a_zed_log_replays(start, tmp_path):
    def entry(direction, kind, method, id, params):
        return {"_direction": direction, "_type": kind, "id": id, "method": method, "params": params}

    chunk = {"sessionId": "z", "update": says("From the report.")["message"]["params"]["update"]}
    log = [
        entry("outgoing", "request", "session/new", 1, {"cwd": "/project", "mcpServers": []}),
        entry("incoming", "response", "session/new", 1, {"sessionId": "z"}),
        entry("outgoing", "request", "session/prompt", 2, {"sessionId": "z", "prompt": []}),
        entry("incoming", "notification", "session/update", None, chunk),
        entry("incoming", "response", "session/prompt", 2, {"stopReason": "max_tokens"}),
    ]
    (tmp_path / "zed.json").write_text(json.dumps(log, indent=2))
    peer = start("mock", tmp_path / "zed.json")
    assert peer.answer_to(peer.prompt(peer.session()))["result"] == {"stopReason": "max_tokens"}
    assert "From the report." in str(peer.heard)


@pytest.mark.parametrize("name", [name for name, path in script.built_in().items() if path.suffix == ".jsonl"])
def test_a_shipped_recording_has_only_protocol_traffic(name):
    lines = script.built_in()[name].read_text().splitlines()
    assert all(json.loads(line).keys() == {"from", "conn", "message"} for line in lines)
    assert {"initialize", "session/new", "session/prompt"} <= script.load(name, {}).methods.keys()


@pytest.mark.parametrize("keys", ["absent", "present", "nulls"])
def test_each_update_of_the_walk_is_valid(keys):
    stable, made = schemas(1, stable=True), dict(samples.updates(keys, "/work"))
    assert {"tool_call", "plan", "usage_update"} <= made.keys()
    for kind, updates in made.items():
        for each in updates:
            assert stable.problems(stable.update_definition(kind), {"sessionId": "s", "update": each}) == []
    assert ("locations" in made["tool_call_update"][0]) == (keys != "absent")
