"""Makes session updates from the stable v1 schema: each kind, with each branch of each union in it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

Keys = Literal["absent", "present", "nulls"]
"""What becomes of optional keys. With `nulls`, those that may not be null are absent."""

_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
_WAV = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA="
_DATE = "2026-01-02T03:04:05Z"
_BY_NAME: dict[str, Any] = {
    **{"data": _PNG, "blob": _PNG, "mimeType": "image/png", "updatedAt": _DATE, "lastModified": _DATE},
    **{"currency": "USD", "size": 200_000, "status": "completed", "_meta": {"mock/note": [1, None]}},
}
"""Values that a type alone would not make sense of."""
_BY_TYPE = {"string": "sample", "integer": 1, "number": 0.5, "boolean": True, "object": {}, "null": None}
_NEEDS_MORE = re.compile("terminal|boolean|user_.*|plan_.*|notice|compaction_.*|subagent_.*|session_message.*")
"""Tags that need a real terminal, a capability or a replay."""


def updates(keys: Keys, cwd: str) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    definitions = json.loads((Path(__file__).parent / "v1.stable.json").read_bytes())["$defs"]
    by_name = _BY_NAME | {"path": f"{cwd}/notes.txt", "uri": Path(cwd, "notes.txt").absolute().as_uri()}

    def values(schema: Any, name: str = "") -> list[Any]:
        if "const" in schema:
            return [schema["const"]]
        if name in by_name:
            return [by_name[name]]
        parts = [values(each, name) for each in schema.get("allOf", ())]
        parts += [values(definitions[schema["$ref"].rpartition("/")[2]], name)] if "$ref" in schema else []
        union = schema.get("oneOf") or schema.get("anyOf", ())
        if branches := [each for each in union if each.get("type") not in ("null", ["null"])]:
            found = [value for each in branches for value in values(each, name) if not _needs_more(value)]
            parts.append(found if isinstance(found[0], dict) else found[:1])
        parts += [field(key, each, schema) for key, each in schema.get("properties", {}).items()]
        if parts:
            return [_joined([part[n % len(part)] for part in parts]) for n in range(max(map(len, parts)))]
        kind = schema.get("type", "object")
        kind = kind[0] if isinstance(kind, list) else kind
        if kind == "array":
            return [[each] for each in values(schema["items"])]
        return list(schema.get("enum", [_BY_TYPE[kind]])[:1])

    def field(key: str, schema: Any, holder: Any) -> list[dict[str, Any]]:
        if key in holder.get("required", ()) or keys == "present":
            return [{key: value} for value in values(schema, key)]
        return [{key: None} if keys == "nulls" and "null" in str([schema.get("type"), schema.get("anyOf")]) else {}]

    made = values(definitions["SessionUpdate"])
    for kind in dict.fromkeys(update["sessionUpdate"] for update in made):
        own = enumerate(update for update in made if update["sessionUpdate"] == kind)
        yield kind, [each | ({"toolCallId": f"sample-{n}"} if "toolCallId" in each else {}) for n, each in own]


def _needs_more(value: Any) -> bool:
    return isinstance(value, dict) and bool(_NEEDS_MORE.fullmatch(value.get("type") or value.get("sessionUpdate", "")))


def _joined(parts: list[Any]) -> Any:
    if not isinstance(parts[0], dict):
        return parts[0]
    whole = {key: value for part in parts for key, value in part.items()}
    return whole | ({"data": _WAV, "mimeType": "audio/wav"} if whole.get("type") == "audio" else {})
