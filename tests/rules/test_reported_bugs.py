"""The agent findings that tell pairs of reports/regressions.toml apart, and the nearest behaviour that is allowed."""

import pytest
from content.model_side import NEXT_TURN, PROMPTED, REPLY, TEXT, TURN, asks, begins, model, plain_turn, said, writes

from tracing import CANCEL, ask, ends, opened, request, says, update, wire

SCRIPTED = {"kind": "header", "side": "agent", "observes": {"model": "scripted"}}
OPENED = [SCRIPTED, *opened(agentCapabilities={"loadSession": True, "sessionCapabilities": {"close": {}}})]
TALKED = [*OPENED, *plain_turn(says(TEXT))]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"error": {"code": -32603, "message": "The binary failed to launch."}}, "missing-cwd-unexplained"),
        ({"error": {"code": -32603, "message": "Internal error", "data": "No such directory"}}, "passed"),
        ({"error": {"code": -32603, "message": "ENOENT: /w/acp-conform-unknown"}}, "passed"),
        ({"error": {"code": -32602, "message": "Invalid params"}}, "passed"),
        ({"error": {"code": -32000, "message": "Log in."}}, "not_applicable"),
        ({"result": {"sessionId": "s"}}, "not_applicable"),
    ],
)
def test_a_cwd_that_does_not_exist(answer, expected):
    asked = request("client", "session/new", cwd="/w/acp-conform-unknown", mcpServers=[])
    assert said("wire.invalid-params", [asked, wire("agent", id=9, **answer)]) == expected


@pytest.mark.parametrize(
    ("closing", "expected"), [(ask("session/close"), "after-close:refused?"), ([], "not_applicable")]
)
def test_a_load_that_is_refused(closing, expected):
    """An agent may refuse to load a session that is still open."""
    assert said("session.replay", [*TALKED, *closing, *ask("session/load", -32603)]) == expected


@pytest.mark.parametrize(
    ("kept", "expected"),
    [(slice(None), "passed"), (slice(5, None), "lacks-beginning"), (slice(-1), "lacks-reply")],
)
def test_the_replay_of_a_long_conversation(kept, expected):
    lines, replay = list(OPENED), []
    for number in range(1, 13):
        turn, reply = f"mk1{number:07}", f"mk2{number:07}"
        lines += [*begins(turn, number), asks(request=number, turn=turn), *writes(reply, reply, number, turn)]
        lines += [says(reply), ends("end_turn", number)]
        replay += [says(f"Check {turn}. ", kind="user_message_chunk"), says(f"{reply} ")]
    load, loaded = ask("session/load")
    assert said("session.replay", [*lines, load, *replay[kept], loaded]) == expected


@pytest.mark.parametrize(
    ("rest", "expected"), [([ends("end_turn", 2)], "provider-lost?"), ([CANCEL, ends("cancelled", 2)], None)]
)
def test_a_restored_session_that_calls_no_model(rest, expected):
    assert said("session.context", [*TALKED, *ask("session/load"), *begins(NEXT_TURN, 2), *rest]) == expected


@pytest.mark.parametrize(("late", "expected"), [("Conformance check", "ended-before-retry"), ("It failed.", None)])
def test_text_after_a_turn_that_ended_at_a_failure(late, expected):
    failed = [*begins(), asks(PROMPTED), model("done", outcome="http_error", status=429), ends("end_turn")]
    assert said("turn.flushed", [*OPENED, *failed, says(late)]) == expected


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("ACP terminal capability is unavailable", "shell-needs-terminal?"),
        ("run_terminal_cmd: the argument cwd is missing", "passed"),
        ("The sandbox forbids this.", "passed"),
    ],
)
def test_a_command_that_never_ran(reason, expected):
    call = model("call", id="c", name="shell", run="ok", marker=REPLY)
    content = [{"type": "content", "content": {"type": "text", "text": reason}}]
    failed = update("tool_call", toolCallId="c", title="Run", status="failed", content=content)
    lines = [*OPENED, *begins(TURN), asks(PROMPTED), call, failed, ends("end_turn")]
    assert said("capability.respected", lines) == expected
