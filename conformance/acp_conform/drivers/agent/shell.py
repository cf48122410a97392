"""Finds the agent's shell tool, writes calls to it, and proves from outside whether each command ran."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from ...provider.api import Call, Tool
from ...provider.script import Item
from ...trace import new_marker
from ..process import Tree, argv_of, is_alive
from ..recorder import Recorder

COMMANDS = {"ok": "touch {file}", "fail": "touch {file} {file}.missing/file", "long": "tail -f {file}"}
"""Each leaves its file behind or shows in the process table. A tool's own status proves nothing."""
_SHELL_NAME = re.compile(r"bash|shell|terminal|exec|command|(^|[_.-])(sh|run|cmd)($|[_.-])", re.IGNORECASE)
_COMMAND_FIELDS = ("command", "cmd", "commandLine", "command_line", "script")
_FOLDER_FIELD = re.compile(r"cwd|^cd$|dir|path", re.IGNORECASE)


def find_tool(tools: Iterable[Tool], name: str | None) -> dict[str, Any] | None:
    """The shell tool among those offered to the model, as plain data. A profile may give its name."""
    found = []
    for tool in tools:
        fields = tool.schema.get("properties")
        fields = fields if isinstance(fields, dict) else {}
        required = tool.schema.get("required")
        required = [key for key in required if isinstance(key, str)] if isinstance(required, list) else []
        field = next((key for key in _COMMAND_FIELDS if key in fields), None)
        if tool.name == name:
            field = field or next(iter(required or fields), "command")
        elif name or not field or not _SHELL_NAME.search(tool.name):
            continue
        schemas: Any = {key: fields[key] if isinstance(fields.get(key), dict) else {} for key in [*required, field]}
        found.append({"name": tool.name, "field": field, "fields": schemas})
    return min(found, key=lambda tool: (len(tool["fields"]), len(tool["name"])), default=None)


def _filler(name: str, schema: Mapping[str, Any], workspace: Path) -> Any:
    """A harmless value for a required field."""
    if "default" in schema:
        return schema["default"]
    if isinstance(choices := schema.get("enum"), list) and choices:
        return choices[0]
    kinds = schema.get("type")
    kinds = kinds if isinstance(kinds, list) else [kinds]
    values: dict[str, Any] = {"null": None, "boolean": False, "array": [], "object": {}}
    values |= dict.fromkeys(("integer", "number"), schema.get("maximum", 60_000))
    text = str(workspace) if _FOLDER_FIELD.search(name) else "Conformance check"
    return next((value for kind, value in values.items() if kind in kinds), text)


@dataclass
class _Watched:
    marker: str
    turn: str
    file: Path
    argv: list[str] | None
    """What a long command looks like in the process table."""
    process: psutil.Process | None = None


class Shell:
    def __init__(self, tool: Any, options: Mapping[str, Any], workspace: Path, recorder: Recorder) -> None:
        self._tool = tool
        self._options = options
        self._workspace = workspace
        self._recorder = recorder
        self._watched: list[_Watched] = []

    def call(self, turn: str, item: Item, id: str) -> tuple[Call, dict[str, Any]]:
        kind, marker = item["run"], new_marker()
        file = self._workspace / marker
        template = self._options.get("long_command", COMMANDS[kind]) if kind == "long" else COMMANDS[kind]
        command = template.replace("{file}", shlex.quote(str(file)))
        if kind == "long":
            file.touch()
        if not item.get("partial"):
            argv = shlex.split(command, comments=True) if kind == "long" else None
            self._watched.append(_Watched(marker, turn, file, argv))
        field, fields = self._tool["field"], self._tool["fields"]
        arguments = {field: ["sh", "-c", command] if fields[field].get("type") == "array" else command}
        arguments |= {name: _filler(name, schema, self._workspace) for name, schema in fields.items() if name != field}
        arguments |= self._options.get("tool_arguments", {})
        return Call(id, self._tool["name"], arguments), {"run": kind, "marker": marker, "command": command}

    def look(self, tree: Tree) -> None:
        """Record the commands that have started or ended since the last look."""
        for command in list(self._watched):
            if command.argv is None:
                if command.file.exists():
                    self._watched.remove(command)
                    self._note("started", command)
            elif command.process is None:
                taken = [other.process for other in self._watched]
                matching = (p for p in tree.members() if p not in taken and _runs(argv_of(p), command.argv))
                command.process = next(matching, None)
                if command.process:
                    self._note("started", command)
            elif not is_alive(command.process):
                self._watched.remove(command)
                self._note("ended", command)

    @property
    def running(self) -> bool:
        return any(command.process for command in self._watched)

    def _note(self, event: str, command: _Watched) -> None:
        self._recorder.note("command", event=event, marker=command.marker, turn=command.turn)


def _runs(argv: list[str], wanted: list[str]) -> bool:
    """Whether this is the command itself, not a shell or a sandbox that was told to run it."""
    return bool(argv) and Path(argv[0]).name == Path(wanted[0]).name and argv[1:] == wanted[1:]
