"""Rules on what the agent declares, and on what it makes of a client that declares much."""

from collections.abc import Iterator

from ...history import Call, History
from ...history.capabilities import agent_supports, client_offers, handshake_of
from ...history.proofs import exchanges_of
from ...history.updates import kept_updates, sessions_of
from ...protocol import dig, tables
from ..base import Finding, inapplicable, passed, rule, violated
from .requests import judge_served, refused


@rule(
    "capability.any-mix",
    "agent",
    "should",
    "warning",
    source="v1/initialization#capabilities",
    fix="Read each of the client's capabilities by itself, and pass over those that you have no use for.",
)
def any_mix(history: History) -> Iterator[Finding]:
    """An agent that works with a client that advertises nothing, as in the warm-up, also opens a session and takes a
    prompt for one that advertises some things and not others."""
    for connection in history.connections.values():
        if not history.noted("offer", conn=connection.id):
            continue
        plain = (call for call in connection.named("session/new") if _is_plain(call))
        for call in filter(None, (next(connection.named("initialize"), None), next(plain, None))):
            if refused(call) or (call.answer is None and connection.lost):
                yield from judge_served(call, f"the {call.method} of a client with other capabilities")
        for turn in history.turns:
            if turn.connection is connection and exchanges_of(turn):
                yield passed("", turn.prompt.at)


def _is_plain(call: Call) -> bool:
    first = call is next(call.connection.named("session/new"))
    return first and not dig(call.params, "mcpServers") and not dig(call.params, "systemPrompt")


@rule(
    "capability.declared",
    "agent",
    "should",
    "warning",
    source="v1/initialization#agent-capabilities",
    fix="Advertise loadSession and sessionCapabilities.list if you serve them, or else answer -32601.",
)
def declared(history: History) -> Iterator[Finding]:
    """In v1 an agent that lists sessions, or replays one that is loaded, has advertised that."""
    for connection in history.connections.values():
        handshake = handshake_of(connection)
        if connection.version >= 2 or handshake is None or handshake.answer is None:
            continue
        for feature in ("list", "load"):
            for call in () if agent_supports(connection, feature) else connection.named(f"session/{feature}"):
                if call.answer and refused(call):
                    yield passed("", call.answer.at)
                elif call.answer and _was_served(call):
                    message = f"The agent serves {call.method}, but does not advertise it."
                    yield violated(message, handshake.answer.at, call.answer.at)
                elif call.answer:
                    yield inapplicable(f"The agent's answer to {call.method} does not show that it has the feature.")


def _was_served(call: Call) -> bool:
    """An empty result may be a stub's."""
    session = call.connection.sessions.get(str(dig(call.params, "sessionId")))
    return bool(session.replays.get(call) if session else tables(dig(call.result, "sessions")))


@rule(
    "auth.terminal-args",
    "agent",
    "should",
    "warning",
    source="v1/authentication#terminal-authentication",
    fix="Give a terminal login the args that make your program log in and exit.",
)
def terminal_args(history: History) -> Iterator[Finding]:
    """A `terminal` authentication method has `args` or `env`. With neither, the client would only start the agent
    again."""
    for call in history.calls("initialize"):
        for method in tables(dig(call.result, "authMethods")):
            if call.answer is None or method.get("type") != "terminal":
                continue
            if method.get("args") or method.get("env"):
                yield passed("", call.answer.at)
            else:
                yield violated("The agent advertises a terminal login that has no arguments.", call.answer.at)
    yield inapplicable("The agent advertises no terminal login.")


@rule(
    "plan.preferred",
    "agent",
    "should",
    "warning",
    source="v1/agent-plan#plan-operations",
    fix="Send plan_update to a client whose capabilities have plan, and the plan update only to the others.",
)
def plan_preferred(history: History) -> Iterator[Finding]:
    """In v1 a client that advertises `plan` is sent plans as `plan_update`."""
    for session in sessions_of(history):
        handshake = handshake_of(session.connection)
        if session.connection.version >= 2 or handshake is None or not client_offers(handshake, "plan"):
            continue
        if old := session.latest.get("plan"):
            yield violated("The client advertised plan, but the agent sent the older update.", handshake.at, old.at)
        for note in kept_updates(session, "plan_update"):
            yield passed("", note.at)
    yield inapplicable("The agent reported no plan to a v1 client that advertises plan.")
