"""Rules whose situations no scenario brings about: each violation, and the nearest correct behaviour."""

from functools import partial

import pytest

import tracing
from tracing import refusal, request, update, wire

MARKER = "mk00000001"
TRACEPARENT = f"00-{'a' * 32}-{'b' * 16}-01"
says = partial(tracing.says, messageId="m")
verdict = partial(tracing.verdict, step=1.0)


def state(name, on="s", **fields):
    return update("state_update", on, state=name, **fields)


def child(id="c", on="s", **fields):
    return update("subagent_update", on, sessionId=id, **fields)


def tool(*content):
    return update("tool_call", toolCallId="t", title="Run", content=list(content))


def option(*values, **fields):
    choices = [{"value": value, "name": value} for value in values]
    return {"id": "o", "name": "O", "type": "select", "currentValue": values[0], "options": choices, **fields}


def provider(event, **fields):
    return {"kind": "provider", "event": event, "turn": MARKER, "request": 1, **fields}


def opening(version=1, offers=None, **session):
    return [
        request("client", "initialize", "i", protocolVersion=version, clientCapabilities=offers or {}),
        wire("agent", id="i", result={"protocolVersion": version}),
        request("client", "session/new", "n", cwd="/w", mcpServers=[]),
        wire("agent", id="n", result={"sessionId": "s", **session}),
    ]


V1, V2 = opening(), opening(2)
LOAD, LOADED = request("client", "session/load", "l", sessionId="s"), wire("agent", id="l", result={})
PROMPT = [
    {"kind": "turn", "marker": MARKER},
    request("client", "session/prompt", "p", sessionId="s", prompt=[{"type": "text", "text": MARKER}]),
]


@pytest.mark.parametrize("side", ["agent", "client"])
@pytest.mark.parametrize(
    ("method", "id", "params", "expected"),
    [
        ("session/new", 1, {"_vendor": 1}, "violated"),
        ("session/new", 1, {"laterField": 1, "_meta": {"x_y": 1}}, "passed"),
        ("_vendor/call", 1, {"x_y": 1}, "passed"),
        ("session/new", None, {}, "minor"),
        ("session/new", 1.5, {}, "minor"),
        ("session/new", 1.0, {}, "passed"),
        ("session/new", 1, {"_meta": {"traceparent": "mine"}}, "minor"),
        ("session/new", 1, {"_meta": {"baggage": {"a": 1}}}, "minor"),
        ("session/new", 1, {"_meta": {"traceparent": TRACEPARENT, "baggage": "a=1", "tracestate": None}}, "passed"),
    ],
)
def test_reserved_names_and_ids(side, method, id, params, expected):
    assert verdict("wire.reserved", [request(side, method, id, **params)], side) == expected


@pytest.mark.parametrize(("asker", "side"), [("client", "agent"), ("agent", "client")])
@pytest.mark.parametrize(
    ("code", "expected"),
    [(-32001, "minor"), (-32801, "minor"), (-32002, "passed"), (-31999, "passed"), (400, "passed")],
)
def test_reserved_error_codes(asker, side, code, expected):
    assert verdict("wire.reserved", [request(asker, "_any"), refusal(side, code)], side) == expected


@pytest.mark.parametrize(("reason", "expected"), [("tired", "violated"), ("_tired", "passed"), (None, "passed")])
def test_a_stop_reason_of_its_own(reason, expected):
    assert verdict("wire.reserved", [*V2, state("idle", stopReason=reason)]) == expected


