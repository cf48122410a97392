"""OpenAI Chat Completions. Reasoning travels in `reasoning_content`, as it does on compatible servers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from acp_conform.provider.api import (
    Call,
    Finish,
    Message,
    ModelRequest,
    Part,
    Result,
    Store,
    Stream,
    Text,
    Thought,
    Tool,
    Usage,
)
from acp_conform.provider.dialects import _common as common
from acp_conform.provider.dialects._common import Json, id_of, mapping, mappings, sse, string, text_of

NAME = "chat"
USAGE_OPTIONAL = True

_FINISH = {"stop": "stop", "tool_calls": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}
_SYSTEM_ROLES = ("system", "developer")

error = common.openai_error
auxiliary = common.openai_auxiliary


def serves(path: str) -> bool:
    return common.route(path).endswith("/chat/completions")


def recognises(path: str, headers: Mapping[str, str]) -> bool:
    return "/chat/completions/" in common.route(path)


def overflow() -> Json:
    message = (
        f"This model's maximum context length is {common.WINDOW} tokens. However, your messages resulted in "
        f"{common.OVERFLOWING} tokens. Please reduce the length of the messages."
    )
    return common.openai_overflow(message, "messages")


def carries_raw(request: ModelRequest, call: Call) -> bool:
    return True


def parse(path: str, body: Any, store: Store | None = None) -> ModelRequest:
    body = common.require_object(body)
    messages = common.require_objects(body.get("messages"), "messages")
    streamed = body.get("stream") is True
    return ModelRequest(
        model=common.openai_model(path, body),
        stream=streamed,
        system=common.lines(text_of(m.get("content")) for m in messages if m.get("role") in _SYSTEM_ROLES),
        messages=tuple(_message(m) for m in messages if m.get("role") not in _SYSTEM_ROLES),
        tools=tuple(_tools(body)),
        structured=mapping(body.get("response_format")).get("type") in ("json_object", "json_schema")
        or mapping(body.get("tool_choice")).get("type") in ("function", "custom"),
        wants_usage=not streamed or mapping(body.get("stream_options")).get("include_usage") is True,
    )


def _tools(body: Json) -> Iterator[Tool]:
    for tool in mappings(body.get("tools")):
        function, custom = mapping(tool.get("function")), mapping(tool.get("custom"))
        if string(function.get("name")):
            yield common.function_tool(function, function.get("parameters"))
        elif string(custom.get("name")):
            yield common.freeform_tool(custom)


def _message(message: Json) -> Message:
    role = common.require_string(message, "role")
    text, media = text_of(message.get("content")), common.openai_media(message.get("content"))
    if role in ("tool", "function"):
        id = id_of(message.get("tool_call_id"), message.get("name"))
        return Message("user", tool_results=(Result(id, text, media=media),))
    if role != "assistant":
        return Message("user", text, media=media)
    calls = mappings(message.get("tool_calls"))
    if legacy := mapping(message.get("function_call")):
        calls.append({"function": legacy})
    reasoning = string(message.get("reasoning_content")) or string(message.get("reasoning"))
    return Message("assistant", text, reasoning, media, tuple(map(_past_call, calls)))


def _past_call(call: Json) -> Call:
    if custom := mapping(call.get("custom")):
        return common.past_call(call.get("id"), custom.get("name"), {"input": string(custom.get("input"))})
    function = mapping(call.get("function"))
    return common.past_call(call.get("id"), function.get("name"), function.get("arguments"))


def _envelope(kind: str, request: ModelRequest, reply_id: str) -> Json:
    return {"id": f"chatcmpl-{reply_id}", "object": kind, "created": common.CREATED, "model": request.model}


def _call(request: ModelRequest, call: Call) -> Json:
    if any(tool.freeform and tool.name == call.name for tool in request.tools):
        return {"id": call.id, "type": "custom", "custom": {"name": call.name, "input": common.free_text(call)}}
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": common.arguments(call)}}


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }


def whole(request: ModelRequest, reply_id: str, parts: Sequence[Part], finish: Finish, usage: Usage | None) -> Json:
    calls = [_call(request, part) for part in parts if isinstance(part, Call)]
    text = "".join(part.text for part in parts if isinstance(part, Text))
    message: Json = {"role": "assistant", "content": None if calls and not text else text, "refusal": None}
    if thought := "".join(part.text for part in parts if isinstance(part, Thought)):
        message["reasoning_content"] = thought
    if calls:
        message["tool_calls"] = calls
    body = _envelope("chat.completion", request, reply_id)
    body["choices"] = [{"index": 0, "message": message, "logprobs": None, "finish_reason": _FINISH[finish]}]
    if usage:
        body["usage"] = _usage(usage)
    return body


def stream(request: ModelRequest, reply_id: str, usage: Usage | None) -> Stream:
    return _Stream(request, reply_id, usage if request.wants_usage else None)


class _Stream:
    def __init__(self, request: ModelRequest, reply_id: str, usage: Usage | None) -> None:
        self._request = request
        self._envelope = _envelope("chat.completion.chunk", request, reply_id)
        self._usage = usage
        self._calls = 0

    def start(self) -> bytes:
        return self._chunk({"role": "assistant", "content": ""})

    def part(self, part: Part) -> bytes:
        if isinstance(part, Call):
            return self._call(part, complete=True)
        return self._chunk({"content" if isinstance(part, Text) else "reasoning_content": part.text})

    def partial_call(self, call: Call) -> bytes:
        return self._call(call, complete=False)

    def finish(self, finish: Finish) -> bytes:
        usage = sse(self._envelope | {"choices": [], "usage": _usage(self._usage)}) if self._usage else b""
        return self._chunk({}, _FINISH[finish]) + usage + b"data: [DONE]\n\n"

    def error(self, message: str) -> bytes:
        return sse(error(400, message))

    def _call(self, call: Call, *, complete: bool) -> bytes:
        entry = _call(self._request, call)
        kind = entry["type"]
        field, cut = ("input", "") if kind == "custom" else ("arguments", common.cut_arguments(call))
        opening = {"index": self._calls} | entry | {kind: entry[kind] | {field: ""}}
        rest = {"index": self._calls, kind: {field: entry[kind][field] if complete else cut}}
        self._calls += 1
        return self._chunk({"tool_calls": [opening]}) + self._chunk({"tool_calls": [rest]})

    def _chunk(self, delta: Json, finish: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
        return sse(self._envelope | {"choices": [choice]})
