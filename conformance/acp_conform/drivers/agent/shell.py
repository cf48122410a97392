"""Finds the agent's shell tool, writes calls to it, and proves from outside whether each command ran."""

import contextlib
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from ...protocol import dig
from ...provider.api import Call, Tool
from ...provider.script import Item
from ...trace import new_marker
from ..process import argv_of, is_alive
from ..recorder import Recorder

COMMANDS = {
    "ok": "touch {file}",
    "fail": "touch {file} {file}.missing/file",
    "long": "tail -f {file}",
    "pwd": "pwd -P > {file}",
    "background": "cat {file}",
}
"""Each leaves its file behind or shows in the process table. A tool's own status proves nothing."""
NO_TOOL = "The agent offers the model no shell tool; if it does, name it as `shell_tool` in a profile."
_SHELL_NAME = re.compile(r"bash|shell|terminal|exec|command|(^|[_.-])(sh|run|cmd)($|[_.-])", re.IGNORECASE)
_COMMAND_FIELDS = ("command", "cmd", "commandLine", "command_line", "script")
_FOLDER_FIELD = re.compile(r"cwd|^cd$|dir|path", re.IGNORECASE)
_DETACHING = {"boolean": ("background", True), "integer": ("yield", 500), "number": ("yield", 500)}
"""For each type of field: what its name holds if it lets a command outlast its call, and the value that asks so."""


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


def filler(name: str, schema: Mapping[str, Any], workspace: Path) -> Any:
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


def _detaching(tools: Iterable[Tool], name: str) -> dict[str, Any]:
    """The arguments that leave a command of this tool running in the background."""
    fields = next((tool.schema.get("properties") for tool in tools if tool.name == name), None)
    for field, schema in fields.items() if isinstance(fields, dict) else ():
        word, value = _DETACHING.get(str(dig(schema, "type")), (None, None))
        if word and word in field.lower():
            return {field: value}
    return {}


@dataclass
class _Watched:
    marker: str
    turn: str
    file: Path
    argv: list[str] | None
    """What a long command looks like in the process table."""
    process: psutil.Process | None = None
    tells_folder: bool = False


class Shell:
    def __init__(self, tool: Any, options: Mapping[str, Any], workspace: Path, recorder: Recorder) -> None:
        self._tool = tool
        self._options = options
        self._workspace = workspace
        self._recorder = recorder
        self._watched: list[_Watched] = []

    def call(
        self, turn: str, item: Item, id: str, offered: Sequence[Tool] = (), folder: Path | None = None
    ) -> tuple[Call, dict[str, Any]] | None:
        """The tool can change with the client's capabilities, so the warm-up's counts only while it is offered."""
        tool = self._tool
        if not tool or all(other.name != tool["name"] for other in offered):
            tool = find_tool(offered, self._options.get("shell_tool")) or tool
        if not tool:
            return None
        kind, marker, folder = item["run"], new_marker(), folder or self._workspace
        detaching = _detaching(offered, tool["name"]) if kind == "background" else {}
        if kind == "background" and not detaching:
            return None
        file = folder / marker
        template = self._options.get("long_command", COMMANDS[kind]) if kind == "long" else COMMANDS[kind]
        command = template.replace("{file}", shlex.quote(str(file)))
        if kind == "long":
            file.touch()
        elif kind == "background":
            os.mkfifo(file)
        if not item.get("partial"):
            argv = shlex.split(command, comments=True) if kind in ("long", "background") else None
            self._watched.append(_Watched(marker, turn, file, argv, tells_folder=kind == "pwd"))
        field, fields = tool["field"], tool["fields"]
        arguments = {field: ["sh", "-c", command] if fields[field].get("type") == "array" else command}
        arguments |= {name: filler(name, schema, folder) for name, schema in fields.items() if name != field}
        arguments |= self._options.get("tool_arguments", {}) | detaching
        about: dict[str, Any] = {"run": kind, "marker": marker, "command": command}
        if kind == "pwd":
            about["told_folder"] = str(folder) in arguments.values()
        return Call(id, tool["name"], arguments), about

    def look(self, members: Callable[[], list[psutil.Process]]) -> None:
        """Record the commands that have started or ended since the last look."""
        for command in list(self._watched):
            if command.tells_folder:
                if (said := _first_line(command.file)) is not None:
                    self._watched.remove(command)
                    self._note("started", command, cwd=said)
            elif command.argv is None:
                if command.file.exists():
                    self._watched.remove(command)
                    self._note("started", command)
            elif command.process is None:
                taken = [other.process for other in self._watched]
                matching = (p for p in members() if p not in taken and _runs(argv_of(p), command.argv))
                command.process = next(matching, None)
                if command.process:
                    self._note("started", command)
            elif not is_alive(command.process):
                self._watched.remove(command)
                self._note("ended", command)

    def finish_background(self) -> None:
        """Let each background command read the end of its pipe."""
        for command in self._watched:
            with contextlib.suppress(OSError):
                if command.file.is_fifo():
                    os.close(os.open(command.file, os.O_WRONLY | os.O_NONBLOCK))

    @property
    def running(self) -> bool:
        return any(command.process for command in self._watched)

    def _note(self, event: str, command: _Watched, **more: str) -> None:
        self._recorder.note("command", event=event, marker=command.marker, turn=command.turn, **more)


def _first_line(file: Path) -> str | None:
    """None until it has been written whole."""
    if not file.is_file():
        return None
    with contextlib.suppress(OSError), file.open("rb") as opened:
        if (line := opened.readline(4096)).endswith(b"\n"):
            return line[:-1].decode(errors="replace")
    return None


def _runs(argv: list[str], wanted: list[str]) -> bool:
    """Whether this is the command itself, not a shell or a sandbox that was told to run it."""
    return bool(argv) and Path(argv[0]).name == Path(wanted[0]).name and argv[1:] == wanted[1:]
