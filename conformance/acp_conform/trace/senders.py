"""Tells who sent each message of a log, from its method and its id. Nothing here guesses.

A request or a notification is from the one side that the schema lets send it, and `$/cancel_request` is from the side
that has that request open. A response is from the other side than its request. Each side numbers its own requests, so
two may be open under one id. Then the result's shape tells which is answered, or else the later response does.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from ..protocol import VERSIONS, Shape, dig, schemas, tables
from . import Line, Side
from .log_text import Entry, damaged, value_in

_OTHER: dict[Side, Side] = {"agent": "client", "client": "agent"}
_NO_SENDER = "the log does not tell who sent it"
_NO_REQUEST = "its request is not in the log"
_EITHER = "either side may have a request open under its id"
_OF_MCP = "it is a message of MCP"
_STARTS = ("session/new", "session/load", "session/resume", "session/prompt")
_DOTS = re.compile(r'"(\w+)"\s*:\s*\[?\s*"(?:\.\.\.|…)')
_NEVER = 2**31


@dataclass(eq=False, slots=True)
class Origin:
    """Where one entry came from."""

    conn: int
    """Counts the agent processes. Each begins with `initialize`."""
    sender: Side | None = None
    method: str | None = None
    """Its own, or that of the request which it answers."""
    unjudged: str = ""
    """Why no rule may read it."""
    is_gap: bool = False
    """Whether a rule could go wrong for want of it. See `Gap`, also for `open_until`."""
    open_until: int | None = None

    def lose(self, reason: str) -> None:
        self.unjudged, self.is_gap = self.unjudged if self.is_gap else reason, True


def origins(entries: Iterable[Entry]) -> list[Origin]:
    processes = [_Process(0)]
    found, agent_is_seen = [], False
    for entry in entries:
        process = processes[-1]
        if process.is_abridged(entry):
            entry = damaged(entry.text)
        message = entry.message
        origin = Origin(process.number, entry.sender)
        found.append(origin)
        if entry.kind == "other":
            origin.unjudged = f"it is not JSON-RPC, and {_NO_SENDER}"
        elif not entry.sender and process.repeats(message):
            origin.unjudged = "it repeats a request that is still open"
        elif entry.kind != "stderr":
            if entry.kind == "damaged":
                origin.lose("it is shortened or damaged")
            if message.get("method") == "initialize" and process.greeted and _is_of_mcp(message):
                origin.unjudged = _OF_MCP
            elif message.get("method") == "initialize":
                if not (entry.sender and process.greeted):  # Zed's log is of one process
                    processes.append(process := _Process(origin.conn + 1))
                origin.conn, process.greeted = process.number, not origin.is_gap
                process.lacks_requests = origin.is_gap
            process.take(entry, origin)
            agent_is_seen = agent_is_seen or (origin.sender == "agent" and _shows_its_sender(entry))
    for process in processes:
        process.leave_out_unknown_start()
    if {origin.sender for origin in found} - {None} == {"agent"}:
        for origin in found:
            origin.unjudged = origin.unjudged and "the client's side is missing from the log"
    elif not agent_is_seen and any(origin.method == "session/prompt" for origin in found):
        for origin in (origin for origin in found if origin.sender == "agent"):  # these are the client's responses
            origin.unjudged = "the agent's side is missing from the log"
    return found


class _Request(NamedTuple):
    origin: Origin
    digest: int


@dataclass
class _Process:
    """The messages to and from one agent process."""

    number: int
    greeted: bool = False
    """Whether the log has its `initialize`."""
    lacks_requests: bool = True
    """Whether a request may be open that the log does not show, as it begins late or is damaged."""
    shows_version_2: bool = False
    ungreeted: list[Origin] = field(default_factory=list)
    waiting: dict[str, list[_Request]] = field(default_factory=dict)
    """The open requests, by id."""
    undecided: dict[str, Origin] = field(default_factory=dict)
    """The response under each id that either side may have sent."""
    doubtful: dict[str, Origin] = field(default_factory=dict)
    """The error under each id that was given to a request which the log shows, though it may lack another."""

    def is_abridged(self, entry: Entry) -> bool:
        """Whether a message is invalid and shows that someone cut it down: it has dots for a value, or no `jsonrpc`."""
        dots = set(_DOTS.findall(entry.text)) if '"...' in entry.text or '"…' in entry.text else set()
        if entry.kind != "message" or not (dots or not (entry.sender or '"jsonrpc"' in entry.text)):
            return False
        if dots & {"cwd", "path"}:
            return True
        if isinstance(entry.message.get("method"), str):
            return not any(_is_valid_call(entry.message, version) for version in VERSIONS)
        requests = self.waiting.get(_key(entry.message.get("id")))
        return bool(requests) and "result" in entry.message and not _fitting(requests or [], entry.message["result"])

    def repeats(self, message: Line) -> bool:
        """A logger may write a request again, as in an error message."""
        requests = self.waiting.get(_key(message["id"]), []) if {"id", "method", "jsonrpc"} <= message.keys() else []
        return any(request.digest == hash(repr(message)) for request in requests)

    def take(self, entry: Entry, origin: Origin) -> None:
        message = entry.message
        if not self.greeted:
            self.ungreeted.append(origin)
            self.shows_version_2 |= entry.kind == "message" and _fits_only_version_2(message)
        if isinstance(message.get("method"), str):
            self._call(message, origin)
        elif entry.kind == "message" or "result" in message:
            self._response(entry, origin)
        elif value_in("sessionUpdate", entry.text):
            origin.sender, origin.method = "agent", "session/update"
        else:
            self.lacks_requests = True
        if not (origin.sender or origin.unjudged):
            origin.unjudged = _NO_SENDER

    def _call(self, message: Line, origin: Origin) -> None:
        origin.method = method = message["method"]
        origin.sender = origin.sender or (None if origin.unjudged == _OF_MCP else _sender_of(method))
        if method == "$/cancel_request" and not origin.sender:
            targets = self.waiting.get(_key(dig(message, "params", "requestId")), [])
            if len(targets) > 1:
                origin.lose(_EITHER)
            elif targets:
                origin.sender = targets[0].origin.sender
        if "id" in message:
            self.waiting.setdefault(_key(message["id"]), []).append(_Request(origin, hash(repr(message))))
        if origin.is_gap and not _is_notification(method):
            origin.open_until = _NEVER
            self.lacks_requests |= "id" not in message

    def _response(self, entry: Entry, origin: Origin) -> None:
        message, key = entry.message, _key(entry.message.get("id"))
        if origin.is_gap and "id" not in message:
            if len(open_ids := list(self.waiting)) != 1 or self.lacks_requests:
                return
            key = open_ids[0]
        requests = self.waiting.get(key, [])
        candidates = [each for each in requests if not entry.sender or each.origin.sender != entry.sender]
        if not candidates:
            if earlier := self.doubtful.pop(key, None):
                earlier.lose(_EITHER)
            origin.unjudged = origin.unjudged or ("" if entry.sender else _NO_REQUEST)
            return
        has_result = "result" in message and not origin.is_gap
        contested = len({each.origin.sender for each in candidates}) > 1
        if not entry.sender and (contested or (has_result and self.lacks_requests)):
            candidates = _fitting(candidates, message["result"]) if has_result else []
            if not (candidates or contested):
                origin.unjudged = "it may answer a request that the log lacks"
                origin.is_gap = self.greeted
                return
            if len({each.origin.sender for each in candidates}) != 1:
                origin.lose(_EITHER)
                if self.undecided.pop(key, None):
                    del self.waiting[key]
                elif entry.kind == "message":
                    self.undecided[key] = origin
                return
        elif self.lacks_requests and not entry.sender:
            self.doubtful[key] = origin
        requests.remove(candidates[0])
        _answer(candidates[0].origin, origin, entry.number)
        if has_result and not origin.sender and str(origin.method).startswith("_"):
            origin.lose(_NO_SENDER)
        if (earlier := self.undecided.pop(key, None)) and len(requests) == 1:
            earlier.unjudged, earlier.is_gap = "", False
            _answer(requests.pop().origin, earlier, entry.number)
        if not requests:
            del self.waiting[key]

    def leave_out_unknown_start(self) -> None:
        """What lacks its `initialize` has no known version, and may begin in the middle of a turn.

        It is judged as version 1, from the client's first request about a session, unless a line fits only version 2.
        """
        for origin in self.ungreeted:
            if self.shows_version_2:
                origin.unjudged = "the log lacks the `initialize` that says which version of ACP this is"
            elif origin.method in _STARTS and not origin.unjudged:
                return
            elif not origin.is_gap:
                origin.unjudged = "the log begins in the middle of a conversation"


def _answer(request: Origin, response: Origin, number: int) -> None:
    response.method = request.method
    response.sender = response.sender or (request.sender and _OTHER[request.sender])
    if request.unjudged:
        request.open_until = number
        response.unjudged = response.unjudged or (_NO_REQUEST if request.sender else _NO_SENDER)


def _shows_its_sender(entry: Entry) -> bool:
    keys = ("protocolVersion", "sessionId", "stopReason")
    return bool(entry.sender or "method" in entry.message or any(dig(entry.message, "result", key) for key in keys))


def _key(id: Any) -> str:
    return json.dumps(id)


def _is_of_mcp(initialize: Line) -> bool:
    """An agent's own log may also hold what it says to its MCP servers."""
    params = initialize.get("params")
    return isinstance(dig(params, "protocolVersion"), str) and dig(params, "capabilities") is not None


