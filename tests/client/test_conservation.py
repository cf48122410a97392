"""The laws on what a client shows, sends and serves: each kind of damage, and the nearest thing that is allowed."""

import pytest

from tracing import CANCEL, ask, ends, finding, opened, prompt, request, says, update, wire

A, B, C, D = "mk1a2b3c4d", "mk5e6f7081", "mk92a3b4c5", "mkd6e7f809"
SETTLED, CLOSED = {"kind": "settled"}, {"kind": "closed", "from": "client"}
DONE = ends("end_turn")


def screen(text, **fields):
    return {"kind": "screen", "text": text, **fields}


def output(text, **fields):
    return {"kind": "output", "text": text, **fields}


def status(state, **fields):
    return {"kind": "status", "state": state, **fields}


def note(event, **fields):
    return {"kind": "mock", "event": event, **fields}


def header(control=(), **observes):
    facts = {"text": True, **dict(control)}
    return {"kind": "header", "side": "client", "scenario": "own", "observes": {"control": facts, **observes}}


def result(rule, lines):
    """The outcome, or a violation's cause, with a question mark if it only warns."""
    found = finding(f"client.{rule}", lines, "client")
    return found and (found.cause + "?" * found.minor if found.outcome == "violated" else found.outcome)


CHUNKS = [A, " no", " no", " tea", "pot", " ", B, " sun", "set ", "moon", "light ", C]
WHOLE = "".join(CHUNKS)


@pytest.mark.parametrize(
    ("expected", "shown"),
    [
        ("passed", [screen(WHOLE)]),
        ("passed", [screen(f"│{A} no no tea│ files\n│pot {B[:4]}\n{B[4:]} sunset\nmoonlight {C}│")]),
        ("passed", [screen(f"{WHOLE}\nlast message: {A} no")]),
        ("passed", [screen(f"{C} {A}"), screen(WHOLE), screen("scrolled away")]),
        ("passed", [status("done", text=WHOLE)]),
        ("passed", [screen(f"mMkla2b3c4d nono tcapot {B} sunset mk92a3b4eS", inexact=True)]),
        ("spaces-lost", [screen(WHOLE.replace("pot ", "pot"))]),
        ("lost", [output(WHOLE.replace(" no no", " no"))]),
        ("lost", [screen(WHOLE.replace(B, ""))]),
        ("lost", [screen(WHOLE.replace(C, ""))]),
        ("lost", [output(WHOLE, log=True), screen("")]),
        ("reordered", [screen(f"{B} {A} {C}", inexact=True)]),
        ("doubled", [output(WHOLE.replace(B, B + B))]),
        ("repeated?", [output(WHOLE), output(WHOLE)]),
        ("words-broken?", [output("\n".join(CHUNKS))]),
        (None, [screen(f"{B} sunset moonlight {C}")]),  # the start may have scrolled past
        (None, [output(f"{A}\r{A} no no teapot {B}\r{WHOLE}")]),
    ],
)
def test_a_reply_in_chunks(expected, shown):
    assert result("reply-intact", [header(), prompt(), *map(says, CHUNKS), DONE, *shown, SETTLED]) == expected


@pytest.mark.parametrize(("expected", "more"), [("lost", []), (None, [says(" and on" * 100)])])
def test_text_that_vanishes_below_the_prompt_is_lost_unless_it_can_have_scrolled(expected, more):
    shown = [screen(f"{D} {A}"), screen(f"{D} {B} {C}"), SETTLED]
    assert result("reply-intact", [header(), prompt(D), *map(says, CHUNKS), *more, DONE, *shown]) == expected


def test_a_stopped_reply_may_be_shown_in_part():
    lines = [header(), prompt(), *map(says, CHUNKS), CANCEL, DONE, screen(A), SETTLED]
    assert result("reply-intact", lines) is None


KINDS = [says(A), note("ordinary", about="plan"), says(B), note("ordinary", about="diff"), says(C)]
KINDS += [note("ordinary", about="usage")]


@pytest.mark.parametrize(
    ("expected", "rest"),
    [
        ("passed", [says(D), DONE, screen(D), SETTLED]),
        ("stopped-showing:diff", [says(D), DONE, screen(f"{A} {B}"), SETTLED]),
        ("dropped-agent:plan", [screen(A), CLOSED]),
        ("dropped-agent:usage", [CLOSED]),
        (None, [CANCEL, CLOSED]),
    ],
)
def test_the_update_that_a_client_does_not_survive_is_named(expected, rest):
    assert result("survives-updates", [header(), prompt(), *KINDS, *rest]) == expected


USAGE = update("usage_update", used=41200, size=100000)
PLAN = update("plan", entries=[{"content": A}])
DIFF = update("tool_call", toolCallId="t", title="Edit", content=[{"type": "diff", "path": f"/{A}", "newText": B}])


