"""Finds the agent's shell tool, writes calls to it, and proves from outside whether each command ran."""

import contextlib
import os
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from ....profiles import AgentProfile
from ....protocol import dig
from ....provider.api import Call, Tool
from ....provider.script import MadeCall
from ....scenario.model_items import Run
from ....trace import new_marker
from ....trace.records import CommandSeen, ModelCall
from ...facts import ShellTool
from ...process import argv_of, is_alive
from ...recorder import Recorder
from .arguments import fields_of, filler, required_of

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
_DETACHING = {"boolean": ("background", True), "integer": ("yield", 500), "number": ("yield", 500)}
"""For each type of field: what its name holds if it lets a command outlast its call, and the value that asks so."""


def find_tool(tools: Iterable[Tool], name: str | None) -> ShellTool | None:
    """The shell tool among those offered to the model. A profile may give its name."""
    found = []
    for tool in tools:
        fields, required = fields_of(tool), required_of(tool)
        field = next((key for key in _COMMAND_FIELDS if key in fields), None)
        if tool.name == name:
            field = field or next(iter(required or fields), "command")
        elif name or not field or not _SHELL_NAME.search(tool.name):
            continue
        schemas: Any = {key: fields[key] if isinstance(fields.get(key), dict) else {} for key in [*required, field]}
        found.append(ShellTool(tool.name, field, schemas))
    return min(found, key=lambda tool: (len(tool.schemas), len(tool.name)), default=None)


def _detaching(tools: Iterable[Tool], name: str) -> dict[str, Any]:
    """The arguments that leave a command of this tool running in the background."""
    fields = next((fields_of(tool) for tool in tools if tool.name == name), {})
    for field, schema in fields.items():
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
    def __init__(self, tool: ShellTool | None, profile: AgentProfile, recorder: Recorder) -> None:
        self._tool = tool
        self._profile = profile
        self._recorder = recorder
        self._watched: list[_Watched] = []

    def call(self, turn: str, item: Run, id: str, offered: Sequence[Tool], folder: Path) -> MadeCall | None:
        """The tool can change with the client's capabilities, so the warm-up's counts only while it is offered."""
        tool = self._tool
        if not tool or all(other.name != tool.name for other in offered):
            tool = find_tool(offered, self._profile.shell_tool) or tool
        if not tool:
            return None
        kind, marker = item.kind, new_marker()
        detaching = _detaching(offered, tool.name) if kind == "background" else {}
        if kind == "background" and not detaching:
            return None
        file = folder / marker
        template = (self._profile.long_command if kind == "long" else None) or COMMANDS[kind]
        command = template.replace("{file}", shlex.quote(str(file)))
        if kind == "long":
            file.touch()
        elif kind == "background":
            os.mkfifo(file)
        if not item.partial:
            argv = shlex.split(command, comments=True) if kind in ("long", "background") else None
            self._watched.append(_Watched(marker, turn, file, argv, tells_folder=kind == "pwd"))
        field = tool.command_field
        arguments = {field: ["sh", "-c", command] if tool.schemas[field].get("type") == "array" else command}
        arguments |= {name: filler(name, schema, folder) for name, schema in tool.schemas.items() if name != field}
        arguments |= {**self._profile.tool_arguments, **detaching}
        told_folder = str(folder) in arguments.values() if kind == "pwd" else None
        record = ModelCall(id, tool.name, run=kind, marker=marker, command=command, told_folder=told_folder)
        return Call(id, tool.name, arguments), record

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

    def _note(self, event: Literal["started", "ended"], command: _Watched, cwd: str | None = None) -> None:
        self._recorder.add(CommandSeen(event, command.marker, command.turn, cwd))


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
