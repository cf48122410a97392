"""The `use` step: tries the client's files and terminals, in the scratch workspace and nowhere else."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .session import Session

TEXT = "Written by a mock agent.\n"
WIDE, BYTE_LIMIT = "€" * 200, 100
"""The limit falls inside a character, from either end."""
SAVE_WAIT = 2.0
"""An editor may answer a write before it has saved the file."""

Call = Callable[[str, dict[str, Any], str | None], dict[str, Any]]
"""Sends a request, which may be noted as a probe, and returns its response: an empty one if none came."""


class Workspace:
    def __init__(self, session: Session, call: Call) -> None:
        self._session, self._call = session, call

    def use(self, service: str, scratch: str) -> None:
        cwd = self._session.cwd
        inside = scratch and os.path.isabs(cwd) and os.path.isdir(cwd)
        if not (inside and Path(cwd).resolve().is_relative_to(Path(scratch).resolve())):
            self._session.wire.note("no-workspace")
        elif service == "files":
            self._files()
        elif self._session.offers("terminal"):
            self._terminal()

    def _path(self, name: str) -> Path:
        return Path(self._session.cwd, f"{name}-{os.urandom(4).hex()}.txt")

    def _file(self, name: str, text: str) -> str:
        with open(path := self._path(name), "x", encoding="utf-8") as file:
            file.write(text)
        return str(path)

    def _files(self) -> None:
        reads = self._session.offers("fs.readTextFile")
        if reads:
            self._call("fs/read_text_file", {"path": self._file("present", TEXT)}, "present-file")
            self._call("fs/read_text_file", {"path": str(self._path("missing"))}, "missing-file")
        if self._session.offers("fs.writeTextFile"):
            path = self._path("new")
            if "result" in self._call("fs/write_text_file", {"path": str(path), "content": TEXT}, "new-file"):
                deadline = time.monotonic() + SAVE_WAIT
                while not path.exists() and time.monotonic() < deadline:
                    time.sleep(0.05)
                if path.exists():
                    self._session.wire.note("file-created")
                elif reads:
                    self._call("fs/read_text_file", {"path": str(path)}, "unsaved-file")

    def _terminal(self) -> None:
        command = {"command": "cat", "args": [self._file("wide", WIDE)], "cwd": self._session.cwd}
        made = self._call("terminal/create", command | {"outputByteLimit": BYTE_LIMIT}, None).get("result")
        if isinstance(made, dict) and "terminalId" in made:
            terminal = {"terminalId": made["terminalId"]}
            self._call("terminal/wait_for_exit", terminal, None)
            self._call("terminal/output", terminal, "cut-output")
            self._call("terminal/release", terminal, None)
            self._call("terminal/output", {"terminalId": "never-created"}, "missing-terminal")
