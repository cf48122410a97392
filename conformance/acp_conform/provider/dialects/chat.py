"""OpenAI Chat Completions. Reasoning travels in `reasoning_content`, as it does on compatible servers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from ...trace.records.provider import Habit, Objection
from .. import api
from ..api import Call, Finish, Habits, Message, ModelRequest, Part, Refusal, Result, Store, Text, Thought, Tool
from . import _common as common
from ._common import SYSTEM_ROLES, Json, id_of, mapping, mappings, sse, string, text_of

NAME = "chat"
USAGE_OPTIONAL = True

HABITS: Habits = set(get_args(Habit)) - {"no-ids"}
FINISH: Mapping[Finish, str] = {
    "stop": "stop",
    "tool_calls": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
    "context-window": "model_context_window_exceeded",
    "unknown-ending": "schema_enforcement_failed",
}
_FIELDS = {Text: "content", Thought: "reasoning_content", Refusal: "refusal"}

error = common.openai_error
auxiliary = common.openai_auxiliary
SPENT_QUOTA = common.OPENAI_SPENT_QUOTA
_TOO_LONG = (
    f"This model's maximum context length is {common.WINDOW} tokens. However, your messages resulted in "
    f"{common.OVERFLOWING} tokens. Please reduce the length of the messages."
)
OVERFLOW = error(400, _TOO_LONG, param="messages", code="context_length_exceeded")


def serves(path: str) -> bool:
    return common.route(path).endswith("/chat/completions")


def recognises(path: str, headers: Mapping[str, str]) -> bool:
    return "/chat/completions/" in common.route(path)


def parse(path: str, body: Any, store: Store | None = None) -> ModelRequest:
    body = common.require_object(body)
    messages = common.require_objects(body.get("messages"), "messages")
    streamed = body.get("stream") is True
    return ModelRequest(
        model=common.openai_model(path, body),
        stream=streamed,
        system=common.lines(text_of(m.get("content")) for m in messages if m.get("role") in SYSTEM_ROLES),
        messages=tuple(_message(m) for m in messages if m.get("role") not in SYSTEM_ROLES),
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
    return Message("assistant", text or string(message.get("refusal")), reasoning, media, tuple(map(_past_call, calls)))


def _past_call(call: Json) -> Call:
    if custom := mapping(call.get("custom")):
        return common.past_call(call.get("id"), custom.get("name"), {"input": string(custom.get("input"))})
    function = mapping(call.get("function"))
    return common.past_call(call.get("id"), function.get("name"), function.get("arguments"))


def objections(body: Json, request: ModelRequest) -> Iterator[tuple[Objection, str]]:
    if body.get("stream_options") is not None and not request.stream:
        yield "parameters", "stream_options is given, but the request is not streamed"
    for message in mappings(body["messages"]):
        # DeepSeek takes reasoning beside an empty text, but not beside a null.
        held = ("content", "tool_calls", "function_call", *["reasoning_content"] * (message.get("content") == ""))
        if message.get("role") == "assistant" and not any(map(message.get, held)):
            yield "empty-message", "an assistant message has neither content nor tool calls"


def _call_entry(request: ModelRequest, call: Call) -> Json:
    if any(tool.freeform and tool.name == call.name for tool in request.tools):
        return {"id": call.id, "type": "custom", "custom": {"name": call.name, "input": common.free_text(call)}}
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": common.arguments(call)}}


def _usage(usage: api.Usage) -> Json:
    return {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }


class Encoder(api.BaseEncoder):
    _calls_sent = 0

    def whole(self, parts: Sequence[Part], finish: Finish) -> Json:
        calls = [_call_entry(self.request, part) for part in parts if isinstance(part, Call)]
        said = {kind: "".join(getattr(part, "text", "") for part in parts if type(part) is kind) for kind in _FIELDS}
        content = None if (calls or said[Refusal]) and not said[Text] else said[Text]
        message: Json = {"role": "assistant", "content": content, "refusal": said[Refusal] or None}
        if said[Thought]:
            message["reasoning_content"] = said[Thought]
        if calls:
            message["tool_calls"] = calls
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": FINISH[finish]}
        body = self._envelope("chat.completion") | {"choices": [choice]}
        return body | ({"usage": _usage(self.usage)} if self.usage else {})

    def start(self) -> bytes:
        empty = self._event(choices=[]) if "empty-chunks" in self.habits else b""
        return empty + self._chunk({"role": "assistant", "content": ""})

    def part(self, part: Part) -> bytes:
        return self.calls([part]) if isinstance(part, Call) else self._chunk({_FIELDS[type(part)]: part.text})

    def calls(self, calls: Sequence[Call]) -> bytes:
        return common.together([self._call(call, self._next_index()) for call in calls], self.habits)

    def partial_call(self, call: Call, inside: str = "") -> bytes:
        return b"".join(self._call(call, self._next_index(), common.cut_arguments(call, inside)))

    def finish(self, finish: Finish, last: Sequence[Part] = ()) -> bytes:
        delta: Json = {_FIELDS[type(part)]: part.text for part in last if not isinstance(part, Call)}
        if calls := [_call_entry(self.request, part) for part in last if isinstance(part, Call)]:
            delta["tool_calls"] = [{"index": self._next_index()} | call for call in calls]
        finish = "stop" if finish == "tool_calls" and "stop-after-calls" in self.habits else finish
        events = self._chunk(delta, "tool_calls" if "calls-without-calls" in self.habits else FINISH[finish])
        if "empty-chunks" in self.habits:
            events += self._event(choices=[{"index": 0, "finish_reason": None}])
        if self.usage and self.request.wants_usage:
            events += self._event(choices=[], usage=_usage(self.usage))
        return events + b"data: [DONE]\n\n"

    def error(self, message: str, status: int = 400) -> bytes:
        return sse(error(status, message))

    def _call(self, call: Call, index: int, cut: str | None = None) -> Iterator[bytes]:
        entry = _call_entry(self.request, call)
        kind = entry["type"]
        field = "input" if kind == "custom" else "arguments"
        yield self._chunk({"tool_calls": [{"index": index} | entry | {kind: entry[kind] | {field: ""}}]})
        text = entry[kind][field] if cut is None else "" if kind == "custom" else cut
        for piece in common.pieces(text, self.habits):
            yield self._chunk({"tool_calls": [{"index": index, kind: {field: piece}}]})

    def _chunk(self, delta: Json, finish: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
        return b": keep-alive\n\n" * ("comments" in self.habits) + self._event(choices=[choice])

    def _event(self, **fields: Any) -> bytes:
        null_usage = {"usage": None} if "null-usage" in self.habits and self.request.wants_usage else {}
        return sse(self._envelope("chat.completion.chunk") | null_usage | fields)

    def _envelope(self, kind: str) -> Json:
        return {"id": f"chatcmpl-{self.id}", "object": kind, "created": common.CREATED, "model": self.request.model}

    def _next_index(self) -> int:
        self._calls_sent += 1
        return 0 if "one-index" in self.habits else self._calls_sent - 1
