"""What a client showed: the frames of its terminals, and the output of its commands."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field

from ...trace.records import Output, Screen
from ..model import At, History

ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))")
WIRE_ECHO = re.compile(r'"(jsonrpc|sessionUpdate)"\s*:')
"""Output that repeats the wire says nothing of what a user is told."""

Counter = Callable[[str], int]


def squeezed(text: str) -> str:
    """The text without its white space, so that a word is whole wherever its line was wrapped."""
    return "".join(text.split())


@dataclass(eq=False)
class Surface:
    """A terminal, whose frames replace each other, or a command's output, whose pieces add up."""

    redrawn: bool
    places: list[At] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    def text_at(self, at: At) -> str:
        return self._text(bisect_right(self.places, at))

    def _text(self, count: int) -> str:
        if self.redrawn:
            return self.pieces[count - 1] if count else ""
        lines = ESCAPES.sub("", "".join(self.pieces[:count])).split("\n")
        return "\n".join(line for line in lines if not WIRE_ECHO.search(line))

    def most(self, count: Counter, at: At) -> int:
        """The highest count up to a place."""
        until = bisect_right(self.places, at)
        return max(map(count, self.pieces[:until]), default=0) if self.redrawn else count(self._text(until))

    def rises(self, count: Counter, after: At, until: At) -> At | None:
        """Where the count first beat all that it had been. A redraw of something old is not news."""
        before = self.most(count, after)
        window = range(bisect_right(self.places, after), bisect_right(self.places, until))
        if self.redrawn:
            return next((self.places[index] for index in window if count(self.pieces[index]) > before), None)
        if not window or count(self._text(window.stop)) <= before:
            return None
        return self.places[window[bisect_left(window, True, key=lambda index: count(self._text(index + 1)) > before)]]

    def last_change(self, at: At) -> At:
        return self.places[max(0, bisect_right(self.places, at) - 1)]


def surfaces(history: History) -> list[Surface]:
    found: dict[tuple[bool, int | None], Surface] = {}
    shown: list[Screen | Output] = [*history.records(Screen), *history.records(Output)]
    for piece in shown:
        if piece.text is not None:
            redrawn = isinstance(piece, Screen)
            surface = found.setdefault((redrawn, piece.command), Surface(redrawn))
            surface.places.append(piece.at)
            surface.pieces.append(piece.text)
    # A terminal wraps an echoed message over many rows, so it cannot be taken out line by line.
    return [one for one in found.values() if not (one.redrawn and any(map(WIRE_ECHO.search, one.pieces)))]
