"""Finds the JSON-RPC messages in the text of a log, whatever stands round them.

A message may follow a prefix, lie inside a logger's own JSON as an object or a string, or span several lines. One that
does not parse is damaged: only what it was about is read from it.
"""

import ast
import contextlib
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import Any, Literal

from . import Line, Side, io

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_JSON_START = re.compile(r'\{\s*(?:"|$)|"(?=\{\\")')
_OF_A_MESSAGE = re.compile(r"""["'](jsonrpc|_direction|sessionUpdate|stopReason)\\?["']\s*:""")
_LINES_LEFT_OUT = re.compile(r"\W*(\.\.\.|…)")
_DECORATION = re.compile(r"\W*$|\s*```")
_BODY = re.compile(r'"(params|result|error)"\s*:')
_ENVELOPES = ({"method", "params"}, {"id", "method", "params"}, {"id", "result"}, {"id", "error"})
_ZED_SENDERS: dict[str, Side] = {"incoming": "agent", "outgoing": "client"}


@dataclass(slots=True)
class Entry:
    kind: Literal["message", "damaged", "stderr", "other"]
    text: str
    message: Line = field(default_factory=dict)
    """Of a damaged one, what is left of its `id` and `method`, and a `result` of None if it was a response."""
    sender: Side | None = None
    """Zed's log tells it."""
    number: int = 0


def is_log(path: Path, shown: Path) -> bool:
    """Whether a message comes before any line that only a trace has."""
    with io.numbered_lines(path, shown) as lines:
        for _, text, value in _values(lines):
            if isinstance(value, dict) and (
                value.get("kind") == "header" or ("message" in value and value.get("from") in ("agent", "client"))
            ):
                return False
            if _entry(text, value).kind in ("message", "stderr"):
                return True
    return False


def entries(path: Path) -> Iterator[Entry]:
    """Each has the number of its first line or, in Zed's log, its place in the list."""
    with io.numbered_lines(path, path) as lines:
        found = (_entry(text, value) for _, text, value in _values(lines))
        of_zed = next((bool(entry.sender) for entry in found if entry.kind == "message"), True)
    number = 0
    with io.numbered_lines(path, path) as lines:
        for line, values in groupby(_values(lines), key=lambda each: each[0]):
            on_line = [_entry(text, value) for _, text, value in values]
            other = [] if of_zed or _DECORATION.match(on_line[0].text) else on_line[:1]
            for entry in [entry for entry in on_line if entry.kind != "other"] or other:
                number = entry.number = number + 1 if of_zed else max(line, number + 1)
                yield entry


def _values(numbered: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, Any]]:
    """Each JSON value that may hold a message, with its first line and its text. Other text has the value None."""
    source = ((number, _COLOUR.sub("", text)) for number, text in numbered)
    ahead: deque[tuple[int, str]] = deque()

    def following() -> Iterator[tuple[int, str]]:
        while line := ahead.popleft() if ahead else next(source, None):
            yield line

    for number, text in following():
        found: list[tuple[int, str, Any]] = []
        taken: list[tuple[int, str]] = []
        whole, end = text, 0
        while (start := _JSON_START.search(whole, end)) and (not found or "\n" not in whole[end : start.start()]):
            try:
                value, end = io.first_value(whole, start.start())
                found.append((number, whole[start.start() : end], value))
            except (ValueError, RecursionError) as error:
                if getattr(error, "pos", 0) == len(whole) and (more := list(islice(following(), len(taken) + 8))):
                    taken += more
                    whole += "".join(line for _, line in more)
                    continue
                ahead.extendleft(reversed(taken[whole.count("\n", 0, end) :]))
                rest, taken = whole[start.start() :].partition("\n")[0], []
                if rest.rstrip() == "{":  # the rest of a pretty-printed message is indented under it
                    for line in following():
                        if line[1].strip() and _indent(line[1]) <= _indent(text):
                            ahead.appendleft(line)
                            break
                        rest += line[1]
                found.append((number, rest, None))
                break
        ahead.extendleft(reversed(taken[whole.count("\n", 0, end) :]))
        if not found or (_OF_A_MESSAGE.search(text) and not any(_OF_A_MESSAGE.search(each[1]) for each in found)):
            found = [(number, text.strip(" \t\n\ufeff"), None)]
        yield from found


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _entry(text: str, value: Any) -> Entry:
    if value is None and "'jsonrpc'" in text:  # a dict as Python prints it
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            printed = ast.literal_eval(text[text.find("{") : text.rfind("}") + 1])
            text, value = json.dumps(printed, ensure_ascii=False), printed
    if isinstance(value, dict) and "_direction" in value and "jsonrpc" not in value:
        return _of_zed(text, value)
    if isinstance(value, dict) and ("jsonrpc" in value or value.keys() in _ENVELOPES):
        return Entry("message", text, {"jsonrpc": "2.0"} | value)
    if value is not None:
        return next((found for found in _inside(value) if found.kind != "other"), Entry("other", text))
    if _OF_A_MESSAGE.search(text) or _LINES_LEFT_OUT.match(text) or _JSON_START.match(text):
        return damaged(text)
    return Entry("other", text)


def _inside(wrapper: Any) -> Iterator[Entry]:
    """What a logger's own JSON holds, from the outside in."""
    queue = deque([wrapper])
    while queue:
        value = queue.popleft()
        if isinstance(value, str) and '"jsonrpc"' in value:
            yield from (_entry(text, inner) for _, text, inner in _values([(1, value)]))
        elif isinstance(value, dict) and "jsonrpc" in value:
            yield _entry(json.dumps(value, ensure_ascii=False), value)
        elif isinstance(value, dict | list):
            queue += value.values() if isinstance(value, dict) else value


def _of_zed(text: str, logged: Line) -> Entry:
    """Zed puts a response's result or error under `params`, and names the method that it answers."""
    kind, body, sender = logged.get("_type"), logged.get("params"), _ZED_SENDERS.get(str(logged["_direction"]))
    if logged["_direction"] == "stderr":
        return Entry("stderr", f"{body}\n")
    if not sender or kind not in ("request", "response", "notification"):
        return damaged(text)
    message = {"jsonrpc": "2.0"} | ({} if kind == "notification" else {"id": logged.get("id")})
    if kind == "response":
        failed = isinstance(body, dict) and {"code", "message"} <= set(body) <= {"code", "message", "data"}
        message["error" if failed else "result"] = body
    else:
        message |= {"method": logged.get("method")} | ({} if body is None else {"params": body})
    return Entry("message", text, message, None if logged.get("method") == "[unrecognized response]" else sender)


def damaged(text: str) -> Entry:
    """Read the envelope only up to the body, which has ids and methods of its own. Two messages run together tell
    nothing."""
    if text.count('"jsonrpc"') > 1:
        return Entry("damaged", text)
    head, *body = _BODY.split(text[text.rfind("{", 0, max(text.find('"jsonrpc"'), 0)) + 1 :], 1)
    message = {key: value for key in ("id", "method") if (value := value_in(key, head)) is not None}
    if (body and body[0] != "params") or value_in("_type", head) == "response":
        message = {"result": None} | ({"id": message["id"]} if "id" in message else {})
    return Entry("damaged", text, message)


def value_in(key: str, text: str) -> Any:
    """The first whole string or number under this key, in text that may not be JSON."""
    found = re.search(rf'"{key}"\s*:\s*(?:"([^"\\….]*(?:\.[^"\\….]+)*)"|(\d{{1,18}})\s*[,}}])', text)
    return found and (int(found[2]) if found[2] else found[1])
