"""Client rules on bare recordings, a few lines each: above all, what must not be held against a client."""

from typing import Any

import pytest

from acp_conform.rules import judge
from tracing import CANCEL, ends, history_of, prompt, says, update, verdict, wire

SESSION = {"sessionId": "s"}
OPTIONS = [{"optionId": "y", "name": "Y", "kind": "allow_once"}, {"optionId": "n", "name": "N", "kind": "reject_once"}]


def answer(**outcome: str) -> dict[str, Any]:
    return wire("client", id=7, result={"outcome": outcome})


def hello(**capabilities: Any) -> list[dict[str, Any]]:
    result = {"protocolVersion": 1, "agentCapabilities": capabilities}
    return [
        wire("client", id=0, method="initialize", params={"protocolVersion": 1}),
        wire("agent", id=0, result=result),
    ]


def screen(text: str) -> dict[str, Any]:
    return {"kind": "screen", "text": text}


def status(state: str, **fields: Any) -> dict[str, Any]:
    return {"kind": "status", "state": state, **fields}


ASK = wire("agent", id=7, method="session/request_permission", params=SESSION | {"toolCall": {}, "options": OPTIONS})
WITHDRAW = wire("agent", method="$/cancel_request", params={"requestId": 7})
GAVE_UP = wire("client", id=7, error={"code": -32800, "message": "Cancelled"})
CANCELLED, ALLOWED = answer(outcome="cancelled"), answer(outcome="selected", optionId="y")
CLOSED, LOST = ({"kind": "closed", "from": side} for side in ("client", "agent"))
STOP, SETTLED = {"kind": "user", "action": "cancel"}, {"kind": "settled"}
SHOWS = {"kind": "shows", "patterns": {"cancelled": "cancelled", "error": "Error"}}
TOOL = update("tool_call", toolCallId="t", title="Build mk0000000b", status="in_progress")
LATE = says("mk0000000a")
IMAGE = wire("client", id=1, method="session/prompt", params=SESSION | {"prompt": [{"type": "image"}]})
NEW = wire("client", id=1, method="session/new", params={"cwd": "C:\\project", "mcpServers": []})
ECHO = {"kind": "output", "text": '{"jsonrpc": "2.0", "text": "mk0000000a"}\n'}
OTHER = {"conn": 2}
ALIVE = {"kind": "alive"}
DONE = update("tool_call_update", toolCallId="t", status="completed")
FINISHED_LATE = [prompt(), TOOL, CANCEL, DONE, LATE, ends("end_turn")]
ESCAPE = says("mk00000001 mk00000002\x1b[10Dmk00000003")


def stored(tool: str, text: str = "mk0000000a") -> dict[str, Any]:
    return status("done", text=text, tools=[{"title": "Build mk0000000b", "status": tool}])


