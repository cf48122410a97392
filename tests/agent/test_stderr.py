"""What a trace keeps of an agent's stderr."""

import json
import sys

import pytest

from acp_conform.drivers.agent.stderr import ALLOWANCES, StderrKeeper, in_short

PYTHON = "it failed\nTraceback (most recent call last):\n" + '  File "a.py", line 1\n' * 5000 + "KeyError: 7\n"
NODE = "TypeError: x is not a function\n" + "    at step (/a.js:1:2)\n" * 5000
NOISE = "noise\n" * 5000
CHATTY = """
import json, os, sys, time
for line in sys.stdin:
    call = json.loads(line)
    answer = {"result": {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}}
    if failing := "misbehave" in line:
        for _ in range(300):  # more than a pipe holds, so each takes a read
            os.write(2, b"noise\\n" * 11000)
        answer = {"error": {"code": 1}}
    print(json.dumps({"jsonrpc": "2.0", "id": call.get("id"), **answer}), flush=True)
    if failing:
        os.write(2, b'Traceback (most recent call last):\\n  File "a.py", line 1\\nKeyError: 7\\n')
"""


@pytest.mark.parametrize("around", ["", NOISE], ids=["alone", "amid noise"])
@pytest.mark.parametrize("stack", [PYTHON, NODE], ids=["python", "node"])
def test_a_long_text_keeps_both_ends_of_its_stack_trace_in_whole_lines(stack, around):
    kept = in_short(around + stack + around)
    assert len(kept) < 6100
    assert set(kept.splitlines()) == {*(around + stack).splitlines(), "  ..."}


def exhausted():
    kept = []
    keeper = StderrKeeper(kept.append)
    for _ in range(400):
        for occasion in ("message", "interval"):
            keeper.take(b"noise\n")
            keeper.offer(occasion)
    return keeper, kept


def test_chatter_is_bounded_and_leaves_room_for_a_stack_trace_and_the_last_words():
    keeper, kept = exhausted()
    assert len(kept) == sum(ALLOWANCES.values()) - ALLOWANCES["stack"]
    for text in (NOISE, PYTHON, NOISE * 3, NOISE * 3):
        keeper.take(text.encode())
    keeper.offer("interval")
    assert "KeyError: 7" in kept[-1]
    keeper.take(f"{NOISE}out of memory\n".encode())
    keeper.flush()
    assert kept[-1].endswith("out of memory\n")


def test_stack_traces_are_bounded_too():
    keeper, kept = exhausted()
    for _ in range(100):
        keeper.take(NODE[:100].encode())
        keeper.offer("interval")
    assert len(kept) == sum(ALLOWANCES.values())


def test_a_reused_process_has_room_again_and_brings_nothing_along():
    keeper, kept = exhausted()
    keeper.begin_trace()
    for byte in "é".encode():
        keeper.take(bytes([byte]))
    assert kept[-1] == "é"


@pytest.mark.slow
def test_a_chatty_agents_late_traceback_is_in_its_finding(conform, tmp_path):
    (tmp_path / "turn.yaml").write_text("exercises: [wire.schema]\nsteps: [{prompt: misbehave}, {wait: turn_end}]")
    outcome = conform("run", "--no-model", "--scenario", "turn.yaml", "--", sys.executable, "-c", CHATTY)
    assert "KeyError: 7" in outcome.checks["turn.yaml", "wire.schema"]["stderr"], outcome
    trace = (tmp_path / outcome.data["results"][0]["runs"][0]["trace"]).read_text().splitlines()
    assert 200 < sum(json.loads(line).get("kind") == "stderr" for line in trace) < 250
