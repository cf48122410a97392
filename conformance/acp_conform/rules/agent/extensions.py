"""Rules for both sides on what is added to the protocol: custom requests, and what goes in `_meta`."""

from collections.abc import Iterator

from ...history import History
from ...history.capabilities import handshake_of
from ...history.metadata import credential_in, metadata
from ...protocol.sentinels import OURS
from ...trace import Side
from ..base import Finding, passed, rule, violated


@rule(
    "wire.extensions",
    "both",
    "should",
    "warning",
    source="v1/extensibility#advertising-custom-capabilities",
    fix="In initialize, name each extension that you serve in the _meta of your capabilities.",
)
def extensions(history: History, side: Side) -> Iterator[Finding]:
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
            if not declared:
                yield violated(f"The {side} serves a custom request, but advertises no extension.", at, call.answer.at)
            elif call.method[1:].partition("/")[0] in str(declared):
                yield passed("", at, call.answer.at)


@rule(
    "wire.credentials",
    "both",
    "should",
    "warning",
    source="v1/security#credentials",
    fix="Keep keys and tokens out of _meta, which peers log and pass on. Use the environment or a login.",
)
def credentials(history: History, side: Side) -> Iterator[Finding]:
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
        yield violated(f"The {side} put a credential in _meta, as {name}.", at)
