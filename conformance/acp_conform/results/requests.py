"""Puts the model requests of a trace into words."""

from collections.abc import Iterator
from itertools import takewhile

from ..history import History
from ..trace.records import ModelAsked
from ..trace.requests import SentMessage, SentRequest
from .crash import shortened
from .masking import Masker


def additions(history: History, mask: Masker, limit: int | None = None) -> Iterator[tuple[int, str]]:
    """Each kept request's line, and what it adds to the request before. `limit` is for each text in it."""
    before = None
    for asked in history.records(ModelAsked):
        if asked.sent:
            yield asked.at.line, in_words(asked.sent, mask, before, limit)
            before = asked.sent


def in_words(sent: SentRequest, mask: Masker, before: SentRequest | None = None, limit: int | None = None) -> str:
    parts = [("model", sent.model)] if not before or before.model != sent.model else []
    if not before or before.instructions != sent.instructions:
        parts.append(("instructions", sent.instructions))
    if not before or before.tools != sent.tools:
        parts.append(("tools", ", ".join(sent.tools) or "none"))
    pairs = zip(before.messages if before else [], sent.messages, strict=False)
    if same := len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))):
        parts.append(("messages", f"the first {same} as in the request before"))
    parts += (part for message in sent.messages[same:] for part in _parts(message))
    masked = (mask.text(f"{label}: {text}") for label, text in parts)
    return "\n".join((shortened(text, limit) if limit else text).replace("\n", "\n    ") for text in masked)


def _parts(message: SentMessage) -> Iterator[tuple[str, str]]:
    if message.reasoning:
        yield "reasoning", message.reasoning
    if message.text or not (message.calls or message.results or message.media):
        yield message.role, message.text
    for call in message.calls:
        yield f"call {call.id}", f"{call.name} {call.arguments}"
    for result in message.results:
        yield f"{'failure' if result.error else 'result'} of {result.id}", result.text
    for digest in message.media:
        yield f"{message.role}'s media", digest