# A number moves the clock on by that many seconds.
CASES = {
    "permission-cancelled": [
        ("passed", [prompt(), ASK, 1, CANCEL, CANCELLED]),
        ("passed", [prompt(), ASK, 1, CANCELLED, CANCEL]),
        ("passed", [prompt(), ASK, 1, CANCEL, WITHDRAW, GAVE_UP]),
        ("violated", [prompt(), ASK, 1, CANCEL, GAVE_UP]),
        ("violated", [prompt(), ASK, 1, CANCEL, ALLOWED]),
        ("violated", [prompt(), ASK, 1, CANCEL, 3, CLOSED]),
        ("inconclusive", [prompt(), ASK, 1, CANCEL, ends("cancelled")]),
        ("violated", [prompt(), ASK, 60, ALIVE, CANCEL, 2.2, ALIVE]),
        ("inconclusive", [prompt(), ASK, 60, ALIVE, CANCEL, 1, ALIVE]),
        (None, [prompt(), ASK, 1, wire("client", id=3, method="session/close", params=SESSION), GAVE_UP]),
        (None, [prompt(), ASK, 1, CANCEL, CLOSED, 9, prompt() | OTHER]),
        (None, [prompt(), ASK, 1, ALLOWED, 1, CANCEL]),
        (None, [prompt(), ASK, 0.01, CANCEL, answer(outcome="selected", optionId="n")]),
    ],
    "late-permission": [
        ("passed", [prompt(), CANCEL, ASK, CANCELLED]),
        ("passed", [prompt(), CANCEL, ASK, 1, CLOSED]),
        ("violated", [prompt(), CANCEL, ASK, ALLOWED]),
        ("violated", [prompt(), CANCEL, ASK, 3, CANCELLED]),
        ("inconclusive", [prompt(), CANCEL, ASK, 9, prompt() | OTHER, ALIVE | OTHER]),
        ("violated", [prompt(), CANCEL, ASK, 2.2, ALIVE]),
        (None, [prompt(), ASK, 0.01, CANCEL, CANCELLED]),
        (None, [prompt(), CANCEL, ends("cancelled"), prompt(id=2), ASK, ALLOWED]),
    ],
    "no-overlap": [
        ("violated", [prompt(), CANCEL, prompt(id=2)]),
        (None, [prompt(), CANCEL, ends("cancelled"), prompt(id=2)]),
        ("violated", [prompt(), CANCEL, prompt(id=2), 5, LOST]),
        (None, [prompt(), CANCEL, prompt(id=2), LOST]),
        (None, [prompt(), CANCEL, prompt() | OTHER]),
        (None, [prompt(), prompt(id=2)]),
    ],
    "cancel-sent": [
        ("passed", [prompt(), STOP, CANCEL, CANCEL]),
        ("violated", [prompt(), STOP, CLOSED]),
        ("violated", [prompt(), STOP, wire("client", method="session/cancel", params={"sessionId": "other"})]),
        ("inconclusive", [prompt(), STOP, ends("end_turn")]),
        ("inconclusive", [prompt(), STOP, CLOSED | {"killed": True}]),
        (None, [prompt(), ends("end_turn"), STOP, CLOSED]),
        (None, [prompt(), STOP, LOST, CLOSED]),
    ],
    "confirms-cancel": [
        ("violated", [prompt(), CANCEL, status("cancelled")]),
        ("violated", [prompt(), CANCEL, status("cancelled"), 2, ends("cancelled")]),
        ("violated", [SHOWS, prompt(), STOP, screen("cancelled"), CANCEL, screen("busy"), ends("end_turn")]),
        ("passed", [prompt(), CANCEL, status("stopping"), SETTLED]),
        ("passed", [SHOWS, prompt(), TOOL, CANCEL, screen("Build mk0000000b cancelled"), SETTLED]),
        (None, [prompt(), CANCEL, ends("cancelled"), status("cancelled"), SETTLED]),
        (None, [SHOWS, screen("cancelled"), prompt(), CANCEL, screen(""), screen("cancelled"), SETTLED]),
        (None, [prompt(), CANCEL, screen("cancelled"), SETTLED]),
    ],
    "late-output": [
        ("passed", [prompt(), CANCEL, LATE, ends("end_turn"), screen("mk0000\n000a"), screen(""), SETTLED]),
        ("violated", [prompt(), CANCEL, LATE, ends("end_turn"), status("done", text=""), SETTLED]),
        ("violated", [prompt(), CANCEL, LATE, ends("end_turn"), status("stopping", text="mk0000000a"), SETTLED]),
        ("violated", [prompt(), CANCEL, LATE, ends("end_turn"), ECHO, SETTLED]),
        ("inconclusive", [prompt(), CANCEL, LATE, ends("end_turn"), screen(""), SETTLED | {"starved": True}]),
        (None, [prompt(), CANCEL, 5, LATE, ends("end_turn"), screen(""), SETTLED]),
        (None, [prompt(), CANCEL, screen(""), SETTLED, LATE, ends("end_turn")]),
        (None, [prompt(), CANCEL, LATE, ends("end_turn"), SETTLED]),
    ],
    "reports-disconnect": [
        ("passed", [prompt(), CANCEL, LOST, status("failed"), SETTLED]),
        ("violated", [prompt(), CANCEL, LOST, status("abandoned"), SETTLED]),
        ("inconclusive", [SHOWS, screen("Error"), prompt(), CANCEL, LOST, screen("Error"), SETTLED]),
        (None, [prompt(), CANCEL, CLOSED, LOST, status("abandoned"), SETTLED]),
    ],
    "usage-omitted": [
        ("passed", [prompt(), ends("end_turn"), status("done", usage=None), SETTLED]),
        ("violated", [prompt(), ends("end_turn"), status("done", usage={"totalTokens": 0}), SETTLED]),
        (None, [prompt(), ends("end_turn"), status("done"), SETTLED]),
    ],
    "late-tools": [
        ("passed", [*FINISHED_LATE, stored("completed"), SETTLED]),
        ("violated", [*FINISHED_LATE, stored("cancelled"), SETTLED]),
        (None, [*FINISHED_LATE, stored("cancelled", text=""), SETTLED]),
    ],
    "control-sequences": [
        ("violated", [prompt(), ESCAPE, screen("mk00000001 mk00000003")]),
        ("passed", [prompt(), ESCAPE, screen("mk00000001 mk00000002^[[10Dmk00000003")]),
        (None, [prompt(), ESCAPE, screen("mk00000001 mk00000002")]),
        (None, [prompt(), ESCAPE, {"kind": "output", "text": "mk00000001 mk00000003"}]),
    ],
    "capabilities": [
        ("passed", [*hello(promptCapabilities={"image": True}), IMAGE]),
        ("violated", [*hello(promptCapabilities={"image": False}), IMAGE]),
        (None, [*hello(sessionCapabilities={"close": {}}), wire("client", id=1, method="session/close")]),
        (None, [IMAGE]),
    ],
    "session-setup": [
        ("passed", [*hello(), NEW]),
        ("violated", [NEW, *hello()]),
        (None, [NEW]),
    ],
}


