"""Converts between a dataclass and its JSON object. Reading is lenient, since anyone may have written a trace."""

import sys
import types
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, Literal, NamedTuple, Self, Union, cast, get_args, get_origin, get_type_hints

_BAD = object()
"""What a reader returns for a value of the wrong type."""


def json_key(name: str | None, *, default: Any = MISSING) -> Any:
    """A field that has another name in JSON, or, with None, is not stored."""
    return field(default=default, metadata={"key": name})


@dataclass
class Table:
    """A field whose default is None is left out while it is None. Every other field is always written."""

    def to_json(self) -> dict[str, Any]:
        data = {}
        for name, key, _, optional, _ in _layout(type(self)):
            if (value := getattr(self, name)) is not None or not optional:
                data[key] = value.to_json() if isinstance(value, Table) else value
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """A field that is missing or has the wrong type gets its default, or else the empty value of its type."""
        values = {}
        for name, key, read, _, empty in _layout(cls):
            if (value := read(data.get(key))) is not _BAD and value is not None:
                values[name] = value
            elif empty:
                values[name] = empty()
        return cls(**values)


class _Field(NamedTuple):
    name: str
    key: str
    read: Callable[[Any], Any]
    optional: bool
    empty: Callable[[], Any] | None
    """Makes its value when that is missing; None if it has a default."""


def _lay_out(table: type[Table]) -> list[_Field]:
    hints, layout = get_type_hints(table), []
    for entry in fields(table):
        if key := entry.metadata.get("key", entry.name):
            hint, required = hints[entry.name], entry.default is MISSING and entry.default_factory is MISSING
            empty = _empty(hint) if required else None
            layout.append(_Field(entry.name, key, _reader(hint), entry.default is None, empty))
    return layout


_layout = cast("Callable[[type[Table]], list[_Field]]", cache(_lay_out))  # mypy takes the class to be unhashable


def _empty(hint: Any) -> Callable[[], Any]:
    if hint is Any or types.NoneType in get_args(hint):
        return types.NoneType
    make: Callable[[], Any] = str if get_origin(hint) is Literal else get_origin(hint) or hint
    return make


def _reader(hint: Any) -> Callable[[Any], Any]:
    origin, inner = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda value: value
    if origin in (Union, types.UnionType):
        readers = [_reader(choice) for choice in inner]
        return lambda value: next((found for read in readers if (found := read(value)) is not _BAD), _BAD)
    if origin is list:
        item = _reader(inner[0])
        return lambda value: [found for found in map(item, value) if found is not _BAD] if type(value) is list else _BAD
    if hint is float:
        return lambda value: value if type(value) in (int, float) and abs(value) <= sys.float_info.max else _BAD
    if isinstance(hint, type) and issubclass(hint, Table):
        return lambda value: hint.from_json(value) if type(value) is dict else _BAD
    wanted = str if origin is Literal else origin or hint  # a later release may write a word that this one lacks
    return lambda value: value if type(value) is wanted else _BAD
