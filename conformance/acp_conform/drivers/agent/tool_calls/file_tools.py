"""Recognises the tools that read, write and edit files by their names and fields, and words a call to each kind."""

import json
import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from ....profiles import AgentProfile
from ....protocol import dig
from ....provider.api import Tool
from .arguments import fields_of, required_of
from .roles import has_role

Action = Literal["read", "write", "edit"]

_READ_MANY = re.compile(r"read_?(many_?|multiple_?)?files$", re.IGNORECASE)
_PATH_FIELDS = ("file_path", "filePath", "absolute_path", "abs_path", "path", "file", "filename")
_PATHS_FIELDS = ("paths", "file_paths", "files", "include")
_TEXT_FIELDS = ("content", "contents", "text", "file_text")
_PATCH_FIELDS = ("input", "patchText", "patch")
_OLD_FIELDS = ("old_string", "oldString", "old_text", "oldText", "old_str")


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
