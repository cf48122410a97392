"""Plants tracers, and records each kind of place where one turns up."""

import contextlib
import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ...provider.api import ModelRequest
from ..recorder import Recorder

MAX_SEARCHED = 256 * 1024 * 1024
Describe = Callable[[ModelRequest], dict[str, Any]]


class Lookout:
    def __init__(self, recorder: Recorder) -> None:
        self.files: dict[str, Path] = {}
        """The files in which a word may be written."""
        self.details: dict[str, Describe] = {}
        """What more to record of the model request in which a word is first seen."""
        self.secrets: list[str] = []
        """The words that should show nowhere."""
        self._recorder = recorder
        self._seen: dict[str, set[str]] = {}

    def plant(self, what: str, **about: Any) -> str:
        word = f"tr{secrets.token_hex(6)}"
        self._seen[word] = set()
        self._recorder.note("tracer", event="planted", word=word, what=what, **about)
        return word

    def plant_secret(self, what: str) -> str:
        self.secrets.append(self.plant(what))
        return self.secrets[-1]

    def has_seen(self, where: str) -> bool:
        return any(where in places for places in self._seen.values())

    def spot(self, text: str, where: str, words: Iterable[str] | None = None, **about: Any) -> None:
        for word in self._seen if words is None else words:
            if where not in self._seen[word] and word in text:
                self._seen[word].add(where)
                self._recorder.note("tracer", event="seen", word=word, where=where, **about)

    def hear(self, request: ModelRequest) -> None:
        unseen = [word for word, places in self._seen.items() if "model" not in places]
        text = whole_text(request) if unseen else ""
        for word in (word for word in unseen if word in text):
            self.spot(text, "model", [word], **(self.details[word](request) if word in self.details else {}))

    def look(self) -> None:
        for word, file in self.files.items():
            self.spot(_head(file, 4096), "file", [word])

    def search_disk(self, *folders: Path) -> None:
        left = MAX_SEARCHED
        for folder in folders if self.secrets else ():
            for file in _files_in(folder):
                left -= len(text := _head(file, left))
                self.spot(text, "disk", self.secrets, file=str(file.relative_to(folder.parent)))

    def search_trace(self) -> None:
        for number, line in enumerate(list(self._recorder.lines) if self.secrets else (), 1):
            if any(word in line for word in self.secrets):
                record = json.loads(line)
                if record.get("kind") == "stderr":
                    self.spot(line, "stderr", self.secrets, line=number)
                elif record.get("from") == "agent":
                    self.spot(line, "wire", self.secrets, line=number)


def whole_text(request: ModelRequest) -> str:
    return "\n".join([request.system, *(f"{message.text}\n{message.output}" for message in request.messages)])


def _files_in(folder: Path) -> Iterator[Path]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return (path for path in paths if not path.is_symlink())


def _head(file: Path, size: int) -> str:
    """Empty for all but a regular file, as a pipe would block."""
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(min(size, file.stat().st_size)).decode("latin-1")
    return ""
