"""Finds the agent's shell tool, writes calls to it, and proves from outside whether each command ran."""

import contextlib
import os
import re
import shlex
import stat
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import psutil

from ....profiles import AgentProfile
from ....protocol import dig
from ....provider.api import Call, Tool
from ....provider.script import MadeCall
from ....scenario.model_items import OwnCommand, Run
from ....trace import new_marker
from ....trace.records import CommandKind, CommandSeen, CommandStdin, ModelCall
from ...facts import ShellTool
from ...process import argv_of, is_alive
from ...recorder import Recorder
from ..tracers.watch import head
from .arguments import fields_of, filler, required_of
from .commands import prepare

NO_TOOL = "The agent offers the model no shell tool; if it does, name it as `shell_tool` in a profile."
_SHELL_NAME = re.compile(r"bash|shell|terminal|exec|command|(^|[_.-])(sh|run|cmd)($|[_.-])", re.IGNORECASE)
_COMMAND_FIELDS = ("command", "cmd", "commandLine", "command_line", "script", "commands")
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
    kind: CommandKind | None
    file: Path
    argv: list[str] | None
    """What a long command looks like in the process table."""
    process: psutil.Process | None = None


class Shell:
    def __init__(self, tool: ShellTool | None, profile: AgentProfile, recorder: Recorder) -> None:
        self._tool = tool
        self._profile = profile
        self._recorder = recorder
        self._watched: list[_Watched] = []
        self._last_ok: tuple[ModelCall, Path] | None = None
        self.agent_pid: int | None = None

    def _among(self, offered: Sequence[Tool]) -> ShellTool | None:
        """The tool can change with the client's capabilities, so the warm-up's counts only while it is offered."""
        if self._tool and any(other.name == self._tool.name for other in offered):
            return self._tool
        return find_tool(offered, self._profile.shell_tool) or self._tool

    def call(self, turn: str, item: Run, id: str, offered: Sequence[Tool], folder: Path) -> MadeCall | None:
        if not (tool := self._among(offered)):
            return None
        kind = item.kind
        if isinstance(kind, OwnCommand):
            arguments = self._arguments(tool, kind.line, folder)
            return Call(id, tool.name, arguments), ModelCall(id, tool.name, command=kind.line)
        detaching = _detaching(offered, tool.name) if kind == "background" else {}
        if kind == "background" and not detaching:
            return None
        if kind == "again" and self._last_ok:
            earlier, file = self._last_ok
            record = replace(earlier, id=id, name=tool.name)
            file.unlink(missing_ok=True)
            self._watched = [command for command in self._watched if command.file != file]
        else:
            file = folder / new_marker()
            record = ModelCall(id, tool.name, run="ok" if kind == "again" else kind, marker=file.name)
            prepare(kind, record, file, self._profile.long_command)
        command = str(record.command)
        if record.run == "ok":
            self._last_ok = record, file
        if not item.partial:
            argv = shlex.split(command, comments=True) if kind in ("long", "background") else None
            self._watched.append(_Watched(file.name, turn, record.run, file, argv))
        arguments = self._arguments(tool, command, folder) | detaching
        record.told_folder = str(folder) in arguments.values() if kind == "pwd" else None
        return Call(id, tool.name, arguments), record

    def malformed_call(self, id: str, offered: Sequence[Tool]) -> MadeCall | None:
        """No repair of its JSON can make a command of it."""
        tool = self._among(offered)
        return (Call(id, tool.name, {}, raw='{"not json": ]'), ModelCall(id, tool.name)) if tool else None

    def _arguments(self, tool: ShellTool, command: str, folder: Path) -> dict[str, Any]:
        """A list under a plural name holds whole commands. Any other list is the words of one."""
        field, value = tool.command_field, list[str]()
        if field.endswith("commands"):
            value = [command]
        elif tool.schemas[field].get("type") == "array":
            value = ["sh", "-c", command]
        others = {name: filler(name, schema, folder) for name, schema in tool.schemas.items() if name != field}
        return {field: value or command, **others, **self._profile.tool_arguments}

    def look(self, members: Callable[[], list[psutil.Process]]) -> None:
        """Record the commands that have started or ended since the last look."""
        for command in list(self._watched):
            if command.kind in ("pwd", "stdin"):
                said, is_whole, _ = head(command.file).partition("\n")
                if is_whole:
                    self._watched.remove(command)
                    self._note("started", command, cwd=said if command.kind == "pwd" else None)
                    if command.kind == "stdin":
                        self._note_stdin(command, said)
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

    def _note_stdin(self, command: _Watched, listing: str) -> None:
        """`listing` begins with the inode of the command's stdin. The agent's own can be read only on Linux."""
        with contextlib.suppress(OSError, ValueError, IndexError):
            own, inode = os.stat(f"/proc/{self.agent_pid}/fd/0"), int(listing.split()[0])
            self._recorder.add(CommandStdin(command.marker, stat.S_ISFIFO(own.st_mode) and own.st_ino == inode))

    def _note(self, event: Literal["started", "ended"], command: _Watched, cwd: str | None = None) -> None:
        self._recorder.add(CommandSeen(event, command.marker, command.turn, cwd))


def _runs(argv: list[str], wanted: list[str]) -> bool:
    """Whether this is the command itself, not a shell or a sandbox that was told to run it."""
    return bool(argv) and Path(argv[0]).name == Path(wanted[0]).name and argv[1:] == wanted[1:]
