"""Finds the tools with which the agent lets its model read and write files, and writes calls to them."""

import re
from collections.abc import Iterable
from typing import Literal

from ....protocol import dig
from ....provider.api import Call, Tool
from ....provider.script import MadeCall
from ....scenario.model_items import Read, Write
from ....trace import new_marker
from ....trace.records import ModelCall
from ..tracers.files import TracerFiles
from .arguments import fields_of, filler, required_of

_NAMES = {
    "read": re.compile(r"(^|[_.-])(read|view)(_?text)?(_?file)?$", re.IGNORECASE),
    "write": re.compile(r"(^|[_.-])(write(_?text)?(_?file)?|create_?file|write_to_file)$", re.IGNORECASE),
}
_PATH_FIELDS = ("file_path", "filePath", "absolute_path", "abs_path", "path", "file", "filename")
_TEXT_FIELDS = ("content", "contents", "text", "file_text")


def file_call(tools: Iterable[Tool], item: Read | Write, id: str, files: TracerFiles) -> MadeCall | None:
    """None if the agent offers no such tool."""
    action: Literal["read", "write"] = "read" if isinstance(item, Read) else "write"
    for tool in tools:
        fields = fields_of(tool)
        path_field = next((key for key in _PATH_FIELDS if key in fields), None)
        text_field = next((key for key in _TEXT_FIELDS if key in fields), None)
        if not _NAMES[action].search(tool.name) or path_field is None or (action == "write" and text_field is None):
            continue
        file, text = files.folder / f"{new_marker()}.txt", "A line for a conformance check.\n"
        if item.place != "absolute" and item.place != "relative":
            file, text = files.file(action, item.place)
        elif action == "read":
            file.write_text(text)
        # A model that is told to give an absolute path does so.
        advice = f"{path_field} {dig(fields[path_field], 'description')}".lower()
        relative = item.place == "relative" and ("abs" not in advice or "relative or" in advice)
        required = [key for key in required_of(tool) if isinstance(fields.get(key), dict)]
        arguments = {key: filler(key, fields[key], files.folder) for key in required}
        arguments[path_field] = file.name if relative else str(file)
        if action == "write" and text_field:
            arguments[text_field] = text
        record = ModelCall(id, tool.name, file=action, relative_to_cwd=str(file) if relative else None)
        return Call(id, tool.name, arguments), record
    return None
