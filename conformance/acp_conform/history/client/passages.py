"""Compares a run of the agent's message chunks with the text that a client showed for it.

A display wraps lines, and may draw borders or a side panel between them. So letters are compared with everything else
taken out, the display may hold more than was sent, and only two words that touch on one line prove a lost space.
"""

import itertools
import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ...trace import MARKER
from ..differences import squeeze
from ..model import At, Turn
from ..transcript import Update

PROSE = re.compile(r"[A-Za-z0-9 .,:\n]*")
"""Text that no Markdown renderer changes."""
BROKEN_WORDS = 3
"""So many words are not all broken at a chunk's edge by the wrapping of lines."""

Damage = Literal["reordered", "doubled", "repeated", "lost", "spaces-lost", "words-broken"]


def _letters(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", text)


@dataclass(frozen=True)
class Passage:
    chunks: tuple[Update, ...]

    @property
    def text(self) -> str:
        return "".join(chunk.text for chunk in self.chunks)

    @property
    def markers(self) -> list[str]:
        return MARKER.findall(self.text)

    def _edges(self) -> Iterator[tuple[str, str, str]]:
        """At each edge between two chunks: the word before it, the white space there, and the word after it."""
        text = self.text
        for cut in itertools.accumulate(len(chunk.text) for chunk in self.chunks[:-1]):
            before, after = re.search(r"(\S+)(\s*)\Z", text[:cut][-80:]), re.match(r"(\s*)(\S+)", text[cut:])
            if before and after:
                yield before[1], before[2] + after[1], after[2]

    def damage(self, shown: str, exact: bool) -> Damage | None:
        """What is wrong with a display that holds all the markers. Unless it is `exact`, only they are read."""
        markers, flat = self.markers, squeeze(shown)
        found = [marker for marker in MARKER.findall(flat) if marker in markers]
        if found != markers:
            if not any(found[start : start + len(markers)] == markers for start in range(len(found))):
                return "reordered" if len(found) == len(markers) else "doubled"
            return "repeated" if found == markers * (len(found) // len(markers)) else None  # a preview has a part
        if not exact:
            return None
        sent, got = (text[text.find(markers[0]) : text.find(markers[-1])] for text in (squeeze(self.text), flat))
        letters = iter(_letters(got))
        if not all(letter in letters for letter in _letters(sent)):
            return "lost"
        edges = list(self._edges())
        if any(gap and left + right in shown and left + right not in self.text for left, gap, right in edges):
            return "spaces-lost"
        words = [left + right for left, gap, right in edges if not gap]
        return "words-broken" if len(words) >= BROKEN_WORDS and not any(word in shown for word in words) else None


def passages(turn: Turn, breaks: list[At]) -> list[Passage]:
    """The turn's runs of prose that hold several markers, each of them once. None spans one of the sorted `breaks`."""
    runs: list[list[Update]] = [[]]
    for update in turn.updates:
        prose = update.kind == "message" and turn.open_at(update.at) and PROSE.fullmatch(update.text)
        if not prose or (runs[-1] and bisect(breaks, runs[-1][-1].at) < bisect(breaks, update.at)):
            runs.append([])
        if prose:
            runs[-1].append(update)
    said = MARKER.findall(turn.text)
    found = (Passage(tuple(run)) for run in runs)
    return [one for one in found if len(one.markers) > 1 and all(said.count(marker) == 1 for marker in one.markers)]
