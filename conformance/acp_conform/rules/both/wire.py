"""Rules for both sides: framing, schemas, responses, reserved names, extensions and `_meta`."""

import re
from functools import partial
from typing import Any

from ...history import At, Call, History
from ...history.capabilities import handshake_of
from ...history.metadata import credential_in, metadata
from ...protocol import dig, schemas
from ...protocol.sentinels import OURS
from ...trace import Side
from ...trace.records import TraceEnd
from ..base import Basis, Findings, cause_word, discouraged, passed, rule, unproven, violated, violated_if
from ..evidence import missed

_ACP_NAME = re.compile(r"[a-z][A-Za-z0-9]*|_meta")
_OPEN_BODIES = ("mcp/", "elicitation/")
"""These methods may carry fields that ACP does not define."""
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-.*)?")
_CODES = (-32700, -32600, -32601, -32602, -32603, -32800, -32000, -32002, -32003, -32004, -32022)
_STOP_REASONS = ("end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled", "error")

message_rule = partial(
    rule, needs="a message from the side that is judged; see its stderr for why it sent none", of_one_message=True
)


def _spoke(history: History, side: Side) -> Findings:
    if any(side in connection.spoke for connection in history.connections.values()):
        yield passed()


@message_rule(
    "wire.framing",
    "must",
    source="v*/transports#stdio",
    fix="Write nothing to stdout but JSON-RPC messages, one on each line. Send logs to stderr.",
    harm="broken",
)
def framing(history: History, side: Side) -> Findings:
    """Every line is one UTF-8 JSON-RPC message."""
    for flaw in history.flaws:
        if (flaw.sender, flaw.kind) == (side, "framing"):
            yield violated(
                f"The {side} wrote a line that is not a JSON-RPC message: {flaw.message}.", flaw.at, cause=flaw.cause
            )
    yield from _spoke(history, side)


@message_rule(
    "wire.schema",
    "must",
    source="v*/schema",
    fix="Send what the schema describes. Put data of your own under _meta, and begin methods of your own with _.",
)
def schema(history: History, side: Side) -> Findings:
    """Each message matches its method's schema. Only methods that begin with `_` are extensions; any other unknown
    method is a warning. What only the unstable schema refuses is no MUST."""
    for flaw in history.flaws:
        if (flaw.sender, flaw.kind) == (side, "schema"):
            basis: Basis = "practice" if flaw.unstable else "must"
            yield violated(
                f"The {side} sent a message that does not match the schema: {flaw.message}.",
                flaw.at,
                cause=flaw.cause,
                basis=basis,
                unstable=flaw.unstable,
            )
        elif (flaw.sender, flaw.kind) == (side, "unknown-method"):
            message = f"The {side} sent {flaw.message}, which is not an ACP method and does not begin with _."
            yield violated(message, flaw.at, minor=True, cause=flaw.cause, basis="practice", source="v*/extensibility")
    yield from _spoke(history, side)


@rule(
    "wire.response",
    "must",
    source="v*/schema#requestid",
    fix="Answer each request once, under its own id, with an error if need be. Never answer a notification.",
    needs="a request to the side that is judged, and time for its answer; raise --timeout if it is slow",
    harm="broken",
    blocks=True,
    follows_crash=True,
)
def response(history: History, side: Side) -> Findings:
    """A request gets one response, under its own id; a notification gets none. Nothing is owed once the asker has
    closed or been abandoned. A recording that stops with a request open, and neither side closed, is inconclusive."""
    for flaw in history.flaws:
        if (flaw.sender, flaw.kind) == (side, "response"):
            yield violated(f"The {side} sent {flaw.message}.", flaw.at, cause=flaw.cause)
    misses = {wait.line: wait for wait in history.missed_waits("response")}
    asked = [call for call in history.calls() if call.is_request and call.sender != side]
    for call in asked:
        if call.answer is None and (miss := misses.get(call.at.line)):
            cause = f"unanswered:{cause_word(call.method)}"
            yield missed(miss, f"The {side} never answered {call.method[:80]}.", call.at, cause=cause)
        elif call.answer is None and not history.first(TraceEnd):
            yield from _judge_open_at_the_end(history, call, side)
    if any(call.answer for call in asked):
        yield passed()


def _judge_open_at_the_end(history: History, call: Call, side: Side) -> Findings:
    """A request that is still open where a recording stops. `turn.completes` judges an agent that dies in a turn."""
    method, lost = call.method[:80], call.connection.lost
    if not call.connection.closed:
        message = f"The recording stops with {method} unanswered, and neither side had closed."
        yield unproven(
            f"{message} Record until the {side} has answered.", call.at, history.last, cause="recording-stops"
        )
    elif side == "agent" and lost and lost > call.at and call.method != "session/prompt":
        message = f"The agent went away without answering {method}."
        yield violated(message, call.at, lost, cause=f"unanswered:{cause_word(method)}")


