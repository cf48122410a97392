"""A case is a tuple of turns in outline. This module knows what makes one simpler than another, on either side.

A side's turn is a frozen dataclass. Each field is a word, a number, a flag or a tuple of words, and its default is its
simplest value.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

TURN_WEIGHT = 20


@dataclass(frozen=True)
class Outline:
    SIMPLER: ClassVar[Mapping[str, str]] = {}
    """For a word, the one that says nearly the same with less."""

    def unusual(self) -> dict[str, Any]:
        """The fields that are not at their defaults."""
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default}

    def simpler_words(self, value: object) -> list[Any]:
        if type(value) is int:
            return list(range(1, value))
        word = self.SIMPLER.get(value) if isinstance(value, str) else None
        return [word, *self.simpler_words(word)] if word else []


Case = tuple[Any, ...]
"""Outlines of one side."""


def size(case: Case) -> int:
    words = ((turn, word) for turn in case for value in turn.unusual().values() for word in _words(value))
    return TURN_WEIGHT * len(case) + sum(2 + len(turn.simpler_words(word)) for turn, word in words)


def _words(value: object) -> tuple[object, ...]:
    return value if isinstance(value, tuple) else (value,)


def reductions(case: Case) -> Iterator[Case]:
    """The cases that are one cut away. They may need tidying."""
    for index, turn in enumerate(case):
        before, after = case[:index], case[index + 1 :]
        yield from filter(None, ((turn,), case[index : index + 2], before, before + after))
        yield from ((*before, simpler, *after) for simpler in _simpler_turns(turn))


def _simpler_turns(turn: Outline) -> Iterator[Outline]:
    plain = type(turn)()
    yield plain
    for name, value in turn.unusual().items():
        yield replace(plain, **{name: value})
        values = [getattr(plain, name), *turn.simpler_words(value)]
        for index, word in enumerate(value if isinstance(value, tuple) else ()):
            swaps = [(), *((simpler,) for simpler in turn.simpler_words(word))]
            values += [(word,), *(value[:index] + swap + value[index + 1 :] for swap in swaps)]
        yield from (replace(turn, **{name: simpler}) for simpler in values)


def contains(case: Case, part: Case) -> bool:
    """Whether cuts could turn the case into the part. If both break a rule alike, nothing suggests two causes."""
    rest = iter(case)
    return all(any(_turn_contains(turn, wanted) for turn in rest) for wanted in part)


def _turn_contains(turn: Outline, part: Outline) -> bool:
    def within(wanted: Sequence[object], words: Iterator[object]) -> bool:
        return all(any(one in (word, *turn.simpler_words(word)) for word in words) for one in wanted)

    return all(within(_words(value), iter(_words(getattr(turn, name)))) for name, value in part.unusual().items())
