"""content.prompt, content.history, content.mcp and content.odd-reply."""

import pytest
from content.model_side import (
    NEXT_TURN,
    PROMPTED,
    TEXT,
    TURN,
    asks,
    assistant,
    begins,
    model,
    plain_turn,
    said,
    user,
)

from tracing import CANCEL, ask, ends, refusal, says

IMAGE = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
LINK = {"type": "resource_link", "name": "notes.txt", "uri": "file:///w/notes.txt"}
RESOURCE = {"type": "resource", "resource": {"uri": "file:///w/notes.txt", "text": "tr000000000001 is a line."}}
ANSWERED, AGAIN = assistant(TEXT), user(f"Check {NEXT_TURN}.")


@pytest.mark.parametrize(
    ("block", "message", "expected"),
    [
        (IMAGE, user(media=["another digest"]), "passed"),
        (IMAGE, user("(image omitted: the model does not support images)"), "passed"),
        (IMAGE, user("[Could not describe the attached image: no vision model is configured.]"), "passed"),
        (IMAGE, user("[image: image/png]"), "image-placeholder?"),
        (IMAGE, user("[It shows: Conformance check]"), "passed"),
        (IMAGE, user(), "image-lost"),
        (IMAGE | {"uri": "file:///w/a.png"}, user(media=["file:///w/a.png"]), "image-as-uri"),
        (IMAGE | {"uri": "file:///w/a.png"}, user(media=["file:///w/a.png", "a digest"]), "passed"),
        (IMAGE | {"uri": "file:///w/a.png"}, user(media=["https://uploads.example/a.png"]), "passed"),
        (LINK, user("@notes.txt"), "passed"),
        (LINK, user(), "link-lost"),
        (RESOURCE, user("<file>1: tr000000000001 is a line.</file>"), "passed"),
        (RESOURCE, user("@notes.txt"), "resource-as-link?"),
        (RESOURCE, user(), "resource-lost"),
        ({"type": "text", "text": "a < b"}, user("a &lt; b"), "passed"),
        ({"type": "text", "text": "Second block."}, user(), "text-lost"),
    ],
)
def test_a_part_of_the_prompt(block, message, expected):
    assert said("content.prompt", [*begins(TURN, 1, block), asks(PROMPTED, message)]) == expected


def second_turn(*messages):
    return [*begins(NEXT_TURN, 2), asks(*messages, request=2, turn=NEXT_TURN)]


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([PROMPTED, ANSWERED, AGAIN], "passed"),
        ([user(f"User: Check {TURN}.\nYou: {TEXT}\nUser: Check {NEXT_TURN}.")], "passed"),
        ([PROMPTED, ANSWERED, AGAIN, user(f"Remember the task: Check {TURN}.")], "passed"),
        ([user("Summary: Conformance check"), AGAIN], "not_applicable"),
        ([assistant("Conformance check"), PROMPTED, ANSWERED, AGAIN, AGAIN], "passed"),
        ([AGAIN], "turn-lost"),
        ([PROMPTED, AGAIN], "reply-lost"),
        ([PROMPTED, ANSWERED, ANSWERED, AGAIN], "doubled-reply"),
        ([PROMPTED, ANSWERED, AGAIN, AGAIN], "doubled-prompt"),
        ([ANSWERED, PROMPTED, AGAIN], "order"),
    ],
)
def test_an_earlier_turn(messages, expected):
    assert said("content.history", [*plain_turn(says(TEXT)), *second_turn(*messages)]) == expected


def test_a_cancelled_turn_may_be_dropped_and_a_loaded_one_is_another_rules():
    cancelled = [*begins(), asks(PROMPTED), CANCEL, ends("cancelled")]
    assert said("content.history", [*cancelled, *second_turn(AGAIN)]) is None
    assert said("content.history", [*plain_turn(says(TEXT)), *ask("session/load"), *second_turn(AGAIN)]) is None


def test_a_loss_names_the_setting_that_was_changed_before_it():
    opening = ask("session/new", {"sessionId": "s", "models": {"availableModels": [{"modelId": "big"}]}})
    records = [*opening, *plain_turn(says(TEXT)), *ask("session/set_model", modelId="big"), *second_turn(AGAIN)]
    assert said("content.history", records) == "lost-after-model"
    third = [ends("end_turn", 2), *begins("mk00000003", 3), asks(AGAIN, request=3, turn="mk00000003")]
    assert said("content.history", [*records, *third]) == "lost-after-model"


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        (["shell", "mcp__conformance__check"], "passed"),
        (["shell", "ToolSearch"], "not_applicable"),
        (["shell", "use_capability"], "not_applicable"),
        ([], "not_applicable"),
        (["shell"], "not-offered"),
        (["shell", "list_mcp_resources"], "not-offered"),
    ],
)
def test_an_mcp_servers_tool(tools, expected):
    opening = ask("session/new", {"sessionId": "s"}, mcpServers=[{"name": "conformance"}])
    contact = {"kind": "mcp", "event": "request", "method": "tools/list"}
    assert said("content.mcp", [*opening, contact, *begins(), asks(PROMPTED, tools=tools)]) == expected


def test_an_mcp_servers_tool_that_a_search_has_found():
    opening = ask("session/new", {"sessionId": "s"}, mcpServers=[{"name": "conformance"}])
    contact = {"kind": "mcp", "event": "request", "method": "tools/list"}
    found = [asks(PROMPTED, tools=["tool_search", "tool_call"]), model("call", id="c", name="tool_call", mcp=True)]
    assert said("content.mcp", [*opening, contact, *begins(), *found]) == "passed"


MISSED = {"kind": "wait", "for": "turn_end", "seconds": 30, "met": False, "turn": TURN}


@pytest.mark.parametrize(
    ("what", "then", "expected"),
    [
        ("empty", [ends("end_turn")], "passed"),
        ("empty", [refusal("agent", -32603, 1)], "passed"),
        ("empty", [MISSED], "empty-hang"),
        ("empty", [MISSED | {"starved": True}], "inconclusive"),
        ("overflow", [refusal("agent", -32603, 1)], "passed"),
        ("overflow", [says("The conversation is too long."), ends("end_turn")], "passed"),
        ("overflow", [ends("max_tokens")], "passed"),
        ("overflow", [ends("end_turn")], "overflow-silent?"),
        ("stall", [MISSED], "stall-hang?"),
        ("malformed", [asks(PROMPTED, user("Bad arguments."), request=2), ends("end_turn")], "passed"),
        ("malformed", [refusal("agent", -32603, 1)], "malformed-ends-turn?"),
    ],
)
def test_an_odd_reply(what, then, expected):
    odd = model("odd", what=what, call="c" if what == "malformed" else None)
    assert said("content.odd-reply", [*begins(), asks(PROMPTED), odd, *then]) == expected
