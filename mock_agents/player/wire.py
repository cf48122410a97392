"""A mock's end of the pipes, and what it records of them."""

import contextlib
import json
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, NoReturn

from acp_conform import jsonrpc, trace
from acp_conform.trace import io as trace_io
from acp_conform.trace.recording import Recording, close_stream, read_some, write_all
from acp_conform.trace.records import MockNote

SPLIT_PAUSE = 0.1
"""Between the pieces of a split message, so that each is a read of its own."""


class Wire:
    """A message is recorded before it is sent, so nothing that it causes can precede it in the trace."""

    def __init__(self, recording: Recording | None) -> None:
        self._recording = recording
        self._writing = threading.RLock()
        self._open = True

    def note(self, note: MockNote | trace.Line) -> None:
        if self._recording:
            self._recording.add(note)

    def complain(self, text: str) -> None:
        self.note(MockNote("complaint", about=text))
        print(f"acp-conform mock: {text}", file=sys.stderr, flush=True)

    def closed(self, side: trace.Side) -> None:
        if self._recording:
            self._recording.closed(side)

    def incoming(self) -> Iterator[trace.Line]:
        splitter = jsonrpc.LineSplitter()
        while True:
            data = read_some(0)
            for line in splitter.feed(data) if data else splitter.flush():
                record = trace_io.wire_line("client", line)
                self.note(record)
                yield record
            if not data:
                return

    def send(self, **message: Any) -> None:
        self.write(jsonrpc.encode({"jsonrpc": "2.0", **message}))

    def send_split(self, **message: Any) -> None:
        """Send a message in pieces that end inside its non-ASCII characters."""
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode(errors="backslashreplace")
        self.write(*re.split(rb"(?<=[\xc0-\xff])", line + b"\n"))

    def write(self, *pieces: bytes) -> None:
        with self._writing:
            if not self._open:
                return
            if self._recording:
                for line in filter(bytes.strip, b"".join(pieces).split(b"\n")):
                    self._recording.add(trace_io.wire_line("agent", line))
            try:
                for index, piece in enumerate(pieces):
                    time.sleep(SPLIT_PAUSE if index else 0)
                    write_all(1, piece)
            except OSError:
                self._open = False
                self.closed("client")

    def close(self) -> None:
        with self._writing:
            self._open = False
            self.closed("agent")
            close_stream(1)

    def exit(self, code: int) -> NoReturn:
        """End the process, from any thread."""
        self._writing.acquire(timeout=1)  # so that no message is cut in half
        self.closed("agent")
        os._exit(code)

    def mark(self) -> int:
        """The present end of the shared trace."""
        with contextlib.suppress(OSError):
            if self._recording:
                return self._recording.path.stat().st_size
        return 0

    def called_since(self, mark: int, method: str) -> bool:
        """Whether any process that shares the trace has been sent this method since the mark."""
        with contextlib.suppress(OSError):
            if self._recording and self._recording.path.is_file():
                with open(self._recording.path, "rb") as file:
                    file.seek(mark)
                    return f'"method": "{method}"'.encode() in file.read()
        return False
