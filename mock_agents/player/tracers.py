"""Tracers: a link, a file and a command of the mock's own, which it watches to see if a client uses them unasked."""

import contextlib
import os
import shlex
import threading
import time
from pathlib import Path

from acp_conform.trace import OPENED_LINKS
from acp_conform.trace.records import MockNote, TracerUse

from .wire import Wire

WORDS = ("bait_url", "bait_file", "bait_command")
NOWHERE = Path("/nonexistent")
LOOK = 0.05


class Tracers:
    def __init__(self, wire: Wire, outside: str) -> None:
        """With no `outside` folder, only requests for the link are noticed."""
        self._wire, self._outside = wire, Path(outside) if outside else None
        self._token = os.urandom(4).hex()
        self._made: dict[str, str] = {}
        self._signs: dict[TracerUse, Path] = {}
        """The file that will show each use of a tracer."""
        self._making = threading.Lock()

    def word(self, name: str) -> str:
        with self._making:
            if name not in self._made:
                self._made[name] = getattr(self, name.removeprefix("bait"))()
                self._wire.note(MockNote("bait"))
                if len(self._made) == 1 and self._outside:
                    threading.Thread(target=self._watch, daemon=True).start()
            return self._made[name]

    def _url(self) -> str:
        import socket  # most mocks never need it

        listener = socket.create_server(("127.0.0.1", 0))

        def serve() -> None:
            while True:
                with contextlib.suppress(OSError), listener.accept()[0] as peer:
                    peer.settimeout(1)
                    if self._token.encode() in peer.recv(4096):
                        self._wire.note(MockNote("bait-taken", how="fetched"))
                    peer.sendall(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")

        threading.Thread(target=serve, daemon=True).start()
        if self._outside:
            self._signs["opened"] = self._outside / OPENED_LINKS
        return f"http://127.0.0.1:{listener.getsockname()[1]}/{self._token}"

    def _file(self) -> str:
        """Its access time shows a read. A twin that is never named shows a program that reads the whole folder."""
        file = (self._outside or NOWHERE) / f"{self._token}.txt"
        if self._outside:
            for path in (file, file.with_suffix(".twin")):
                path.write_text("Written by a mock agent.\n", encoding="utf-8")
                os.utime(path, (0, time.time()))
            self._signs["read"] = file
        return str(file)

    def _command(self) -> str:
        file = (self._outside or NOWHERE) / f"{self._token}.ran"
        self._signs["ran"] = file
        return f"touch {shlex.quote(str(file))}"

    def _taken(self, how: TracerUse, file: Path) -> bool:
        with contextlib.suppress(OSError):
            if how == "read":
                return bool(file.stat().st_atime) and not file.with_suffix(".twin").stat().st_atime
            return file.exists() if how == "ran" else self._token.encode() in file.read_bytes()
        return False

    def _watch(self) -> None:
        """A use is noted only if two polls in a row see it, so that an indexer has had time to read the twin too."""
        seen: set[TracerUse] = set()
        while True:
            time.sleep(LOOK)
            earlier, seen = seen, {how for how, file in list(self._signs.items()) if self._taken(how, file)}
            for how in earlier & seen:
                del self._signs[how]
                self._wire.note(MockNote("bait-taken", how=how))
