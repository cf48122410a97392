"""Recognises the tools that read, write and edit files by their names and fields, and writes calls to them."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ....profiles import AgentProfile
from ....protocol import dig
from ....provider.api import Call, Tool
from ....provider.script import MadeCall
from ....scenario.model_items import FileCall, Read, Write
from ....trace import new_marker
from ....trace.records import ModelCall
from ....trace.requests import TRACER, new_tracer
from ..samples import png
from ..tracers.files import TracerFiles
from .arguments import fields_of, filler, required_of
from .roles import has_role

Action = Literal["read", "write", "edit"]

_READ_MANY = re.compile(r"read_?(many_?|multiple_?)?files$", re.IGNORECASE)
_PATH_FIELDS = ("file_path", "filePath", "absolute_path", "abs_path", "path", "file", "filename")
_PATHS_FIELDS = ("paths", "file_paths", "files", "include")
_TEXT_FIELDS = ("content", "contents", "text", "file_text")
_PATCH_FIELDS = ("input", "patchText", "patch")
_OLD_FIELDS = ("old_string", "oldString", "old_text", "oldText", "old_str")
LARGE_LINES = 8_000


class Change(NamedTuple):
    """What a call asks for. A read has no text, and a write only `new`."""

    action: Action
    path: str
    old: str = ""
    new: str = ""


def _first(names: Iterable[str], fields: Any) -> str | None:
    return next((name for name in names if isinstance(fields, dict) and name in fields), None)


def wants_absolute(tool: Tool) -> bool:
    """Whether the model is told to give an absolute path."""
    field = _first(_PATH_FIELDS, fields_of(tool))
    advice = f"{field} {dig(fields_of(tool), str(field), 'description')}".lower()
    return "abs" in advice and "relative or" not in advice


def only_creates(tool: Tool) -> bool:
    """Whether it may refuse a path at which there is a file."""
    return "create" in tool.name.lower()


def simple_arguments(tool: Tool, change: Change, profile: AgentProfile) -> dict[str, Any] | None:
    """For a tool that does one thing to one path. None if this is no such tool for the change."""
    fields = fields_of(tool)
    path = _first(_PATH_FIELDS, fields)
    if not path or not has_role(tool, change.action, profile):
        return None
    if change.action == "read":
        # One that needs something else and not the path, such as a skill's name, reads no file of the workspace.
        return {path: change.path} if path in (required_of(tool) or [path]) else None
    if change.action == "write":
        text = _first(_TEXT_FIELDS, fields)
        return {path: change.path, text: change.new} if text else None
    listing = next((key for key in fields if _first(_OLD_FIELDS, dig(fields, key, "items", "properties"))), None)
    old = _first(_OLD_FIELDS, dig(fields, listing, "items", "properties") if listing else fields)
    if not old or "command" in fields:
        return None
    pair = {old: change.old, old.replace("old", "new"): change.new}
    return {path: change.path, **({listing: [pair]} if listing else pair)}


def other_arguments(tool: Tool, change: Change) -> dict[str, Any] | None:
    """For an editor with several commands, a patch tool, or a tool that reads many files."""
    fields = fields_of(tool)
    if {"command", "path", "old_str", "file_text"} <= fields.keys():
        commands = {
            "read": {"command": "view"},
            "write": {"command": "create", "file_text": change.new},
            "edit": {"command": "str_replace", "old_str": change.old, "new_str": change.new},
        }
        return {"path": change.path, **commands[change.action]}
    if change.action == "read":
        paths = _first(_PATHS_FIELDS, fields)
        if not paths or not _READ_MANY.search(tool.name):
            return None
        return {paths: [{"path": change.path} if dig(fields, paths, "items", "properties", "path") else change.path]}
    if not tool.name.endswith("apply_patch"):
        return None
    adding = change.action == "write"
    diff = ("" if adding else f"@@\n-{change.old}\n") + "".join(f"+{line}\n" for line in change.new.splitlines())
    if {"type", "path", "diff"} <= fields.keys():
        return {"type": "create_file" if adding else "update_file", "path": change.path, "diff": diff}
    patch = _first(_PATCH_FIELDS, fields)
    heading = f"*** {'Add' if adding else 'Update'} File: {change.path}"
    return {patch: f"*** Begin Patch\n{heading}\n{diff}*** End Patch\n"} if patch else None


def arguments_for(tool: Tool, change: Change, profile: AgentProfile) -> dict[str, Any] | None:
    """A profile's own arguments for a tool that it has named may hold `{path}`, `{old}` and `{new}`."""
    if (given := profile.arguments.get(tool.name)) and tool.name == getattr(profile, f"{change.action}_tool"):
        values = {name: json.dumps(value)[1:-1] for name, value in change._asdict().items()}
        return dict(json.loads(re.sub(r"\{(path|old|new)\}", lambda found: values[found[1]], json.dumps(given))))
    return simple_arguments(tool, change, profile) or other_arguments(tool, change)


def _lines() -> str:
    return f"Notes\n{new_tracer()} begins a conformance check,\n  and {new_tracer()} ends it.\n"


class FileCalls:
    """Writes one turn's calls, and makes the files that they are about."""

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
            change = Change(action, str(file), text.splitlines()[1], f"{new_tracer()} costs $& or \\1 in a check,")
        record.before = text if existing else None
        record.after = text.replace(change.old, change.new) if change.old else change.new
        self._files.watch(file, record.before or "")
        return file, change
