"""OpenAI Chat Completions. Reasoning travels in `reasoning_content`, as it does on compatible servers."""

from collections.abc import Mapping, Sequence
from typing import Any

from acp_conform.provider.api import Call, Finish, Message, ModelRequest, Part, Stream, Text, Thought, Tool, Usage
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


def parse(path: str, body: Any) -> ModelRequest:
    body = common.require_object(body)
    messages = common.require_objects(body.get("messages"), "messages")
    streamed = body.get("stream") is True
    functions = [mapping(tool.get("function")) for tool in mappings(body.get("tools"))]
    return ModelRequest(
        model=common.require_string(body, "model"),
        stream=streamed,
        system=common.lines(text_of(m.get("content")) for m in messages if m.get("role") in _SYSTEM_ROLES),
        messages=tuple(_message(m) for m in messages if m.get("role") not in _SYSTEM_ROLES),
        tools=tuple(Tool(f["name"], mapping(f.get("parameters"))) for f in functions if string(f.get("name"))),
        structured=mapping(body.get("response_format")).get("type") in ("json_object", "json_schema")
        or mapping(body.get("tool_choice")).get("type") in ("function", "custom"),
        wants_usage=not streamed or mapping(body.get("stream_options")).get("include_usage") is True,
    )


def _message(message: Json) -> Message:
    role = common.require_string(message, "role")
    text = text_of(message.get("content"))
    if role in ("tool", "function"):
        return Message("user", results=(id_of(message.get("tool_call_id"), message.get("name")),), output=text)
    if role != "assistant":
        return Message("user", text)
    calls = [id_of(c.get("id"), mapping(c.get("function")).get("name")) for c in mappings(message.get("tool_calls"))]
    if legacy := mapping(message.get("function_call")):
        calls.append(id_of(None, legacy.get("name")))
    return Message("assistant", text, calls=tuple(calls))


def _envelope(kind: str, request: ModelRequest, reply_id: str) -> Json:
    return {"id": f"chatcmpl-{reply_id}", "object": kind, "created": common.CREATED, "model": request.model}


def _call(call: Call, arguments: str) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }


def whole(request: ModelRequest, reply_id: str, parts: Sequence[Part], finish: Finish, usage: Usage | None) -> Json:
    calls = [_call(part, common.arguments(part)) for part in parts if isinstance(part, Call)]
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
    return _Stream(_envelope("chat.completion.chunk", request, reply_id), usage if request.wants_usage else None)


class _Stream:
    def __init__(self, envelope: Json, usage: Usage | None) -> None:
        self._envelope = envelope
        self._usage = usage
        self._calls = 0

    def start(self) -> bytes:
        return self._chunk({"role": "assistant", "content": ""})

    def part(self, part: Part) -> bytes:
        if isinstance(part, Call):
            return self._call(part, common.arguments(part))
        return self._chunk({"content" if isinstance(part, Text) else "reasoning_content": part.text})

    def partial_call(self, call: Call) -> bytes:
        return self._call(call, common.cut_arguments(call))

    def finish(self, finish: Finish) -> bytes:
        usage = sse(self._envelope | {"choices": [], "usage": _usage(self._usage)}) if self._usage else b""
        return self._chunk({}, _FINISH[finish]) + usage + b"data: [DONE]\n\n"

    def error(self, message: str) -> bytes:
        return sse(error(400, message))

    def _call(self, call: Call, arguments: str) -> bytes:
        opening = {"index": self._calls} | _call(call, "")
        rest = {"index": self._calls, "function": {"arguments": arguments}}
        self._calls += 1
        return self._chunk({"tool_calls": [opening]}) + self._chunk({"tool_calls": [rest]})

    def _chunk(self, delta: Json, finish: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
        return sse(self._envelope | {"choices": [choice]})
