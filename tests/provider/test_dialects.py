"""Routing, and requests that the providers' SDKs do not build."""

import copy
import json

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from acp_conform.provider import dialects
from acp_conform.provider.api import BadRequest, Call, Message, Result, Usage
from acp_conform.provider.dialects import anthropic, chat, gemini, responses

GEMINI = "/v1beta/models/m:streamGenerateContent?alt=sse"
PATHS = {chat: "/chat/completions", anthropic: "/v1/messages", responses: "/responses", gemini: GEMINI}
SCHEMA = {
    "type": "object",
    "properties": {"type": {"type": "array", "items": {"anyOf": [{"type": "string", "enum": ["OBJECT"]}]}}},
}
UPPER_SCHEMA = {
    "type": "OBJECT",
    "properties": {"type": {"type": "ARRAY", "items": {"any_of": [{"type": "STRING", "enum": ["OBJECT"]}]}}},
}
BODIES = {
    chat: {
        "model": "m",
        "stream": True,
        "stream_options": {"include_usage": True},
        "tool_choice": {"type": "allowed_tools"},
        "response_format": {"type": "text"},
        "tools": [{"type": "function", "function": {"name": "sh", "parameters": SCHEMA}}, {"type": "novel"}],
        "messages": [
            {"role": "system", "content": "one"},
            {"role": "user", "content": [{"type": "image_url"}, {"type": "text", "text": "hi"}]},
            {"role": "developer", "content": [{"type": "text", "text": "two"}]},
            {"role": "assistant", "content": None, "function_call": {"name": "sh"}, "tool_calls": []},
            {"role": "function", "name": "sh", "content": "out"},
        ],
    },
    anthropic: {
        "model": "m",
        "stream": True,
        "system": "one",
        "tool_choice": {"type": "any"},
        "output_config": {"effort": "high"},
        "tools": [{"name": "sh", "input_schema": SCHEMA}],
        "messages": [
            {"role": "user", "content": [{"type": "novel"}, {"type": "text", "text": "hi"}]},
            {"role": "system", "content": "two"},
            {"role": "assistant", "content": [{"type": "server_tool_use", "id": "s"}, {"type": "tool_use", "id": "c"}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "out"}]},
        ],
    },
    responses: {
        "model": "m",
        "stream": True,
        "instructions": "one",
        "text": {"format": {"type": "text"}},
        "tool_choice": "required",
        "input": [
            {
                "type": "additional_tools",
                "role": "developer",
                "tools": [
                    {
                        "type": "namespace",
                        "name": "n",
                        "tools": [{"type": "function", "name": "sh", "parameters": SCHEMA}],
                    }
                ],
            },
            {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "two"}]},
            {"role": "user", "content": "hi"},
            {"type": "novel"},
            {"type": "custom_tool_call", "call_id": "c", "name": "sh", "input": ""},
            {"type": "custom_tool_call_output", "call_id": "c", "output": [{"type": "input_text", "text": "out"}]},
        ],
    },
    gemini: {
        "system_instruction": {"parts": [{"text": "one"}, {"text": "two"}]},
        "generation_config": {"response_mime_type": "text/plain"},
        "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["sh", "other"]}},
        "tools": [{"function_declarations": [{"name": "sh", "parameters": UPPER_SCHEMA}]}, {"googleSearch": {}}],
        "contents": [
            {"parts": {"text": "hi"}},
            {"role": "model", "parts": [{"text": "hm", "thought": True}, {"function_call": {"name": "sh"}}]},
            {"role": "function", "parts": [{"function_response": {"name": "sh", "response": {"result": "out"}}}]},
        ],
    },
}
each_dialect = pytest.mark.parametrize("dialect", dialects.DIALECTS, ids=lambda dialect: dialect.NAME)


@pytest.mark.parametrize(
    ("path", "dialect"),
    [
        ("/chat/completions", chat),
        ("/openai/deployments/d/chat/completions/?api-version=1", chat),
        ("/v1beta/openai/chat/completions", chat),
        ("/proxy/v1/messages?beta=true", anthropic),
        ("/v1/responses", responses),
        ("/models/m:generateContent?key=k", gemini),
        ("/v1/projects/p/publishers/google/models/m%3AstreamGenerateContent?key=k&alt=sse", gemini),
        ("/v1beta/models/m:streamGenerateContent", None),
        ("/v1beta/models/m:countTokens", None),
        ("/v1/messages/count_tokens", None),
        ("/v1/responses/compact", None),
        ("//[?next=/chat/completions", None),
    ],
)
def test_the_path_chooses_the_dialect(path, dialect):
    assert dialects.for_completion(path) is dialect


