"""`show`, the logs of other programs, and what an excerpt holds."""

import json

import pytest

from support import invoke

INFO = {"name": "n", "version": "1"}
KEY = "sk-" + "a" * 30
PYTHON = f"failed with {KEY}\nTraceback (most recent call last):\n" + '  File "a.py", line 1\n' * 60 + "KeyError: 7\n"
NODE = "TypeError: x is not a function\n" + "    at step (/a.js:1:2)\n" * 60


def message(**fields):
    return {"jsonrpc": "2.0", **fields}


def update(**fields):
    return message(method="session/update", params={"sessionId": "s", "update": fields})


OPENING = [
    ("client", message(id=0, method="initialize", params={"protocolVersion": 1, "clientInfo": INFO})),
    ("agent", message(id=0, result={"protocolVersion": 1, "agentInfo": INFO})),
    ("client", message(id=1, method="session/new", params={"cwd": "/w", "mcpServers": []})),
    ("agent", message(id=1, result={"sessionId": "s"})),
    ("client", message(id=2, method="session/prompt", params={"sessionId": "s", "prompt": []})),
    ("agent", update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": "Hello"})),
]
END = ("agent", message(id=2, result={"stopReason": "end_turn"}))
ERROR = {"code": -32603, "message": "Internal error", "data": {"details": "x" * 200 + " the reason"}}
CRASH = [
    ("agent", update(sessionUpdate="tool_call", toolCallId="t", title="Run", status="pending")),
    ("client", message(method="session/cancel", params={"sessionId": "s"})),
    ("agent", message(id=2, error=ERROR)),
]
ASKED = {
    "sessionId": "s",
    "toolCall": {"toolCallId": "t"},
    "options": [{"optionId": "o", "name": "O", "kind": "allow_once"}],
}


@pytest.fixture
def on(tmp_path):
    def on(lines, command, *more, place=""):
        records = [{"from": each[0], "message": each[1]} if isinstance(each, tuple) else each for each in lines]
        text = lines if isinstance(lines, str) else "".join(f"{json.dumps(record)}\n" for record in records)
        (tmp_path / "log").write_text(text)
        return invoke(command, f"log{place}", *more, cwd=tmp_path)

    return on


def bare(lines):
    return [sent for _, sent in lines]


@pytest.mark.parametrize(("stack", "error"), [(PYTHON, "KeyError: 7"), (NODE, "TypeError: x")], ids=["python", "node"])
def test_a_crash_is_one_finding_with_its_reason_and_its_stack_trace(on, stack, error):
    stderr = [{"kind": "stderr", "text": text} for text in (stack[:20], stack[20:], "later chatter\n")]
    cancelled = [*OPENING, *CRASH, *stderr]
    outcome = on(cancelled, "check")
    assert outcome.stdout.count("FAIL") == 1
    for part in ("the reason", error):
        assert part in outcome.stdout
    assert "aaaaa" not in outcome.stdout + json.dumps(outcome.data["results"][0]["checks"])
    assert "chatter" not in outcome.stdout


def test_a_stack_trace_that_two_findings_share_is_printed_once(on):
    flawed = ("agent", update(sessionUpdate="tool_call", toolCallId="u", title="Run", status="completed", kind=41))
    lines = [*OPENING, flawed, *CRASH, {"kind": "stderr", "text": PYTHON}]
    printed = on(lines, "check").stdout
    assert (printed.count("KeyError: 7"), printed.count("the same stack trace")) == (1, 1)
    assert "the same stack trace" not in on(lines, "check", "-v").stdout


def test_an_excerpt_has_the_field_that_decides(on):
    flawed = update(sessionUpdate="tool_call", toolCallId="t", title="Run", status="completed", kind=41)
    assert '"kind": 41' in on([*OPENING, ("agent", flawed), END], "check").stdout


def test_show_prints_every_line_and_one_place_in_full(on):
    assert [line.split()[:2] for line in on([*OPENING, END], "show").stdout.splitlines()] == [
        [str(number), side] for number, (side, _) in enumerate([*OPENING, END], 1)
    ]
    assert '"stopReason": "end_turn"\n' in on([*OPENING, END], "show", place=":7").stdout
    beyond = on(OPENING, "show", place=":70")
    assert (beyond.code, "no record on line 70" in beyond.stderr) == (2, True)


def test_show_requests_says_each_part_once_and_what_the_model_answered(on):
    def asked(number, messages, parts):
        stored = {"model": "m", "instructions": "i", "tools": "t", "messages": messages, "parts": parts}
        fields = {"request": number, "dialect": "openai", "stream": True, "messages": [], "usage": None}
        return {"kind": "provider", "event": "request", **fields, "stored": stored}

    first = asked(1, ["a"], {"i": f"Be brief, {KEY}", "t": ["shell"], "a": {"role": "user", "text": "Go"}})
    said = {"kind": "provider", "event": "text", "request": 1, "markers": [], "text": "Done"}
    lines = [*OPENING, first, said, asked(2, ["a", "b"], {"b": {"role": "user", "text": "Again"}})]
    text = on(lines, "show", "--requests").stdout
    assert [text.count(part) for part in ("Be brief", "tools: shell", "user: Go", '"Done"', "Again")] == [1] * 5
    assert KEY not in text
    assert "Be brief" in on(lines, "show", place=":9").stdout
    assert on(OPENING, "show", "--requests").code == 2


def test_bare_lines_get_the_verdicts_of_their_trace_though_both_sides_use_one_id(on):
    permission = [
        ("agent", message(id=2, method="session/request_permission", params=ASKED)),
        ("client", message(id=2, result={"outcome": {"outcome": "selected", "optionId": "o"}})),
    ]
    lines = [*OPENING, *permission, END]
    of_log, of_trace = (on(each, "check").data["results"][0]["checks"] for each in (bare(lines), lines))
    assert of_log == [check for check in of_trace if check["rule"] != "wire.framing"] != of_trace


def test_a_line_that_either_side_may_have_sent_accuses_nobody(on):
    odd = [message(id=5, method="_x/y"), message(id=5, result=1), message(id=9, result={}), "a log line"]
    outcome = on([*bare(OPENING), *odd, END[1]], "check")
    assert (outcome.code, outcome.findings) == (0, set())
    assert "log:7 is not judged, as the log does not tell who sent it" in outcome.stderr


def test_an_error_that_may_answer_either_side_ends_the_judging(on):
    again = message(id=3, method="session/prompt", params={"sessionId": "s", "prompt": []})
    asked = message(id=2, method="session/request_permission", params=ASKED)
    outcome = on([*bare(OPENING), asked, message(id=2, error=ERROR), again], "check")
    assert (outcome.code, outcome.rules("fail", "warn")) == (3, set())
    assert "either side" in outcome.stderr


@pytest.mark.parametrize("cut", range(1, 5))
def test_a_log_that_begins_late_accuses_nobody(on, cut):
    assert on(bare([*OPENING, END])[cut:], "check").rules("fail", "warn") == set()


def test_a_log_without_its_handshake_is_not_judged_by_the_wrong_version(on):
    lines = [
        OPENING[4][1],
        message(id=2, result={"messageId": "m"}),
        update(sessionUpdate="state_update", state="idle"),
    ]
    outcome = on(lines, "check")
    assert (outcome.code, "which version" in outcome.stderr) == (2, True)
    assert "state_update" in on(lines, "show").stdout


def test_zeds_log_is_read_with_its_errors_and_stderr(on):
    def entry(side, sent):
        kind = "notification" if "id" not in sent else "request" if "method" in sent else "response"
        body = next(sent[key] for key in ("params", "result", "error") if key in sent)
        direction = "incoming" if side == "agent" else "outgoing"
        return {
            "_direction": direction,
            "_type": kind,
            "id": sent.get("id"),
            "method": sent.get("method", "x"),
            "params": body,
        }

    stderr = {"_direction": "stderr", "_type": "stderr", "id": None, "method": "stderr", "params": "It broke"}
    log = json.dumps([stderr, *(entry(*line) for line in [*OPENING, *CRASH])], indent=2)
    outcome = on(log, "check")
    assert outcome.findings == on([*OPENING, *CRASH], "check").findings != set()
    assert "It broke" in outcome.stdout
    partial = on(log[:-30], "check")
    assert (partial.code, "log:10 is not judged, as it is shortened" in partial.stderr) == (3, True)
