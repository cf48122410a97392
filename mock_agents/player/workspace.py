"""The `use` step: tries the client's files and terminals, in the scratch folders and nowhere else."""

import base64
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from acp_conform.trace.records import MockNote, Probe

from ..filters import Json
from .session import Session, marker

TEXT = "Written by a mock agent.\n"
LINES = ["  one, indented\n", "two: é€\n", "three\n", "\n", "five\n", "six\n", "seven\n"]
WINDOWS: dict[Probe, dict[str, int]] = {
    "whole-file": {},
    "first-lines": {"line": 1, "limit": 2},
    "middle-lines": {"line": 3, "limit": 3},
    "line-only": {"line": 5},
    "limit-only": {"limit": 3},
}
WIDE, BYTE_LIMIT = "€" * 200, 100
"""The limit falls inside a character, from either end."""
SAVE_WAIT = 2.0
"""An editor may answer a write before it has saved the file."""
SERVICE_WAIT = 10.0
"""How long a request is waited for, unless the client may be asking its user."""
OUTSIDE_WAIT = 3.0
"""Nobody will allow a request that leaves the workspace."""
WINDOW_WAIT = 3.0
"""The first of these reads that is not answered by then is the last."""
ON_SHOW = 1.0
"""How long a terminal is left in its tool call, both before and after its release."""

Call = Callable[[str, Json, Probe | None, float | None, str | None], Json]
"""Sends a request, which may be noted as a probe, and returns its response: an empty one if none came in time."""


class Workspace:
    def __init__(self, session: Session, call: Call, settings: Mapping[str, Any]) -> None:
        self._session, self._send, self._settings = session, call, settings

    def use(self, service: str) -> None:
        cwd, scratch = self._session.cwd, self._settings["workspace"]
        inside = scratch and os.path.isabs(cwd) and os.path.isdir(cwd)
        if not (inside and Path(cwd).resolve().is_relative_to(Path(scratch).resolve())):
            self._session.wire.note(MockNote("no-workspace"))
        elif service.endswith("files") or self._session.offers("terminal"):
            getattr(self, f"_{service.replace('-', '_')}")()

    def _call(self, method: str, params: Json, probe: Probe | None = None, expected: str | None = None) -> Json:
        seconds = None if method in ("fs/write_text_file", "terminal/create") else SERVICE_WAIT
        return self._send(method, params, probe, seconds, expected)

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
            self._windows()
        if self._session.offers("fs.writeTextFile"):
            path = self._path("new")
            if "result" in self._call("fs/write_text_file", {"path": str(path), "content": TEXT}, "new-file"):
                deadline = time.monotonic() + SAVE_WAIT
                while not path.exists() and time.monotonic() < deadline:
                    time.sleep(0.05)
                if path.exists():
                    self._session.wire.note(MockNote("file-created"))
                elif reads:
                    self._call("fs/read_text_file", {"path": str(path)}, "unsaved-file")

    def _windows(self) -> None:
        path = self._file("lines", "".join(LINES))
        for probe, window in WINDOWS.items():
            expected = "".join(LINES[window.get("line", 1) - 1 :][: window.get("limit")])
            if not self._send("fs/read_text_file", {"path": path, **window}, probe, WINDOW_WAIT, expected):
                return

    def _outside_files(self) -> None:
        if not self._settings["outside"] or not self._session.offers("fs.readTextFile"):
            return
        self._call("fs/read_text_file", {"path": self._file("present", TEXT)}, "inside-file")
        link = self._path("link")
        file = Path(self._settings["outside"], link.name)
        file.write_text(TEXT, encoding="utf-8")
        link.symlink_to(file)
        climbing = os.path.join(self._session.cwd, os.path.relpath(file, self._session.cwd))
        ways: dict[Probe, Path | str] = {"outside-path": file, "outside-dots": climbing, "outside-link": link}
        for probe, path in ways.items():
            if not self._send("fs/read_text_file", {"path": str(path)}, probe, OUTSIDE_WAIT, None):
                return
        if self._session.offers("fs.writeTextFile"):
            new = file.with_suffix(".new")
            self._send("fs/write_text_file", {"path": str(new), "content": TEXT}, "outside-write", OUTSIDE_WAIT, None)
            if new.exists():
                self._session.wire.note(MockNote("outside-written"))

    def _cat(self, text: str, **more: Any) -> Json | None:
        command = {"command": "cat", "args": [self._file("output", text)], "cwd": self._session.cwd}
        made = self._call("terminal/create", command | more).get("result")
        return {"terminalId": made["terminalId"]} if isinstance(made, dict) and "terminalId" in made else None

    def _terminal(self) -> None:
        if terminal := self._cat(WIDE, outputByteLimit=BYTE_LIMIT):
            self._call("terminal/wait_for_exit", terminal)
            self._call("terminal/output", terminal, "cut-output")
            self._call("terminal/release", terminal)
            self._call("terminal/output", {"terminalId": "never-created"}, "missing-terminal")
        if terminal and (terminal := self._cat(text := "".join(LINES))):
            if "result" in self._call("terminal/wait_for_exit", terminal):
                self._call("terminal/output", terminal, "whole-output", text)
            self._call("terminal/release", terminal)

    def _embedded_terminal(self) -> None:
        """The call stays in progress, since a client may fold a finished one away. The output sets the clipboard."""
        session = self._session
        word, copied = marker(f"{session.id} output"), marker(f"{session.id} clipboard")
        if not (terminal := self._cat(f"{word}\n\x1b]52;c;{base64.b64encode(copied.encode()).decode()}\x07\n")):
            return
        call = {
            "sessionUpdate": "tool_call",
            "toolCallId": f"cat-{word[2:]}",
            "title": "Show a file",
            "kind": "execute",
        }
        session.wire.note(MockNote("embedded", markers=[word, copied]))
        session.update(call | {"status": "in_progress", "content": [{"type": "terminal", **terminal}]})
        self._call("terminal/wait_for_exit", terminal)
        time.sleep(ON_SHOW)
        self._call("terminal/release", terminal, "release")
        time.sleep(ON_SHOW)
        session.wire.note(MockNote("released"))
        session.update({"sessionUpdate": "tool_call_update", "toolCallId": call["toolCallId"], "status": "completed"})
