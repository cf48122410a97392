"""OpenAI Responses, over HTTP. Nothing is stored, so a request's history is only what its `input` spells out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from acp_conform.provider.api import Call, Finish, Message, ModelRequest, Part, Stream, Text, Thought, Tool, Usage
from acp_conform.provider.dialects import _common as common
from acp_conform.provider.dialects._common import Json, id_of, mapping, mappings, sse, string, text_of

NAME = "responses"
USAGE_OPTIONAL = True

_INCOMPLETE = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}
_SYSTEM_ROLES = ("system", "developer")
_CUSTOM_SCHEMA = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}

error = common.openai_error
auxiliary = common.openai_auxiliary


@dataclass(frozen=True)
class _Offered(Tool):
    """A tool, with what a call to it must repeat. A custom tool takes free text, shown as one argument, `input`."""

    namespace: str = ""
    custom: bool = False


def serves(path: str) -> bool:
    return common.route(path).endswith("/responses")


def recognises(path: str, headers: Mapping[str, str]) -> bool:
    return "/responses/" in common.route(path)


def parse(path: str, body: Any) -> ModelRequest:
    body = common.require_object(body)
    given = body.get("input")
    items = [{"role": "user", "content": given}] if isinstance(given, str) else common.require_objects(given, "input")
    system = [body.get("instructions"), *(item.get("content") for item in items if item.get("role") in _SYSTEM_ROLES)]
    return ModelRequest(
        model=common.require_string(body, "model"),
        stream=body.get("stream") is True,
        system=common.lines(map(text_of, system)),
        messages=_messages(items),
        tools=tuple(tool for holder in (body, *items) for tool in _tools(holder)),
        structured=mapping(mapping(body.get("text")).get("format")).get("type") in ("json_object", "json_schema")
        or mapping(body.get("tool_choice")).get("type") in ("function", "custom"),
    )


def _tools(holder: Json) -> Iterator[Tool]:
    for entry in mappings(holder.get("tools")):
        grouped = entry.get("type") == "namespace"
        namespace = string(entry.get("name")) if grouped else ""
        for tool in mappings(entry.get("tools")) if grouped else [entry]:
            custom = tool.get("type") == "custom"
            if (name := string(tool.get("name"))) and (custom or tool.get("type") == "function"):
                yield _Offered(name, _CUSTOM_SCHEMA if custom else mapping(tool.get("parameters")), namespace, custom)


def _messages(items: list[Json]) -> tuple[Message, ...]:
    """The conversation. One reply comes back as several items, which are joined into one message."""
    messages: list[Message] = []
    for message in filter(None, map(_message, items)):
        if messages and messages[-1].role == message.role == "assistant":
            last = messages[-1]
            messages[-1] = Message("assistant", common.lines([last.text, message.text]), last.calls + message.calls)
        else:
            messages.append(message)
    return tuple(messages)


def _message(item: Json) -> Message | None:
    kind = item.get("type") or "message"
    if kind in ("function_call", "custom_tool_call"):
        return Message("assistant", calls=(id_of(item.get("call_id"), item.get("name")),))
    if kind in ("function_call_output", "custom_tool_call_output"):
        result = id_of(item.get("call_id"), item.get("name"))
        return Message("user", results=(result,), output=text_of(item.get("output")))
    if kind == "message" and item.get("role") in ("user", "assistant"):
        return Message(item["role"], text_of(item.get("content")))
    return None


def _content(part: Text | Thought) -> Json:
    if isinstance(part, Text):
        return {"type": "output_text", "text": part.text, "annotations": [], "logprobs": []}
    return {"type": "summary_text", "text": part.text}


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": 0},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.input + usage.output,
    }


def whole(request: ModelRequest, reply_id: str, parts: Sequence[Part], finish: Finish, usage: Usage | None) -> Json:
    """The response that the last event of the same stream would carry."""
    reply = _Stream(request, reply_id, usage)
    for part in parts:
        reply.part(part)
    reply.finish(finish)
    return reply.final(finish)


def stream(request: ModelRequest, reply_id: str, usage: Usage | None) -> Stream:
    return _Stream(request, reply_id, usage)


class _Stream:
    def __init__(self, request: ModelRequest, reply_id: str, usage: Usage | None) -> None:
        self._request = request
        self._id = reply_id
        self._usage = usage
        self._sequence = -1
        self._output: list[Json] = []
        self._open: Text | Thought | None = None

    def start(self) -> bytes:
        response = self._response("in_progress")
        return b"".join(self._event(kind, response=response) for kind in ("response.created", "response.in_progress"))

    def part(self, part: Part) -> bytes:
        if isinstance(part, Call):
            return self._call(part, complete=True)
        opening = b""
        if self._open is None or type(self._open) is not type(part):
            opening = self._close() + self._begin(type(part)(""))
        assert self._open
        self._open = replace(part, text=self._open.text + part.text)
        return opening + self._text_event("delta", delta=part.text)

    def partial_call(self, call: Call) -> bytes:
        return self._call(call, complete=False)

    def finish(self, finish: Finish) -> bytes:
        closing = self._close("incomplete" if finish in _INCOMPLETE else "completed")
        response = self.final(finish)
        return closing + self._event(f"response.{response['status']}", response=response)

    def error(self, message: str) -> bytes:
        # Some clients read only the `error` event, flat as documented or nested as served, and some only the next.
        fault = {"code": "invalid_prompt", "message": message}
        events = self._event("error", **fault, param=None, error=error(400, message)["error"] | fault)
        return events + self._event("response.failed", response=self._response("failed") | {"error": fault})

    def final(self, finish: Finish) -> Json:
        reason = _INCOMPLETE.get(finish)
        return self._response("incomplete" if reason else "completed") | {
            "incomplete_details": {"reason": reason} if reason else None,
            "usage": _usage(self._usage) if self._usage else None,
        }

    def _response(self, status: str) -> Json:
        return {
            "id": f"resp_{self._id}",
            "object": "response",
            "created_at": common.CREATED,
            "status": status,
            "model": self._request.model,
            "output": self._output,
            "error": None,
            "incomplete_details": None,
            "usage": None,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }

    def _call(self, call: Call, *, complete: bool) -> bytes:
        offered = (tool for tool in self._request.tools if isinstance(tool, _Offered) and tool.name == call.name)
        tool = next(offered, _Offered(call.name, {}))
        if tool.custom:
            prefix, kind, field = "ctc", "custom_tool_call", "input"
            value, cut = string(call.arguments.get("input")), ""
        else:
            prefix, kind, field = "fc", "function_call", "arguments"
            value, cut = common.arguments(call), common.cut_arguments(call)
        item = {"type": kind, "status": "in_progress", "call_id": call.id, "name": call.name, field: ""}
        if tool.namespace:
            item["namespace"] = tool.namespace
        events = self._close() + self._add(prefix, item)
        events += self._item_event(f"response.{kind}_{field}.delta", delta=value if complete else cut)
        if complete:
            events += self._item_event(f"response.{kind}_{field}.done", name=call.name, **{field: value})
            events += self._done({field: value, "status": "completed"})
        return events

    def _begin(self, empty: Text | Thought) -> bytes:
        self._open = empty
        if isinstance(empty, Text):
            added = self._add("msg", {"type": "message", "status": "in_progress", "role": "assistant", "content": []})
        else:
            added = self._add("rs", {"type": "reasoning", "summary": [], "encrypted_content": common.SIGNATURE})
        return added + self._part_event("added", empty)

    def _close(self, status: str = "completed") -> bytes:
        if (part := self._open) is None:
            return b""
        events = self._text_event("done", text=part.text) + self._part_event("done", part)
        self._open = None
        content = [_content(part)]
        return events + self._done(
            {"content": content, "status": status} if isinstance(part, Text) else {"summary": content}
        )

    def _add(self, prefix: str, item: Json) -> bytes:
        # Item ids come from the position, as a script may use one call id twice.
        index = len(self._output)
        self._output.append({"id": f"{prefix}_{self._id}_{index}"} | item)
        return self._event("response.output_item.added", output_index=index, item=self._output[-1])

    def _done(self, changes: Json) -> bytes:
        self._output[-1] |= changes
        return self._event("response.output_item.done", output_index=len(self._output) - 1, item=self._output[-1])

    def _part_event(self, step: str, part: Text | Thought) -> bytes:
        if isinstance(part, Text):
            return self._item_event(f"response.content_part.{step}", content_index=0, part=_content(part))
        return self._item_event(f"response.reasoning_summary_part.{step}", summary_index=0, part=_content(part))

    def _text_event(self, step: str, **fields: str) -> bytes:
        if isinstance(self._open, Text):
            return self._item_event(f"response.output_text.{step}", content_index=0, logprobs=[], **fields)
        return self._item_event(f"response.reasoning_summary_text.{step}", summary_index=0, **fields)

    def _item_event(self, kind: str, **fields: Any) -> bytes:
        return self._event(kind, item_id=self._output[-1]["id"], output_index=len(self._output) - 1, **fields)

    def _event(self, kind: str, **fields: Any) -> bytes:
        self._sequence += 1
        return sse({"type": kind, "sequence_number": self._sequence, **fields}, kind)
