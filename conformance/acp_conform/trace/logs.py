"""Reads the logs that other programs write, as traces. `read` is the way in, for a log or a trace alike.

`log_text` finds the JSON-RPC messages in a log, and `senders` tells who sent each. What a line means can depend on a
later one, so the log is read twice; it is never held in memory. A line that no side can be given is kept as `UNJUDGED`,
which no rule reads, or as a `Gap` if a rule may miss it.
"""

import contextlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from . import Line, io
from .log_text import Entry, entries, is_log, value_in
from .records import Gap, Stderr
from .senders import Origin, origins

UNJUDGED = "unjudged"


def read(path: Path, notice: Callable[[str], None]) -> Iterator[tuple[int, Line]]:
    """The records of a log or a trace, with their line numbers. A message is `{"from": side, "message": ...}`."""
    with as_trace(path, notice) as source:
        yield from io.read(source, notice, path)


@contextlib.contextmanager
def as_trace(path: Path, notice: Callable[[str], None]) -> Iterator[Path]:
    """A trace that can be read twice: the file itself, a copy if it comes through a pipe, or a log's conversion."""
    with contextlib.ExitStack() as lifetime:
        source = path
        if path.exists() and not path.is_file():
            source = _temporary_file(lifetime)
            with open(path, "rb") as pipe, open(source, "wb") as copy:
                shutil.copyfileobj(pipe, copy)
        if is_log(source, path):
            log, source = source, _temporary_file(lifetime)
            for reason, numbers in _convert(log, source).items():
                more = f" Likewise {len(numbers) - 1} more." if numbers[1:] else ""
                notice(f"{path}:{numbers[0]} is not judged, as {reason}.{more}")
        yield source


def _temporary_file(lifetime: contextlib.ExitStack) -> Path:
    return Path(lifetime.enter_context(tempfile.TemporaryDirectory(prefix="acp-conform-")), "trace.jsonl")


def _convert(log: Path, trace: Path) -> dict[str, list[int]]:
    """Write each record on the line that has its entry's number. Returns the lines that are not judged, by reason."""
    unjudged: dict[str, list[int]] = {}
    written = 0
    with open(trace, "w", encoding="utf-8") as file:
        for origin, entry in zip(origins(entries(log)), entries(log), strict=False):  # the log may still be growing
            file.write("\n" * (entry.number - written - 1) + io.dumps(_record(entry, origin)))
            written = entry.number
            if origin.unjudged:
                unjudged.setdefault(origin.unjudged, []).append(entry.number)
    return unjudged


def _record(entry: Entry, origin: Origin) -> Line:
    if entry.kind == "stderr":
        return Stderr(entry.text).to_json()
    if origin.is_gap:
        update, tool = value_in("sessionUpdate", entry.text), value_in("toolCallId", entry.text)
        fields = origin.method, update, tool, origin.open_until
        return Gap(origin.unjudged, entry.message, *fields, sender=origin.sender, conn=origin.conn).to_json()
    if origin.unjudged:
        return {"kind": UNJUDGED, "reason": origin.unjudged, "logged": entry.message or entry.text}
    return {"from": origin.sender, "conn": origin.conn, "message": entry.message, "from_log": True}
