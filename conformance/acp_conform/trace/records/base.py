"""What a record is, and how its type is found from its `kind` and `event`."""

import json
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar, dataclass_transform

from .. import Line, Side
from ..table import Table, json_key

Lane = Literal["client", "agent", "provider", "harness"]


class At(NamedTuple):
    """A place in the trace. Places compare in the order of observation."""

    line: int
    t: float


START = At(0, 0.0)


@dataclass(kw_only=True)
class Record(Table):
    KIND: ClassVar[str]
    EVENT: ClassVar[str | None] = None
    LANE: ClassVar[Lane] = "harness"
    """Whose doing a timeline shows it as, unless it has a `sender`."""
    WORDS: ClassVar[str | None] = None

    at: At = json_key(None, default=START)
    """Set when it is read."""
    sender: Side | None = json_key("from", default=None)
    conn: int | str | None = None
    """The agent process that it is about."""

    def to_json(self) -> Line:
        return {"kind": self.KIND, **({"event": self.EVENT} if self.EVENT else {}), **super().to_json()}

    @property
    def lane(self) -> Lane:
        return self.sender if self.sender in ("agent", "client") else self.LANE

    def words(self) -> str | None:
        """What a timeline says of it, after its lane. With None, the timeline lists its fields."""
        return self.WORDS and _Formatter().format(self.WORDS, **vars(self))


class _Formatter(string.Formatter):
    def format_field(self, value: Any, spec: str) -> str:
        special: dict[str, Callable[[Any], str]] = {"json": as_json, "quote": quote}
        return special[spec](value) if spec in special else format(value, spec)


TYPES: dict[tuple[str, str | None], type[Record]] = {}
_R = TypeVar("_R", bound=Record)


@dataclass_transform(field_specifiers=(field, json_key))
def record(
    kind: str, event: str | None = None, lane: Lane | None = None, words: str | None = None
) -> Callable[[type[_R]], type[_R]]:
    """Declare the type of the lines of this kind or, with `event`, of those that also have that event.

    `words` is a format string of its fields, in which `{name:json}` and `{name:quote}` call `as_json` and `quote`.
    """

    def declare(cls: type[_R]) -> type[_R]:
        assert (kind, event) not in TYPES, f"{kind} {event} is declared twice"
        cls.KIND, cls.EVENT, cls.LANE, cls.WORDS = kind, event, lane or cls.LANE, words
        TYPES[kind, event] = cls
        return dataclass(repr=False)(cls)

    return declare


def parse(line: Line, at: At = START) -> Record | None:
    """None for a line of a kind that this release does not know."""
    kind, event = line.get("kind"), line.get("event")
    if type(kind) is not str:
        return None
    cls = (TYPES.get((kind, event)) if type(event) is str else None) or TYPES.get((kind, None))
    if cls is None:
        return None
    parsed = cls.from_json(line)
    parsed.at = at
    return parsed


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def quote(text: Any, limit: int = 120) -> str:
    return as_json(cut(str(text), limit))


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."
