"""content.result, content.shown, content.edit and content.terminal-command."""

from base64 import b64encode

import pytest
from content.model_side import PROMPTED, TURN, asks, assistant, begins, model, said, user

from tracing import ask, ends, update

FIRST, LAST, ERROR = "tr000000000001", "tr000000000002", "tr000000000003"
OUTPUT = f"{FIRST} begins,\n{LAST} ends."
STARTED = {"kind": "command", "event": "started", "marker": "mk0000000c", "turn": TURN}
COMMAND = {"run": "ok", "marker": "mk0000000c", "returns": [FIRST, LAST]}
FAILING = COMMAND | {"run": "fail", "stderr": ERROR, "exit": 37}
READ = {"file": "read", "path": "/w/a.txt", "returns": [FIRST, LAST]}
EDIT = {"file": "edit", "path": "/w/a.txt", "before": "old\nkept\n", "after": "new\nkept\n"}
SAVED = {"kind": "effect", "event": "file", "path": "/w/a.txt", "text": "new\nkept\n"}


def turn(call, *between, result=OUTPUT):
    asked = [asks(PROMPTED), model("call", id="c", name="tool", **call), model("done", outcome="tool_calls")]
    answered = asks(PROMPTED, assistant(), user(results=[{"id": "c", "text": result}]), request=2)
    return [*begins(), *asked, *between, answered, ends("end_turn")]


def tool(*content, status="completed", **fields):
    return update("tool_call_update", toolCallId="c", status=status, **{"content": list(content)} | fields)


def text(words):
    return {"type": "content", "content": {"type": "text", "text": words}}


@pytest.mark.parametrize(
    ("call", "between", "result", "expected"),
    [
        (COMMAND, [STARTED], f"<stdout>{OUTPUT}</stdout>", "passed"),
        (COMMAND, [STARTED], "Done.", "output-lost"),
        (COMMAND, [STARTED], LAST, "output-lost"),
        (COMMAND, [], "That command is not allowed.", None),
        (COMMAND, [STARTED, 10], "Still running.", None),
        (COMMAND | {"run": "flood"}, [STARTED], "Saved to a file.", "passed"),
        (COMMAND | {"run": "bytes"}, [STARTED], "[binary output]", "not_applicable"),
        (FAILING, [STARTED], f"{OUTPUT} {ERROR} exit 37", "passed"),
        (FAILING, [STARTED], f"{OUTPUT} exit 37", "stderr-lost"),
        (FAILING, [STARTED], f"{OUTPUT} {ERROR} mk37", "exit-code?"),
        (READ, [tool()], "Read.", "file-text-lost"),
        (READ, [tool()], "Error: a field is missing.", None),
        (READ, [tool(status="failed")], "No.", None),
    ],
)
def test_what_the_model_gets(call, between, result, expected):
    assert said("content.result", turn(call, *between, result=result)) == expected


@pytest.mark.parametrize(("other_id", "expected"), [("d", "wrong-call"), ("c", "passed")])
def test_a_result_goes_with_its_own_call_unless_the_model_repeats_an_id(other_id, expected):
    calls = [model("call", id="c", name="tool", **COMMAND), model("call", id=other_id, name="tool")]
    results = user(results=[{"id": "c", "text": ERROR}, {"id": "d", "text": OUTPUT}])
    rounds = [asks(PROMPTED), *calls, model("done", outcome="tool_calls"), STARTED, asks(results, request=2)]
    assert said("content.result", [*begins(), *rounds]) == expected


@pytest.mark.parametrize(
    ("other_id", "expected"),
    [("d", "output-lost"), ("c", "output-lost:clashing-ids?"), ("c_2", "output-lost:clashing-ids?")],
)
def test_a_loss_only_warns_if_the_model_gave_clashing_ids(other_id, expected):
    calls = [model("call", id="c", name="tool", **COMMAND), model("call", id=other_id, name="tool")]
    rounds = [asks(PROMPTED), *calls, model("done", outcome="tool_calls"), STARTED, asks(user("None."), request=2)]
    assert said("content.result", [*begins(), *rounds]) == expected


def test_the_permission_request_of_a_later_call_with_the_same_id_replaces_nothing():
    def announced(status, words):
        return update("tool_call", toolCallId="c", title="mk0000000c", status=status, content=[text(words)])

    options = [{"optionId": "yes", "kind": "allow_once", "name": "Yes"}]
    params = {"sessionId": "s", "toolCall": {"toolCallId": "c", "content": []}, "options": options}
    allowed = {"outcome": {"outcome": "selected", "optionId": "yes"}}
    asked = [
        {"from": "agent", "message": {"id": 9, "method": "session/request_permission", "params": params}},
        {"from": "client", "message": {"id": 9, "result": allowed}},
    ]
    *first, end = turn(COMMAND, STARTED, announced("completed", OUTPUT))
    again = update("tool_call", toolCallId="c", title="Another", status="pending")
    assert said("content.shown", [*first, *asked, end]) == "output-replaced"
    assert said("content.shown", [*first, again, *asked, end]) == "passed"


