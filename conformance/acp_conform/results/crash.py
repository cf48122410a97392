"""Finds where an agent crashed, and what it wrote to stderr around a finding."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from ..history import History
from ..jsonrpc import INTERNAL_ERROR
from ..protocol import dig
from ..trace.records import Closed, ProcessExited, ReplyDone, Stderr
from .masking import Masker

BEFORE, AFTER = 2.0, 1.0
"""The seconds around a finding whose stderr is kept. A traceback often follows the error that it explains."""
MAX_RECORDS = 200
"""On each side of the finding. A log without times has no other bound."""
PLAIN_LINES = 3
MAX_LINES = 40
MAX_LINE = 400

STACK = re.compile(r"Traceback \(most recent call last\)|^[ \t]+at \S.*:\d+|panicked at |^panic: ", re.MULTILINE)


def crash_line(history: History) -> int | None:
    """The first line at which the agent died with a request open, or gave an internal error that no provider caused."""
    failures = [reply.at for reply in history.records(ReplyDone) if reply.failed]
    places = []
    for turn in history.turns:
        end = turn.end if turn.end and dig(turn.end.error, "code") == INTERNAL_ERROR else None
        if end and bisect_left(failures, turn.prompt.at) == bisect_left(failures, end.at):
            places.append(end.at)
    unanswered = [
        call.at for call in history.calls() if call.sender == "client" and call.is_request and not call.answer
    ]
    for ending in (*history.records(Closed), *history.records(ProcessExited)):
        if ending.sender == "client" and isinstance(ending, Closed):
            break  # from here the agent was meant to exit
        if ending.lane == "agent" and unanswered and min(unanswered) < ending.at:
            places.append(ending.at)
            break
    return min(places).line if places else None


def stderr_around(written: Sequence[Stderr], line: int, t: float, mask: Masker) -> list[str]:
    """A stack trace near this place, with the lines that lead to it; or else the last few lines before the place."""
    middle = bisect_right(written, line, key=lambda record: record.at.line)
    before = [record for record in written[max(0, middle - MAX_RECORDS) : middle] if record.at.t >= t - BEFORE]
    after = [record for record in written[middle : middle + MAX_RECORDS] if record.at.t <= t + AFTER]
    lines = _lines([*before, *after], mask)
    stack = next((index for index, text in enumerate(lines) if STACK.search(text)), None)
    if stack is None:
        return _lines(before, mask)[-PLAIN_LINES:]
    last = max(index for index, text in enumerate(lines) if STACK.search(text))
    end = next((index for index in range(last + 1, len(lines)) if not lines[index][0].isspace()), len(lines))
    if not lines[last][0].isspace():
        end += 1  # after a heading such as Python's, the error is named on the first line that is not indented
    return abridged(lines[max(0, stack - 1) : end])


def _lines(records: Sequence[Stderr], mask: Masker) -> list[str]:
    """Joined before they are masked, since a read may end inside a secret."""
    text = mask.message("".join(record.text for record in records))
    return [shortened(line.rstrip(), MAX_LINE) for line in text.split("\n") if line.strip(" \t\r^~").strip()]


def abridged(lines: list[str], limit: int = MAX_LINES) -> list[str]:
    """Node names the error at the head of a stack trace, and Python at its end, so both stay."""
    if len(lines) <= limit:
        return lines
    head = limit // 3
    return [*lines[:head], "...", *lines[head + 1 - limit :]]


def shortened(text: str, limit: int) -> str:
    """Without its middle, if it is too long."""
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 5]} ... {text[-tail:]}"
