"""Finds a text again after an agent has passed it on, and finds the model's records for each request."""

from typing import Literal, NamedTuple, TypeVar

from ....history import History
from ....trace.records import ProviderRecord

_R = TypeVar("_R", bound=ProviderRecord)


class Match(NamedTuple):
    how: Literal["exact", "respaced", "interleaved"]
    """Unchanged; with other whitespace; or word by word, with other text in between."""
    end: int
    skipped: list[str]
    """The text before it and, if it is interleaved, between its words."""


def squeeze(text: str) -> str:
    return "".join(text.split())


def find(wanted: str, text: str, start: int = 0) -> Match | None:
    """Whitespace at the two ends of `wanted` does not count."""
    wanted = wanted.strip()
    if (at := text.find(wanted, start)) >= 0:
        return Match("exact", at + len(wanted), [text[start:at]])
    if (at := squeeze(text[start:]).find(squeeze(wanted))) >= 0:
        places = [index for index in range(start, len(text)) if not text[index].isspace()]
        return Match("respaced", places[at + len(squeeze(wanted)) - 1] + 1, [text[start : places[at]]])
    skipped = []
    for word in wanted.split():
        if (at := text.find(word, start)) < 0:
            return None
        skipped.append(text[start:at])
        start = at + len(word)
    return Match("interleaved", start, skipped)


def by_request(history: History, *types: type[_R]) -> dict[int | None, list[_R]]:
    """The records of these types for each model request, in the order of the trace."""
    found: dict[int | None, list[_R]] = {}
    for record in sorted((record for each in types for record in history.records(each)), key=lambda record: record.at):
        found.setdefault(record.request, []).append(record)
    return found
