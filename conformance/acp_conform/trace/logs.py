"""Reads the logs that other programs write, as traces: Zed's copied ACP log, and bare JSON-RPC lines such as acpx's.

Line N of the trace is line N of the log, or entry N of Zed's. Bare lines do not say who sent them. A request or a
notification is given to the one side that the schema lets send it, and a response to the other side of the one open
request that it can answer. Any other line is kept as `UNJUDGED`, which no rule reads.
"""

import contextlib
import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from .. import files
from ..errors import ConformError
from ..protocol import VERSIONS, Shape, dig, schemas, tables
from . import Line, Side, io
from .records import Limit, Stderr

UNJUDGED = "unjudged"
_OTHER: dict[Side, Side] = {"agent": "client", "client": "agent"}
_ZED_SENDERS: dict[str, Side] = {"incoming": "agent", "outgoing": "client"}
_NO_SENDER = "the log does not tell who sent it"
_NO_REQUEST = "its request is not in the log"
_STARTS = ("session/new", "session/load", "session/resume", "session/prompt")
_SNIFFED = 64 * 1024


@contextlib.contextmanager
def as_trace(path: Path, notice: Callable[[str], None]) -> Iterator[Path]:
    """A trace that can be read twice: the file itself, or what a log was turned into."""
    with io.rereadable(path) as source:
        convert = _converter(source)
        if convert is None:
            yield source
            return
        lines = _from_a_known_start(list(convert(files.read_text(source), path)))
        reasons: dict[str, list[int]] = {}
        for number, line in enumerate(lines, 1):
            if line and line.get("kind") == UNJUDGED:
                reasons.setdefault(line["reason"], []).append(number)
        for reason, numbers in reasons.items():
            more = f" Likewise {len(numbers) - 1} more." if numbers[1:] else ""
            notice(f"{path}:{numbers[0]} is not judged, as {reason}.{more}")
        with tempfile.TemporaryDirectory(prefix="acp-conform-") as folder:
            trace = Path(folder, "trace.jsonl")
            trace.write_text("".join(io.dumps(line) if line else "\n" for line in lines), "utf-8")
            yield trace


def _converter(path: Path) -> Callable[[str, Path], Iterable[Line | None]] | None:
    """None for a trace, and for whatever the reader of traces should refuse."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            head = file.read(_SNIFFED).lstrip()
            if head.startswith("[") and '"_direction"' in head and head[1:].lstrip().startswith("{"):
                return _from_zed
            file.seek(0)
            first = _decoded(next((text for text in file if text.lstrip().startswith("{")), ""))
    except OSError:
        return None
    return _from_bare if isinstance(first, dict) and "jsonrpc" in first and not {"from", "kind"} & set(first) else None


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _unjudged(logged: Any, reason: str) -> Line:
    return {"kind": UNJUDGED, "reason": reason, "logged": logged}


def _from_a_known_start(lines: list[Line | None]) -> list[Line | None]:
    """What comes before any `initialize` has no known version, and may begin in the middle of a turn.

    It is judged as version 1, from the client's first request about a session, unless a line fits only a later version.
    """
    messages = [dig(line, "message") for line in lines]
    methods = [dig(message, "method") for message in messages]
    handshake = methods.index("initialize") if "initialize" in methods else len(lines)
    if any(map(_fits_only_version_2, messages[:handshake])):
        start, reason = handshake, "the log lacks the `initialize` that says which version of ACP this is"
    else:
        start = next((index for index, method in enumerate(methods[:handshake]) if method in _STARTS), handshake)
        reason = "the log begins in the middle of a conversation"
    early = (_unjudged(sent, reason) if sent else line for line, sent in zip(lines[:start], messages, strict=False))
    return [*early, *lines[start:]]


def _fits_only_version_2(message: Any) -> bool:
    kind = dig(message, "params", "update", "sessionUpdate")
    if isinstance(kind, str) and schemas(2).update_definition(kind) and not schemas(1).update_definition(kind):
        return True
    if isinstance(dig(message, "method"), str):
        return not _is_valid_call(message, 1) and _is_valid_call(message, 2)
    if any("configId" in option for option in tables(dig(message, "result", "configOptions"))):
        return True
    return dig(message, "result", "messageId") is not None and dig(message, "result", "stopReason") is None


def _is_valid_call(message: dict[str, Any], version: int) -> bool:
    known = schemas(version)
    shape: Shape = "Request" if "id" in message else "Notification"
    names = (known.definition(message["method"], handler, shape) for handler in _OTHER)
    return any(name and known.accepts(name, message.get("params") or {}) for name in names)


def _from_zed(text: str, path: Path) -> Iterator[Line]:
    """Zed puts a response's result or error under `params`, and names the method that it answers."""
    entries = _decoded(text)
    if not isinstance(entries, list):
        raise ConformError(f"{path}: this looks like Zed's ACP log, but is not valid JSON; copy all of it")
    for number, entry in enumerate(entries, 1):
        direction, kind, body = dig(entry, "_direction"), dig(entry, "_type"), dig(entry, "params")
        if direction == "stderr":
            yield Stderr(f"{body}\n").to_json()
            continue
        if direction not in tuple(_ZED_SENDERS) or kind not in ("request", "response", "notification"):
            raise ConformError(f"{path}: entry {number} lacks the `_direction` or `_type` of Zed's ACP log")
        message = {"jsonrpc": "2.0"} | ({} if kind == "notification" else {"id": entry.get("id")})
        if kind == "response":
            failed = isinstance(body, dict) and {"code", "message"} <= set(body) <= {"code", "message", "data"}
            message["error" if failed else "result"] = body
        else:
            message |= {"method": entry.get("method")} | ({} if body is None else {"params": body})
        if entry.get("method") == "[unrecognized response]":
            yield _unjudged(message, _NO_REQUEST)
        else:
            yield {"from": _ZED_SENDERS[direction], "message": message}


