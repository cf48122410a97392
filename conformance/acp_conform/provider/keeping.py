"""Puts a model request into the form in which a trace keeps it: see `trace.requests`."""

import hashlib
import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..trace.records import ModelAsked, StoredRequest
from ..trace.requests import KEY_WORD, LEFT_OUT, SentCall, SentMessage, SentResult
from .api import Message, ModelRequest

LONGEST_TEXT = 32_000
MOST_MESSAGES = 400
ROOM = 4_000_000
"""How many characters the requests of one trace may take. After that they are not kept."""


def shorten(text: str, most: int = LONGEST_TEXT) -> str:
    """The head and the tail. Both are cut at a space, since masking could not recognise half of a secret."""
    if len(text) <= most:
        return text
    head, tail = text[: most // 2].rpartition(" ")[0], text[-most // 2 :].partition(" ")[2]
    middle = text[len(head) : len(text) - len(tail)]
    words = "".join(f" {found[0]}" for found in itertools.islice(KEY_WORD.finditer(middle), 500))
    return f"{head}\n[{len(middle)} {LEFT_OUT}{words}]\n{tail}"


def keep(request: ModelRequest, earlier: Sequence[ModelAsked]) -> StoredRequest | None:
    """None if there is no room for it. `earlier` are the requests that the trace holds already."""
    if len(request.messages) > MOST_MESSAGES:
        return None
    stored = [asked.stored for asked in earlier if asked.stored]
    known = {id for before in stored for id in before.parts}
    parts: dict[str, Any] = {}
    size = 0

    def store(part: Any) -> str:
        nonlocal size
        text = json.dumps(part)
        id = hashlib.sha256(text.encode()).hexdigest()[:12]
        if id not in known:
            parts[id] = part
            size += len(text)
        return id

    instructions, tools = store(shorten(request.system)), store([tool.name[:200] for tool in request.tools])
    messages = [store(_message(message)) for message in request.messages]
    if size + sum(before.size for before in stored) > ROOM:
        return None
    return StoredRequest(request.model[:200], instructions, tools, messages, parts, size)


def _message(message: Message) -> dict[str, Any]:
    """A `SentMessage`, without its blank fields."""
    calls = [
        SentCall(call.id, call.name, shorten(json.dumps(call.arguments) if call.raw is None else call.raw))
        for call in message.tool_calls
    ]
    results = [SentResult(result.id, shorten(result.output), result.error) for result in message.tool_results]
    media = [*message.media, *(each for result in message.tool_results for each in result.media)]
    names = [each.digest or shorten(each.url or "") for each in media]
    sent = SentMessage(message.role, shorten(message.text), calls, results, names, shorten(message.reasoning))
    return {key: value for key, value in asdict(sent).items() if value}