@pytest.mark.parametrize(
    ("expected", "displays", "sent", "shown"),
    [
        *[("passed", "usage", USAGE, text) for text in ("41,200 tokens", "41.2k", "41 %", "59% left")],
        ("not-shown:usage", "usage", USAGE, "0 tokens"),
        ("passed", "diffs", DIFF, f"{A} +1"),
        ("not-shown:diffs", "diffs", DIFF, "Edit"),
        ("not-shown:plans", "plans", PLAN, ""),
        (None, "thoughts", PLAN, ""),
    ],
)
def test_what_the_profile_says_is_displayed(expected, displays, sent, shown):
    lines = [header(displays=[displays]), prompt(), sent, says(D), DONE, screen(f"{shown}\n{D}"), SETTLED]
    assert result("updates-shown", lines) == expected


def typed(marker):
    return {"kind": "user", "action": "prompt", "marker": marker}


def sends(*texts, session="s"):
    blocks = [{"type": "text", "text": text} for text in texts]
    return request("client", "session/prompt", 2, sessionId=session, prompt=blocks)


STOPPED = [typed(A), prompt(A), CANCEL, ends("cancelled"), typed(B)]
FAILED = [typed(A), prompt(A), wire("agent", id=1, error={"code": -32603, "message": "No."})]


@pytest.mark.parametrize(
    ("expected", "lines"),
    [
        ("passed", [*STOPPED, sends("You are in an editor.", B)]),
        ("passed", [*STOPPED, sends(A, B, session="new")]),
        ("passed", [*FAILED, sends(A)]),
        ("doubled", [typed(A), sends(A, A)]),
        ("cancelled-prompt-resent", [*STOPPED, sends(A, B)]),
        ("cancelled-prompt-resent?", [*STOPPED, sends(A + B)]),
        ("answered-prompt-resent", [typed(A), prompt(A), DONE, sends(A)]),
        ("cancelled-prompt-resent?", [prompt("Hi"), CANCEL, ends("cancelled"), sends("Hi", "Again")]),
        (None, [prompt("Hi"), CANCEL, ends("cancelled"), sends("Hi")]),
    ],
)
def test_what_was_typed_is_sent_once(expected, lines):
    assert result("prompt-once", lines) == expected


def probe(name, expected, answer):
    call = ask("fs/read_text_file", answer, "agent")
    return [note("probe", probe=name, id=call[0]["message"]["id"], expected=expected), *call]


@pytest.mark.parametrize(
    ("expected", "content"),
    [
        ("passed", " b\nc"),
        ("limit-ignored", " b\nc\nd\n"),
        ("lines-missing", " b\n"),
        ("white-space-changed", "b\nc\n"),
        ("wrong-lines", "c\nd\n"),
    ],
)
def test_a_window_of_a_file(expected, content):
    assert result("file-content", probe("middle-lines", " b\nc\n", {"content": content})) == expected


@pytest.mark.parametrize(
    ("expected", "text"),
    [
        ("passed", "é\r\nb\r\n\r\n"),
        ("added?", "$ cat\né\nb"),
        ("doubled", "é\nb\né\nb"),
        ("incomplete", "é"),
        ("changed", "?\nb"),
    ],
)
def test_a_commands_output(expected, text):
    assert result("terminal-output", probe("whole-output", "é\nb\n", {"output": text})) == expected


OFFER = ask("initialize", {"protocolVersion": 1, "authMethods": [{"id": "key", "name": A}]}, protocolVersion=1)
GAVE_UP = {"kind": "wait", "for": "prompt", "seconds": 5, "met": False}


@pytest.mark.parametrize(
    ("expected", "rest"),
    [
        ("passed", [*ask("authenticate"), *ask("session/new", {"sessionId": "s"})]),
        ("never-authenticates", [screen("Error"), GAVE_UP]),
        ("session-not-reopened", [*ask("authenticate"), CLOSED]),
        (None, [screen(f"Log in with {A}?"), GAVE_UP]),
        (None, [screen("Error"), GAVE_UP | {"starved": True}]),
    ],
)
def test_a_session_that_needs_a_login(expected, rest):
    lines = [header() | {"exercises": []}, note("needs-login"), *OFFER, *ask("session/new", -32000), *rest]
    assert result("authenticates", lines) == expected


WORK = [0.5, says("."), 1, says("."), 1, says(".")]


@pytest.mark.parametrize(
    ("expected", "rest"),
    [
        ("passed", [screen("[stop] stopping"), *WORK]),
        ("looks-finished", [screen("[send]"), *WORK]),
        ("looks-finished", [status("done"), *WORK, status("done")]),
        (None, [screen("[send]"), CLOSED, *WORK]),
        (None, [screen("[send]"), says("."), ends("cancelled"), 3]),
        ("passed", [*WORK, screen("[send]"), CLOSED]),  # it gave up, and ended the agent
    ],
)
def test_an_unconfirmed_cancel_does_not_look_finished(expected, rest):
    lines = [header(shows={"busy": r"\[stop\]"}), prompt(), screen("[stop]"), CANCEL, *rest, SETTLED]
    assert result("shows-stopping", lines) == expected


