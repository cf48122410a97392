"""The fold: takes records one at a time, pairs requests with responses, and hands the rest to the trackers."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable
from functools import partial
from math import isfinite
from typing import Any

from .. import jsonrpc
from ..protocol import VERSIONS, Shape, cause_word, dig, schemas
from ..trace import Line, Side
from ..trace.records import Closed, Garbage, Header, Record, parse
from .capabilities import handshake_of
from .metadata import credential_in_update
from .model import Answer, At, Call, Connection, Flaw, History
from .provider import ScriptTracker
from .turns import TurnTracker

MAX_FLAWS = 20
"""How many flaws of one cause are kept for each side. More would only repeat the finding."""
MAX_CAUSES = 200
"""How many causes of one kind are kept for each side. A subject may invent any number of unknown methods."""
_ENVELOPE_CAUSES = {
    "it is not a JSON object": "not-an-object",
    'it lacks "jsonrpc": "2.0"': "no-jsonrpc",
    "its id is not a string, a number or null": "bad-id",
    "its method is not a string": "bad-method",
    "it has neither a method nor an id": "no-method-or-id",
    "a response needs exactly one of result and error": "result-or-error",
}
PEER: dict[Side, Side] = {"agent": "client", "client": "agent"}


class Fold:
    """Builds a history while a case runs, or from a saved trace. Any JSON may be fed to it."""

    def __init__(self) -> None:
        self.history = History()
        self._script = ScriptTracker()
        self._turns = TurnTracker(self.history, self._script.attach)
        self._last_asked: dict[tuple[Connection, Side, Any], Call] = {}
        self._flaw_counts: dict[tuple[Side, str], Counter[str]] = {}
        self._explained: set[Hashable] = set()
        self._unanswered: dict[tuple[Connection, Side, Any], deque[Call]] = {}

    def feed(self, line: int, record: Line) -> None:
        history = self.history
        t: Any = record.get("t")
        if type(t) is not float or not isfinite(t):
            t = float(t) if type(t) is int and abs(t) < 2**53 else history.last.t
        history.last = at = At(line, t)
        if "kind" in record:
            if parsed := parse(record, at):
                self._record(parsed)
        elif (sender := record.get("from")) in ("agent", "client"):
            connection = self._connection(record.get("conn"))
            message = record.get("message")
            if sender not in connection.spoke:
                connection.spoke[sender] = at
                history.from_log |= record.get("from_log") is True
            if type(message) is list and message and connection.version >= 2:
                self._flaw(at, sender, "framing", "it is a batch, which v2 forbids", "batch")
                for entry in message:
                    self._message(at, connection, sender, entry)
            else:
                self._message(at, connection, sender, message)

    def _connection(self, key: Any) -> Connection:
        if key is not None and not jsonrpc.is_id(key):
            key = None
        connection = self.history.connections.get(key)
        if connection is None:
            connection = self.history.connections[key] = Connection(key)
            if (version := self.history.header.protocol) and version in VERSIONS:
                connection.version = int(version)
        return connection

    def _record(self, record: Record) -> None:
        sender = record.sender if record.sender in PEER else None
        if isinstance(record, Garbage):
            if sender:
                self._flaw(
                    record.at, sender, "framing", record.reason, "not-utf8" if "UTF-8" in record.reason else "not-json"
                )
            return
        earlier = self.history.by_type.setdefault(type(record), [])
        if isinstance(record, Header) and not earlier:
            self.history.header = record
        earlier.append(record)
        if isinstance(record, Closed) and sender:
            self._connection(record.conn).closed.setdefault(sender, record.at)
        else:
            self._script.take(record)

    def _flaw(self, at: At, sender: Side, kind: Any, message: str, cause: str, unstable: bool = False) -> None:
        counts = self._flaw_counts.setdefault((sender, kind), Counter())
        if counts[cause] < MAX_FLAWS and (cause in counts or len(counts) < MAX_CAUSES):
            counts[cause] += 1
            self.history.flaws.append(Flaw(at, sender, kind, message, cause, unstable))

    def _message(self, at: At, connection: Connection, sender: Side, message: Any) -> None:
        if problem := jsonrpc.envelope_problem(message):
            self._flaw(at, sender, "framing", problem, _ENVELOPE_CAUSES.get(problem, "envelope"))
            if not isinstance(message, dict) or not jsonrpc.is_id(message.get("id")):
                return
        method = message.get("method")
        if method == "session/update" and sender == "agent" and "id" not in message:
            self._update(at, connection, message.get("params"))
        elif isinstance(method, str):
            call = Call(at, connection, sender, method, message.get("params"), "id" in message, message.get("id"))
            self._call(call)
        elif "id" in message:
            self._response(Answer(at, message.get("result"), message.get("error")), connection, sender, message["id"])

    def _update(self, at: At, connection: Connection, params: Any) -> None:
        update = params.get("update") if type(params) is dict else None
        kind = update.get("sessionUpdate") if type(update) is dict else None
        known = schemas(connection.version)
        name = known.update_definition(kind) if type(kind) is str else None
        subject = f"session/update:{kind}" if name else "session/update"
        name = name or known.definition("session/update", "client", "Notification")
        self._validate(at, connection, "agent", "session/update", subject, name, params)
        if type(kind) is str and type(update) is dict and type(session := params.get("sessionId")) is str:
            self._turns.update(at, connection, session, kind, update)
            if ("_meta" in params or "_meta" in update) and (found := credential_in_update(kind, params)):
                self._flaw(at, "agent", "credential", found, cause_word(found))

    def _call(self, call: Call) -> None:
        connection = call.connection
        connection.calls.append(call)
        connection.by_method.setdefault(call.method, []).append(call)
        if call.is_request:
            self._last_asked[connection, call.sender, call.id] = call
            self._unanswered.setdefault((connection, call.sender, call.id), deque()).append(call)
        if call.method == "initialize" and call.sender == "client":
            self._negotiate(connection, call.params)
        elif call.method == "$/cancel_request" and jsonrpc.is_id(target := dig(call.params, "requestId")):
            asked = self._last_asked.get((connection, call.sender, target))
            if asked:
                asked.withdrawn = asked.withdrawn or call.at
        self._validate_call(call)
        self._turns.call(call)

    def _negotiate(self, connection: Connection, body: Any) -> None:
        if (version := dig(body, "protocolVersion")) in VERSIONS:
            connection.version = int(version)

    def _validate_call(self, call: Call) -> None:
        if call.method.startswith("_"):
            return
        at, sender, method = call.at, call.sender, call.method
        known, handler = schemas(call.connection.version), PEER[sender]
        shape: Shape = "Request" if call.is_request else "Notification"
        other: Shape = "Notification" if call.is_request else "Request"
        if name := known.definition(method, handler, shape):
            params = {} if call.params is None else call.params
            self._validate(at, call.connection, sender, method, method, name, params)
        elif known.definition(method, handler, other):
            problem = f"{method} is a {other.lower()}, but was sent as a {shape.lower()}"
            self._flaw(at, sender, "schema", problem, f"{method}:as-{shape.lower()}", _is_unstable(call))
        elif method in known.methods:
            problem = f"only the {handler} may send {method}"
            self._flaw(at, sender, "schema", problem, f"{method}:wrong-side", _is_unstable(call))
        elif not method.startswith("$/"):
            self._flaw(at, sender, "unknown-method", method[:80], f"unknown-method:{cause_word(method)}")

    def _response(self, answer: Answer, connection: Connection, sender: Side, id: Any) -> None:
        key = (connection, PEER[sender], id)
        asked, waiting = self._last_asked.get(key), self._unanswered.get(key)
        if not waiting:
            # An error with a null id is how JSON-RPC answers a line that it could not read.
            provoked = answer.error is not None and (PEER[sender], "framing") in self._flaw_counts
            unreadable = id is None and (provoked or answer.code in (-32700, jsonrpc.INVALID_REQUEST))
            # A recording that starts in mid-conversation lacks the requests of its first responses.
            if not unreadable and (asked or any(connection.named("initialize"))):
                what = "a second response to one request" if asked else "a response whose id matches no request"
                self._flaw(answer.at, sender, "response", what, "second-response" if asked else "unknown-id")
            return
        call = waiting.popleft()
        if not waiting:
            del self._unanswered[key]
        call.answer = answer
        validate = partial(self._validate, answer.at, connection, sender)
        if answer.error is not None:
            if call.method == "initialize" and (earlier := handshake_of(connection)):
                self._negotiate(connection, earlier.result)  # A repeat that fails changes nothing.
            validate(f"the error for {call.method[:80]}", "error", "Error", answer.error)
        else:
            if call.method == "initialize":
                self._negotiate(connection, answer.result)
                if type(spoken := dig(answer.result, "protocolVersion")) is int and spoken > max(VERSIONS):
                    return  # nobody knows which shape that version has
            name = schemas(connection.version).definition(call.method, sender, "Response")
            if answer.result is not None or not (name and schemas(connection.version).accepts(name, {})):
                # The specification's own examples answer with null where every field is optional.
                validate(f"the result of {call.method}", f"{call.method}:result", name, answer.result)
        self._turns.answered(call, answer)

    def _validate(
        self, at: At, connection: Connection, sender: Side, what: str, subject: str, name: str | None, value: Any
    ) -> None:
        """`what` begins the message of each flaw, and `subject` its cause."""
        known = schemas(connection.version)
        if name is None or known.accepts(name, value):
            return
        # Explaining is slow, so a flood of messages that are wrong in the same way is explained once.
        outline = (sender, connection.version, name, known.outline(value))
        if outline in self._explained or len(self._flaw_counts.get((sender, "schema"), ())) >= MAX_CAUSES:
            return
        self._explained.add(outline)
        stable = schemas(connection.version, stable=True)
        binding = {problem.field for problem in stable.problems(name, value)} if stable.defines(name) else set()
        for problem in known.problems(name, value):
            cause = ":".join(filter(None, (subject, problem.field.removeprefix("update."), problem.fault)))
            self._flaw(at, sender, "schema", f"{what}: {problem.message}", cause, problem.field not in binding)


def _is_unstable(call: Call) -> bool:
    return call.method not in schemas(call.connection.version, stable=True).methods


def fold(records: Iterable[tuple[int, Line]]) -> History:
    folder = Fold()
    for line, record in records:
        folder.feed(line, record)
    return folder.history
