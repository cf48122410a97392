"""What the specification allows is not accused, and each finding has the basis of the sentence that it rests on."""

import pytest

from acp_conform.rules import RULES
from tracing import (
    ASKED,
    CANCEL,
    ask,
    causes,
    ends,
    finding,
    opened,
    prompt,
    provider,
    refusal,
    request,
    says,
    scripted,
    update,
    verdict,
    wire,
)

V1 = opened(agentCapabilities={"loadSession": True, "sessionCapabilities": {"close": {}, "list": {}, "delete": {}}})
V2 = opened(2, capabilities={"session": {}})
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]


def state(name, **fields):
    return update("state_update", state=name, **fields)


def tool(status, kind="tool_call_update", id="t", **fields):
    return update(kind, toolCallId=id, status=status, **{"title": "Work"} | fields)


def keyed(id):
    return request("client", "session/prompt", id, sessionId="s", prompt=[], idempotencyKey="key")


def accepted(id, message="m"):
    return wire("agent", id=id, result={"messageId": message})


WORKING = [*V2, prompt(), accepted(1), state("running")]
LISTED = [{"type": "tool_call", "toolCallId": "t"}]
CANCELLED = [prompt(), says(messageId="m"), tool("pending", "tool_call"), CANCEL, ends("cancelled")]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([0.5, says()], ["text"]),
        ([30, says(messageId="m")], ["text"]),
        ([30, tool("failed")], ["tool-update"]),
        ([says(), tool("failed")], ["text", "tool-update"]),
        ([30, says(), tool("pending", "tool_call", "new")], []),
        ([*ask("session/set_config_option"), says()], []),
    ],
)
def test_what_follows_a_cancelled_turn_is_its_own_only_if_something_ties_it_to_it(after, expected):
    assert causes("cancel.quiet", [*CANCELLED, *after]) == expected


@pytest.mark.parametrize(("listed", "expected"), [({}, []), ({"background": []}, ["tool-update"])])
def test_v2_work_may_outlive_a_cancel_where_there_is_no_list(listed, expected):
    records = [
        *WORKING,
        tool("in_progress"),
        CANCEL,
        state("idle", stopReason="cancelled", **listed),
        9,
        tool("failed"),
    ]
    assert causes("cancel.quiet", records) == expected
    assert bool(causes("tool.finalized", records)) == bool(expected)


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        ([state("running", background=[]), tool("completed"), state("idle", background=[])], []),
        ([state("running", background=[]), state("idle", background=LISTED)], []),
        ([state("running", background=[]), state("idle", background=[])], ["unlisted-while-live"]),
        ([tool("completed"), state("idle", background=[]), state("running")], ["list-dropped"]),
        ([state("_thinking")], []),
    ],
)
def test_background_work_may_become_foreground_work(then, expected):
    assert causes("state.background", [*V2, tool("in_progress"), state("idle", background=LISTED), *then]) == expected


def test_a_retry_of_a_pending_prompt_is_the_same_prompt():
    records = [*V2, keyed(1), keyed(2), update("user_message", messageId="m"), accepted(1)]
    assert verdict("prompt.inserted", [*records, accepted(2)]) == "passed"
    assert causes("prompt.idempotent", [*records, accepted(2, "other")]) == ["inserted-twice"]


@pytest.mark.parametrize("how", ["session/close", "session/delete"])
def test_a_session_that_is_gone_is_owed_only_an_error(how):
    assert causes("session.close", [*V1, *ask(how), *ask("session/close", -32002)]) == []
    assert (
        causes("prompt.idempotent", [*V2, keyed(1), accepted(1), *ask(how), keyed(2), refusal("agent", -32002, 2)])
        == []
    )


def test_a_loaded_session_can_be_closed():
    assert causes("session.close", [*V1[:2], *ask("session/load"), *ask("session/close", -32603)]) == ["refused"]


@pytest.mark.parametrize(("answer", "expected"), [({"protocolVersion": 2}, []), (-32602, ["elicitation.url"])])
def test_the_latest_successful_initialize_counts(answer, expected):
    again = ask("initialize", answer, protocolVersion=2, capabilities={"elicitation": {"url": {}}})
    asks = request("agent", "elicitation/create", sessionId="s", mode="url")
    assert causes("capability.respected", [*V2[:2], *again, asks]) == expected


