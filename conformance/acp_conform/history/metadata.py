"""What a message holds under `_meta`."""

import re
from collections.abc import Iterator
from typing import Any

_NAME = re.compile(
    r"(^|[./_-])(authorization|api[_-]?key|(access|refresh|auth|bearer)[_-]?token|client[_-]?secret|password)$",
    re.IGNORECASE,
)
_OPAQUE = re.compile(r"(?:[Bb]earer |Basic )?(?:(?=\S*\d)(?=\S*[a-z])[\w.~+=-][\w.~+/=-]{19,}|\[masked:\w+\])")
"""A real value, as against a flag, a path, a variable's name or one that is starred out. A saved trace masks it."""
_FOREIGN = ("rawInput", "rawOutput", "toolCall", "subject")
"""What a tool took or gave is not its sender's own."""


def _entries(value: Any) -> Iterator[tuple[str, Any]]:
    """Every key and its value, at any depth."""
    pending = [value]
    while pending:
        if type(item := pending.pop()) is list:
            pending += item
        elif type(item) is dict:
            for key, inner in item.items():
                if key not in _FOREIGN:
                    yield key, inner
                    pending.append(inner)


def metadata(body: Any) -> list[dict[str, Any]]:
    """Each `_meta` that is not empty."""
    return [value for key, value in _entries(body) if key == "_meta" and value and type(value) is dict]


def credential_in(meta: Any) -> str | None:
    """The kind of credential that it holds, if both the name and the value say so."""
    for key, value in _entries(meta):
        if type(value) is str and (named := _NAME.search(key)) and _OPAQUE.fullmatch(value[:4096]):
            return named[2]
    return None


def credential_in_update(kind: str, params: dict[str, Any]) -> str | None:
    """Updates are too many to keep, so each is searched as it is read. A tool call's `_meta` is left out, since it
    often repeats what the tool took or gave."""
    return None if kind.startswith("tool_call") else credential_in([params.get("_meta"), params["update"].get("_meta")])
