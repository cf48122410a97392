"""What an agent does for reasons of its own is not blamed on the stimulus."""

import pytest
from content.model_side import PROMPTED, TEXT, TURN, asks, begins, model, plain_turn, said, writes

from acp_conform.rules import judge
from acp_conform.rules.evidence import NOT_RUN
from acp_conform.rules.hollow import without_hollow_passes
from tracing import END, ask, ends, finding, history_of, says

HEADER = {"kind": "header", "side": "agent", "observes": {"model": "scripted"}}


def commanded(habit, marker, number, runs):
    command = f"mk000000c{number}"
    call = model("call", number, marker, id=f"c{number}", name="shell", run="ok", marker=command)
    return [
        *begins(marker, number),
        asks(PROMPTED, request=number, turn=marker),
        model("habit", number, marker, what=habit),
        call,
        model("done", number, marker, outcome="tool_calls"),
        *[{"kind": "command", "event": "started", "marker": command, "turn": marker}] * runs,
        ends("end_turn", number),
    ]


def test_an_agent_that_asks_for_no_usage_is_not_left_unproven():
    assert said("usage.accurate", [HEADER, *plain_turn(says(TEXT))]) == "not_applicable"


@pytest.mark.parametrize(("other_runs", "expected"), [(True, "pieces"), (False, "inconclusive")])
def test_a_habit_is_blamed_only_if_some_command_runs(other_runs, expected):
    records = [*commanded("pieces", TURN, 1, False), *commanded("merged-finish", "mk00000002", 2, other_runs)]
    assert said("content.habits", [HEADER, *records]) == expected


@pytest.mark.parametrize(
    ("mode", "requests", "expected"),
    [("goal", 9, "not_applicable"), ("goal", 1, "never-ended"), ("ask", 9, "never-ended")],
)
def test_a_chosen_mode_may_keep_the_model_at_work(mode, requests, expected):
    modes = {"currentModeId": "ask", "availableModes": [{"id": "ask"}, {"id": "goal"}]}
    records = [
        HEADER,
        *ask("session/new", {"sessionId": "s", "modes": modes}),
        *ask("session/set_mode", modeId=mode),
        *begins(),
        asks(PROMPTED),
        *writes(),
        says(TEXT),
        *[{"kind": "provider", "event": "side", "why": "the turn has had its last reply"}] * requests,
        {"kind": "wait", "for": "turn_end", "seconds": 30.0, "met": False, "starved": False, "turn": TURN},
    ]
    assert said("turn.completes", records) == expected
    history = history_of([HEADER | {"scenario": "mine", "exercises": []}, *records[1:], END])
    assert "wait-ran-out" not in [each.finding.cause for each in without_hollow_passes(history, judge(history))]


@pytest.mark.parametrize(("refuses", "is_blamed"), [(True, False), (False, True)])
def test_an_error_may_quote_a_refusal_in_the_models_own_words_twice(refuses, is_blamed):
    odd = [model("odd", what="own-refusal")] * refuses
    records = [*begins(), asks(PROMPTED), *odd, *writes(), says(f"Failed: {TEXT} {TEXT}"), ends("refusal")]
    assert (said("content.reply", [HEADER, *records]) == "doubled") == is_blamed


@pytest.mark.parametrize("runs", [False, True])
def test_all_that_a_declined_command_leaves_undecided_has_that_one_reason(runs):
    header = HEADER | {"scenario": "mine", "exercises": ["session.cwd", "permission.unknown-outcome"]}
    call = model("call", id="c", name="shell", run="ok", marker="mk000000c1")
    started = [{"kind": "command", "event": "started", "marker": "mk000000c1", "turn": TURN}] * runs
    records = [*begins(), asks(PROMPTED), call, model("done", outcome="tool_calls"), *started]
    records += [asks(PROMPTED, request=2), *writes(request=2), says(TEXT), ends("end_turn"), END]
    reasons = {finding(rule, [header, *records]).message for rule in header["exercises"]}
    assert NOT_RUN not in reasons if runs else reasons == {NOT_RUN}
