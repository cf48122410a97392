"""A pseudo-terminal, and the screen that a program draws on it."""

import base64
import contextlib
import os
import re
import termios
from collections.abc import Callable
from typing import Any, cast

import anyio
import pexpect
import pyte
from pexpect.fdpexpect import fdspawn

ROWS, COLUMNS = 50, 140
MAX_SCROLLED = 500
_UNKNOWN = re.compile(
    rb"\x1b(\[[<=>][0-?]*[ -/]*[@-~]|\[[0-?]*([ -/]+[@-~]|u)|\[[0-9;]*:[0-9;:]*m|[P_^][^\x1b]*\x1b\\)"
)
"""Sequences that the emulator would print or choke on: keyboard protocols, mode queries and graphics."""
_UNFINISHED = re.compile(rb"\x1b(\[[0-?]{0,64}[ -/]?|([P_^][^\x1b]{0,4096}|\][^\x07\x1b]{0,512})\x1b?)?\Z")
_COPY = re.compile(rb"\x1b\]52;\w*;((?:[A-Za-z0-9+/]{4}){1,64})")
_BORDERS = re.compile("[\\s\u2500-\u259f]+")


class _Screen(pyte.Screen):
    """Keeps the lines that scroll off its top, and answers the program's queries."""

    def __init__(self, answer: Callable[[str], None]) -> None:
        super().__init__(COLUMNS, ROWS)
        self.scrolled: list[str] = []
        self._answer = answer

    def row(self, number: int) -> str:
        cells = self.buffer[number]
        return _BORDERS.sub(" ", "".join(cells[column].data for column in range(max(cells, default=-1) + 1))).strip()

    def index(self) -> None:
        top, bottom = self.margins or (0, ROWS - 1)
        if self.cursor.y == bottom and len(self.scrolled) < MAX_SCROLLED:
            self.scrolled.append(self.row(top))
        super().index()

    def write_process_input(self, data: str) -> None:
        self._answer(data)

    def select_graphic_rendition(self, *attributes: int, **private: Any) -> None:
        """Colours are not kept."""


class Terminal:
    """pexpect has the user's end. The program is started on `slave` by its supervisor, which must be its parent."""

    def __init__(self) -> None:
        master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, (ROWS, COLUMNS))
        os.set_blocking(master, False)
        self._user = fdspawn(master, timeout=0, use_poll=True)
        self._screen = _Screen(self.type)
        self._stream = pyte.ByteStream(self._screen)
        self.copied: list[str] = []
        """The start of what the program has put on the clipboard, for the reader to take."""
        self._held = b""
        self._rows = [""] * ROWS

    def type(self, keys: str) -> None:
        with contextlib.suppress(OSError):  # the program has gone, or reads nothing
            self._user.send(keys)

    async def read(self) -> bytes:
        """The next bytes that the program wrote; empty once it has closed the terminal."""
        while True:
            await anyio.wait_readable(self._user.fileno())
            try:
                return cast(bytes, self._user.read_nonblocking(1 << 16))  # it was given no encoding
            except (pexpect.TIMEOUT, BlockingIOError):
                continue
            except pexpect.EOF:
                return b""

    def close(self) -> None:
        self._user.close()

    def feed(self, data: bytes) -> str:
        """Draw some output, and return the frame: the lines that it scrolled away, and then the screen's."""
        data = self._held + data
        cut = match.start() if (match := _UNFINISHED.search(data)) else len(data)
        self._held = data[cut:]
        self.copied += [base64.b64decode(text).decode(errors="replace") for text in _COPY.findall(data[:cut])[:10]]
        for piece in re.split(rb"(?=\x1b)", _UNKNOWN.sub(b"", data[:cut])):
            with contextlib.suppress(TypeError, ValueError, IndexError):  # a sequence with arguments that it lacks
                self._stream.feed(piece)
        for number in self._screen.dirty & set(range(ROWS)):
            self._rows[number] = self._screen.row(number)
        self._screen.dirty.clear()
        # Two redraws within one read scroll the same lines away twice.
        scrolled = [line for line in dict.fromkeys(self._screen.scrolled) if line not in self._rows]
        self._screen.scrolled.clear()
        return "\n".join(filter(None, scrolled + self._rows))
