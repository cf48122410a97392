"""Anthropic Messages."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from acp_conform.provider.api import Call, Finish, Message, ModelRequest, Part, Stream, Text, Thought, Tool, Usage
from acp_conform.provider.dialects import _common as common
from acp_conform.provider.dialects._common import Json, id_of, mapping, mappings, sse, string, text_of

NAME = "anthropic"
USAGE_OPTIONAL = False

_FINISH = {"stop": "end_turn", "tool_calls": "tool_use", "max_tokens": "max_tokens", "refusal": "refusal"}
_ERRORS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def serves(path: str) -> bool:
    return common.route(path).endswith("/messages")


def recognises(path: str, headers: Mapping[str, str]) -> bool:
    return "anthropic-version" in headers or common.route(path).endswith("/messages/count_tokens")


def auxiliary(method: str, path: str) -> Json | None:
    if method == "POST" and common.route(path).endswith("/messages/count_tokens"):
        return {"input_tokens": common.COUNTED_TOKENS}
    if common.lists_models(method, path):
        only = common.LISTED_MODEL
        return {"data": [_model(only)], "has_more": False, "first_id": only, "last_id": only}
    name = common.looked_up_model(method, path)
    return _model(name) if name else None


def _model(name: str) -> Json:
    created = datetime.fromtimestamp(common.CREATED, UTC).isoformat()
    return {"type": "model", "id": name, "display_name": name, "created_at": created, "lifecycle": "active"}


def error(status: int, message: str) -> Json:
    kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def parse(path: str, body: Any) -> ModelRequest:
    body = common.require_object(body)
    messages = common.require_objects(body.get("messages"), "messages")
    system = [body.get("system"), *(m.get("content") for m in messages if m.get("role") == "system")]
    tools = mappings(body.get("tools"))
    return ModelRequest(
        model=common.require_string(body, "model"),
        stream=body.get("stream") is True,
        system=common.lines(map(text_of, system)),
        messages=tuple(_message(m) for m in messages if m.get("role") != "system"),
        tools=tuple(Tool(t["name"], mapping(t.get("input_schema"))) for t in tools if string(t.get("name"))),
        structured=bool(mapping(body.get("output_config")).get("format") or body.get("output_format"))
        or mapping(body.get("tool_choice")).get("type") == "tool",
    )


def _message(message: Json) -> Message:
    blocks = mappings(message.get("content"))
    results = [block for block in blocks if block.get("type") == "tool_result"]
    return Message(
        "assistant" if common.require_string(message, "role") == "assistant" else "user",
        text_of(message.get("content")),
        calls=tuple(id_of(block.get("id"), block.get("name")) for block in blocks if block.get("type") == "tool_use"),
        results=tuple(string(block.get("tool_use_id")) for block in results),
        output=common.lines(text_of(block.get("content")) for block in results),
    )


def _block(part: Part) -> Json:
    if isinstance(part, Call):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": dict(part.arguments)}
    if isinstance(part, Thought):
        return {"type": "thinking", "thinking": part.text, "signature": common.SIGNATURE}
    return {"type": "text", "text": part.text}


def _usage(usage: Usage | None) -> Json:
    if not usage:
        return {}
    counts = {
        "input_tokens": usage.input - usage.cached,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
    }
    return {"usage": counts}


def _envelope(request: ModelRequest, reply_id: str) -> Json:
    return {"id": f"msg_{reply_id}", "type": "message", "role": "assistant", "model": request.model}


def _ending(finish: Finish | None) -> Json:
    details = {"type": "refusal", "category": None, "explanation": None} if finish == "refusal" else None
    return {"stop_reason": _FINISH[finish] if finish else None, "stop_sequence": None, "stop_details": details}


def whole(request: ModelRequest, reply_id: str, parts: Sequence[Part], finish: Finish, usage: Usage | None) -> Json:
    content = [_block(part) for part in common.merged(parts)]
    return _envelope(request, reply_id) | {"content": content} | _ending(finish) | _usage(usage)


def stream(request: ModelRequest, reply_id: str, usage: Usage | None) -> Stream:
    return _Stream(_envelope(request, reply_id), usage)


def _event(kind: str, **fields: Any) -> bytes:
    return sse({"type": kind, **fields}, kind)


class _Stream:
    def __init__(self, envelope: Json, usage: Usage | None) -> None:
        self._envelope = envelope
        self._usage = usage
        self._index = -1
        self._open: type[Part] | None = None

    def start(self) -> bytes:
        # The input is counted at the start. The output's count is a running one, which `message_delta` replaces.
        so_far = self._usage and Usage(self._usage.input, min(1, self._usage.output), self._usage.cached)
        message: Json = self._envelope | {"content": []} | _ending(None) | _usage(so_far)
        return _event("message_start", message=message) + _event("ping")

    def part(self, part: Part) -> bytes:
        if isinstance(part, Call):
            return self._call(part, common.arguments(part)) + self._close()
        if isinstance(part, Text):
            empty, delta = {"text": ""}, {"type": "text_delta", "text": part.text}
        else:
            empty, delta = {"thinking": "", "signature": ""}, {"type": "thinking_delta", "thinking": part.text}
        opening = b"" if self._open is type(part) else self._begin(part, empty)
        return opening + self._delta(delta)

    def partial_call(self, call: Call) -> bytes:
        return self._call(call, common.cut_arguments(call))

    def finish(self, finish: Finish) -> bytes:
        ending = _event("message_delta", delta=_ending(finish), **_usage(self._usage))
        return self._close() + ending + _event("message_stop")

    def error(self, message: str) -> bytes:
        return sse(error(400, message), "error")

    def _call(self, call: Call, arguments: str) -> bytes:
        return self._begin(call, {"input": {}}) + self._delta({"type": "input_json_delta", "partial_json": arguments})

    def _begin(self, part: Part, empty: Json) -> bytes:
        closing = self._close()
        self._index += 1
        self._open = type(part)
        return closing + _event("content_block_start", index=self._index, content_block=_block(part) | empty)

    def _delta(self, delta: Json) -> bytes:
        return _event("content_block_delta", index=self._index, delta=delta)

    def _close(self) -> bytes:
        was, self._open = self._open, None
        if was is None:
            return b""
        signature = self._delta({"type": "signature_delta", "signature": common.SIGNATURE}) if was is Thought else b""
        return signature + _event("content_block_stop", index=self._index)