@pytest.mark.parametrize(
    ("path", "headers", "dialect"),
    [
        ("/unknown", {}, chat),
        ("/unknown", {"anthropic-version": "2023-06-01"}, anthropic),
        ("/unknown", {"x-goog-api-key": "k"}, gemini),
        ("/v1beta/files", {}, gemini),
        ("/v1beta/openai/files", {}, chat),
        ("/v1/responses/compact", {}, responses),
        ("/v1/chat/completions", {"anthropic-version": "2023-06-01"}, chat),
    ],
)
def test_other_requests_get_a_likely_dialect_and_no_body(path, headers, dialect):
    assert dialects.guess(path, headers) is dialect
    assert dialect.auxiliary("GET", path) is None


@pytest.mark.parametrize(("method", "path"), [("DELETE", "/v1/models/m"), ("GET", "/v1/messages/count_tokens")])
def test_auxiliary_endpoints_mind_the_method(method, path):
    assert dialects.guess(path, {}).auxiliary(method, path) is None


@each_dialect
def test_unusual_requests(dialect):
    request = dialect.parse(PATHS[dialect], BODIES[dialect])
    call = ("name:sh",) if dialect in (chat, gemini) else ("c",)
    assert (request.model, request.stream, request.system) == ("m", True, "one\ntwo")
    assert (request.structured, request.wants_usage) == (False, True)
    assert [(tool.name, tool.schema) for tool in request.tools] == [("sh", SCHEMA)]
    assert [(m.role, m.text, m.calls, m.results, m.output) for m in request.messages] == [
        ("user", "hi", (), (), ""),
        ("assistant", "", call, (), ""),
        ("user", "", (), call, "out"),
    ]


@each_dialect
@pytest.mark.parametrize("body", [None, [], "hi", {}, {"model": "m", "messages": [1], "input": [1], "contents": [1]}])
def test_malformed_requests(dialect, body):
    with pytest.raises(BadRequest):
        dialect.parse(PATHS[dialect], body)


def test_a_chat_stream_has_usage_only_when_asked():
    request = chat.parse("", BODIES[chat] | {"stream_options": None})
    assert not request.wants_usage
    assert b"usage" not in chat.Encoder(request, "r", Usage(1, 2)).finish("stop")


@pytest.mark.parametrize(
    ("call", "result", "expected"), [("a", None, "a"), (None, "b", "name:sh"), ("a", "a", "a"), ("a", "b", "b")]
)
def test_a_gemini_result_is_matched_by_name_unless_both_sides_have_ids(call, result, expected):
    contents = [
        {"role": "model", "parts": [{"functionCall": {"id": call, "name": "sh"}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": result, "name": "sh", "response": {"code": 1}}}]},
    ]
    answer = gemini.parse(GEMINI, {"contents": contents}).messages[1]
    assert answer == Message("user", tool_results=(Result(expected, '{"code": 1}', error=False),))


def gemini_tools(**declaration):
    body = BODIES[gemini] | {"tools": [{"functionDeclarations": [{"name": "sh", **declaration}]}]}
    return gemini.parse(GEMINI, body).tools


def test_gemini_takes_plain_json_schema():
    assert gemini_tools(parametersJsonSchema=SCHEMA)[0].schema == SCHEMA


def test_gemini_refuses_a_schema_too_deep_to_read():
    schema = {}
    for _ in range(5000):
        schema = {"items": schema}
    with pytest.raises(BadRequest):
        gemini_tools(parameters=schema)


@pytest.mark.parametrize(("arguments", "sent"), [({}, "{"), ({"a": 1}, '{"'), ({"cmd": "x"}, '{"c')])
def test_a_partial_call_never_completes_a_name(arguments, sent):
    data = chat.Encoder(chat.parse("", BODIES[chat]), "r", None).partial_call(Call("c", "sh", arguments))
    last = json.loads(data.rpartition(b"data: ")[2])
    assert last["choices"][0]["delta"]["tool_calls"][0]["function"]["arguments"] == sent


def slots(value):
    """Every (container, key) inside a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def read_or_refuse(dialect, body):
    try:
        request = dialect.parse(PATHS[dialect], body)
    except BadRequest:
        return
    strings = [request.model, request.system, *(tool.name for tool in request.tools)]
    strings += [text for m in request.messages for text in (m.text, m.reasoning, m.output, *m.calls, *m.results)]
    assert all(isinstance(text, str) for text in strings)
    assert all(isinstance(tool.schema, dict) for tool in request.tools)
    assert {message.role for message in request.messages} <= {"user", "assistant"}


WORDS = st.sampled_from(sorted({key for body in BODIES.values() for _, key in slots(body) if isinstance(key, str)}))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@each_dialect
@seed(1)
@settings(max_examples=60, deadline=None, database=None)
@given(value=JSON)
def test_any_value_anywhere_is_read_or_refused(dialect, value):
    read_or_refuse(dialect, value)
    body = copy.deepcopy(BODIES[dialect])
    for container, key in list(slots(body)):
        kept, container[key] = container[key], value
        read_or_refuse(dialect, body)
        container[key] = kept
