"""Rules for both sides: framing, schemas and responses."""

from collections.abc import Iterator

from ..history import History
from ..trace import Side
from .base import Finding, passed, rule, unproven, violated


def _spoke(history: History, side: Side) -> Iterator[Finding]:
    if any(side in connection.spoke for connection in history.connections.values()):
        yield passed()


@rule(
    "wire.framing",
    "both",
    "must",
    "error",
    source="v1/transports",
    fix="Write nothing to stdout but JSON-RPC messages, one on each line. Send logs to stderr.",
)
def framing(history: History, side: Side) -> Iterator[Finding]:
    """Every line is one UTF-8 JSON-RPC message."""
    for flaw in history.flaws:
        if (flaw.sender, flaw.kind) == (side, "framing"):
            yield violated(f"The {side} wrote a line that is not a JSON-RPC message: {flaw.message}.", flaw.at)
    yield from _spoke(history, side)


@rule(
    "wire.schema",
    "both",
    "must",
    "error",
    source="v1/schema",
    fix="Send what the schema describes. Put data of your own under _meta, and begin methods of your own with _.",
)
def schema(history: History, side: Side) -> Iterator[Finding]:
    """Each message matches its method's schema. Only methods that begin with `_` are extensions; any other unknown
    method is a warning."""
    for flaw in history.flaws:
        if (flaw.sender, flaw.kind) == (side, "schema"):
            yield violated(f"The {side} sent a message that does not match the schema: {flaw.message}.", flaw.at)
        elif (flaw.sender, flaw.kind) == (side, "unknown-method"):
            message = f"The {side} sent {flaw.message}, which is not an ACP method and does not begin with _."
            yield violated(message, flaw.at, minor=True)
    yield from _spoke(history, side)


@rule(
    "wire.response",
    "both",
    "must",
    "error",
    source="v1/overview",
    fix="Answer each request once, under its own id, with an error if need be. Never answer a notification.",
)
def response(history: History, side: Side) -> Iterator[Finding]:
    """A request gets one response, under its own id; a notification gets none. Nothing is owed once the asker has
    closed or been abandoned, or the recording ends."""
    for flaw in history.flaws:
        if (flaw.sender, flaw.kind) == (side, "response"):
            yield violated(f"The {side} sent {flaw.message}.", flaw.at)
    misses = {str(note["line"]): note for note in history.noted("wait", **{"for": "response"}, met=False)}
    asked = [call for call in history.calls() if call.is_request and call.sender != side]
    for call in asked:
        if call.answer is None and (miss := misses.get(str(call.at.line))):
            if miss["starved"]:
                yield unproven("The machine was too busy to tell whether a request would be answered.", miss.at)
            else:
                yield violated(f"The {side} never answered {call.method[:80]}.", call.at, miss.at)
    if any(call.answer for call in asked):
        yield passed()
