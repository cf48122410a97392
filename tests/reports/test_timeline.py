import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_conform.results.timeline import describe

KINDS = ("provider", "process", "wait", "user", "screen", "output", "status", "mock", "garbage", "newer")
FIELDS = ("from", "event", "message", "method", "params", "text", "action", "until", "seconds", "outcome", "met")
WORDS = st.sampled_from(["agent", "done", "exited", "waiting", "call", "session/update", "session/prompt"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("record", "lane", "words"),
    [
        (
            {"kind": "wait", "for": "silence", "seconds": 0.29969999, "met": True},
            "harness",
            "watched 0.3 s for silence",
        ),
        ({"kind": "provider", "event": "done", "outcome": "http_error", "status": 400}, "provider", "answers HTTP 400"),
        ({"kind": "handshake", "conn": 1}, "harness", "puts the handshake itself to the test"),
        ({"kind": "split", "line": 22}, "harness", "sends that request in pieces, cut inside characters"),
        ({"kind": "user", "action": "cancel"}, "client", "the user asks to stop"),
        ({"kind": "screen", "text": "> go\n│ Turn   cancelled │\nbusy"}, "client", 'shows "Turn cancelled"'),
        ({"kind": "screen", "text": "> go"}, "client", 'no longer shows "busy"'),
        ({"kind": "process", "from": "agent", "event": "exited"}, "agent", "the process ends"),
    ],
)
def test_a_record_in_words(record, lane, words):
    assert describe(record, screen="> go\nbusy") == (lane, words)


@given(st.dictionaries(st.sampled_from(FIELDS), VALUES), st.sampled_from([{}, *({"kind": kind} for kind in KINDS)]))
def test_a_record_of_any_shape_has_a_lane_and_words(fields, kind):
    lane, words = describe(fields | kind)
    assert lane in ("client", "agent", "provider", "harness")
    assert words
