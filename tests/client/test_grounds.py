"""What a client's finding rests on in each version, and what a display of each kind can prove."""

import re

import pytest

from acp_conform.history.client.view import judged_side
from acp_conform.results.timeline import describe
from acp_conform.rules import RULES
from acp_conform.rules.catalogue import found_since
from tracing import CANCEL, ask, ends, finding, history_of, prompt, request, says, update, verdict, wire

SETTLED, END = {"kind": "settled"}, {"kind": "end"}
LOST = {"kind": "closed", "from": "agent"}
A, B, C, D = "mk1a2b3c4d", "mk5e6f7081", "mk92a3b4c5", "mkd6e7f809"
OPTIONS = [{"optionId": "y", "name": "Y", "kind": "allow_once"}]
ASK = request("agent", "session/request_permission", 7, sessionId="s", toolCall={}, options=OPTIONS)
WITHDRAW = wire("agent", method="$/cancel_request", params={"requestId": 7})
ALIVE = {"kind": "alive"}


def hello(version, info=None, **result):
    return ask("initialize", {"protocolVersion": version, **result}, protocolVersion=version, info=info)


def new(**params):
    return ask("session/new", {"sessionId": "s"}, cwd="/", **params)


def run(rule, control=(), tool="0.2.0", **observes):
    observes["control"] = {"text": True, **dict(control)}
    about = {"scenario": "own", "exercises": [f"client.{rule}"], "settings": {"show_wait": 5}}
    return {"kind": "header", "tool": tool, "side": "client", **about, "observes": observes}


def screen(text, **fields):
    return {"kind": "screen", "text": text, "command": 2, **fields}


UNKNOWN = ask("_acp-conform/x", -32603, "agent")


@pytest.mark.parametrize(
    ("rule", "version", "lines", "basis", "must_since"),
    [
        ("info", 1, [], "should", 2),
        ("info", 2, [], "must", 2),
        ("unknown-requests", 1, UNKNOWN, "should", 2),
        ("unknown-requests", 2, UNKNOWN, "must", 2),
        ("unknown-requests", 1, [UNKNOWN[0], 3, ALIVE], "must", 2),
        ("permission-cancelled", 1, [prompt(), ASK, 1, CANCEL, 3, ALIVE], "must", 1),
        ("permission-cancelled", 2, [prompt(), ASK, 1, CANCEL, WITHDRAW, 3, ALIVE], "should", 1),
        ("prompt-keys", 2, ask("session/prompt", idempotencyKey="1"), "should", 1),
    ],
)
def test_the_basis_is_that_of_the_sentence_in_that_version(rule, version, lines, basis, must_since):
    found = finding(f"client.{rule}", [*hello(version), *lines], "client")
    grounds = RULES[f"client.{rule}"].grounds(version, found)
    dated = found_since(f"client.{rule}", found, history_of([run(rule), *hello(version), *lines]), as_must=True)
    assert (found.outcome, grounds.basis, dated) == ("violated", basis, must_since)
    assert f"/v{version}/" in grounds.url


DELETES = {"capabilities": {"session": {"delete": {}}}}
FAILED = ask("initialize", -32602, protocolVersion=2)
STDIO = new(mcpServers=[{"type": "stdio"}])
TOOL = update("tool_call_update", toolCallId="t", title=A, status="in_progress")
LISTED = update("state_update", state="running", background=[{"type": "tool_call", "toolCallId": "t"}])
BACKGROUND = [*hello(2), prompt(), {"kind": "mock", "event": "background", "markers": [A, B]}, TOOL]
MARKED = [
    update("state_update", state="idle"),
    {"kind": "status", "state": "cancelled", "tools": [{"title": A, "status": "cancelled"}]},
    SETTLED,
]
LATER = ask("initialize", {"protocolVersion": 3}, protocolVersion=2)


