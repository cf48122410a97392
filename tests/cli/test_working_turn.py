"""Exit 0 needs a turn that was seen to work."""

import json
import sys

import pytest

from tracing import ask, ends, prompt, refusal, says, wire

OPENING = [
    wire(
        "client", id=7, method="initialize", params={"protocolVersion": 1, "clientInfo": {"name": "c", "version": "1"}}
    ),
    wire("agent", id=7, result={"protocolVersion": 1}),
    *ask("session/new", {"sessionId": "s"}, cwd="/w", mcpServers=[]),
]
WORKING = [*OPENING, prompt("Hi"), says(), ends("end_turn")]
MUTE_AGENT = """\
import json, sys
RESULTS = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "s"}}
for request in map(json.loads, sys.stdin):
    result = RESULTS.get(request["method"], {"stopReason": "end_turn"})
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


@pytest.fixture
def check(invoke, tmp_path):
    def check(records, *options):
        (tmp_path / "talk.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        return invoke("check", "talk.jsonl", *options)

    return check


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        ([{"kind": "header", "format": 1}], "no messages"),
        (OPENING[:1], "only the client's messages"),
        (OPENING, "no prompt"),
        (WORKING[:-1], "no finished turn"),
        ([*OPENING, prompt("Hi"), refusal("agent", -32603, 1)], "ended in an error"),
        ([*OPENING, prompt("Hi"), ends("end_turn")], "with no output"),
    ],
)
def test_a_recording_with_no_working_turn_says_why_and_writes_no_baseline(check, tmp_path, records, reason):
    outcome = check(records, "--junit", "r.xml")
    assert (outcome.code, reason in outcome.stdout) == (3, True), outcome
    assert reason in (tmp_path / "r.xml").read_text()
    assert check(records, "--baseline", "known", "--update-baseline").code == 2
    assert not (tmp_path / "known").exists()


def test_the_specification_lets_a_turn_end_in_an_error(check):
    assert check([*OPENING, prompt("Hi"), refusal("agent", -32603, 1)], "--spec-only").code == 0
    assert check(WORKING[:-1], "--spec-only").code == 3


def test_side_chooses_who_is_judged(check):
    wrong = [*WORKING[:-1], ends("no such reason")]
    assert [check(WORKING).code, *(check(wrong, "--side", side).code for side in ("agent", "client"))] == [0, 1, 0]


def test_choosing_the_agent_does_not_make_a_recording_a_run(check):
    closed = [*WORKING, {"kind": "closed", "from": "client"}, {"kind": "closed", "from": "agent"}]
    [both], [one] = (check(closed, *side).data["results"] for side in ([], ["--side", "agent"]))
    assert one["checks"] == [each for each in both["checks"] if each["side"] == "agent"]


@pytest.mark.slow
def test_an_agent_that_answers_nothing_is_never_green(conform, invoke, tmp_path):
    (tmp_path / "mute.py").write_text(MUTE_AGENT)
    words = ["--scenario", "agent/init/handshake", "--all-traces", "--", sys.executable, "mute.py"]
    outcome = conform("run", "--no-model", *words)
    assert (outcome.code, "No turn was seen to work" in outcome.stdout) == (3, True), outcome
    assert invoke("check", "acp-conform-traces").code == 3
    refused = conform("run", "--baseline", "known", "--update-baseline", *words)
    assert (refused.code, "known was not updated" in refused.stderr) == (2, True), refused
    assert not (tmp_path / "known").exists()
