"""Rules on authentication."""

from ... import jsonrpc
from ...history import History
from ...history.capabilities import agent_supports, client_offers, handshake_of, tested_handshakes
from ...history.sessions import asked
from ...protocol import dig, tables
from ...protocol.sentinels import UNKNOWN
from ..base import Findings, inapplicable, rule, unproven, violated, violated_if
from ..evidence import wrong_answer
from .helpers.requests import judge_implemented, judge_refused, judge_served

_NO_METHODS = "The agent advertises no authentication method."


@rule(
    "auth.terminal-offered",
    "must",
    source="v*/schema#authmethodterminal",
    fix="List a method of type terminal only when the client's capabilities have auth.terminal.",
    needs="a successful `initialize` step at the start of the scenario",
)
def terminal_offered(history: History) -> Findings:
    """A `terminal` authentication method is advertised only to a client that can run one. Judged where a scenario has
    an `initialize` step."""
    for call, at in tested_handshakes(history):
        methods = tables(dig(call.result, "authMethods"))
        terminal = any(method.get("type") == "terminal" for method in methods)
        if not methods:
            yield inapplicable(_NO_METHODS)
        else:
            message = "The agent advertises a terminal login to a client that cannot run one."
            unusable = terminal and not client_offers(call, "auth", "terminal")
            yield violated_if(unusable, message, call.at, at, cause="not-offered")


@rule(
    "auth.terminal-args",
    "practice",
    source="v1/authentication#terminal-authentication",
    fix="Give a terminal login the args that make your program log in and exit.",
    otherwise="The agent advertises no terminal login.",
)
def terminal_args(history: History) -> Findings:
    """A `terminal` authentication method has `args` or `env`. With neither, the client would only start the agent
    again."""
    for call in history.calls("initialize"):
        for method in tables(dig(call.result, "authMethods")):
            if call.answer and method.get("type") == "terminal":
                message = "The agent advertises a terminal login that has no arguments."
                bare = not (method.get("args") or method.get("env"))
                yield violated_if(bare, message, call.answer.at, cause="no-args")


@rule(
    "auth.unknown-method",
    "practice",
    source="v1/authentication",
    fix="Answer a methodId that you did not advertise with an error. A success tells the client that it is logged in.",
    needs="a successful `initialize` step at the start of the scenario, and then a login by an unknown method",
    harm="cosmetic",
)
def unknown_method(history: History) -> Findings:
    """Authentication by a method that the agent never advertised does not succeed."""
    for call in asked(history, "authenticate", "auth/login"):
        if dig(call.params, "methodId") != UNKNOWN:
            continue
        if call.answer is None:
            message = "The agent did not answer, and may be waiting for a person to log in. Refuse an unknown methodId."
            yield unproven(message, call.at)
        else:
            yield from judge_refused(call, "an authentication method that does not exist")
    for call, _ in tested_handshakes(history):
        listed = tables(dig(call.result, "authMethods"))
        yield inapplicable("--live leaves your login alone." if listed else _NO_METHODS)


@rule(
    "auth.logout",
    "practice",
    source="v1/authentication",
    fix="Serve logout, even when nobody is logged in, or do not advertise it.",
    needs="an answer to a logout that the agent advertises; add that request to the scenario",
    partly_must=(2,),
)
def logout(history: History) -> Findings:
    """An advertised logout succeeds."""
    for call in asked(history, "logout", "auth/logout"):
        if agent_supports(call.connection, "logout"):
            if call.code == jsonrpc.AUTH_REQUIRED:
                yield inapplicable("Nobody was logged in.")
            elif call.code == jsonrpc.METHOD_NOT_FOUND and call.connection.version >= 2:
                message = "The agent advertises a login, but does not implement auth/logout."
                yield wrong_answer(call, message, cause="not-implemented", basis="must", source="v2/initialization")
            else:
                yield from judge_served(call, "the logout that it advertises")


@rule(
    "auth.status",
    "must",
    source="v*/authentication#authentication-status",
    fix="Answer auth/status with a state, logged in or not. Advertise auth.status if you send auth/status_update.",
    otherwise="The agent does not advertise auth.status, or was not asked for it.",
)
def status(history: History) -> Findings:
    """An advertised `auth/status` is served, and never refused for want of a login. Only an agent that advertises it
    sends `auth/status_update`. An error other than -32000 and -32601 is a warning."""
    for call in asked(history, "auth/status"):
        if not agent_supports(call.connection, "auth-status"):
            continue
        if call.code == jsonrpc.AUTH_REQUIRED:
            message = "The agent demands a login for auth/status, by which a client learns whether it needs one."
            yield wrong_answer(call, message, cause="needs-login")
        else:
            yield from judge_implemented(call, "the auth/status that it advertises")
    for call in history.calls("auth/status_update"):
        handshake = handshake_of(call.connection)
        if call.sender == "agent" and handshake and not agent_supports(call.connection, "auth-status"):
            message = "The agent sent auth/status_update, but does not advertise auth.status."
            yield violated(message, call.at, cause="unadvertised")