def test_an_early_request_that_is_served_after_initialize_proves_nothing():
    early = [{"kind": "handshake"}, request("client", "session/list")]
    served = wire("agent", id=9, result={"sessions": []})
    assert verdict("init.early-request", [*early, *V1[:2], served]) == "inconclusive"
    assert verdict("init.early-request", [*early, served, *V1[:2]]) == "violated"


@pytest.mark.parametrize(
    ("rule", "records", "basis"),
    [
        ("cancel.timely", [prompt(), CANCEL, 15, ends("cancelled")], "should"),
        ("cancel.timely", [prompt(), CANCEL, 15, says()], "must"),
        ("cancel.timely", [prompt(), CANCEL, 61, {"kind": "alive"}], "must"),
        ("wire.reserved", [*V1, *ask("session/list", -32099)], "should"),
        ("wire.reserved", [*V1, request("agent", "_x", None)], "should"),
        ("wire.reserved", [*V2, request("agent", "_x", None)], "must"),
        ("wire.framing", [*V2, {"from": "agent", "message": [says()["message"]]}], "must"),
        ("wire.schema", [prompt(), ends("finished")], "must"),
        ("wire.schema", [prompt(), ends("end_turn", usage={"totalTokens": "many"})], "practice"),
        ("session.list", [*V1, *ask("session/list", -32601)], "must"),
        ("session.replay", [*V2, *ask("session/resume", -32601, replayFrom={"type": "start"})], "must"),
        ("stop.mapping", scripted(ASKED, provider("done", outcome="max_tokens"), ends("end_turn")), "must"),
        ("stop.mapping", scripted(ASKED, provider("done", outcome="refusal"), ends("end_turn")), "practice"),
        ("turn.completes", scripted(refusal("agent", -32603, 1)), "practice"),
        ("turn.completes", scripted({"kind": "closed", "from": "agent"}), "must"),
    ],
)
def test_a_finding_has_the_basis_of_its_own_sentence(rule, records, basis):
    found, version = finding(rule, records), 2 if V2[0] in records else 1
    assert (found.outcome, RULES[rule].grounds(version, found).basis) == ("violated", basis)
    assert basis != "must" or (RULES[rule].can_break_must(version) and not found.minor)


def test_only_what_the_stable_schema_accepts_is_called_unstable():
    assert finding("wire.schema", [prompt(), ends("end_turn", usage={"totalTokens": "many"})]).unstable
    assert not finding("wire.schema", [prompt(), ends("finished")]).unstable


def permission(answer, id="t", title="Work"):
    outcome = {"outcome": "cancelled"} if answer == "cancelled" else {"outcome": "selected", "optionId": answer}
    call = {"toolCallId": id, "title": title}
    return ask("session/request_permission", {"outcome": outcome}, "agent", toolCall=call, options=OPTIONS)


A, B = "mk0000000a", "mk0000000b"
TWO_COMMANDS = [ASKED, *(provider("call", id=f"call_{marker}", run="ok", marker=marker) for marker in (A, B))]


def ran(marker):
    return {"kind": "command", "event": "started", "marker": marker}


@pytest.mark.parametrize(
    ("records", "expected", "cause"),
    [
        ([*permission("cancelled")], "passed", ""),
        ([*permission("cancelled"), ran(A), ran(B)], "violated", "ran-all"),
        ([*permission("cancelled", title=A), ran(B)], "violated", "ran-waiting-command"),
        ([*permission("cancelled", title=A), *permission("allow_once", "u", B), ran(B)], "minor", "went-on"),
        ([*permission("reject_once", title=A), *permission("allow_once", "u", B), ran(B)], "passed", ""),
    ],
)
def test_commands_that_wait_behind_a_refused_permission(records, expected, cause):
    records = scripted(*TWO_COMMANDS, *records, ends("end_turn"))
    assert (verdict("permission.respected", records), finding("permission.respected", records).cause) == (
        expected,
        cause,
    )


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([tool("pending", "tool_call"), *permission("allow_once"), tool("completed")], []),
        ([*permission("allow_once"), tool("in_progress", "tool_call")], []),
        ([*permission("allow_once"), tool("completed")], ["permission-only"]),
        ([*permission("reject_once", title=A)], ["permission-only"]),
        ([*permission("allow_once", title="Trust this folder?")], []),
        ([tool("failed"), tool("pending", "tool_call")], ["update-first"]),
    ],
)
def test_only_a_tool_call_announces_a_call(records, expected):
    records = scripted(*TWO_COMMANDS, *records, ends("end_turn"))
    assert causes("tool.announced", records) == expected
    assert causes("tool.unique-id", records) == []
