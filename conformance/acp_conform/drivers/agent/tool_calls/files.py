"""Writes one turn's calls to the agent's file tools, and makes the files that they are about."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....profiles import AgentProfile
from ....provider.api import Call, Tool
from ....provider.script import MadeCall
from ....scenario.model_items import FileCall, Read, Write
from ....trace import new_marker
from ....trace.records import ModelCall
from ....trace.requests import TRACER, new_tracer
from ..samples import png
from ..tracers.files import TracerFiles
from .arguments import fields_of, filler, required_of
from .file_tools import Action, Change, arguments_for, only_creates, simple_arguments, wants_absolute

LARGE_LINES = 8_000


def _lines() -> str:
    return f"{new_tracer()} begins a conformance check,\n  and {new_tracer()} ends it.\n"


class FileCalls:
    def __init__(self, files: TracerFiles, profile: AgentProfile) -> None:
        self._files, self._profile = files, profile
        self._read: list[tuple[Path, str]] = []
        """The files that the turn has read and not yet changed. Many agents let a model change no others."""

    def calls(self, tools: Sequence[Tool], item: FileCall, id: str) -> list[MadeCall]:
        """One call, or with `each` one for every tool that can do it. None if the agent offers no such tool."""
        action: Action = "read" if isinstance(item, Read) else "write" if isinstance(item, Write) else "edit"
        place = item.place if isinstance(item, Read | Write) else "existing"
        able = [tool for tool in tools if simple_arguments(tool, Change(action, ""), self._profile)]
        if item.each or place != "relative":
            able += [t for t in tools if t not in able and arguments_for(t, Change(action, ""), self._profile)]
        chosen = able if item.each else able[:1]
        return [self._call(tool, action, place, f"{id}x{n}" if n else id) for n, tool in enumerate(chosen)]

    def _call(self, tool: Tool, action: Action, place: Any, id: str) -> MadeCall:
        record = ModelCall(id, tool.name, file=action)
        if place in ("image", "empty", "large"):
            change = Change(action, str(self._odd_file(place, record)))
        elif place in ("absolute", "relative", "existing", "crlf"):
            file, change = self._in_workspace(action, place, record)
        else:
            file, text = self._files.file("read" if action == "read" else "write", place)
            if action == "write" and only_creates(tool):
                file.unlink(missing_ok=True)
            change = Change(action, str(file), new=text)
        if place == "relative" and not wants_absolute(tool):
            change, record.relative_to_cwd = change._replace(path=self._files.relative_name(file)), str(file)
        fields = fields_of(tool)
        required = [key for key in required_of(tool) if isinstance(fields.get(key), dict)]
        fillers = {key: filler(key, fields[key], self._files.folder) for key in required}
        return Call(id, tool.name, fillers | (arguments_for(tool, change, self._profile) or {})), record

    def _odd_file(self, kind: str, record: ModelCall) -> Path:
        file = self._files.folder / f"{new_marker()}.{'png' if kind == 'image' else 'txt'}"
        file.write_bytes(png() if kind == "image" else b"A line of a large file.\n" * LARGE_LINES * (kind == "large"))
        record.path = str(file)
        return file

    def _in_workspace(self, action: Action, place: str, record: ModelCall) -> tuple[Path, Change]:
        """Also notes in `record` what the call should bring about."""
        file, text = self._files.folder / f"{new_marker()}.txt", _lines()
        text, existing = text.replace("\n", "\r\n") if place == "crlf" else text, place == "existing"
        if existing and self._read:
            file, text = self._read.pop(0)
        elif existing or action == "read":
            file.write_text(text)
        record.path = str(file)
        if action == "read":
            self._read.append((file, text))
            record.returns = TRACER.findall(text)
            return file, Change(action, str(file))
        if action == "write":
            change = Change(action, str(file), new=_lines().replace("a conformance", "a conformance é漢"))
        else:
            # `$&` and `\1` mean something to the replace functions of JavaScript and Python.
            change = Change(action, str(file), text.splitlines()[0], f"{new_tracer()} costs $& or \\1 in a check,")
        record.before = text if existing else None
        record.after = text.replace(change.old, change.new) if change.old else change.new
        self._files.watch(file, record.before or "")
        return file, change
