"""Appends to a bare recording, which several processes may share. `mock` and `record` import this: keep it light."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from .. import __version__
from ..errors import ConformError
from . import FORMAT, Line, Side
from .io import dumps
from .records import Alive, Closed, Header, Record

SILENCES = (1.0, 2.2, 5.0, 15.0, 60.0, 300.0)
"""After each of these many seconds with a request open and no message, an `Alive` record is written."""
LOOK = 0.1
OBSERVATIONS = ("user", "status", "screen", "shows", "settled")
"""The kinds of line that a user's own test appends."""


def header(began: float) -> Line:
    """The first record of ours. Every writer measures `t` from its `began`, a Unix time."""
    return {"t": 0.0, **Header(FORMAT, __version__, began).to_json()}


class Recording:
    """One agent process's share of a trace. Each record is a single append, so writers never split a line."""

    def __init__(self, path: Path, mask: Callable[[str], str] | None = None) -> None:
        """`mask` takes the secrets out of a line."""
        self.path = path
        self._mask = mask
        self.conn = f"{os.getpid()}-{os.urandom(2).hex()}"
        self._began = time.time()
        self._broken = False
        self._unanswered: set[tuple[bool, str]] = set()
        """The open requests: whether the client sent each, and its id."""
        self._asked = threading.Event()
        self._heard = time.monotonic()
        self._closed = False
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
            if os.fstat(self._file).st_size == 0:
                os.write(self._file, dumps(header(self._began)).encode())
            if path.is_file():
                self._began = self._first_began()
        except OSError as error:
            raise ConformError(f"{path}: cannot be written: {error.strerror}") from None
        threading.Thread(target=self._show_life, daemon=True).start()

    def _first_began(self) -> float:
        """That of the header. A user's test may have written observations first; then the header follows them."""
        with open(self.path, "rb") as file:
            for line in filter(bytes.strip, file):
                try:
                    record = json.loads(line)
                    if record["kind"] not in OBSERVATIONS:
                        return float(record["began"])
                except (ValueError, KeyError, TypeError):
                    raise ConformError(f"{self.path}: not a recording that can be added to; name a new file") from None
        os.write(self._file, dumps(header(self._began)).encode())
        return self._began

    def add(self, entry: Record | Line) -> None:
        """A trace that cannot be written must not break the conversation that it records."""
        if self._broken:
            return
        record = entry.to_json() if isinstance(entry, Record) else entry
        line = dumps({"t": round(time.time() - self._began, 4), **record, "conn": self.conn})
        try:
            write_all(self._file, (self._mask(line) if self._mask else line).encode())
        except OSError as error:
            self._broken = True
            print(f"acp-conform: {self.path}: recording stopped: {error.strerror}", file=sys.stderr)
        if type(message := record.get("message")) is dict:
            self._follow(record["from"] == "client", message)

    def _follow(self, from_client: bool, message: Line) -> None:
        self._heard = time.monotonic()
        if "id" not in message:
            return
        if "method" in message:
            self._unanswered.add((from_client, repr(message["id"])))
            self._asked.set()
        else:
            self._unanswered.discard((not from_client, repr(message["id"])))

    def _show_life(self) -> None:
        """A client may end this process with SIGKILL, which leaves no `Closed` record. The `Alive` records then tell
        how long a request had stayed open."""
        written = 0.0
        while self._asked.wait():
            self._asked.clear()
            while self._unanswered and not self._closed:
                now, heard = time.monotonic(), self._heard
                if any(written < heard + silence <= now for silence in SILENCES):
                    self.add(Alive())
                    written = now
                time.sleep(LOOK)

    def closed(self, side: Side) -> None:
        self._closed = True
        self.add(Closed(sender=side))


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def read_some(descriptor: int) -> bytes:
    """The next bytes from a blocking stream; empty at its end."""
    try:
        return os.read(descriptor, 1 << 16)
    except OSError:
        return b""


def close_stream(descriptor: int) -> None:
    """Close one of the standard streams, leaving its number taken."""
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, descriptor)
    os.close(null)