TO_CHILD = update("session_message", messageId="m", recipientSessionId="c")
CHILD_PROMPT = request("client", "session/prompt", sessionId="c", prompt=[])


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([*V1, child(), says(on="c"), child("d", on="c"), child(title="Again"), TO_CHILD], "passed"),
        ([*V1, says(on="c"), child()], "violated"),
        ([says(on="c"), child()], None),
        ([*V1, request("agent", "fs/read_text_file", sessionId="c", path="/a"), child()], "violated"),
        ([*V1, tool({"type": "session", "sessionId": "c"}), child()], "violated"),
        ([*V1, TO_CHILD, child()], "violated"),
        ([*V1, LOAD, TO_CHILD, child(), LOADED], "passed"),
        ([*V1, child("s")], "violated"),
        ([*V1, child(), child("s", on="c")], "violated"),
        ([*V1, child(), child("d"), child("d", on="c")], "violated"),
        ([*V1, child(), request("client", "session/fork", sessionId="s"), child(on="copy")], "passed"),
        ([*V1, child(), says(on="c", kind="user_message_chunk")], "minor"),
        ([*V1, child(), request("agent", "terminal/create", sessionId="c", command="ls")], "minor"),
        ([*V1, child(), request("agent", "terminal/create", sessionId="c", command="ls", cwd="/w")], "passed"),
        ([*V1, child(), update("config_option_update", "c", configOptions=[option("a", "b")])], "minor"),
        ([*V1, child(), update("config_option_update", "c", configOptions=[option("a")])], "passed"),
        ([*V1, child(), CHILD_PROMPT, wire("agent", id=9, result={"stopReason": "end_turn"})], "minor"),
        ([*V1, child(), CHILD_PROMPT, refusal("agent", -32602)], "passed"),
        ([*V2, child(), state("running", "c"), state("idle", "c")], "minor"),
        ([*V2, child(), state("running", "c")], "passed"),
        ([*V2, child(), state("running", "c"), child(state={"state": "running"})], "passed"),
    ],
)
def test_subagents(records, expected):
    assert verdict("session.subagents", records) == expected


def child_tool(status):
    return update("tool_call_update", "c", toolCallId="t", status=status)


RUNNING, STOPPED = child(state={"state": "running"}), child(state={"state": "idle", "stopReason": "cancelled"})
OPTIONS = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
ASKED = request("agent", "session/request_permission", sessionId="c", toolCall={"toolCallId": "t"}, options=OPTIONS)
ALLOWED = wire("client", id=9, result={"outcome": {"outcome": "selected", "optionId": "yes"}})


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([child_tool("pending"), ASKED, STOPPED, ALLOWED, child_tool("in_progress")], "violated"),
        ([child_tool("pending"), ASKED, STOPPED, ALLOWED, child_tool("failed")], "passed"),
        ([child_tool("in_progress"), ASKED, STOPPED, ALLOWED, child_tool("completed")], "passed"),
        ([child_tool("pending"), ASKED, ALLOWED, STOPPED, child_tool("completed")], None),
        ([LOAD, RUNNING, LOADED, child_tool("pending"), says()], "violated"),
        ([LOAD, RUNNING, LOADED, child_tool("pending"), RUNNING], "passed"),
        ([LOAD, RUNNING, child_tool("pending"), LOADED, says()], None),
    ],
)
def test_a_subagent_after_a_cancel_or_a_load(records, expected):
    assert verdict("subagent.state", [*V1, RUNNING, *records]) == expected


LISTED = state("idle", background=[{"type": "terminal", "terminalId": "x"}])
EXITED = update("terminal_update", terminalId="x", exitStatus={"exitCode": 0})


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([LISTED, EXITED, says()], "violated"),
        ([LISTED, EXITED, state("idle", background=[]) | {"t": 6.5}], "passed"),
        ([LISTED, EXITED], None),
        ([LISTED, says(), says()], None),
    ],
)
def test_ended_background_work_leaves_the_list(records, expected):
    assert verdict("state.background-current", [*V2, *records]) == expected


def by_url(id, url="https://example.com/a:b@c"):
    return request("agent", "elicitation/create", id, mode="url", elicitationId="e", url=url, message="Log in.")


def by_form(**field):
    return request(
        "agent", "elicitation/create", mode="form", message="Say.", requestedSchema={"properties": {"a": field}}
    )


COMPLETE = wire("agent", method="elicitation/complete", params={"elicitationId": "e"})


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([*V1, by_url(1), COMPLETE], "passed"),
        ([*V1, COMPLETE], "violated"),
        ([COMPLETE], None),
        ([by_url(1), by_url(2)], "violated"),
        ([by_url(1), wire("client", id=1, result={"action": "decline"}), by_url(2)], "passed"),
        ([by_url(1), wire("agent", method="$/cancel_request", params={"requestId": 1}), by_url(2)], "passed"),
        ([by_url(1, "https://me:word@example.com/")], "violated"),
        ([by_form(type="object")], "violated"),
        ([by_form(type="array", items={"type": "object"})], "violated"),
        ([by_form(type="array", items={"type": "string"})], "passed"),
        ([by_form(type="string", description="See [this](https://example.com).")], "minor"),
        ([by_form(type="string", description="Such as https://example.com")], "passed"),
    ],
)
def test_elicitations(records, expected):
    assert verdict("elicitation.valid", records) == expected


