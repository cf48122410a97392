"""Finds what the real API would refuse in a request. The scripted provider notes it, and answers as scripted.

Here is what the dialects have in common; each has its own `objections` too. Nothing is objected to unless a maker's
documents, its SDK or a quoted error says so: see rules/agent/provider.py.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..trace.records.provider import Objection
from .api import Dialect, ModelRequest

Found = Iterator[tuple[Objection, str]]
_TOOL_NAMES = {"anthropic": r"[A-Za-z0-9_-]{1,128}", "gemini": r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}"}
_OPENAI_TOOL_NAME = r"[A-Za-z0-9_-]{1,64}"
_CALL_IDS = {"anthropic": r"[A-Za-z0-9_-]+", "chat": r".{1,40}"}
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_LARGEST_IMAGE, _MOST_PIXELS = 5 * 2**20 * 3 // 4, 8000
"""Anthropic's limits. It counts the bytes of the base64."""
_LARGEST_WINDOW = 8 * 2**20
"""In characters: twice what a window of a million tokens holds at four to a token."""


def objections(dialect: Dialect, body: dict[str, Any], request: ModelRequest) -> dict[Objection, str]:
    """Each cause, with the first place where it shows."""
    own, name = dialect.objections(body, request), dialect.NAME
    return dict(reversed([*_tools(name, request), *_history(name, request), *_content(name, request), *own]))


def _tools(dialect: str, request: ModelRequest) -> Found:
    for tool in (tool for tool in request.tools if not (tool.builtin or tool.freeform)):
        if not re.fullmatch(pattern := _TOOL_NAMES.get(dialect, _OPENAI_TOOL_NAME), tool.name):
            yield "tool-name", f"the tool name {tool.name:.130}, of {len(tool.name)} characters, is not {pattern}"
        if dialect != "anthropic" and _has_bare_array(tool.schema):
            yield "array-without-items", f"the schema of {tool.name:.70} has an array with no items"
        if tool.schema.get("type", "object") != "object":
            yield "schema-root", f"the schema of {tool.name:.70} is not of the type object"


def _has_bare_array(schema: Any, depth: int = 0) -> bool:
    if not isinstance(schema, dict) or depth > 20:
        return False
    fields, choices = schema.get("properties"), schema.get("anyOf")
    inner = [*(fields.values() if isinstance(fields, dict) else ()), *(choices if isinstance(choices, list) else ())]
    is_bare = schema.get("type") == "array" and not schema.keys() & {"items", "prefixItems"}
    return is_bare or any(_has_bare_array(each, depth + 1) for each in [*inner, schema.get("items")])


def _history(dialect: str, request: ModelRequest) -> Found:
    """Two assistant messages in a row count as one. Only Responses lets a result come later than next."""
    waiting: Counter[str] = Counter()
    overdue: Counter[str] = Counter()
    for before, message in zip([None, *request.messages], request.messages, strict=False):
        for id in message.results:
            if id not in +waiting + overdue:
                yield "orphan-result", "a tool result answers no call before it"
            elif id not in +waiting and dialect != "responses":
                yield "results-not-next", "another message stands between a tool call and its result"
            (waiting if id in +waiting else overdue)[id] -= 1
        if not message.results and (message.role == "user" or (before and before.role == "user")):
            overdue, waiting = overdue + waiting, Counter()
        waiting.update(message.calls)
        for call in message.tool_calls:
            if not re.fullmatch(_CALL_IDS.get(dialect, ".*"), call.id, re.DOTALL) and not call.id.startswith("name:"):
                yield "call-id", f"the id of a tool call is not {_CALL_IDS[dialect]}"
            if call.raw and dialect == "chat":
                yield "arguments-not-json", "the arguments of an earlier tool call are not JSON"
    if waiting + overdue:
        yield "no-result", "a tool call has no result"


def _content(dialect: str, request: ModelRequest) -> Found:
    texts = [request.system, *(text for message in request.messages for text in (message.text, message.output))]
    if any(re.search("[\ud800-\udfff]", text) for text in texts):
        yield "half-surrogate", "a text has half of a surrogate pair, as when an emoji is cut in two"
    if sum(map(len, texts)) > _LARGEST_WINDOW:
        yield "over-window", "it is longer than any model's context window"
    media = [each for m in request.messages for some in (m.media, *(r.media for r in m.tool_results)) for each in some]
    for image in (each for each in media if each.kind == "image" and each.digest):
        if image.mime not in _IMAGE_TYPES and (dialect != "gemini" or "svg" in image.mime):
            yield "image-type", f"an image is of the type {image.mime:.40}"
        if dialect == "anthropic" and (image.size > _LARGEST_IMAGE or image.pixels > _MOST_PIXELS):
            yield "image-size", "an image is over 5 MB, or 8,000 pixels"
