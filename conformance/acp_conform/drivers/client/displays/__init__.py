"""Where a client shows things and takes keys: a terminal, a page or a window. Each gives the trace `Screen` records.

A terminal tells the harness when it changes, so `Programs` records its frames as they come. A page, a window and a
profile's `screen` command have to be asked, so each is a `Source` that the `Watcher` reads a few times a second, and
once more whenever the driver needs to know what is on show now. A frame is recorded only if its text has changed.
A state that has no words, such as a red stop button, is a *sign*: its name is put into the text, in square brackets.
"""

from dataclasses import dataclass
from typing import Protocol


class DisplayError(Exception):
    """A display could not be read or operated. That is never held against the client."""


@dataclass(frozen=True)
class Frame:
    text: str
    inexact: bool = False
    """Whether the text was read from a picture."""


class Source(Protocol):
    async def read(self) -> Frame | None:
        """What is on show now, or None if the display is not open."""

    async def screenshot(self) -> bytes | None:
        """A PNG of the frame that was read last."""
