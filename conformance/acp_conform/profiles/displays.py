"""A client profile's `[page]` and `[window]` tables. See docs/clients-pages.md and docs/clients-windows.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..declared import NAME, build, key, schema_of

Region = tuple[int, int, int, int]
"""Left, top, width and height, in pixels."""


def pixels(count: int, least: int = 0) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "integer", "minimum": least}, "minItems": count, "maxItems": count}


@dataclass(frozen=True)
class PageKeys:
    region: str = key(NAME, "body")
    """A selector for the elements whose text is read."""
    signs: Mapping[str, str] = key({"type": "object", "additionalProperties": NAME}, {})
    """For each state that has no words, a selector for the elements that are in it."""


@dataclass(frozen=True)
class Sign:
    """How a window shows a state that has no words. Exactly one of `colour` and `picture` is set."""

    region: Region = key(pixels(4))
    colour: str | None = key({"type": "string", "pattern": "^#[0-9a-fA-F]{6}$"}, None)
    picture: str | None = key(NAME, None)


@dataclass(frozen=True)
class WindowKeys:
    size: tuple[int, int] = key(pixels(2, least=100), (1024, 768))
    region: Region | None = key(pixels(4), None)
    """The part of the screen whose text is read."""
    signs: Mapping[str, Sign] = key(
        {"type": "object", "additionalProperties": schema_of(Sign)},
        {},
        read=lambda signs: {name: build(Sign, sign) for name, sign in signs.items()},
    )

    def holds(self, region: Region) -> bool:
        left, top, width, height = region
        return left < left + width <= self.size[0] and top < top + height <= self.size[1]