def compaction(id, *statuses):
    return [update("compaction_update", compactionId=id, status=status) for status in statuses]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (compaction("a", "failed", "in_progress"), "violated"),
        (compaction("a", "in_progress", "completed", "completed"), None),
        ([*compaction("a", "completed"), *compaction("b", "in_progress", "completed")], "passed"),
        ([*compaction("a", "completed"), LOAD, *compaction("a", "in_progress", "completed"), LOADED], None),
    ],
)
def test_compaction_ids(records, expected):
    assert verdict("compaction.unique-id", [*V1, *records]) == expected


FAILED = {"state": "idle", "stopReason": "error"}
ERROR = {"error": {"code": 1, "message": "It broke."}}
WORKS = child(state={"state": "running"})


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([*V2, state("running"), state("idle", stopReason="error")], "violated"),
        (
            [*V2, state("running"), state("idle", stopReason="error"), update("state_update", **FAILED, **ERROR)],
            "passed",
        ),
        ([*V2, state("idle", stopReason="error")], None),
        ([*V1, WORKS, child(state=FAILED)], "violated"),
        ([*V1, WORKS, child(state=FAILED | ERROR)], "passed"),
        ([*V1, LOAD, WORKS, child(state=FAILED), LOADED], None),
    ],
)
def test_a_failure_is_described(records, expected):
    assert verdict("error.described", records) == expected


def listed(root):
    entry = {"sessionId": "s", "cwd": "/w", "additionalDirectories": [root]}
    return [request("client", "session/list"), wire("agent", id=9, result={"sessions": [entry]})]


@pytest.mark.parametrize(("path", "expected"), [("here", "violated"), ("/here", None), ("C:\\here", None)])
def test_the_paths_of_plans_subagents_and_listed_sessions(path, expected):
    plan = update("plan_update", plan={"type": "markdown", "planId": "p", "content": "", "path": path})
    for records in ([plan], [child(), child(cwd=path)], [child(additionalDirectories=[path])], listed(path)):
        assert verdict("path.absolute", records) == expected


@pytest.mark.parametrize(
    ("paths", "expected"), [(["/x/a.txt"], "violated"), (["/w/./a.txt"], "passed"), (["/a.txt", "/w/a.txt"], "passed")]
)
def test_where_a_relative_path_leads(paths, expected):
    reads = [request("agent", "fs/read_text_file", sessionId="s", path=path) for path in paths]
    assert verdict("path.absolute", [provider("call", relative_to_cwd="/w/a.txt"), *reads]) == expected


@pytest.mark.parametrize(("offers", "expected"), [({}, "violated"), ({"subagents": {}}, None)])
def test_a_session_in_a_tool_call_needs_the_capability(offers, expected):
    records = [*opening(offers=offers), tool({"type": "session", "sessionId": "s"})]
    assert verdict("capability.respected", records) == expected


MADE = [request("agent", "terminal/create", sessionId="s"), wire("client", id=9, result={"terminalId": "x"})]
FREED = request("agent", "terminal/release", 10, sessionId="s", terminalId="x")
SHOWN = tool({"type": "terminal", "terminalId": "x"})


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([FREED, SHOWN], "violated"),
        ([SHOWN, FREED, SHOWN], "passed"),
        ([FREED, *MADE, SHOWN], "passed"),
        ([FREED, LOAD, SHOWN, LOADED], "passed"),
    ],
)
def test_a_terminal_is_embedded_before_its_release(records, expected):
    assert verdict("terminal.released", [*MADE, *records]) == expected


