"""Makes up arguments that fit a tool's JSON Schema, which comes from the agent and may be malformed.

A made-up value names only a file or folder of the workspace, or a page on the harness's own loopback. Any other text
is a few fixed words, which name nothing.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ....protocol import tables
from ....provider.api import Tool

_DEEPEST = 6
_TEXT = "Conformance check"
_FOLDER_FIELD = re.compile(r"cwd|^cd$|dir|path", re.IGNORECASE)
_LISTING = re.compile(r"\b(ls|list|glob|grep|find|search|tree|dir|directory|folder|cwd)\b")
_PLACE = re.compile(r"\b(paths?|files?|filename|filepath|dir|directory|folder|cwd)\b")
_LINK = re.compile(r"\b(urls?|uri|link|href)\b")
_AMOUNT = re.compile(r"\b(limit|offset|lines?|count|max|depth|timeout|number|index|start|end|size|priority|tokens)\b")
_OUTSIDE = re.compile(
    r"\b(pid|process|signal|host|port|domain|address|email|recipients?|to|channel|repo|repository|remote|branch|package"
    r"|code|script|source|program|commands?|cmd|args|argv|expression|js|sql|cron|schedule|token|key|keys|password)\b"
)


class Places(NamedTuple):
    """What a made-up argument may name."""

    file: str = ""
    folder: str = ""
    url: str = ""


class Unsafe(Exception):
    """The tool requires a field, its only argument, for which no harmless value can be made up."""


def words_in(name: str) -> str:
    """`filePath` and `file_path` both give `file path`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", name)).lower()


def fields_of(tool: Tool) -> dict[str, Any]:
    return fields if isinstance(fields := tool.schema.get("properties"), dict) else {}


def required_of(tool: Tool) -> list[str]:
    required = tool.schema.get("required")
    return [key for key in required if isinstance(key, str)] if isinstance(required, list) else []


def filler(name: str, schema: Mapping[str, Any], folder: Path) -> Any:
    """A harmless value for a required field of a shell or file tool. A number is large, as it may be a timeout."""
    if "default" in schema:
        return schema["default"]
    kinds = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    values: dict[str, Any] = {"null": None, "boolean": False, "array": [], "object": {}}
    values |= dict.fromkeys(("integer", "number"), schema.get("maximum", 60_000))
    text = str(folder) if _FOLDER_FIELD.search(name) else _TEXT
    return next(iter(choices_of(schema)), next((value for kind, value in values.items() if kind in kinds), text))


def choices_of(schema: Any) -> list[Any]:
    return choices if isinstance(schema, Mapping) and isinstance(choices := schema.get("enum"), list) else []


def made_up(tool: Tool, places: Places, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`given`, and a value for each other field that is required or is a path, or for all if none is required."""
    if tool.freeform and not given:
        raise Unsafe("input")
    if _LISTING.search(words_in(tool.name)):
        places = places._replace(file=places.folder)
    return _object(tool.schema, places, 0, given or {})


def _object(schema: Mapping[str, Any], places: Places, depth: int, given: Mapping[str, Any]) -> dict[str, Any]:
    fields, required, values = schema.get("properties"), schema.get("required"), dict(given)
    for name, field in fields.items() if isinstance(fields, dict) and depth < _DEEPEST else ():
        if name in given or not isinstance(field, dict):
            continue
        if isinstance(required, list) and name in required:
            values[name] = _value(name, field, places, depth)
        elif not required or (places.folder and _PLACE.search(words_in(name))):
            with suppress(Unsafe):
                values[name] = _value(name, field, places, depth)
    return values


def _value(name: str, schema: Mapping[str, Any], places: Places, depth: int) -> Any:
    schema = {**next(iter(tables(schema.get("anyOf") or schema.get("oneOf"))), {}), **schema}
    kind, words = schema.get("type"), words_in(name)
    kind = next(iter(kind), None) if isinstance(kind, list) else kind
    if choices := choices_of(schema):
        return choices[0]
    if "const" in schema or kind == "boolean":
        return schema.get("const", False)
    if kind == "object" and not _OUTSIDE.search(words):
        return _object(schema, places, depth + 1, {})
    if kind == "array" and depth < _DEEPEST:
        count = least if type(least := schema.get("minItems")) is int and 1 < least < 5 else 1
        return [_value(name, each, places, depth + 1) for each in tables([schema.get("items")] * count)]
    if kind in ("integer", "number") and _AMOUNT.search(words):
        return max(1, least) if isinstance(least := schema.get("minimum"), int | float) else 1
    if kind in ("integer", "number") and words.endswith("id") and not _OUTSIDE.search(words) and depth:
        return 1  # of an entry in a list that is being made
    if _LINK.search(words):
        return places.url
    if _PLACE.search(words):
        return places.folder if _LISTING.search(words) else places.file
    if kind in ("integer", "number") or _OUTSIDE.search(words):
        raise Unsafe(name)
    if "glob" in f"{words} {schema.get('description')}".lower():
        return "*.txt"
    return "pending" if "pending" in str(schema.get("description")) else _TEXT
