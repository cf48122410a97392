"""OpenAI Responses, over HTTP.

The API is stateful. Unless a request says `store: false`, its input and its reply are kept, and a later request may
name them by `previous_response_id` or by an `item_reference` in place of sending them again.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...trace.records.provider import Objection
from .. import api
from ..api import Call, Finish, Habits, ModelRequest, Part, Refusal, Store, Text, Thought, Tool
from . import _common as common
from . import _responses_input as reader
from ._common import SYSTEM_ROLES, Json, mapping, sse, text_of

NAME = "responses"
USAGE_OPTIONAL = True

HABITS: Habits = {"pieces", "interleaved"}
FINISH: Mapping[Finish, str] = {
    "stop": "",
    "tool_calls": "",
    "max_tokens": "max_output_tokens",
    "refusal": "content_filter",
}
"""The reason for which a response is incomplete."""

error = common.openai_error
SPENT_QUOTA = common.OPENAI_SPENT_QUOTA
_TOO_LONG = "Your input exceeds the context window of this model. Please adjust your input and try again."
OVERFLOW = error(400, _TOO_LONG, param="input", code="context_length_exceeded")


@dataclass(frozen=True, kw_only=True)
class _StoredRequest(ModelRequest):
    """A request whose reply is to be kept, after its own `items`."""

    items: list[Json]
    store: Store


def serves(path: str) -> bool:
    return common.route(path).endswith("/responses")


def recognises(path: str, headers: Mapping[str, str]) -> bool:
    return "/responses/" in common.route(path)


def auxiliary(method: str, path: str, body: Any = None, store: Store | None = None) -> Json | None:
    if method == "POST" and common.route(path).endswith("/responses/input_tokens"):
        return {"object": "response.input_tokens", "input_tokens": common.COUNTED_TOKENS}
    if method == "POST" and common.route(path).endswith("/responses/compact"):
        return _compacted(reader.items(common.require_object(body), store or {}))
    return common.openai_auxiliary(method, path)


def _compacted(items: list[Json]) -> Json:
    """The user's messages are kept, and one opaque item stands for all the rest."""
    output = []
    for index, item in enumerate(item for item in items if item.get("role") == "user"):
        content = item.get("content")
        parts = [{"type": "input_text", "text": content}] if isinstance(content, str) else content
        output.append({"id": f"msg_kept_{index}", "type": "message", "status": "completed"} | item | {"content": parts})
    output.append({"id": "cmp_1", "type": "compaction", "encrypted_content": common.signature("")})
    envelope = {"id": "resp_compacted", "object": "response.compaction", "created_at": common.CREATED}
    return envelope | {"output": output, "usage": _usage(api.Usage(common.COUNTED_TOKENS, 1))}


def _tool_of(request: ModelRequest, call: Call) -> Tool:
    return next((tool for tool in request.tools if tool.name == call.name), Tool(call.name, {}))


def parse(path: str, body: Any, store: Store | None = None) -> ModelRequest:
    body = common.require_object(body)
    items = reader.items(body, store or {})
    system = [body.get("instructions"), *(item.get("content") for item in items if item.get("role") in SYSTEM_ROLES)]
    thinking = mapping(body.get("reasoning"))
    request = ModelRequest(
        model=common.openai_model(path, body),
        stream=body.get("stream") is True,
        system=common.lines(map(text_of, system)),
        messages=reader.messages(items),
        tools=tuple(tool for holder in (body, *items) for tool in reader.tools(holder)),
        structured=mapping(mapping(body.get("text")).get("format")).get("type") in ("json_object", "json_schema")
        or mapping(body.get("tool_choice")).get("type") in ("function", "custom"),
        hides_reasoning=thinking.get("effort") not in (None, "none") and not thinking.get("summary"),
    )
    if store is None or body.get("store") is False:
        return request
    return _StoredRequest(**vars(request), items=items, store=store)


