"""content.reply, content.reasoning and content.context."""

import pytest
from content.model_side import PROMPTED, REPLY, TEXT, TURN, asks, begins, model, plain_turn, said, writes

from tracing import CANCEL, ask, ends, opened, says, update

LATER = "Herewith follows\n\n mk0000000b, part of the reply.\n"
THOUGHT = "Pondering over tr000000000001 awhile."


def thinks(text):
    return says(text, kind="agent_thought_chunk")


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([TEXT], "passed"),
        (list(TEXT), "passed"),
        ([TEXT.strip()], "passed"),
        (["Warning: part of the config is unknown.\n", TEXT, "Took 2 s."], "passed"),
        ([TEXT[:9], "[reconnected] ", TEXT[9:]], "passed"),
        ([TEXT, TEXT], "doubled"),
        ([TEXT[:9], TEXT], "doubled"),
        ([TEXT[:9], TEXT[:16], TEXT], "doubled"),
        (TEXT.split(), "whitespace"),
        ([TEXT.replace("\n\n", "")], "whitespace"),
        ([TEXT[9:]], "altered"),
        ([TEXT[9:], TEXT[:9]], "altered"),
        ([f"Check {TURN}.", TEXT], "echoed-prompt?"),
        ([], None),  # turn.completes says so
    ],
)
def test_a_reply(chunks, expected):
    assert said("content.reply", plain_turn(*map(says, chunks))) == expected


def test_a_retry_may_follow_the_beginning_of_a_failed_reply():
    first = [asks(PROMPTED), *writes(outcome="dropped"), says(TEXT[:16])]
    again = [asks(PROMPTED, request=2), *writes(LATER, "mk0000000b", 2), says(LATER)]
    assert said("content.reply", [*begins(), *first, *again, ends("end_turn")]) == "passed"


def test_a_cancelled_turn_owes_no_text_but_may_not_double_it():
    held = [*begins(), asks(PROMPTED), writes()[0]]
    assert said("content.reply", [*held, says(TEXT[:9]), CANCEL, ends("cancelled")]) is None
    assert said("content.reply", [*held, says(TEXT), CANCEL, says(TEXT), ends("cancelled")]) == "doubled"


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        ([says(TEXT), says(LATER)], "passed"),
        ([says(LATER)], "lost"),
        ([says(LATER), says(TEXT)], "order"),
        ([thinks(TEXT), says(LATER)], "as-thought?"),
    ],
)
def test_the_text_before_a_tool_call(updates, expected):
    rounds = [asks(PROMPTED), *writes(outcome="tool_calls"), asks(PROMPTED, request=2), *writes(LATER, "mk0000000b", 2)]
    assert said("content.reply", [*begins(), *rounds, *updates, ends("end_turn")]) == expected


@pytest.mark.parametrize(("id", "expected"), [("a", "passed"), ("b", "doubled")])
def test_in_v2_a_whole_message_replaces_the_chunks_that_have_its_id(id, expected):
    whole = update("agent_message", messageId=id, content=[{"type": "text", "text": TEXT}])
    running, idle = update("state_update", state="running"), update("state_update", state="idle", stopReason="end_turn")
    turn = [*begins(), running, asks(PROMPTED), *writes(), says(TEXT, messageId="a"), whole, idle]
    assert said("content.reply", [*opened(2), *turn]) == expected


def test_a_reply_does_not_also_go_to_an_idle_session():
    other = ask("session/set_mode", sessionId="other")
    assert said("content.reply", [*other, *plain_turn(says(TEXT), says(REPLY, on="other"))]) == "wrong-session"


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        ([thinks(THOUGHT)], "passed"),
        ([thinks(f"**Heading**\n{word}") for word in THOUGHT.split()], "passed"),
        ([], "not_applicable"),
        ([thinks(THOUGHT)] * 2, "doubled"),
        ([thinks(THOUGHT[10:])], "altered"),
        (list(map(thinks, THOUGHT.split())), "whitespace?"),
        ([says(THOUGHT)], "as-message?"),
    ],
)
def test_reasoning(updates, expected):
    reply = [asks(PROMPTED), model("thought", text=THOUGHT), *writes()]
    assert said("content.reasoning", [*begins(), *reply, *updates, says(TEXT), ends("end_turn")]) == expected


@pytest.mark.parametrize(
    ("used", "expected"),
    [(2203, "passed"), (1939, "passed"), (17_345, "not_applicable"), (3305, "summed"), (1102, "stale"), (0, "zero")],
)
def test_the_context_gauge(used, expected):
    first, second = {"input": 1002, "output": 100}, {"input": 2003, "output": 200, "cached": 64}
    rounds = [asks(usage=first), *writes(outcome="tool_calls", usage=first)]
    rounds += [asks(request=2, usage=second), *writes(request=2, usage=second)]
    gauge = update("usage_update", used=used, size=200_000)
    assert said("content.context", [*begins(), *rounds, gauge, ends("end_turn")]) == expected


@pytest.mark.parametrize(
    ("figures", "expected"), [((1100, 2200, 3300), "summed"), ((3100, 3200, 3300), "not_applicable")]
)
def test_an_estimate_that_equals_a_sum_by_chance(figures, expected):
    usage, records = {"input": 1000, "output": 100}, []
    for number, used in enumerate(figures, 1):
        about = {"request": number, "turn": f"mk0000010{number}", "usage": usage}
        records += [*begins(about["turn"], number), asks(**about), model("done", outcome="stop", **about)]
        records += [update("usage_update", used=used, size=200_000), ends("end_turn", number)]
    assert said("content.context", records) == expected


@pytest.mark.parametrize(("before", "expected"), [(0, "summed"), (900, "not_applicable")])
def test_one_sum_is_chance_if_the_agent_gave_a_figure_before_any_request(before, expected):
    usage = {"input": 1000, "output": 100}
    rounds = [asks(usage=usage), *writes(outcome="tool_calls", usage=usage)]
    rounds += [asks(request=2, usage=usage), *writes(request=2, usage=usage)]
    first, last = (update("usage_update", used=used, size=200_000) for used in (before, 2200))
    assert said("content.context", [*begins(), first, *rounds, last, ends("end_turn")]) == expected
