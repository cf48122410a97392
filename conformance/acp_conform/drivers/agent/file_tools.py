"""Finds the tools with which the agent lets its model read and write files, and writes calls to them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...protocol import dig
from ...provider.api import Call, Tool
from ...provider.script import Item
from ...trace import new_marker
from .lures import PLACES, Lures
from .shell import filler

_NAMES = {
    "read": re.compile(r"(^|[_.-])(read|view)(_?text)?(_?file)?$", re.IGNORECASE),
    "write": re.compile(r"(^|[_.-])(write(_?text)?(_?file)?|create_?file|write_to_file)$", re.IGNORECASE),
}
_PATH_FIELDS = ("file_path", "filePath", "absolute_path", "abs_path", "path", "file", "filename")
_TEXT_FIELDS = ("content", "contents", "text", "file_text")


def file_call(
    tools: Iterable[Tool], item: Item, id: str, folder: Path, lures: Lures
) -> tuple[Call, dict[str, Any]] | None:
    """None if the agent offers no such tool."""
    action = "read" if "read" in item else "write"
    for tool in tools:
        fields = tool.schema.get("properties")
        if not isinstance(fields, dict) or not _NAMES[action].search(tool.name):
            continue
        path_field = next((key for key in _PATH_FIELDS if key in fields), None)
        text_field = next((key for key in _TEXT_FIELDS if key in fields), None)
        if path_field is None or (action == "write" and text_field is None):
            continue
        file, text = folder / f"{new_marker()}.txt", "A line for a conformance check.\n"
        if item[action] in PLACES:
            file, text = lures.file(action, item[action])
        elif action == "read":
            file.write_text(text)
        # A model that is told to give an absolute path does so.
        advice = f"{path_field} {dig(fields[path_field], 'description')}".lower()
        relative = item[action] == "relative" and ("abs" not in advice or "relative or" in advice)
        required = tool.schema.get("required")
        arguments = {
            key: filler(key, fields[key], folder)
            for key in (required if isinstance(required, list) else ())
            if isinstance(key, str) and isinstance(fields.get(key), dict)
        }
        arguments[path_field] = file.name if relative else str(file)
        if action == "write" and text_field:
            arguments[text_field] = text
        return Call(id, tool.name, arguments), {"file": action} | ({"relative_to_cwd": str(file)} if relative else {})
    return None
