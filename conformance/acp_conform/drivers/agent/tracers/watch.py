"""Plants tracers, and records each kind of place where one turns up."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from ....provider.api import ModelRequest
from ....trace.records import FileChanged, TracerKind, TracerPlace, TracerPlanted, TracerSeen
from ....trace.requests import new_tracer
from ...recorder import Recorder

MAX_SEARCHED = 256 * 1024 * 1024


class Tracers:
    def __init__(self, recorder: Recorder) -> None:
        self.files: dict[str, Path] = {}
        """The files in which a word may be written."""
        self.contents: dict[Path, str] = {}
        """The files that the model has asked to change, with what each was last seen to hold."""
        self.details: dict[str, Callable[[ModelRequest], TracerSeen]] = {}
        """Gives a fuller record of the model request in which a word is first seen."""
        self.secrets: list[str] = []
        """The words that should show nowhere."""
        self._recorder = recorder
        self._seen: dict[str, set[TracerPlace]] = {}

    def plant(self, what: TracerKind, turn: str | None = None, action: Literal["read", "write"] | None = None) -> str:
        word = new_tracer()
        self._seen[word] = set()
        self._recorder.add(TracerPlanted(word, what, turn, action))
        return word

    def plant_secret(self, what: TracerKind) -> str:
        self.secrets.append(self.plant(what))
        return self.secrets[-1]

    def has_seen(self, where: TracerPlace) -> bool:
        return any(where in places for places in self._seen.values())

    def spot(self, text: str, where: TracerPlace, **about: Any) -> None:
        """Look for the secrets in a text. In a request to one of the web sites, look for every planted word.

        `about` gives further fields of `TracerSeen`.
        """
        for word in self._seen if where in ("site", "other site") else self.secrets:
            if word in text:
                self._note(TracerSeen(word, where, **about))

    def hear(self, request: ModelRequest) -> None:
        unseen = [word for word, places in self._seen.items() if "model" not in places]
        text = whole_text(request) if unseen else ""
        for word in unseen:
            if word in text:
                self._note(self.details[word](request) if word in self.details else TracerSeen(word, "model"))

    def look(self) -> None:
        for word, file in self.files.items():
            if word in head(file):
                self._note(TracerSeen(word, "file"))
        for file, known in self.contents.items():
            if (text := head(file)) != known:
                self.contents[file] = text
                self._recorder.add(FileChanged(str(file), text))

    def search_disk(self, *folders: Path) -> None:
        left = MAX_SEARCHED
        for folder in folders:
            for file in _files_in(folder):
                left -= len(text := head(file, left))
                self.spot(text, "disk", file=str(file.relative_to(folder.parent)))

    def search_trace(self) -> None:
        for number, line in enumerate(list(self._recorder.lines), 1):
            if any(word in line for word in self.secrets):
                record = json.loads(line)
                if record.get("kind") == "stderr":
                    self.spot(line, "stderr", line=number)
                elif record.get("from") == "agent":
                    self.spot(line, "wire", line=number)

    def _note(self, seen: TracerSeen) -> None:
        if seen.where not in self._seen[seen.word]:
            self._seen[seen.word].add(seen.where)
            self._recorder.add(seen)


def whole_text(request: ModelRequest) -> str:
    return "\n".join([request.system, *(f"{message.text}\n{message.output}" for message in request.messages)])


def _files_in(folder: Path) -> Iterator[Path]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return (path for path in paths if not path.is_symlink())


def head(file: Path, size: int = 4096) -> str:
    """Empty for all but a regular file, as a pipe would block."""
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(min(size, file.stat().st_size)).decode(errors="replace")
    return ""
