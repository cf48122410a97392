"""A session that has had no prompt is known, can be loaded, and is silent."""

import pytest

from tracing import MARKER, ask, causes, ends, opened, prompt, says, update, verdict, wire

OPENED = opened(agentCapabilities={"loadSession": True})


def run(*records, model="scripted"):
    return [{"kind": "header", "side": "agent", "observes": {"model": model}}, *records]


def turn(*records):
    return [{"kind": "turn", "marker": MARKER}, prompt(MARKER), *records]


def refused(message, **fields):
    return wire("agent", id=1, error={"code": -32602, "message": message, **fields})


@pytest.mark.parametrize(
    ("before", "answer", "expected"),
    [
        (OPENED, {}, "passed"),
        (OPENED, -32002, "violated"),
        (OPENED, -32000, "inconclusive"),
        ([*OPENED, prompt(), ends("end_turn")], -32002, None),
        ([*OPENED, *ask("session/delete")], -32002, None),
        (OPENED[:2], -32002, None),
        (opened(), -32601, None),
    ],
)
def test_loading_a_session_that_has_had_no_prompt(before, answer, expected):
    assert (
        verdict("session.load-unused", [*before, *ask("session/close"), *ask("session/load", answer, cwd="/work")])
        == expected
    )


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([*OPENED, says(), prompt(), ends("end_turn")], ["before-prompt"]),
        ([*OPENED, prompt(), says(), ends("end_turn")], []),
        ([*OPENED, *ask("session/load"), says()], []),
        ([*OPENED, says(on="child")], []),
        ([*opened(2), says()], []),
    ],
)
def test_text_before_the_first_prompt_of_a_recording(records, expected):
    assert causes("session.unprompted", records) == expected


@pytest.mark.parametrize(("idle", "expected"), [([], "passed"), ([says(on="idle")], "violated")])
def test_a_run_judges_the_session_that_stays_idle(idle, expected):
    records = run(*OPENED, *ask("session/new", {"sessionId": "idle"}), *idle, *turn(ends("end_turn")))
    assert verdict("session.unprompted", records) == expected


def test_a_run_does_not_judge_text_that_races_with_its_prompt():
    assert verdict("session.unprompted", run(*OPENED, says(), *turn(ends("end_turn")))) is None


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (refused("Invalid params", data='{"error":"Session not found: s"}'), ["session-not-found"]),
        (refused("Session 's' does not exist"), ["session-not-found"]),
        (refused("Unknown session: s"), ["session-not-found"]),
        (refused("Session error: model not found"), []),
        (refused("Unknown session model"), []),
    ],
)
def test_no_missing_model_explains_a_session_that_is_not_found(answer, expected):
    assert causes("turn.completes", run(*OPENED, *turn(answer), model="unreached")) == expected


def test_a_closed_session_may_be_unknown():
    records = run(*OPENED, *ask("session/close"), *turn(refused("Session not found")), model="unreached")
    assert causes("turn.completes", records) == []


@pytest.mark.parametrize(("status", "expected"), [("completed", "passed"), ("in_progress", "violated")])
def test_a_call_that_is_replayed_in_mid_turn_is_still_the_turns(status, expected):
    (load, loaded), called = ask("session/load", cwd="/work"), update("tool_call", toolCallId="t", title="Run")
    later = update("tool_call_update", toolCallId="t", status=status)
    lines = [*OPENED, prompt(), called, load, called, loaded, later, ends("end_turn")]
    assert verdict("tool.finalized", lines) == expected
