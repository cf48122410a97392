"""A scenario's own method can pass wire.unknown-method, and can never fail it."""

import pytest

from acp_conform.protocol.sentinels import BARRIER, PING
from tracing import ask, finding

RULE = "wire.unknown-method"


def judged(*records):
    return finding(RULE, [{"kind": "header", "side": "agent", "exercises": [RULE]}, *records, {"kind": "end"}])


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (ask("_vendor/nothing", -32601), "passed"),
        (ask("vendor/nothing", -32601), "passed"),
        (ask("_vendor/real") + ask("_vendor/nothing", -32601), "passed"),
        (ask("_vendor/real") + ask("_acp_conform/unknown", -32601), "passed"),
        (ask("_vendor/nothing", -32601) + ask("_acp_conform/unknown"), "violated"),
        (ask("acp_conform/unknown", -32603), "violated"),
        (ask(PING, -32601) + ask(BARRIER, -32601) + ask("session/load", -32601), "inconclusive"),
    ],
)
def test_which_requests_count(records, expected):
    assert judged(*records).outcome == expected


@pytest.mark.parametrize("answer", [{"served": True}, -32602, -32603])
def test_any_other_answer_to_a_vendor_method_says_what_to_send(answer):
    found = judged(*ask("_vendor/perhaps", answer))
    assert found.outcome == "inconclusive"
    assert "Send _acp_conform/unknown" in found.message