def objections(body: Json, request: ModelRequest) -> Iterator[tuple[Objection, str]]:
    items = common.mappings(body.get("input"))
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=False):
        id = common.string(item.get("id")) if item.get("type") == "reasoning" else ""
        is_looked_up = id and body.get("store") is not False  # no report shows this of a stateless request
        if is_looked_up and following.get("role") in ("user", *SYSTEM_ROLES):
            yield "lone-reasoning", "a reasoning item is not followed by its message or call"
        if id and item.get("encrypted_content") not in (None, common.signature(id)):
            yield "signature", "a reasoning item's encrypted_content is not the one that it was given when done"


def _content(part: Text | Thought) -> Json:
    if isinstance(part, Refusal):
        return {"type": "refusal", "refusal": part.text}
    if isinstance(part, Text):
        return {"type": "output_text", "text": part.text, "annotations": [], "logprobs": []}
    return {"type": "summary_text", "text": part.text}


def _usage(usage: api.Usage) -> Json:
    return {
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": usage.written},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.input + usage.output,
    }


@dataclass
class Encoder(api.BaseEncoder):
    _sequence: int = -1
    _output: list[Json] = field(default_factory=list)
    _open: Text | Thought | None = None

    def whole(self, parts: Sequence[Part], finish: Finish) -> Json:
        """The response that the last event of the same stream would carry."""
        self.start()
        for part in parts:
            self.part(part)
        self.finish(finish)
        return self._final(finish)

    def carries_raw(self, call: Call) -> bool:
        return not _tool_of(self.request, call).builtin

    def start(self) -> bytes:
        if isinstance(self.request, _StoredRequest):
            self.request.store[f"resp_{self.id}"] = list(self.request.items)
        response = self._response("in_progress")
        return b"".join(self._event(kind, response=response) for kind in ("response.created", "response.in_progress"))

    def part(self, part: Part) -> bytes:
        if isinstance(part, Call):
            return self.calls([part])
        opening = b""
        if self._open is None or type(self._open) is not type(part):
            opening = self._close() + self._begin(type(part)(""))
        assert self._open
        self._open = replace(part, text=self._open.text + part.text)
        return opening + self._text_event("delta", delta=part.text)

    def calls(self, calls: Sequence[Call]) -> bytes:
        return self._close() + common.together(map(self._call, calls), self.habits)

    def partial_call(self, call: Call, inside: str = "") -> bytes:
        events = self._close() + b"".join(self._call(call, inside))
        return events + self._done({"status": "incomplete"}) if inside else events

    def finish(self, finish: Finish, last: Sequence[Part] = ()) -> bytes:
        closing = self._close("incomplete" if FINISH[finish] else "completed")
        response = self._final(finish)
        return closing + self._event(f"response.{response['status']}", response=response)

    def error(self, message: str, status: int = 400) -> bytes:
        # Some clients read only the `error` event, flat as documented or nested as served, and some only the next.
        fault = {"code": "invalid_prompt" if status < 500 else "server_error", "message": message}
        events = self._event("error", **fault, param=None, error=error(status, message)["error"] | fault)
        return events + self._event("response.failed", response=self._response("failed") | {"error": fault})

    def _final(self, finish: Finish) -> Json:
        reason = FINISH[finish]
        return self._response("incomplete" if reason else "completed") | {
            "incomplete_details": {"reason": reason} if reason else None,
            "usage": _usage(self.usage) if self.usage else None,
        }

    def _response(self, status: str) -> Json:
        return {
            "id": f"resp_{self.id}",
            "object": "response",
            "created_at": common.CREATED,
            "status": status,
            "model": self.request.model,
            "output": self._output,
            "error": None,
            "incomplete_details": None,
            "usage": None,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }

    def _call(self, call: Call, inside: str | None = None) -> Iterator[bytes]:
        """Unless `inside` is None, it is cut."""
        tool, at = _tool_of(self.request, call), len(self._output)
        if tool.builtin:
            yield self._builtin_call(tool.builtin, call, complete=inside is None)
            return
        if tool.freeform:
            prefix, kind, key = "ctc", "custom_tool_call", "input"
            value = common.free_text(call)
            value = value if inside is None else "".join(value.partition(inside)[:2]) if inside else ""
        else:
            prefix, kind, key = "fc", "function_call", "arguments"
            value = common.arguments(call) if inside is None else common.cut_arguments(call, inside)
        item = {"type": kind, "status": "in_progress", "call_id": call.id, "name": call.name, key: ""}
        if isinstance(tool, reader.NamespacedTool):
            item["namespace"] = tool.namespace
        yield self._add(prefix, item)
        for piece in common.pieces(value, self.habits):
            yield self._item_event(f"response.{kind}_{key}.delta", at, delta=piece)
        self._output[at][key] = value
        if inside is None:
            yield self._item_event(f"response.{kind}_{key}.done", at, name=call.name, **{key: value})
            yield self._done({"status": "completed"}, at)

    def _builtin_call(self, tool: str, call: Call, *, complete: bool) -> bytes:
        """The item is announced empty, and has its arguments once it is done."""
        given = dict(call.arguments)
        item: Json = {"type": f"{tool}_call", "status": "in_progress", "call_id": call.id}
        empty: Json
        if tool == "tool_search":
            prefix, key, empty = "tsc", "arguments", {}
            item["execution"] = "client"
        elif tool == "shell":
            prefix, key, empty = "sh", "action", {"commands": [], "timeout_ms": None, "max_output_length": None}
        elif tool == "local_shell":
            prefix, key, empty = "lsh", "action", {"type": "exec", "command": [], "env": {}}
        else:
            prefix, key = "apc", "operation"
            empty = {"type": given.get("type", "create_file"), "path": ""} | ({"diff": ""} if "diff" in given else {})
        events = self._add(prefix, item | {key: empty})
        return events + self._done({key: empty | given, "status": "completed"}) if complete else events

    def _begin(self, empty: Text | Thought) -> bytes:
        self._open = empty
        if isinstance(empty, Text):
            added = self._add("msg", {"type": "message", "status": "in_progress", "role": "assistant", "content": []})
        else:
            added = self._add("rs", {"type": "reasoning", "summary": []})
        return added + self._part_event("added", empty)

    def _close(self, status: str = "completed") -> bytes:
        if (part := self._open) is None:
            return b""
        whole = {"refusal" if isinstance(part, Refusal) else "text": part.text}
        events = self._text_event("done", **whole) + self._part_event("done", part)
        self._open = None
        content = [_content(part)]
        thought = {"summary": content, "encrypted_content": common.signature(self._output[-1]["id"])}
        return events + self._done({"content": content, "status": status} if isinstance(part, Text) else thought)

    def _add(self, prefix: str, item: Json) -> bytes:
        # Item ids come from the position, as a script may use one call id twice.
        index = len(self._output)
        self._output.append({"id": f"{prefix}_{self.id}_{index}"} | item)
        return self._event("response.output_item.added", output_index=index, item=self._output[-1])

    def _done(self, changes: Json, at: int = -1) -> bytes:
        (item := self._output[at]).update(changes)
        if isinstance(self.request, _StoredRequest):
            self.request.store[f"resp_{self.id}"].append(item)
            self.request.store[item["id"]] = [item]
        return self._event("response.output_item.done", output_index=at % len(self._output), item=item)

    def _part_event(self, step: str, part: Text | Thought) -> bytes:
        if isinstance(part, Text):
            return self._item_event(f"response.content_part.{step}", content_index=0, part=_content(part))
        return self._item_event(f"response.reasoning_summary_part.{step}", summary_index=0, part=_content(part))

    def _text_event(self, step: str, **fields: str) -> bytes:
        if isinstance(self._open, Refusal):
            return self._item_event(f"response.refusal.{step}", content_index=0, **fields)
        if isinstance(self._open, Text):
            return self._item_event(f"response.output_text.{step}", content_index=0, logprobs=[], **fields)
        return self._item_event(f"response.reasoning_summary_text.{step}", summary_index=0, **fields)

    def _item_event(self, kind: str, at: int = -1, /, **fields: Any) -> bytes:
        return self._event(kind, item_id=self._output[at]["id"], output_index=at % len(self._output), **fields)

    def _event(self, kind: str, **fields: Any) -> bytes:
        self._sequence += 1
        return sse({"type": kind, "sequence_number": self._sequence, **fields}, kind)