@lru_cache(256)
def _sender_of(method: str) -> Side | None:
    shapes: tuple[Shape, ...] = ("Request", "Notification")
    handlers = [
        side for side in _OTHER if any(schemas(v).definition(method, side, s) for v in VERSIONS for s in shapes)
    ]
    return _OTHER[handlers[0]] if len(handlers) == 1 else None


def _is_notification(method: str) -> bool:
    return any(schemas(v).definition(method, side, "Notification") for v in VERSIONS for side in _OTHER)


def _fitting(requests: list[_Request], result: Any) -> list[_Request]:
    """Those that the result may answer. If it has the fields that one requires, those that require none drop out."""
    if dig(result, "stopReason") is not None:
        return [request for request in requests if request.origin.method == "session/prompt"]
    fitting = [request for request in requests if _may_answer(request.origin, result)]
    return [request for request in fitting if not _may_answer(request.origin, {})] or fitting


def _may_answer(request: Origin, result: Any) -> bool:
    if request.sender is None or request.method is None:
        return True
    if request.method == "session/prompt":  # version 1 answers with a stop reason, and version 2 with a message's id
        return dig(result, "messageId") is not None
    names = ((v, schemas(v).definition(request.method, _OTHER[request.sender], "Response")) for v in VERSIONS)
    return any(name and schemas(version).accepts(name, {} if result is None else result) for version, name in names)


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
