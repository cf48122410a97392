"""A reloaded session looks as it did live, and the model then gets the same conversation."""

import pytest
from content.conversations import (
    ANSWER,
    CALLS,
    HELD,
    READ,
    REPLAY,
    RESULTS,
    SENT,
    THINKS,
    USER,
    WRITE,
    live,
    next_turn,
    reloaded,
    shown,
    text,
)
from content.model_side import PROMPTED, REPLY, TEXT, TURN, assistant, said, user

from acp_conform.trace.requests import SIDE_TEXT
from tracing import ask, says, update

LIVE = live(READ, WRITE)


def with_tools(*tools):
    return [USER, THINKS, *tools, ANSWER]


@pytest.mark.parametrize(
    ("replay", "expected"),
    [
        (with_tools(), "lacks-tool-call?"),
        (
            with_tools(shown("call_read", content=[]), shown("call_write", content=[])),
            "tool-diff-lost? tool-output-lost?",
        ),
        (with_tools(shown("call_read", status="failed"), WRITE), "tool-status-changed?"),
        (
            with_tools(shown("call_read", locations=None, rawInput=None), WRITE),
            "tool-arguments-lost? tool-locations-lost?",
        ),
        (with_tools(shown("call_read", content=[text("Other words.")]), WRITE), "tool-output-changed?"),
        (with_tools(shown("call_read", title="tool", kind="other"), WRITE), "tool-kind-lost? tool-title-changed?"),
        (with_tools(shown("call_read", toolCallId="a"), shown("call_read", toolCallId="b"), WRITE), "tool-doubled?"),
        ([READ, USER, THINKS, WRITE, ANSWER], "tool-misplaced?"),
        (REPLAY * 2, "prompt-doubled? reasoning-doubled? reply-doubled?"),
        ([says(f"Check {TURN}."), *REPLAY[1:]], "prompt-misattributed?"),
        ([says(TURN, kind="user_message_chunk"), *REPLAY[1:4], says(REPLY)], "prompt-altered? reply-altered?"),
        ([USER, *REPLAY[2:]], "lacks-reasoning?"),
        (REPLAY[:4], "lacks-reply"),
        ([ANSWER, *REPLAY[:4]], "out-of-order"),
    ],
)
def test_a_damaged_replay_is_named_by_what_differs(replay, expected):
    assert said("session.replay", [*LIVE, *reloaded(*replay)]) == expected


@pytest.mark.parametrize(
    "replay",
    [
        REPLAY,
        [says("Welcome back. "), *REPLAY[:4], *map(says, TEXT.partition("follows"))],
        with_tools(shown("call_write", toolCallId="b"), shown("call_read", toolCallId="a")),
        with_tools(shown("call_read", content=[text(f"```\n1 {HELD}\n```")]), WRITE),
    ],
    ids=["the same", "a notice and other chunks", "new ids", "more output"],
)
def test_a_replay_may_differ_in_what_no_user_would_miss(replay):
    assert said("session.replay", [*LIVE, *reloaded(*replay)]) == "passed"


def test_what_only_a_permission_request_said_is_not_owed():
    asked = ask("session/request_permission", sender="agent", toolCall={"toolCallId": "call_write", "title": "Allow?"})
    done = update("tool_call_update", toolCallId="call_write", status="completed")
    before = live(READ, shown("call_write", status="pending"), *asked, done)
    assert said("session.replay", [*before, *reloaded(*REPLAY)]) == "passed"


def test_a_replayed_call_that_cannot_be_matched_is_inconclusive():
    unknown = update("tool_call", toolCallId="x", title="Something", status="completed")
    assert said("session.replay", [*LIVE, *reloaded(*with_tools(READ, unknown))]) == "inconclusive"


@pytest.mark.parametrize(("replayed", "expected"), [(False, "lacks-plan?"), (True, "passed")])
def test_a_plan_is_replayed(replayed, expected):
    plan = update("plan", entries=[{"content": "Check", "priority": "high", "status": "pending"}])
    assert said("session.replay", [*live(READ, WRITE, plan), *reloaded(*REPLAY, *[plan] * replayed)]) == expected


OTHER_CALLS = assistant(calls=[CALLS["calls"][0], CALLS["calls"][1] | {"arguments": "{}"}])
DAMAGED = [
    (SENT, "passed"),
    ([user("<reminder>Be brief.</reminder>"), *SENT], "passed"),
    ([PROMPTED, assistant(TEXT)], "call-lost?"),
    ([PROMPTED, OTHER_CALLS, *SENT[2:]], "call-altered?"),
    (
        [*SENT[:2], user(results=[{"id": "call_read", "text": "..."}, RESULTS["results"][1]]), SENT[3]],
        "result-altered?",
    ),
    ([*SENT[:3], assistant(REPLY)], "reply-altered?"),
    ([*SENT[:3], user(TEXT)], "reply-misattributed?"),
]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [*DAMAGED, (SENT[:3], "reply-lost?"), (SENT[3:], "turn-lost?"), ([user(SIDE_TEXT), SENT[3]], "passed")],
)
def test_the_model_gets_the_same_conversation_after_a_reload(sent, expected):
    records = [*LIVE, *reloaded(*REPLAY, then=next_turn(*sent))]
    assert (said("session.context", records), said("content.history", records)) == (expected, None)


@pytest.mark.parametrize(("sent", "expected"), [*DAMAGED, (SENT[:3], "reply-lost"), (SENT[3:], "turn-lost")])
def test_the_model_gets_the_same_conversation_in_the_next_turn(sent, expected):
    assert said("content.history", [*LIVE, *next_turn(*sent)]) == expected
