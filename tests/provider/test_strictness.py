"""Requests that a real API would refuse, each beside one that it would take."""

import pytest

from acp_conform.provider import dialects, strictness

USER = {"role": "user", "content": "Hi."}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "out"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}
CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"


def called(arguments="{}"):
    call = {"id": "a", "type": "function", "function": {"name": "bash", "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call]}


def offering(name="tally", **properties):
    function = {"name": name, "parameters": {"type": "object", "properties": properties}}
    return {"messages": [USER], "tools": [{"type": "function", "function": function}]}


def picture(kind):
    return {"role": "user", "content": [{"type": "image_url", "image_url": {"url": f"data:{kind};base64,AAAA"}}]}


@pytest.mark.parametrize(
    ("path", "body", "causes"),
    [
        (CHAT, {"messages": [USER, called(), RESULT, USER]}, []),
        (CHAT, {"messages": [USER, RESULT]}, ["orphan-result"]),
        (CHAT, {"messages": [USER, called(), USER, RESULT]}, ["results-not-next"]),
        (CHAT, {"messages": [USER, called("{"), RESULT]}, ["arguments-not-json"]),
        (CHAT, {"messages": [USER, {"role": "assistant", "content": ""}, USER]}, ["empty-message"]),
        (CHAT, {"messages": [USER, {"role": "assistant", "content": "", "reasoning_content": "Hm."}]}, []),
        (CHAT, {"messages": [USER, {"role": "assistant", "reasoning_content": "Hm."}]}, ["empty-message"]),
        (CHAT, offering(rows={"type": "array", "items": {}}), []),
        (CHAT, offering(rows={"type": "array"}), ["array-without-items"]),
        (CHAT, offering("x" * 64), []),
        (CHAT, offering("x" * 65), ["tool-name"]),
        (CHAT, offering("a.b"), ["tool-name"]),
        (CHAT, {"messages": [picture("image/png")]}, []),
        (CHAT, {"messages": [picture("image/svg+xml")]}, ["image-type"]),
        (RESPONSES, {"input": [USER, REASONING, USER]}, ["lone-reasoning"]),
        (RESPONSES, {"input": [USER, REASONING, USER], "store": False}, []),
        (MESSAGES, {"max_tokens": 9, "messages": [USER, {"role": "system", "content": []}, USER]}, []),
        (
            MESSAGES,
            {"max_tokens": 9, "messages": [USER | {"content": [{"type": "text", "text": ""}]}]},
            ["empty-block"],
        ),
    ],
)
def test_the_causes_for_which_a_request_would_be_refused(path, body, causes):
    dialect, body = dialects.for_completion(path), {"model": "m", **body}
    assert list(strictness.objections(dialect, body, dialect.parse(path, body, {}))) == causes