@pytest.mark.parametrize(
    ("rule", "expected", "lines"),
    [
        ("capabilities", None, [*hello(2), *hello(2, **DELETES), *FAILED, *ask("session/delete")]),
        ("capabilities", "violated", [*hello(2, **DELETES), *hello(2), *ask("session/delete")]),
        ("capabilities", "violated", [*hello(2), *STDIO]),
        ("capabilities", None, [*hello(1), *STDIO]),
        ("capabilities", "violated", [*hello(2, authMethods=[]), *ask("auth/logout")]),
        ("capabilities", None, [*hello(2, authMethods=[{"methodId": "a"}]), *ask("auth/login")]),
        ("session-setup", "violated", [*FAILED, *ask("auth/login")]),
        ("session-setup", "passed", [*FAILED, *hello(2), *new()]),
        ("session-setup", "violated", [*hello(2), *new(), *hello(2)]),
        ("session-setup", "passed", [*hello(1), *new(), *hello(1)]),
        ("version-checked", "violated", [*LATER, *new()]),
        ("version-checked", None, [*LATER, *hello(1), *new()]),
        ("late-permission", None, [*hello(2), prompt(), CANCEL, ASK, 5, ALIVE]),
        ("late-permission", "violated", [*hello(2), prompt(), CANCEL, ASK, WITHDRAW, 5, ALIVE]),
        ("background-live", "minor", [*BACKGROUND, LISTED, CANCEL, *MARKED]),
        ("background-live", None, [*BACKGROUND, CANCEL, LISTED, *MARKED]),
    ],
)
def test_what_the_specification_allows_is_not_accused(rule, expected, lines):
    assert verdict(f"client.{rule}", lines, "client") == expected


@pytest.mark.parametrize(
    ("expected", "control", "observes"),
    [
        ("inconclusive", {"cancelled": False}, {"shows": {"cancelled": "Stopped"}}),
        ("not_applicable", {"cancelled": False}, {"status": True}),
        ("not_applicable", {}, {"status": True, "never_says": ["cancelled"]}),
    ],
)
def test_a_client_may_have_no_word_for_cancelled(expected, control, observes):
    lines = [run("confirms-cancel", control, **observes), prompt(), CANCEL, {"kind": "status", "state": "done"}]
    assert verdict("client.confirms-cancel", [*lines, SETTLED, END], "client") == expected


@pytest.mark.parametrize(
    ("expected", "since", "tool", "log", "waited"),
    [("violated", 2, "0.2.0", True, 5), ("inconclusive", 2, "0.1.0", None, 0), ("passed", 1, "0.2.0", None, 0)],
)
def test_an_error_in_a_log_was_not_shown(expected, since, tool, log, waited):
    printed = {"kind": "output", "text": "Error: closed", "action": "start", "command": 1, "log": log}
    lines = [run("reports-crash", tool=tool, shows={"error": "Error"}), prompt(), screen("Hello"), LOST, printed]
    found = finding("client.reports-crash", [*lines, waited, SETTLED, END], "client")
    assert (found.outcome, found_since("client.reports-crash", found, history_of(lines))) == (expected, since)


@pytest.mark.parametrize(
    ("expected", "whole", "split", "inexact"),
    [
        ("violated", "é€", "é", None),
        ("not_applicable", "é€", "é", True),
        ("not_applicable", "eE", "éE", None),
        ("violated", "eE", "\ufffd\ufffdE", None),
    ],
)
def test_characters_are_compared_only_on_a_faithful_display(expected, whole, split, inexact):
    sent = [says(f"{A} é€ {B}"), {"kind": "mock", "event": "split", "markers": [C, D]}, says(f"{C} é€ {D}")]
    shown = screen(f"{A} {whole} {B} {C} {split} {D}", inexact=inexact)
    lines = [run("split-characters"), prompt(), *sent, ends("end_turn"), shown, SETTLED, END]
    assert verdict("client.split-characters", lines, "client") == expected


@pytest.mark.parametrize(
    ("expected", "text", "source"),
    [("passed", A, None), ("violated", f"**{A}**", None), ("not_applicable", f"**{A}**", True)],
)
def test_a_status_text_serves_a_screen_rule(expected, text, source):
    turn = [prompt(), {"kind": "mock", "event": "bold", "markers": [A]}, says(f"**{A}**"), ends("end_turn")]
    lines = [run("markdown", markdown_source=source), *turn, {"kind": "status", "state": "done", "text": text}]
    assert verdict("client.markdown", [*lines, SETTLED, END], "client") == expected


def test_only_a_trace_that_is_all_a_mocks_own_is_about_the_client():
    started = {"kind": "mock", "event": "started"}
    assert judged_side(history_of([started, prompt()])) == "client"
    assert judged_side(history_of([prompt()])) is None
    assert judged_side(history_of([started, prompt(), prompt() | {"conn": 2}])) is None


@pytest.mark.parametrize("kind", ["screen", "output", "status"])
def test_evidence_quotes_a_state_and_the_agents_text_and_not_a_status_bar(kind):
    text = "\n".join(["main | 12:01 | 80% " * 20, f"Hello {A}", "Turn cancelled"])
    _, words = describe({"kind": kind, "text": text}, patterns=[re.compile("cancelled")])
    assert f"Turn cancelled / Hello {A}" in words
    assert "12:01" not in words
