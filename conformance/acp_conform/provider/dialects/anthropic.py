"""Anthropic Messages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ...trace.records.provider import Objection
from .. import api
from ..api import Call, Finish, Habits, Media, Message, ModelRequest, Part, Result, Store, Text, Thought, Tool
from . import _common as common
from ._common import INTEGER, STRING, Json, mapping, mappings, sse, string, text_of

NAME = "anthropic"
USAGE_OPTIONAL = False

HABITS: Habits = {"pieces"}
FINISH: Mapping[Finish, str] = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "max_tokens": "max_tokens",
    "refusal": "refusal",
    "context-window": "model_context_window_exceeded",
    "pause": "pause_turn",
}
_ERRORS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_BUILTIN_SCHEMAS = {
    "bash": common.object_schema({"command": STRING}, restart={"type": "boolean"}),
    "text_editor": common.object_schema(
        {"command": STRING | {"enum": ["view", "create", "str_replace", "insert"]}, "path": STRING},
        file_text=STRING,
        old_str=STRING,
        new_str=STRING,
        insert_line=INTEGER,
        insert_text=STRING,
        view_range={"type": "array", "items": INTEGER},
    ),
}
"""The tools that the API defines and the agent runs, by their type less its date, as in `bash_20250124`."""


def serves(path: str) -> bool:
    return common.route(path).endswith("/messages")


def recognises(path: str, headers: Mapping[str, str]) -> bool:
    return "anthropic-version" in headers or common.route(path).endswith("/messages/count_tokens")


def auxiliary(method: str, path: str, body: Any = None, store: Store | None = None) -> Json | None:
    if method == "POST" and common.route(path).endswith("/messages/count_tokens"):
        return {"input_tokens": common.COUNTED_TOKENS}
    only = common.LISTED_MODEL
    listing = {"data": [_model(only)], "has_more": False, "first_id": only, "last_id": only}
    return common.models(method, path, listing, _model)


def _model(name: str) -> Json:
    created = datetime.fromtimestamp(common.CREATED, UTC).isoformat()
    return {"type": "model", "id": name, "display_name": name, "created_at": created, "lifecycle": "active"}


def error(status: int, message: str) -> Json:
    kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


SPENT_QUOTA = error(429, common.QUOTA_TEXT)
OVERFLOW = error(400, f"prompt is too long: {common.OVERFLOWING} tokens > {common.WINDOW} maximum")


def parse(path: str, body: Any, store: Store | None = None) -> ModelRequest:
    body = common.require_object(body)
    messages = common.require_objects(body.get("messages"), "messages")
    system = [body.get("system"), *(m.get("content") for m in messages if m.get("role") == "system")]
    tools = mappings(body.get("tools"))
    return ModelRequest(
        model=common.require_string(body, "model"),
        stream=body.get("stream") is True,
        system=common.lines(map(text_of, system)),
        messages=tuple(_message(m) for m in messages if m.get("role") != "system"),
        tools=tuple(_tool(tool) for tool in tools if string(tool.get("name"))),
        structured=bool(mapping(body.get("output_config")).get("format") or body.get("output_format"))
        or mapping(body.get("tool_choice")).get("type") == "tool",
        hides_reasoning=mapping(body.get("thinking")).get("display") == "omitted",
    )


def objections(body: Json, request: ModelRequest) -> Iterator[tuple[Objection, str]]:
    budget, most = mapping(body.get("thinking")).get("budget_tokens"), body.get("max_tokens")
    if type(most) is not int:
        yield "parameters", "max_tokens is missing"
    elif type(budget) is int and budget < 1024:
        yield "parameters", "thinking.budget_tokens is under 1024"
    for message in mappings(body["messages"])[:-1]:
        if message.get("role") in ("user", "assistant") and not message.get("content"):
            yield "empty-block", "a message has empty content"
    for content in (message.get("content") for message in mappings(body["messages"])):
        if any(not string(block.get("text")).strip() for block in _blocks(content, "text")):
            yield "empty-block", "a text block is empty or blank"
        for block in _blocks(content, "thinking"):
            if block.get("signature") != common.signature(string(block.get("thinking"))):
                yield "signature", "a thinking block lacks its own signature"


def _tool(declared: Json) -> Tool:
    kind = string(declared.get("type"))
    if schema := _BUILTIN_SCHEMAS.get(kind.rpartition("_")[0]):
        return replace(common.function_tool(declared, schema), builtin=kind)
    return common.function_tool(declared, declared.get("input_schema"))


def _message(message: Json) -> Message:
    content = message.get("content")
    calls = _blocks(content, "tool_use")
    return Message(
        "assistant" if common.require_string(message, "role") == "assistant" else "user",
        _text(content),
        reasoning=common.lines(string(block.get("thinking")) for block in _blocks(content, "thinking")),
        media=tuple(_media(content)),
        tool_calls=tuple(common.past_call(call.get("id"), call.get("name"), call.get("input")) for call in calls),
        tool_results=tuple(map(_result, _blocks(content, "tool_result"))),
    )


def _blocks(content: Any, kind: str) -> list[Json]:
    return [block for block in mappings(content) if block.get("type") == kind]


def _result(block: Json) -> Result:
    content = block.get("content")
    return Result(string(block.get("tool_use_id")), _text(content), block.get("is_error") is True, (*_media(content),))


def _text(content: Any) -> str:
    """The text blocks, and the documents that are plain text."""
    return string(content) or common.lines(
        string(block.get("text")) or _document_text(mapping(block.get("source"))) for block in mappings(content)
    )


def _document_text(source: Json) -> str:
    return string(source.get("data")) if source.get("type") == "text" else text_of(source.get("content"))


def _media(content: Any) -> Iterator[Media]:
    for block in mappings(content):
        source = mapping(block.get("source"))
        if block.get("type") in ("image", "document") and source.get("type") in ("base64", "url", "file"):
            url = source.get("url") or source.get("file_id")
            mime, data = source.get("media_type"), source.get("data")
            yield common.media("image" if block["type"] == "image" else "file", mime, data, url)


def _block(part: Part) -> Json:
    if isinstance(part, Call):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": dict(part.arguments)}
    if isinstance(part, Thought):
        return {"type": "thinking", "thinking": part.text, "signature": common.signature(part.text)}
    return {"type": "text", "text": part.text}


def _usage(usage: api.Usage | None) -> Json:
    if not usage:
        return {}
    counts = {
        "input_tokens": usage.input - usage.cached - usage.written,
        "cache_creation_input_tokens": usage.written,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
    }
    return {"usage": counts}


def _ending(finish: Finish | None) -> Json:
    details = {"type": "refusal", "category": None, "explanation": None} if finish == "refusal" else None
    return {"stop_reason": FINISH[finish] if finish else None, "stop_sequence": None, "stop_details": details}


def _event(kind: str, **fields: Any) -> bytes:
    return sse({"type": kind, **fields}, kind)


class Encoder(api.BaseEncoder):
    _index = -1
    _open: type[Part] | None = None
    _thought = ""

    def whole(self, parts: Sequence[Part], finish: Finish | None) -> Json:
        envelope = {"id": f"msg_{self.id}", "type": "message", "role": "assistant", "model": self.request.model}
        content = [_block(part) for part in common.merged(parts)]
        return {**envelope, "content": content} | _ending(finish) | _usage(self.usage)

    def carries_raw(self, call: Call) -> bool:
        return self.request.stream

    def start(self) -> bytes:
        # The input is counted at the start. The output's count is a running one, which `message_delta` replaces.
        so_far = self.usage and replace(self.usage, output=min(1, self.usage.output), reasoning=0)
        return _event("message_start", message=self.whole([], None) | _usage(so_far)) + _event("ping")

    def part(self, part: Part) -> bytes:
        if isinstance(part, Call):
            return self._call(part, common.arguments(part)) + self._close()
        if isinstance(part, Text):
            empty, delta = {"text": ""}, {"type": "text_delta", "text": part.text}
        else:
            empty, delta = {"thinking": "", "signature": ""}, {"type": "thinking_delta", "thinking": part.text}
        opening = b"" if self._open is type(part) else self._begin(part, empty)
        self._thought += part.text if isinstance(part, Thought) else ""
        return opening + self._delta(delta)

    def partial_call(self, call: Call, inside: str = "") -> bytes:
        return self._call(call, common.cut_arguments(call, inside))

    def finish(self, finish: Finish, last: Sequence[Part] = ()) -> bytes:
        ending = _event("message_delta", delta=_ending(finish), **_usage(self.usage))
        return self._close() + ending + _event("message_stop")

    def error(self, message: str, status: int = 400) -> bytes:
        return sse(error(status, message), "error")

    def _call(self, call: Call, arguments: str) -> bytes:
        opening = self._begin(call, {"input": {}})
        pieces = [""] * ("pieces" in self.habits) + common.pieces(arguments, self.habits)
        return opening + b"".join(self._delta({"type": "input_json_delta", "partial_json": each}) for each in pieces)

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
        signed, self._thought = {"type": "signature_delta", "signature": common.signature(self._thought)}, ""
        return (self._delta(signed) if was is Thought else b"") + _event("content_block_stop", index=self._index)