MODES = {"modes": {"currentModeId": "a", "availableModes": [{"id": "a", "name": "A"}]}}
OPTIONS = {"configOptions": [option("a", category="mode")]}
SET = request("client", "session/set_mode", sessionId="s", modeId="a")


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([*opening(**MODES), SET], "violated"),
        ([*opening(**OPTIONS), SET], "violated"),
        ([*opening(**MODES, **OPTIONS), SET], None),
        ([*opening(**MODES), update("config_option_update", **OPTIONS), SET], None),
        ([*opening(**MODES, configOptions=[option("a", category="thought_level")]), SET], None),
        ([*opening(2, **OPTIONS), SET], None),
    ],
)
def test_modes_are_offered_both_ways(records, expected):
    assert verdict("session.mode-sync", records) == expected


@pytest.mark.parametrize(("states", "expected"), [(["_busy"], "violated"), (["running", "_busy"], "passed")])
def test_a_state_of_its_own_is_no_substitute(states, expected):
    reply = [provider("request"), provider("text", markers=["mk0000000a"]), says("mk0000000a")]
    assert verdict("state.reported", [*V2, *PROMPT, *map(state, states), *reply]) == expected


@pytest.mark.parametrize(
    ("echoed", "starved", "expected"), [(True, False, "violated"), (True, True, "inconclusive"), (False, False, None)]
)
def test_an_inserted_prompt_is_answered_during_the_work(echoed, starved, expected):
    miss = {"kind": "wait", "for": "accepted", "turn": MARKER, "met": False, "starved": starved}
    echo = [says(MARKER, kind="user_message_chunk")] if echoed else []
    assert verdict("prompt.inserted", [*V2, *PROMPT, *echo, miss]) == expected


@pytest.mark.parametrize(("code", "expected"), [(-32603, "violated"), (-32800, "passed")])
def test_a_prompt_that_a_cancel_drops(code, expected):
    cancel = wire("client", method="session/cancel", params={"sessionId": "s"})
    records = [*V2, *PROMPT, provider("gated"), cancel, refusal("agent", code, "p")]
    assert verdict("stop.cancelled", records) == expected


@pytest.mark.parametrize(("code", "expected"), [(-32602, "violated"), (-32002, "passed"), (-32000, "inconclusive")])
def test_the_error_for_an_unknown_session(code, expected):
    prompt = request("client", "session/prompt", sessionId="acp-conform-unknown", prompt=[])
    assert verdict("session.unknown", [*V1, prompt, refusal("agent", code)]) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (refusal("agent", -32600), "passed"),
        (refusal("agent", -32603), "violated"),
        (wire("agent", id=9, result={"sessionId": "s"}), "violated"),
        ({"kind": "closed", "from": "agent"}, "violated"),
    ],
)
def test_a_request_before_initialize(answer, expected):
    assert verdict("init.early-request", [{"kind": "handshake"}, request("client", "session/new"), answer]) == expected


@pytest.mark.parametrize(
    ("advertised", "prompt", "expected"),
    [
        ({}, {"mode": "override", "content": []}, "violated"),
        ({"mode": {"override": {}}}, {"mode": "override", "content": []}, None),
        ({}, {"mode": "append", "content": [{"type": "_acp-conform-unknown"}]}, "violated"),
        ({}, {"mode": "_its-own", "content": [{"type": "image"}]}, None),
    ],
)
def test_a_system_prompt_that_is_accepted(advertised, prompt, expected):
    greeting = {"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"systemPrompt": advertised}}}
    made = [request("client", "session/new", systemPrompt=prompt), wire("agent", id=9, result={"sessionId": "s"})]
    assert verdict("session.system-prompt", [V1[0], wire("agent", id="i", result=greeting), *made]) == expected


@pytest.mark.parametrize(
    ("handshakes", "expected"), [([(7, 2), (2, 1)], "violated"), ([(7, 2), (2, 2)], None), ([(7, 1), (2, 1)], None)]
)
def test_an_offered_version_is_echoed(handshakes, expected):
    records = []
    for conn, (wanted, told) in enumerate(handshakes):
        pair = (
            request("client", "initialize", protocolVersion=wanted),
            wire("agent", id=9, result={"protocolVersion": told}),
        )
        records += [record | {"conn": conn} for record in pair]
    assert verdict("init.version", records) == expected