@message_rule(
    "wire.reserved",
    "must",
    severity="warning",
    source="v*/extensibility#the-_meta-field",
    fix="Put fields of your own under _meta, and begin stop reasons of your own with _. Take error codes from outside "
    "-32768 to -32000 and -32899 to -32800, and use strings or integers as ids.",
    harm="cosmetic",
)
def reserved(history: History, side: Side) -> Findings:
    """Nothing that the protocol reserves is put to other use: a field beside the standard ones of a request or a
    result, or a v2 stop reason without `_`; and, as SHOULDs, an undefined error code of the reserved ranges, a null or
    fractional id (a MUST in v2), and the W3C keys of `_meta`. A field in camelCase passes, as it may be of another ACP
    release."""
    for call in history.calls():
        if call.sender == side:
            yield from _judge_body(call, call.params, call.at, side)
            if call.is_request and (call.id is None or (type(call.id) is float and not call.id.is_integer())):
                message, v1 = f"The {side} sent a request whose id is null or a fraction.", call.connection.version == 1
                cause = "null-id" if call.id is None else "fractional-id"
                yield violated(
                    message, call.at, cause=cause, minor=v1, basis=("should", "must"), source="v*/schema#requestid"
                )
        elif call.answer:
            yield from _judge_body(call, call.result, call.answer.at, side)
            if _is_reserved(code := call.answer.code):
                message = f"The {side} answered with error {code}, which is reserved and which ACP does not define."
                yield discouraged(message, call.answer.at, cause=f"error{code}", source="v*/error#error-codes")
    if side == "agent":
        yield from _judge_stop_reasons(history)
    yield from _spoke(history, side)


def _judge_stop_reasons(history: History) -> Findings:
    for session in history.sessions(version=2):
        for state in session.panels.states:
            reason = state.stop_reason if state.name == "idle" else None
            if isinstance(reason, str) and reason not in _STOP_REASONS and not reason.startswith("_"):
                yield violated(
                    f"The stop reason {reason[:40]} is not ACP's, and does not begin with _.",
                    state.at,
                    cause=f"stop-reason:{cause_word(reason)}",
                    source="v2/prompt-lifecycle#stop-reasons",
                )


def _is_reserved(code: Any) -> bool:
    return type(code) is int and code not in _CODES and (-32768 <= code <= -32000 or -32899 <= code <= -32800)


def _judge_body(call: Call, body: Any, at: At, side: Side) -> Findings:
    known = call.method in schemas(call.connection.version).methods and not call.method.startswith(_OPEN_BODIES)
    if not known or not isinstance(body, dict):
        return
    for name in (name for name in body if not _ACP_NAME.fullmatch(name)):
        yield violated(
            f"The {side} added a field of its own, {name[:40]}, to {call.method}.",
            at,
            cause=f"{call.method}:{cause_word(name)}",
        )
    for key in ("traceparent", "tracestate", "baggage"):
        value = dig(body, "_meta", key)
        if value and not (isinstance(value, str) and (key != "traceparent" or _TRACEPARENT.fullmatch(value))):
            message = f"The {side} used {key} in _meta for something other than trace context."
            yield discouraged(message, at, cause=f"_meta.{key}")


@rule(
    "wire.extensions",
    "should",
    source="v1/extensibility#advertising-custom-capabilities",
    fix="In initialize, name each extension that you serve in the _meta of your capabilities.",
    needs="a custom request that is served with a result; send one that the subject has",
    harm="cosmetic",
)
def extensions(history: History, side: Side) -> Findings:
    """A side that serves a custom request, with a result that is not empty, has some `_meta` in its half of
    `initialize`."""
    for connection in history.connections.values():
        if (handshake := handshake_of(connection)) is None or handshake.answer is None:
            continue
        greeting, at = (handshake.result, handshake.answer.at) if side == "agent" else (handshake.params, handshake.at)
        declared = metadata(greeting)
        for call in connection.calls:
            custom = call.sender != side and call.method.startswith("_") and OURS not in call.method
            if not (custom and call.answer and call.result):
                continue
            if not declared or call.method[1:].partition("/")[0] in str(declared):
                message = f"The {side} serves a custom request, but advertises no extension."
                yield violated_if(not declared, message, at, call.answer.at, cause="undeclared")


@rule(
    "wire.credentials",
    "should",
    source="v1/security#credentials",
    fix="Keep keys and tokens out of _meta, which peers log and pass on. Use the environment or a login.",
    needs="a message that has _meta; do not promise this rule for a subject that sends none",
    harm="unsafe",
    of_one_message=True,
)
def credentials(history: History, side: Side) -> Findings:
    """No `_meta` has a long, opaque value under the name of a credential, such as `apiKey` or `authorization`. Tool
    calls are not searched, as they repeat what the tool took and gave."""
    found = [(flaw.at, flaw.message) for flaw in history.flaws if (flaw.sender, flaw.kind) == (side, "credential")]
    for call in history.calls():
        own = call.sender == side
        if (own or call.answer) and (sent := metadata(call.params if own else call.result)):
            at = call.answer.at if call.answer and not own else call.at
            if name := credential_in(sent):
                found.append((at, name))
            else:
                yield passed("", at)
    for at, name in found:
        yield violated(f"The {side} put a credential in _meta, as {name}.", at, cause=cause_word(name))
