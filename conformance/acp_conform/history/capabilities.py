"""What each side advertised in `initialize`, under names that hold for both versions."""

from collections.abc import Iterator
from typing import Any

from ..protocol import VERSIONS, dig, tables
from ..trace.records import HandshakeTested
from .model import At, Call, Connection, History

_OF_SESSIONS = ("delete", "title", "systemPrompt", "additionalDirectories", "fork", "archive", "status", "options")
FURTHER_METHODS = {
    "session/status": "status",
    "session/options": "options",
    "session/archive": "archive",
    "session/unarchive": "archive",
    "quota/status": "quota",
}
"""Those that no scenario is about, each with the feature that promises it."""
_V1 = {
    "load": ("loadSession",),
    "logout": ("auth", "logout"),
    "auth-status": ("auth", "status"),
    **{f"mcp-{name}": ("mcpCapabilities", name) for name in ("http", "sse")},
    "quota": ("quota",),
    **{name: ("sessionCapabilities", name) for name in ("resume", "close", "list", *_OF_SESSIONS)},
    "override": ("sessionCapabilities", "systemPrompt", "mode", "override"),
    **{name: ("promptCapabilities", name) for name in ("image", "audio")},
    "resource": ("promptCapabilities", "embeddedContext"),
}
_V2 = {
    "auth-status": ("auth", "status"),
    "mcp": ("session", "mcp", "stdio"),
    "mcp-http": ("session", "mcp", "http"),
    "quota": ("quota",),
    **{name: ("session", name) for name in _OF_SESSIONS},
    "override": ("session", "systemPrompt", "mode", "override"),
    **dict.fromkeys(("load", "resume", "close", "list"), ("session",)),
    **{name: ("session", "prompt", name) for name in ("image", "audio")},
    "resource": ("session", "prompt", "embeddedContext"),
}
BASELINE_CONTENT = ("text", "resource_link")


def is_on(capability: Any) -> bool:
    return capability is True or isinstance(capability, dict)


def capability_of(greeting: Any, feature: str) -> tuple[tuple[str, ...], Any]:
    """The path of the capability for a feature, and its value in this result of `initialize`. Empty if it has none."""
    v2 = dig(greeting, "protocolVersion") == 2
    if feature == "logout" and v2:
        return ("authMethods",), bool(tables(dig(greeting, "authMethods")))
    path = (_V2 if v2 else _V1).get(feature, ())
    return path, dig(greeting, "capabilities" if v2 else "agentCapabilities", *path) if path else None


def supports(greeting: Any, feature: str) -> bool:
    """Whether this result of `initialize` promises a session method, a type of content, `logout`, `auth-status`,
    stdio `mcp`, `mcp-http`, `systemPrompt` or its mode `override`."""
    is_baseline = feature in BASELINE_CONTENT or (feature == "mcp" and dig(greeting, "protocolVersion") != 2)
    return is_baseline or is_on(capability_of(greeting, feature)[1])


def handshake_of(connection: Connection) -> Call | None:
    """The latest successful `initialize`, which is the one that counts."""
    calls = reversed(connection.by_method.get("initialize", ()))
    return next((call for call in calls if call.result is not None), None)


def handshake_at(connection: Connection, at: At) -> Call | None:
    """The one that governs a place: the latest that had succeeded by then, or else the first that did."""
    calls = reversed(connection.by_method.get("initialize", ()))
    earlier = (call for call in calls if call.result is not None and call.answer and call.answer.at <= at)
    return next(earlier, None) or first_handshake(connection)


def first_handshake(connection: Connection) -> Call | None:
    return next((call for call in connection.named("initialize") if call.result is not None), None)


def login_methods(connection: Connection) -> list[dict[str, Any]]:
    return [way for call in connection.named("initialize") for way in tables(dig(call.result, "authMethods"))]


def tested_handshakes(history: History) -> Iterator[tuple[Call, At]]:
    """The `initialize` of each scenario that tests it, and the place of its answer.

    Rules that judged every handshake would report one flaw in all the scenarios.
    """
    for tested in history.records(HandshakeTested):
        connection = history.connections.get(tested.conn)
        call = first_handshake(connection) if connection else None
        is_first = call and call.connection.calls[0] is call
        if call and call.answer and is_first and dig(call.params, "protocolVersion") in VERSIONS:
            yield call, call.answer.at


def agent_supports(connection: Connection, feature: str) -> bool:
    handshake = handshake_of(connection)
    return handshake is not None and supports(handshake.result, feature)


def client_offers(handshake: Call, *path: str) -> bool:
    key = "capabilities" if handshake.connection.version >= 2 else "clientCapabilities"
    return is_on(dig(handshake.params, key, *path))