class _Open(NamedTuple):
    sender: Side | None
    method: str


def _from_bare(text: str, _: Path) -> Iterator[Line | None]:
    waiting: dict[str, list[_Open]] = {}
    conn, lost = 0, False
    messages = [_decoded(raw.strip(" \t\r\ufeff")) for raw in text.split("\n")]
    asked_earlier = _asked_earlier(messages)
    for message in messages:
        if message == "":
            yield None
        elif lost:
            yield _unjudged(message, "it follows a response that either side may have sent")
        elif not isinstance(message, dict) or "jsonrpc" not in message:
            yield _unjudged(message, "it is not JSON-RPC, and " + _NO_SENDER)
        elif isinstance(method := message.get("method"), str):
            if method == "initialize":  # the log of a session may span several agent processes
                conn, waiting = conn + 1, {}
            sender = _sender_of(method)
            if "id" in message:
                waiting.setdefault(json.dumps(message["id"]), []).append(_Open(sender, method))
            yield {"from": sender, "conn": conn, "message": message} if sender else _unjudged(message, _NO_SENDER)
        elif not (requests := waiting.get(json.dumps(message.get("id")), [])):
            yield _unjudged(message, _NO_REQUEST)
        elif conn == 0 and "result" in message and not _fitting(requests, message["result"]):
            yield _unjudged(message, "it may answer a request from before the log begins")
        elif answered := _answered(requests, message, conn == 0 and json.dumps(message.get("id")) in asked_earlier):
            requests.remove(answered)
            line = answered.sender and {"from": _OTHER[answered.sender], "conn": conn, "message": message}
            yield line or _unjudged(message, _NO_SENDER)
        else:  # without it, all that follows could be misread, as a prompt that overlaps another
            lost = True
            yield Limit("both sides may have a request open under this response's id, and " + _NO_SENDER).to_json()


def _sender_of(method: str) -> Side | None:
    shapes: tuple[Shape, ...] = ("Request", "Notification")
    handlers = [
        side for side in _OTHER if any(schemas(v).definition(method, side, s) for v in VERSIONS for s in shapes)
    ]
    return _OTHER[handlers[0]] if len(handlers) == 1 else None


def _asked_earlier(messages: list[Any]) -> set[str]:
    """The ids that have more responses than requests before any `initialize`."""
    balance: Counter[str] = Counter()
    for message in takewhile(lambda message: dig(message, "method") != "initialize", messages):
        if isinstance(message, dict) and "jsonrpc" in message and "id" in message:
            balance[json.dumps(message["id"])] += -1 if "method" in message else 1
    return set(+balance)


def _answered(requests: list[_Open], response: dict[str, Any], asked_earlier: bool) -> _Open | None:
    """Each side numbers its own requests, so two may be open under one id. Then only the result can tell.

    With `asked_earlier`, one of them may be from before the log begins.
    """
    if "result" not in response and asked_earlier:
        return None
    if len({request.sender for request in requests}) == 1:
        return requests[0]
    fitting = _fitting(requests, response["result"]) if "result" in response else []
    return fitting[0] if len(fitting) == 1 else None


def _fitting(requests: list[_Open], result: Any) -> list[_Open]:
    if dig(result, "stopReason") is not None:
        return [request for request in requests if request.method == "session/prompt"]
    return [request for request in requests if _may_answer(request, result)]


def _may_answer(request: _Open, result: Any) -> bool:
    if request.sender is None:
        return True
    if request.method == "session/prompt":  # version 1 answers with a stop reason, and version 2 with a message's id
        return dig(result, "messageId") is not None
    names = ((v, schemas(v).definition(request.method, _OTHER[request.sender], "Response")) for v in VERSIONS)
    return any(name and schemas(version).accepts(name, {} if result is None else result) for version, name in names)