@pytest.mark.parametrize(
    ("expected", "shown"),
    [
        ("passed", [output(f"{A}\n{B}\n{D}")]),
        ("passed", [screen(f"> {A} {B}"), screen(f"{A}\n\n{B}\n{D}")]),
        ("passed", [output(f'{{"text": "{A}\\n\\n{B}"}} {D}')]),
        ("paragraphs-joined:thought?", [output(f"{A} {B}\n{D}")]),
    ],
)
def test_the_paragraphs_of_a_thought(expected, shown):
    thought = says(f"{A}\n\n{B}", kind="agent_thought_chunk")
    lines = [header(displays=["thoughts"]), prompt(), thought, says(D), DONE, *shown, SETTLED]
    assert result("updates-shown", lines) == expected


BEGUN = update("tool_call", toolCallId="t", title=A, status="in_progress")
FINISHED = update("tool_call_update", toolCallId="t", status="completed")
AT_ONCE = update("tool_call", toolCallId="t", title=A, status="completed")


@pytest.mark.parametrize(
    ("expected", "sent", "shown"),
    [
        ("still-running:announced-finished?", [AT_ONCE], [screen(f"{A} [running]\n{D}")]),
        (
            "still-running:reported-finished?",
            [BEGUN, FINISHED],
            [screen(f"{A} [running]\nWorking"), screen(f"{A} [running]\n{D}")],
        ),
        ("still-running:announced-finished?", [AT_ONCE], [output(f"{A} [running]\n{D}")]),
        (
            "still-running:announced-finished?",
            [AT_ONCE],
            [status("done", text=D, tools=[{"title": A, "status": "pending"}])],
        ),
        ("passed", [BEGUN, FINISHED], [screen(f"{A} [running]"), screen(f"{A}\n{D}")]),
        ("passed", [BEGUN, FINISHED], [output(f"{A} [running]\n{A} done\n{D}")]),
        # A log cannot take a line back, and may tell of the call's end without its title. So may one on a terminal.
        ("passed", [BEGUN, FINISHED], [output(f"{A} [running]\n"), output(f"  done\n{D}")]),
        ("passed", [BEGUN, FINISHED], [screen(f"{A} [run"), screen(f"{A} [running]\n  done\n{D}")]),
        ("passed", [BEGUN, FINISHED], [screen(f"Hello\n{A} [running]"), screen(f"{A} [running]\n  done\n{D}")]),
        ("passed", [BEGUN], [screen(f"{A} [running]\n{D}")]),  # the agent left it open
        ("passed", [BEGUN, FINISHED], [screen(f"{A} [running]")]),  # the display has not got so far
    ],
)
def test_a_finished_tool_call_is_not_shown_as_running(expected, sent, shown):
    facts = header(displays=["tool_titles"], shows={"tool_running": r"\[running\]"})
    assert result("updates-shown", [facts, prompt(), *sent, says(D), DONE, *shown, SETTLED]) == expected


@pytest.mark.parametrize(
    ("expected", "keeps", "shown"), [("late-text-lost?", True, A), (None, True, f"{A} {B}"), (None, False, A)]
)
def test_text_after_the_end_of_a_turn(expected, keeps, shown):
    lines = [header({"keeps_agent": keeps}), typed(C), prompt(C), says(A), DONE, note("idle-update"), says(B)]
    assert result("idle-updates", [*lines, screen(shown), SETTLED]) == expected


CLOSABLE = opened(agentCapabilities={"loadSession": True, "sessionCapabilities": {"close": {}}})
NO_PROMPT = {"kind": "wait", "for": "prompt", "seconds": 5, "met": False}
UNKNOWN = wire("agent", method="_acp-conform/unknown", params={})


@pytest.mark.parametrize(
    ("expected", "control", "lines"),
    [
        ("dropped-agent:opening", True, [UNKNOWN, CLOSED, NO_PROMPT]),
        ("dropped-agent:method", True, [prompt(C), says(A), UNKNOWN, CLOSED]),
        (None, False, [UNKNOWN, CLOSED, NO_PROMPT]),  # it never sends a prompt
        (None, True, [UNKNOWN, NO_PROMPT, CLOSED]),  # it was slow, and the harness ended it
        (None, True, [CLOSED, UNKNOWN, NO_PROMPT]),
    ],
)
def test_an_unknown_notification_before_the_prompt_or_in_the_turn(expected, control, lines):
    assert result("unknown-notifications", [header({"prompt": control}), typed(C), *lines]) == expected


@pytest.mark.parametrize(
    ("expected", "before", "after"),
    [("prompt-never-sent", [], NO_PROMPT), ("passed", [], prompt()), (None, [prompt(), DONE], NO_PROMPT)],
)
def test_a_load_that_is_refused(expected, before, after):
    assert result("load-refused", [header(), *CLOSABLE, *before, *ask("session/load", -32602), after]) == expected


@pytest.mark.parametrize(
    ("expected", "opening", "action", "then"),
    [
        ("passed", CLOSABLE, "close", ask("session/close")),
        ("no-close", CLOSABLE, "close", [CLOSED]),
        (None, CLOSABLE, "quit", [CLOSED]),
        (None, opened(), "close", [CLOSED]),
    ],
)
def test_a_session_that_the_user_closes(expected, opening, action, then):
    lines = [header(), *opening, prompt(), DONE, {"kind": "user", "action": action}, *then, SETTLED]
    assert result("close-sent", lines) == expected