@pytest.mark.parametrize(
    ("rule", "expected", "lines"),
    [pytest.param(rule, *case, id=f"{rule}-{n}") for rule in CASES for n, case in enumerate(CASES[rule])],
)
def test_verdict(rule, expected, lines):
    assert verdict(f"client.{rule}", lines, "client") == expected


@pytest.mark.parametrize("junk", [None, 3, "x", [], [None], {"cancelled": "("}, {"a": {}}])
def test_observations_of_the_wrong_shape_are_survived(junk):
    keys = ("action", "marker", "markers", "text", "command", "state", "tools", "usage", "asked", "patterns", "conn")
    notes = [{"kind": kind, **dict.fromkeys(keys, junk)} for kind in ("user", "screen", "output", "status", "shows")]
    notes += [{"kind": "mock", "event": event, "markers": junk, "conn": junk} for event in ("stale", "replay", "split")]
    notes += [
        status("done", text=junk, tools=junk, usage=junk, asked=junk),
        {"kind": "wait", "met": False, "for": junk},
    ]
    records = [prompt(), TOOL, CANCEL, *notes, LATE, prompt(id=2), ends("end_turn"), *notes, SETTLED]
    outcomes = {judged.rule.id: judged.finding.outcome for judged in judge(history_of(records))}
    assert outcomes["client.no-overlap"] == "violated"


def header(tool, rule, **facts):
    observes = {"control": facts, "status": True}
    return {"kind": "header", "tool": tool, "side": "client", "exercises": [rule], "observes": observes}


UNTITLED = wire("agent", id=0, result={"protocolVersion": 1, "agentInfo": {"name": "mock", "version": "0"}})


@pytest.mark.parametrize(
    ("rule", "event", "lines"),
    [
        ("client.late-output", "answers-late", [prompt(), CANCEL, CLOSED]),
        ("client.usage-omitted", "no-usage", [prompt(), ends("end_turn"), status("failed"), SETTLED]),
        ("client.agent-name", "no-title", [hello()[0], UNTITLED, prompt(), ends("end_turn"), screen(""), SETTLED]),
    ],
)
def test_a_mocks_note_decides_and_a_promise_stands_for_it_only_in_a_trace_of_the_first_release(rule, event, lines):
    def blamed(tool, promised, *notes):
        return verdict(rule, [header(tool, promised, clean=True, title=True), *notes, *lines], "client") == "violated"

    assert blamed("0.2.0", "client.info", {"kind": "mock", "event": event})
    assert not blamed("0.2.0", rule)
    assert blamed("0.1.0", rule)
    assert not blamed("0.1.0", "client.info")


def test_a_recording_may_end_right_after_its_cancel():
    lines = [prompt(), {"kind": "mock", "event": "answers-late"}, CANCEL, CLOSED]
    assert verdict("client.late-output", lines, "client") is None
