"""The step `expect`: the manual's example on the reference agent, and its rule on a few trace lines."""

import pytest
from playing import play

from acp_conform import scenario
from acp_conform.scenario.agent_steps import Expect
from acp_conform.trace.requests import LEFT_OUT
from support import examples
from tracing import ends, finding, prompt, refusal, says, update

MARK = "mk00000001"
DONE = [says("All "), says("done."), ends("end_turn")]
FAILED = [refusal("agent", -32603, 1)]
TOOL = update("tool_call", toolCallId="t", title="Run", status="failed")
LOCATED = update("tool_call", toolCallId="t", title="Edit", locations=[{"path": "/a.txt"}, {"path": "/b.py"}])
COMMANDS = update("available_commands_update", availableCommands=[{"name": "review", "description": "Reviews"}])


def asked(text):
    parts = {"i": "", "t": [], "m": {"role": "user", "text": text}}
    stored = {"model": "m", "instructions": "i", "tools": "t", "messages": ["m"], "parts": parts}
    return {"kind": "provider", "event": "request", "turn": MARK, "request": 1, "stored": stored}


@pytest.mark.parametrize(
    ("what", "value", "turn", "outcome"),
    [
        ("stop_reason", "end_turn", DONE, "passed"),
        ("stop_reason", "end_turn", FAILED, "violated"),
        ("error", False, DONE, "passed"),
        ("error", True, DONE, "violated"),
        ("error", -32603, FAILED, "passed"),
        ("error", -32000, FAILED, "violated"),
        ("error", "No.", FAILED, "passed"),
        ("error", "null", DONE, "violated"),
        ("text", "All done.", DONE, "passed"),
        ("text", ["All", "other"], DONE, "violated"),
        ("no_text", ["other", "done"], DONE, "violated"),
        ("no_text", "other", DONE, "passed"),
        ("tool_statuses", ["failed"], [TOOL, *DONE], "passed"),
        ("tool_statuses", [], [TOOL, *DONE], "violated"),
        ("transcript", {"turn": {"message": "All*", "end": {"stopReason": "end_turn"}}}, DONE, "passed"),
        ("transcript", {"turn": {"message": "All"}}, DONE, "violated"),
        ("transcript", {"turn": {"tool calls": None}}, DONE, "passed"),
        ("transcript", {"turn": {"tool calls": None}}, [TOOL, *DONE], "violated"),
        ("transcript", {"turn": {"tool calls": {"*": {"locations": [{"path": "*.py"}]}}}}, [LOCATED, *DONE], "passed"),
        (
            "transcript",
            {"turn": {"tool calls": {"*": {"locations": [{"path": "*.c"}]}}}},
            [LOCATED, *DONE],
            "violated",
        ),
        ("transcript", {"turn": {"tool calls": {"*": {"kind": "edit"}}}}, [LOCATED, *DONE], "violated"),
        ("transcript", {"session state": {"commands": {"review": {}}}}, [COMMANDS, *DONE], "passed"),
        ("transcript", {"session state": {"commands": {"init": {}}}}, [COMMANDS, *DONE], "violated"),
        ("sent", "word", [asked("a word"), *DONE], "passed"),
        ("sent", "word", [asked("nothing"), *DONE], "violated"),
        ("sent", "word", [asked(LEFT_OUT), *DONE], "inconclusive"),
        ("not_sent", "word", [asked("nothing"), *DONE], "passed"),
        ("not_sent", "word", [asked(f"word {LEFT_OUT}"), *DONE], "violated"),
        ("not_sent", "word", [asked(LEFT_OUT), *DONE], "inconclusive"),
        ("not_sent", "word", DONE, "violated"),
        ("text", "All", [says("All"), {"kind": "closed", "from": "agent"}], "violated"),
    ],
)
def test_an_expectation(what, value, turn, outcome):
    expected = {"kind": "expect", "turn": MARK, "what": what, "value": value}
    assert finding("expect.met", [{"kind": "turn", "marker": MARK}, prompt(MARK), expected, *turn]).outcome == outcome


@pytest.mark.parametrize(("fault", "verdict"), [("", "pass"), ("output-not-to-model", "fail")])
def test_the_manuals_example(tmp_path, fault, verdict):
    (path := tmp_path / "mine.yaml").write_text(examples("docs/scenarios.md", "yaml")[1])
    outcome = play(str(path), fault=fault)
    assert (outcome.verdicts[str(path), "expect.met"], outcome.code) == (verdict, int(bool(fault))), outcome


def test_a_prompt_is_sent_as_written_and_the_model_still_follows_its_script(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(
        """steps:
  - prompt: /status
  - expect: {stop_reason: end_turn, text: "The conversation has"}
  - prompt: {text: Just this., verbatim: true, model: [write]}
  - expect: {sent: Just this., not_sent: Check mk, transcript: {turn: {tool calls: {write_file: {diff: {}}}}}}
"""
    )
    outcome = play(str(path))
    assert (outcome.verdicts[str(path), "expect.met"], outcome.code) == ("pass", 0), outcome


def test_no_built_in_scenario_says_what_is_right():
    built_in = [each for id, path in scenario.built_in("agent").items() for each in scenario.load(path, id)]
    assert [each.name for each in built_in if each.steps_of(Expect)] == []
