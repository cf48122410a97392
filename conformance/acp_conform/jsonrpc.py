"""Newline-delimited JSON-RPC framing. Nothing here repairs a message."""

import json
import re
from typing import Any

MAX_LINE = 16 * 1024 * 1024
"""The longest line that is read, in bytes."""
MAX_DEPTH = 128
"""The deepest nesting of arrays and objects that is read."""
MAX_VALUES = 500_000
"""The most values that are read in one message. Each takes up to thirty times its length in memory."""

INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
AUTH_REQUIRED = -32000
RESOURCE_NOT_FOUND = -32002
REQUEST_CANCELLED = -32800


class Malformed(Exception):
    """The line is not UTF-8 JSON. That is its writer's fault."""


class OverLimit(Exception):
    """The line may be valid, but it is more than the harness will read."""


class LineSplitter:
    """Cuts a byte stream into lines, wherever the reads fall. Blank lines are dropped.

    A line over the limit comes out once, cut to one byte more than the limit, and `parse` refuses it.
    """

    def __init__(self, limit: int = MAX_LINE) -> None:
        self._limit = limit
        self._buffer = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> list[bytes]:
        lines: list[bytes] = []
        *ended, rest = data.split(b"\n")
        if ended:
            self._add(ended[0], lines)
            lines += self.flush()
        lines += [line for piece in ended[1:] if (line := piece[: self._limit + 1]).strip()]
        self._add(rest, lines)
        return lines

    def flush(self) -> list[bytes]:
        """End the current line, as the end of the stream does."""
        line = bytes(self._buffer)
        self._buffer.clear()
        self._skipping = False
        return [line] if line.strip() else []

    def _add(self, piece: bytes, lines: list[bytes]) -> None:
        if self._skipping:
            return
        self._buffer += piece
        if len(self._buffer) > self._limit:
            del self._buffer[self._limit + 1 :]
            lines += self.flush()
            self._skipping = True


def _refuse_constant(name: str) -> None:
    raise Malformed(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def _too_many_values(line: bytes) -> bool:
    """Count the marks that come before a value, leaving out those inside strings."""
    if line.count(b",") + line.count(b":") + line.count(b"[") <= MAX_VALUES:
        return False
    bare, strings = _STRING.subn(b"", line, MAX_VALUES)
    return strings == MAX_VALUES or bare.count(b",") + bare.count(b":") + bare.count(b"[") > MAX_VALUES


def too_deep(value: Any, limit: int = MAX_DEPTH) -> bool:
    level = [value]
    for _ in range(limit + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return True


def parse(line: bytes) -> Any:
    """The JSON value on one line. Raises `Malformed` or `OverLimit`."""
    if len(line) > MAX_LINE:
        raise OverLimit(f"a line is longer than {MAX_LINE // 2**20} MiB")
    if len(line) > MAX_VALUES and _too_many_values(line):
        raise OverLimit(f"a message holds more than {MAX_VALUES} values, or is nested that deep")
    try:
        value = _DECODER.decode(line.decode())
        if line.count(b"[") + line.count(b"{") > MAX_DEPTH and too_deep(value):
            raise RecursionError
    except UnicodeDecodeError:
        raise Malformed("it is not UTF-8") from None
    except json.JSONDecodeError:
        raise Malformed("it is not one JSON value") from None
    except RecursionError:
        raise OverLimit(f"a message is nested more than {MAX_DEPTH} deep") from None
    except ValueError:
        raise OverLimit("a number has thousands of digits") from None
    return value


def envelope_problem(message: Any) -> str | None:
    """Why this JSON value is not one JSON-RPC 2.0 message, if it is not."""
    if not isinstance(message, dict):
        return "it is not a JSON object"
    if message.get("jsonrpc") != "2.0":
        return 'it lacks "jsonrpc": "2.0"'
    if "id" in message and not is_id(message["id"]):
        return "its id is not a string, a number or null"
    if "method" in message:
        return None if isinstance(message["method"], str) else "its method is not a string"
    if "id" not in message:
        return "it has neither a method nor an id"
    if ("result" in message) == ("error" in message):
        return "a response needs exactly one of result and error"
    return None


def is_id(value: Any) -> bool:
    return value is None or type(value) in (str, int, float)


def encode(message: Any) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
