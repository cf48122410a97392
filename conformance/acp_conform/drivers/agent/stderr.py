"""Chooses what a trace keeps of an agent's stderr, which may never end.

The first reads are recorded as they come. Later text is held back, and recorded in short where a reader will look for
it: before a request or a response, at intervals, and when the process or the case ends. Each occasion has an allowance
of its own, and so have stack traces, so that chatter cannot use up the room for one.
"""

import codecs
import re
from collections.abc import Callable
from typing import Literal

from ...results.crash import STACK

Occasion = Literal["read", "message", "interval", "stack"]
ALLOWANCES: dict[Occasion, int] = {"read": 200, "message": 100, "interval": 100, "stack": 30}
"""How many records each may add to one trace."""
INTERVAL = 0.5
END = 2000
"""How many characters are kept of each end of a long text."""
_MAX_HELD = 64 * 1024
_UNINDENTED = re.compile(r"\n\S.*\n?")


class StderrKeeper:
    def __init__(self, record: Callable[[str], None]) -> None:
        self.tail = ""
        """The last that the agent wrote, whether or not it was recorded."""
        self._record = record
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""
        self._left = dict(ALLOWANCES)

    def begin_trace(self) -> None:
        self._held, self._left = "", dict(ALLOWANCES)

    def take(self, data: bytes) -> None:
        text = self._decoder.decode(data)
        self.tail = (self.tail + text)[-END:]
        self._held += text
        if self._left["read"]:
            self.offer("read")
        elif len(self._held) > _MAX_HELD:
            self._held = in_short(self._held)

    def offer(self, occasion: Occasion) -> None:
        """Record what is held, if there is room for it."""
        if self._held and not self._left[occasion] and STACK.search(self._held):
            occasion = "stack"
        if self._held and self._left[occasion]:
            self._left[occasion] -= 1
            self.flush()

    def flush(self) -> None:
        text, self._held = self._held, ""
        if text:
            self._record(in_short(text))


def in_short(text: str) -> str:
    """Both ends of a long text, and both ends of the stack traces in it, with the line that leads to them."""
    found = list(STACK.finditer(text)) if len(text) > 2 * END else []
    if not found:
        return _ends(text)
    own_line = text.rfind("\n", 0, found[0].start())
    start = text.rfind("\n", 0, max(own_line, 0)) + 1
    # Python names the error on the first line after the frames.
    stop = named.end() if (named := _UNINDENTED.search(text, found[-1].end())) else len(text)
    return _ends(text[:start], END // 4) + _ends(text[start:stop]) + _ends(text[stop:], END // 4)


def _ends(text: str, size: int = END) -> str:
    """The cuts fall between lines, so as not to leave half a secret. Of a single long line only the start is kept.

    The mark of the cut is indented, so that it does not end a stack trace.
    """
    if len(text) <= 2 * size:
        return text
    head, tail = text[:size].rpartition("\n")[0], text[-size:].partition("\n")[2]
    return f"{head}\n  ...\n{tail}" if head or tail else f"{text[:size]}\n"