TERMINAL = {"type": "terminal", "terminalId": "t"}


@pytest.mark.parametrize(
    ("call", "updates", "expected"),
    [
        (COMMAND, [tool(text(f"```\n{OUTPUT}\n```"))], "passed"),
        (COMMAND, [tool(text(f"{FIRST} ..."))], "passed"),
        (COMMAND, [tool(text(FIRST), status="in_progress"), tool(text(OUTPUT))], "passed"),
        (COMMAND, [tool(text(OUTPUT), status="in_progress"), tool(content=None)], "passed"),
        (COMMAND, [tool(rawOutput={"stdout": OUTPUT})], "passed"),
        (COMMAND, [*ask("terminal/create", {"terminalId": "t"}, "agent"), tool(TERMINAL)], "passed"),
        (COMMAND, [tool(TERMINAL, _meta={"output": OUTPUT})], "output-in-meta?"),
        (COMMAND, [tool(text("Done."))], "output-missing"),
        (COMMAND, [tool(text(OUTPUT), status="in_progress"), tool(text("Done."))], "output-replaced"),
        (COMMAND, [tool(text(OUTPUT), text(OUTPUT))], "output-doubled"),
        (FAILING, [tool(text(OUTPUT), status="failed")], "passed"),
        (FAILING, [tool(text(OUTPUT))], "failure-hidden?"),
        (READ, [tool()], "file-text-missing?"),
    ],
)
def test_what_the_client_sees(call, updates, expected):
    assert said("content.shown", turn(call, STARTED, *updates)) == expected


def diff(old, new, path="/w/a.txt"):
    return {"type": "diff", "path": path, "oldText": old, "newText": new}


def patch(body, operation="modify"):
    changes = [{"operation": operation, "path": "/w/a.txt"}]
    return {"type": "diff", "changes": changes, "patch": {"format": "git_patch", "text": f"--- a\n+++ b\n@@\n{body}"}}


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([SAVED, tool(diff("old\nkept\n", "new\nkept\n"))], "passed"),
        ([SAVED, tool(diff("old", "new"))], "passed"),
        ([SAVED, tool(patch("-old\n+new\n kept\n"))], "passed"),
        ([tool(diff("old", "new"), status="failed")], "not_applicable"),
        ([SAVED, tool(diff("new", "old"))], "wrong-diff"),
        ([SAVED, tool(patch("-new\n+old\n"))], "wrong-diff"),
        ([SAVED, tool(diff("old", "new", "/w/b.txt"))], "wrong-file"),
        ([SAVED, tool(diff(None, "new\nkept\n"))], "no-old-text?"),
        ([SAVED, tool(patch("+new\n+kept\n", "add"))], "no-old-text?"),
        ([SAVED, tool(text('{"path": "/w/a.txt"}'))], "no-diff?"),
        ([SAVED, tool(status="pending")], "not_applicable"),
        ([SAVED, tool(diff("old", "new"), status="pending"), tool(text("Done."))], "diff-replaced?"),
        ([tool(diff("old", "new"))], "not-saved"),
        ([SAVED | {"text": "new\n"}, tool(diff("old", "new"))], "file-corrupted"),
    ],
)
def test_an_edit(records, expected):
    assert said("content.edit", turn(EDIT, *records, result="Edited.")) == expected


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"command": "sh", "args": ["-c", "ls -l"]}, "passed"),
        ({"command": "C:\\Program Files\\Git\\git.exe"}, "passed"),
        ({"command": "touch a && cat b"}, "shell-line"),
    ],
)
def test_a_terminals_command(params, expected):
    assert said("content.terminal-command", ask("terminal/create", sender="agent", **params)) == expected


def printed(words, whole=False):
    data = {"data": b64encode(words.encode()).decode()}
    kind, fields = ("terminal_update", {"output": data}) if whole else ("terminal_output_chunk", data)
    return update(kind, terminalId="t", **fields)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ([printed(OUTPUT[:5]), printed(OUTPUT[5:])], "passed"),
        ([printed(OUTPUT), printed(OUTPUT, whole=True)], "passed"),
        ([printed(OUTPUT, whole=True), printed(OUTPUT)], "output-doubled"),
        ([printed("Truncated.")], "not_applicable"),
        ([], "output-missing"),
    ],
)
def test_what_a_terminal_of_the_agents_shows(output, expected):
    records = turn(COMMAND, STARTED, tool(TERMINAL), *output)[:-1]
    inserted = {"from": "agent", "message": {"id": 1, "result": {"messageId": "m"}}}
    records[2:2] = [inserted, update("state_update", state="running")]
    version = ask("initialize", {"protocolVersion": 2}, protocolVersion=2)
    assert said("content.shown", [*version, *records, update("state_update", state="idle")]) == expected
