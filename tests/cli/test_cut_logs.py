"""A log that is cut at any line draws no violation that the whole log does not."""

import json

import pytest

from acp_conform.history import fold
from acp_conform.rules import judge
from acp_conform.trace import logs
from tracing import ends, opened, prompt, refusal, request, says, update, verdict, wire

OPTIONS = [{"optionId": "o", "name": "O", "kind": "allow_once"}]


def call(status):
    return update("tool_call", toolCallId="t", title="Run", status=status)


def changed(**fields):
    return update("tool_call_update", toolCallId="t", **fields)


def asks(id):
    about = {"toolCallId": "t", "title": "Run"}
    return request("agent", "session/request_permission", id, sessionId="s", toolCall=about, options=OPTIONS)


def allows(id):
    return wire("client", id=id, result={"outcome": {"outcome": "selected", "optionId": "o"}})


def state(name, **fields):
    return update("state_update", state=name, **fields)


OTHER = request("client", "session/prompt", 7, sessionId="other", prompt=[])
WORKING = [*opened(2), prompt(), wire("agent", id=1, result={"messageId": "m"}), state("running")]
LEFT_OPEN = [*WORKING, changed(title="Watch", status="in_progress"), state("idle", stopReason="end_turn")]
V1 = {
    "a call of an earlier turn is updated": [
        *(prompt(), call("completed"), ends("end_turn")),
        *(prompt(id=2), changed(content=[]), ends("end_turn", 2)),
    ],
    "a call is announced after its permission": [
        *(prompt(), asks(5), allows(5), changed(status="in_progress"), call("completed"), ends("end_turn")),
    ],
    "a prompt overlaps another": [prompt(), says(), prompt(id=2), ends("cancelled", 2), ends("end_turn")],
    "a prompt's answer has the id of the agent's request": [
        *(OTHER, prompt(), call("pending"), asks(7), ends("end_turn", 7), allows(7)),
        *(changed(status="completed"), ends("end_turn")),
    ],
    "a permission's answer has the id of a prompt": [
        *(prompt(), call("completed"), asks(7), OTHER, allows(7), ends("end_turn", 7), ends("end_turn")),
    ],
    "a permission's error has the id of a prompt": [
        *(OTHER, asks(1), prompt(), call("pending"), refusal("client", -32603, 1)),
        *(changed(status="failed"), ends("end_turn"), ends("end_turn", 7)),
    ],
}
LOGS = {name: [*opened(), *records] for name, records in V1.items()}
LOGS["background work is not listed"] = [*LEFT_OPEN, changed(status="completed")]
LOGS["v2 allows a content type of one's own"] = [
    *opened(2),
    request("client", "session/prompt", sessionId="s", prompt=[{"type": "_sketch"}]),
    refusal("agent", -32602),
]


@pytest.fixture
def violations(tmp_path):
    def violations(records):
        (log := tmp_path / "log").write_text("".join(f"{json.dumps(record['message'])}\n" for record in records))
        judged = judge(fold(logs.read(log, print)))
        return {(each.side, each.rule.id, each.finding.cause) for each in judged if each.finding.outcome == "violated"}

    return violations


@pytest.mark.parametrize("name", LOGS)
def test_no_cut_accuses(violations, name):
    records = LOGS[name]
    whole = violations(records)
    for cut in range(1, len(records)):
        assert violations(records[cut:]) <= whole, f"from line {cut + 1}"
        assert violations(records[:cut]) <= whole, f"up to line {cut}"


def test_a_session_that_the_log_opens_is_judged_in_full(violations):
    found = violations([*opened()[2:], prompt(), changed(status="in_progress"), ends("cancelled")])
    assert {cause for _, _, cause in found} == {"update-first", "left-open", "cancelled"}


def test_what_a_late_log_holds_whole_is_still_found(violations):
    found = violations([prompt(), call("pending"), ends("end_turn"), prompt(id=2), ends("cancelled", 2)])
    assert {cause for _, _, cause in found} == {"left-open", "cancelled"}


@pytest.mark.parametrize(
    ("ending", "expected"),
    [([], "inconclusive"), ([{"kind": "closed", "from": "client"}], "violated"), ([{"kind": "end"}], "violated")],
)
def test_only_the_end_of_its_connection_shows_that_unlisted_work_was_left_open(ending, expected):
    assert verdict("tool.finalized", [*LEFT_OPEN, *ending]) == expected
