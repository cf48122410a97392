"""Rules on `initialize` and authentication."""

from collections.abc import Iterator

from ... import jsonrpc
from ...history import At, Call, History
from ...history.capabilities import agent_supports, client_offers, handshake_of
from ...history.sessions import asked
from ...protocol import VERSIONS, dig, tables
from ...protocol.sentinels import UNKNOWN
from ..base import Finding, inapplicable, passed, rule, unproven, violated
from .cancel import missed
from .requests import judge_error, judge_served, refused

_NO_METHODS = "The agent advertises no authentication method."
FAR_VERSION = 100
"""No agent really speaks a version from here up."""


def _examined(history: History) -> Iterator[tuple[Call, At]]:
    """The handshakes that a scenario made for their own sake. One flaw in them need not mark every other scenario."""
    for note in history.noted("handshake"):
        for connection in history.connections.values():
            call = handshake_of(connection)
            if connection.id != note["conn"] or call is None or connection.calls[0] is not call:
                continue
            if call.answer and dig(call.params, "protocolVersion") in VERSIONS:
                yield call, call.answer.at


@rule(
    "init.version",
    "agent",
    "must",
    "error",
    source="v1/initialization#version-negotiation",
    fix="Answer a version that you do not speak with the latest that you do. Do not repeat it, and do not refuse it. "
    "Repeat a version that you do speak.",
)
def version(history: History) -> Iterator[Finding]:
    """Asked for a version that it cannot know, the agent answers with its latest. Asked for that one by a new client,
    it repeats it."""
    yield from _echoes(history)
    spoken = history.header.protocol
    for call in asked(history, "initialize"):
        wanted, told = dig(call.params, "protocolVersion"), dig(call.result, "protocolVersion")
        if type(wanted) is not int or wanted < FAR_VERSION:
            continue
        if call.answer is None or refused(call):
            yield from judge_served(call, "an initialize for an unknown version")
        elif type(told) is not int or told >= FAR_VERSION:
            yield violated("The agent claims to speak a version that does not exist.", call.at, call.answer.at)
        elif type(spoken) is int and told < spoken:
            message = f"The agent speaks version {spoken}, but answered a later one with {told}."
            yield violated(message, call.at, call.answer.at)
        else:
            yield passed("", call.answer.at)


def _echoes(history: History) -> Iterator[Finding]:
    """An agent that only repeats a number need not speak that version, so only a counter-offer shows that it does."""
    offered: dict[int, At] = {}
    for call in filter(None, map(handshake_of, history.connections.values())):
        wanted, told = dig(call.params, "protocolVersion"), dig(call.result, "protocolVersion")
        if call.answer and type(wanted) is int and type(told) is int and wanted != told:
            if wanted in offered:
                message = f"The agent speaks version {wanted}, but answered a request for it with {told}."
                yield violated(message, offered[wanted], call.answer.at)
            offered[told] = call.answer.at


@rule(
    "init.info",
    "agent",
    "should",
    "warning",
    source="v1/initialization#implementation-information",
    fix="Put your name and version in agentInfo.",
)
def info(history: History) -> Iterator[Finding]:
    """The agent gives its name and version. Judged where a scenario has an `initialize` step."""
    for call, at in _examined(history):
        told = dig(call.result, "info" if call.connection.version >= 2 else "agentInfo")
        if dig(told, "name") and dig(told, "version"):
            yield passed("", at)
        else:
            yield violated("The agent's answer to initialize lacks its name or its version.", at)


@rule(
    "init.early-request",
    "agent",
    "should",
    "warning",
    source="v1/error#requests-before-initialization",
    fix="Answer a request that comes before initialize with error -32600.",
)
def early_request(history: History) -> Iterator[Finding]:
    """A request before `initialize` gets error -32600."""
    for connection in history.connections.values():
        first = next((call for call in connection.calls if call.sender == "client"), None)
        if not first or first.method == "initialize" or not history.noted("handshake", conn=connection.id):
            continue
        if first.answer:
            yield from judge_error(first, "a request before initialize", jsonrpc.INVALID_REQUEST)
        elif connection.lost:
            yield violated("The agent went away at a request before initialize.", first.at, connection.lost)
        else:
            for miss in history.noted("wait", **{"for": "early_request"}):
                yield missed(miss, "The agent never answered a request that came before initialize.", first.at)


@rule(
    "auth.terminal-offered",
    "agent",
    "must",
    "error",
    source="v1/schema#authmethodterminal",
    fix="List a method of type terminal only when the client's capabilities have auth.terminal.",
)
def terminal_offered(history: History) -> Iterator[Finding]:
    """A `terminal` authentication method is advertised only to a client that can run one. Judged where a scenario has
    an `initialize` step."""
    for call, at in _examined(history):
        methods = tables(dig(call.result, "authMethods"))
        if not methods:
            yield inapplicable(_NO_METHODS)
        elif any(method.get("type") == "terminal" for method in methods) and not client_offers(
            call, "auth", "terminal"
        ):
            yield violated("The agent advertises a terminal login to a client that cannot run one.", call.at, at)
        else:
            yield passed("", at)


@rule(
    "auth.unknown-method",
    "agent",
    "practice",
    "warning",
    source="v1/authentication",
    fix="Answer a methodId that you did not advertise with an error. A success tells the client that it is logged in.",
)
def unknown_method(history: History) -> Iterator[Finding]:
    """Authentication by a method that the agent never advertised does not succeed."""
    for call in asked(history, "authenticate", "auth/login"):
        if dig(call.params, "methodId") != UNKNOWN:
            continue
        if call.answer is None:
            yield unproven("The agent did not answer; it may have begun a login that waits for a person.", call.at)
        elif refused(call):
            yield passed("", call.answer.at)
        else:
            yield violated("The agent accepted an authentication method that does not exist.", call.at, call.answer.at)
    for call, _ in _examined(history):
        listed = tables(dig(call.result, "authMethods"))
        yield inapplicable("--live leaves your login alone." if listed else _NO_METHODS)


@rule(
    "auth.logout",
    "agent",
    "practice",
    "warning",
    source="v1/authentication",
    fix="Serve logout, even when nobody is logged in, or do not advertise it.",
)
def logout(history: History) -> Iterator[Finding]:
    """An advertised logout succeeds."""
    for call in asked(history, "logout", "auth/logout"):
        if agent_supports(call.connection, "logout"):
            if call.answer and call.answer.code == jsonrpc.AUTH_REQUIRED:
                yield inapplicable("Nobody was logged in.")
            else:
                yield from judge_served(call, "the logout that it advertises")
