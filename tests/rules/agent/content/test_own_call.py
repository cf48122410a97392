"""Every call of the model's is shown, and what a tool call shows is its own."""

import pytest
from content.conversations import ARGUMENTS, DIFF, HELD, READ, READ_FILE, WRITE, WRITTEN_FILE, live, shown, text
from content.model_side import PROMPTED, TURN, asks, assistant, begins, model, said, user, writes

from tracing import END, ends, finding, says, update

NAMELESS = {"toolCallId": "own", "rawInput": None, "locations": None}


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ([READ, WRITE], "passed"),
        ([shown("call_read", toolCallId="1"), shown("call_write", toolCallId="2")], "passed"),
        ([shown("call_read", content=[text(DIFF["newText"])]), WRITE], "wrong-call:output?"),
        ([shown("call_read", content=[], rawOutput=DIFF["newText"]), WRITE], "wrong-call:output?"),
        ([shown("call_read", content=[text(HELD), DIFF]), WRITE], "wrong-call:diff?"),
        ([shown("call_read", rawInput={"path": "/w"}), WRITE], "wrong-arguments?"),
        ([READ, shown("call_write", locations=[{"path": "/w"}])], "wrong-locations?"),
        ([READ, shown("call_write", kind="read")], "wrong-kind?"),
        ([shown("call_read", rawInput=ARGUMENTS["call_write"], locations=None), WRITE], "wrong-call:arguments?"),
        ([shown("call_read", title=f"{READ_FILE} and {WRITTEN_FILE}", content=[text(HELD), DIFF])], "passed"),
    ],
)
def test_a_tool_call_shows_what_belongs_to_its_own_call(tools, expected):
    assert said("content.shown", live(*tools)) == expected


def test_a_call_that_cannot_be_matched_says_so():
    vague = [update("tool_call", toolCallId=id, title="Working", status="completed") for id in "ab"]
    assert said("content.shown", live(*vague)) == "inconclusive"


@pytest.mark.parametrize("tools", [[READ, shown("call_write", content=[], **NAMELESS)], [READ]])
def test_an_edit_that_shows_neither_its_path_nor_a_diff_is_a_finding(tools):
    assert said("content.edit", live(*tools)) == "no-diff?"


@pytest.mark.parametrize(
    ("tools", "expected"), [([READ, WRITE], "passed"), ([READ], "never-shown"), ([], "never-shown")]
)
def test_every_complete_call_is_shown(tools, expected):
    assert said("tool.announced", live(*tools)) == expected


def one_call(*between, **call):
    asked = [asks(PROMPTED), model("call", id="c", **call), model("done", outcome="tool_calls")]
    return [*begins(), *asked, *between, asks(PROMPTED, assistant(), user("Done."), request=2), ends("end_turn")]


@pytest.mark.parametrize(
    ("name", "between", "expected"),
    [
        ("todo", [update("plan", entries=[])], "passed"),
        ("think", [update("agent_thought_chunk", content={"type": "text", "text": "Hm."})], "passed"),
        ("tool_search", [], None),
        ("todo", [], "never-shown"),
    ],
)
def test_a_call_may_be_shown_in_another_way(name, between, expected):
    assert said("tool.announced", one_call(*between, name=name)) == expected


@pytest.mark.parametrize(("status", "expected"), [("completed", "no-effect?"), ("failed", None)])
def test_a_command_takes_effect_or_is_declined(status, expected):
    command = {"name": "shell", "run": "ok", "marker": "mk0000000c", "returns": ["tr000000000001"]}
    assert said("content.result", one_call(update("tool_call", toolCallId="c", status=status), **command)) == expected


def test_the_arrow_is_on_the_chunk_that_differs():
    chunks = [says("Some "), says("é  text"), says(" mk0000000a.")]
    records = [*begins(), asks(PROMPTED), *writes("Some é 🙂 text mk0000000a."), *chunks, ends("end_turn")]
    assert finding("content.reply", records).evidence[-1] == records.index(chunks[1]) + 1


def test_a_turn_that_hangs_shows_the_call_that_is_stuck():
    call, running = model("call", id="c", name="read"), update("tool_call", toolCallId="c", status="in_progress")
    header = {"kind": "header", "side": "agent", "observes": {"model": "scripted"}}
    waited = {"kind": "wait", "for": "turn_end", "met": False, "turn": TURN, "seconds": 30}
    records = [header, *begins(), asks(PROMPTED), call, model("done", outcome="tool_calls"), running, waited, END]
    found = finding("turn.completes", records)
    assert {records.index(call) + 1, records.index(running) + 1} <= set(found.evidence)
    assert "tool call was still open" in found.message
