"""The trace: one ordered log of JSON lines that holds all that a verdict needs. See docs/formats.md."""

import io
import json
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from . import jsonrpc
from .errors import ConformError
from .files import check_format, encoding_of

FORMAT = 1
MARKER = re.compile(r"mk[0-9a-f]{8}")
"""Markers are words that tie a prompt, a reply or a command to its turn, wherever they surface."""

Side = Literal["agent", "client"]
Record = dict[str, Any]


def new_marker() -> str:
    return "mk" + secrets.token_hex(4)


def wire_record(sender: Side, line: bytes) -> Record:
    """The record, less its time, of one line that a side wrote."""
    try:
        return {"from": sender, "message": jsonrpc.parse(line)}
    except jsonrpc.Malformed as error:
        text = line[:400].decode(errors="backslashreplace")
        return {"kind": "garbage", "from": sender, "reason": str(error), "text": text}
    except jsonrpc.OverLimit as error:
        return {"kind": "limit", "from": sender, "reason": str(error)}


def dumps(record: Record) -> str:
    return json.dumps(record) + "\n"


def read(path: Path, notice: Callable[[str], None]) -> Iterator[tuple[int, Record]]:
    """Yield each record with its line number. A last line that was cut off is dropped, with a notice."""
    number = 0
    try:
        with open(path, "rb") as raw:
            encoding = encoding_of(raw.peek(4)[:4])
            for number, text in enumerate(io.TextIOWrapper(raw, encoding, errors="replace"), 1):
                try:
                    record = json.loads(text)
                except (ValueError, RecursionError):
                    if text.isspace():
                        continue
                    if text.endswith("\n") or number == 1:
                        raise ConformError(f"{path}:{number}: this line is not JSON") from None
                    notice(f"{path}:{number}: the last line is cut off; the trace is judged up to there")
                    return
                if type(record) is not dict:
                    raise ConformError(f"{path}:{number}: expected a JSON object")
                if "kind" in record:
                    if record["kind"] == "header":
                        check_format(path, record, FORMAT)
                elif "message" not in record or record.get("from") not in ("agent", "client"):
                    raise ConformError(f'{path}:{number}: expected "from" (agent or client) and "message", or a "kind"')
                yield number, record
    except OSError as error:
        raise ConformError(f"{path}: cannot be read: {error.strerror or error}") from None
    except UnicodeError:
        raise ConformError(f"{path}:{number + 1}: the text is not valid {encoding}") from None
