"""What a client showed: the frames of its screens, the output of its commands, and the text of its status."""

import difflib
import functools
import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ...trace import MARKER
from ...trace.records import MockNote, Output, Screen, Status, UserAction
from ..model import At, History
from .migration import is_log

ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))")
WIRE_ECHO = re.compile(r'"(jsonrpc|sessionUpdate)"\s*:')
"""Output that repeats the wire says nothing of what a user is told."""

LOOKALIKES = str.maketrans("oliszgq", "0115299")
"""Letters that no marker has, and the digits for which OCR takes them."""
LIKENESS = 0.78
"""Enough for a marker with two characters misread. Two random markers are almost never as alike."""

Counter = Callable[[str], int]


def _continues(frame: str, later: str) -> bool:
    lines = frame.split("\n")
    return any(later.startswith("\n".join(lines[scrolled:])) for scrolled in range(len(lines)))


@dataclass(eq=False)
class Surface:
    """A screen, whose frames replace each other, or a command's output, whose pieces add up."""

    redrawn: bool
    places: list[At] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @functools.cached_property
    def only_grows(self) -> bool:
        """Whether it is a log, which never takes back what it has shown. On a terminal, its top may scroll away."""
        return not self.redrawn or all(itertools.starmap(_continues, itertools.pairwise(self.pieces)))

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


def _sent_markers(history: History) -> frozenset[str]:
    texts: list[object] = [call.params for call in history.calls()]
    texts += [note.markers for note in history.records(MockNote)]
    for turn in history.turns:
        texts += [turn.text, turn.end and turn.end.error, *(update.text for update in turn.updates)]
        texts += [*(tool.updates for tool in turn.tools), *turn.session.panels.kept.values()]
    return frozenset(MARKER.findall(str(texts)))


@functools.lru_cache(maxsize=1024)
def _mended(text: str, markers: frozenset[str]) -> str:
    """The text, with each word that OCR made of a marker turned back into that marker."""

    def mend(word: re.Match[str]) -> str:
        close = difflib.get_close_matches(word[0].lower().translate(LOOKALIKES), markers, 1, LIKENESS)
        return close[0] if close else word[0]

    return re.sub(r"(?<!\w)\w[\w@&€¢£]{7,12}(?!\w)", mend, text)


def surfaces(history: History, pieces: Iterable[Screen | Output | Status]) -> list[Surface]:
    found: dict[tuple[type, int | None], Surface] = {}
    markers = functools.cache(lambda: _sent_markers(history))
    for piece in pieces:
        if piece.text is None:
            continue
        command = None if isinstance(piece, Status) else piece.command
        surface = found.setdefault((type(piece), command), Surface(redrawn=not isinstance(piece, Output)))
        text = _mended(piece.text, markers()) if not isinstance(piece, Output) and piece.inexact else piece.text
        if not isinstance(piece, Status) or surface.pieces[-1:] != [text]:  # asking again changes nothing on show
            surface.places.append(piece.at)
            surface.pieces.append(text)
    # A terminal wraps an echoed message over many rows, so it cannot be taken out line by line.
    return [one for one in found.values() if not (one.redrawn and any(map(WIRE_ECHO.search, one.pieces)))]


def lines_that_matter(lines: list[str], patterns: Collection[re.Pattern[str]]) -> list[str]:
    """What to quote as evidence: the lines that match one of the profile's `shows` patterns, and then those with a
    marker. If there are none, all of them."""
    states = [line for line in lines if any(pattern.search(line) for pattern in patterns)]
    return states + [line for line in lines if line not in states and MARKER.search(line)] or lines


def outputs(history: History, logs: bool) -> list[Output]:
    """What the client's commands printed: either the logs of background programs, or all the rest."""
    return [output for output in history.records(Output) if is_log(history, output) == logs]


def screenshot_for(history: History, evidence: Sequence[int]) -> Screen | None:
    """The last frame that the evidence cites, or else the one on show when the user next acted, or the trace ended.

    A display lags behind the wire, so what a message led to is seen only after it. None if that frame has no picture.
    """
    frames = history.records(Screen)
    if not (chosen := [frame for frame in frames if frame.at.line in evidence]):
        last = max(evidence, default=history.last.line)
        later = (action.at for action in history.records(UserAction) if action.at.line > last)
        until = next(later, history.last)
        chosen = [frame for frame in frames if frame.at <= until]
    return chosen[-1] if chosen and chosen[-1].png else None
