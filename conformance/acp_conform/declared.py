"""Declares the keys of a user's file once: a dataclass gives both their JSON Schema and the object that is read."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, Field, field, fields
from typing import Any, TypeVar

from . import files

_T = TypeVar("_T")

TEXT: Mapping[str, Any] = {"type": "string"}
NAME: Mapping[str, Any] = {"type": "string", "minLength": 1}
FLAG: Mapping[str, Any] = {"type": "boolean"}
TEXTS: Mapping[str, Any] = {"type": "array", "items": TEXT}
OBJECT: Mapping[str, Any] = {"type": "object"}


def key(
    schema: Mapping[str, Any],
    default: Any = MISSING,
    *,
    name: str | None = None,
    read: Callable[[Any], Any] | None = None,
) -> Any:
    """A field that is a key of the file, under its own name or `name`. It is required if it has no default.

    `read` turns the file's value into the field's. Without it a list becomes a tuple, and the rest stays as it is.
    """
    about = {"schema": schema, "name": name, "read": read}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=about)
    return field(default=default, metadata=about)


def keys(cls: Any) -> dict[str, Field[Any]]:
    """The declared fields, by their names in the file."""
    return {entry.metadata["name"] or entry.name: entry for entry in fields(cls) if "schema" in entry.metadata}


def schema_of(cls: Any, **further: Any) -> dict[str, Any]:
    """The schema of a table that has the declared keys, these further ones, and no others."""
    declared = keys(cls)
    required = [name for name, entry in declared.items() if entry.default is entry.default_factory is MISSING]
    return files.table(required, **further, **{name: entry.metadata["schema"] for name, entry in declared.items()})


def values_of(cls: Any, data: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that a table sets, once it is known to match `schema_of(cls)`."""
    values = {}
    for name, entry in keys(cls).items():
        if name in data:
            value, read = data[name], entry.metadata["read"]
            values[entry.name] = read(value) if read else tuple(value) if isinstance(value, list) else value
    return values


def build(cls: type[_T], data: Mapping[str, Any], /, **further: Any) -> _T:
    """`further` gives the fields that are not keys."""
    return cls(**further | values_of(cls, data))
