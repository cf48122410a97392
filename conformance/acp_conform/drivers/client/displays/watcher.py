"""Records the frames of a display that has to be asked for them."""

import base64
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import anyio

from ....trace.records import Screen
from ...recorder import CaseStopped
from ..programs import Programs, failure_of
from . import DisplayError, Frame, Source

READ_EVERY = 0.3
ATTEMPTS = 3
"""A page cannot be read while it navigates."""
MAX_SCREENSHOTS = 8 * 1024 * 1024
"""After this many bytes of them, a trace's frames have only their text."""


class Watcher:
    def __init__(self, source: Source, programs: Programs) -> None:
        self.text: str | None = None
        self._source, self._programs = source, programs
        self._reading = anyio.Lock()
        self._room = MAX_SCREENSHOTS

    async def watch(self) -> None:
        while True:
            await anyio.sleep(READ_EVERY)
            with contextlib.suppress(DisplayError):  # `look` reports one that lasts
                await self._read()

    async def look(self) -> None:
        """Bring the trace up to date. If that cannot be done the case ends, since an old frame would be judged."""
        for _ in range(ATTEMPTS):
            try:
                return await self._read()
            except DisplayError as error:
                problem = error
            await anyio.sleep(READ_EVERY)
        raise CaseStopped("inconclusive", f"The display could not be read: {problem}")

    async def last_look(self) -> None:
        """Record the display even if its text is the same, since the picture may show why an action failed."""
        with contextlib.suppress(DisplayError):
            await self._read(again=True)

    async def _read(self, again: bool = False) -> None:
        async with self._reading:
            if not (frame := await self._source.read()):
                return
            text = "\n".join(" ".join(line.split()) for line in frame.text.splitlines() if line.strip())
            if text == self.text and not again:
                return
            png = await self._source.screenshot() if self._room > 0 else None
            self.text, self._room = text, self._room - len(png or b"")
            encoded = base64.b64encode(png).decode() if png else None
            self._programs.record(Screen(text, inexact=frame.inexact or None, png=encoded))


@dataclass
class ScreenCommand:
    """The profile's `screen` command, which prints all that is on show."""

    argv: Sequence[str]
    programs: Programs
    timeout: float

    async def read(self) -> Frame:
        code, output, errors = await self.programs.ask(self.argv, self.timeout)
        if code != 0:
            raise DisplayError(f"the profile's `screen` command {failure_of(code, errors)}")
        return Frame(output.decode(errors="replace"))

    async def screenshot(self) -> None:
        return None
