"""Writes a trace's lines, and reads a saved trace."""

import contextlib
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .. import jsonrpc
from ..errors import ConformError
from ..files import check_format
from . import FORMAT, Line, Side
from .records import Garbage, Limit

_BLANK = " \t\n\ufeff"
"""A BOM can stand on any line of files that were joined."""
first_value = json.JSONDecoder().raw_decode


def wire_line(sender: Side, line: bytes) -> Line:
    """The trace's line, less its time, for one line that a side wrote."""
    try:
        return {"from": sender, "message": jsonrpc.parse(line)}
    except jsonrpc.Malformed as error:
        text = line[:400].decode(errors="backslashreplace")
        return Garbage(str(error), text, sender=sender).to_json()
    except jsonrpc.OverLimit as error:
        return Limit(str(error), sender=sender).to_json()


def dumps(line: Line) -> str:
    return json.dumps(line) + "\n"


@contextlib.contextmanager
def numbered_lines(path: Path, shown: Path) -> Iterator[Iterator[tuple[int, str]]]:
    try:
        with open(path, "rb") as raw:
            encoding = json.detect_encoding(raw.peek(4)[:4])
            errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
            yield enumerate(io.TextIOWrapper(raw, encoding, errors), 1)
    except OSError as error:
        raise ConformError(f"{shown}: cannot be read: {error.strerror or error}") from None
    except UnicodeError:
        raise ConformError(f"{shown}: the text is not valid {encoding}") from None


def _parse(text: str) -> Any:
    """As `json.loads`, but quicker, and it passes over a BOM."""
    if not text.isascii():
        text.encode()  # raises for a byte that was not UTF-8
    value, end = first_value(text := text.strip(_BLANK))
    if end < len(text):
        raise ValueError("more follows the value")
    return value


def _appended(text: str) -> Line | None:
    """The whole record at the end of a line that begins with a cut one, as when its writer was killed."""
    if not text.endswith("\n") or not (text := text.strip(_BLANK)).startswith("{"):
        return None
    for start in re.finditer(r'(?!^)\{"(t|kind)":', text):
        with contextlib.suppress(ValueError, RecursionError):
            record, end = first_value(text, start.start())
            if end == len(text):
                return dict(record)
    return None


def read(path: Path, notice: Callable[[str], None], shown: Path | None = None) -> Iterator[tuple[int, Line]]:
    """Yield each record with its line number. A record that was cut off is dropped, with a notice."""
    shown = shown or path
    with numbered_lines(path, shown) as lines:
        for number, text in lines:
            try:
                record = _parse(text)
            except (ValueError, RecursionError) as error:
                if not text.strip(_BLANK):
                    continue
                if number > 1 and not text.endswith("\n"):
                    notice(f"{shown}:{number}: the last line is cut off; the trace is judged up to there")
                    return
                if isinstance(error, UnicodeError) or (record := _appended(text)) is None:
                    problem = "not UTF-8 text" if isinstance(error, UnicodeError) else "this line is not JSON"
                    raise ConformError(f"{shown}:{number}: {problem}; a trace is UTF-8, one object a line") from None
                notice(f"{shown}:{number}: a record is cut off; the trace goes on with the one appended to it")
            if type(record) is not dict:
                raise ConformError(f"{shown}:{number}: expected a JSON object")
            if "kind" in record:
                if record["kind"] == "header":
                    check_format(shown, record, FORMAT)
            elif "message" not in record or record.get("from") not in ("agent", "client"):
                raise ConformError(f'{shown}:{number}: expected "from" (agent or client) and "message", or a "kind"')
            yield number, record


def pick(path: Path, wanted: set[int]) -> Iterator[tuple[int, Line]]:
    """The records on these lines of a trace that `read` has accepted. The other lines are not parsed."""
    with numbered_lines(path, path) as lines:
        for number, text in lines:
            if number in wanted and text.strip(_BLANK):
                try:
                    record = _parse(text)
                except ValueError:
                    record = _appended(text)
                yield number, record
