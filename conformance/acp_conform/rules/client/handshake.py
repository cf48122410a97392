"""Whether a client keeps to what the handshake agreed."""

from collections.abc import Iterator
from typing import Any

from ...history import Call, Connection, History
from ...history.capabilities import capability_of, handshake_at
from ...history.client.view import ClientView, strings, unsupported_version
from ...history.paths import any_relative
from ...history.sessions import asked
from ...protocol import dig, tables
from ...trace.records import Wait
from ..base import Basis, Finding, Findings, discouraged, passed, rule, violated
from ..evidence import judge_info, missed
from .evidence import OPENING, session_of

_OPTIONAL_METHODS = {
    **{f"session/{name}": name for name in ("load", "resume", "close", "list", "delete")},
    "session/set_title": "title",
    "auth/status": "auth-status",
}
"""Each with its feature, as `history.capabilities` names it."""
SYSTEM_PROMPT = "v*/schema#systemprompt"
BEFORE_INITIALIZATION = "v2/initialization#before-initialization-completes"


def _uses(call: Call, v2: bool) -> Iterator[tuple[str, str]]:
    """What the call has that may need a capability: in words, and as a feature."""
    if call.method in _OPTIONAL_METHODS:
        yield call.method, _OPTIONAL_METHODS[call.method]
    if call.method in (("auth/login", "auth/logout") if v2 else ("logout",)):
        yield call.method, "logout"
    if call.method in OPENING:
        if dig(call.params, "additionalDirectories"):
            yield "additionalDirectories", "additionalDirectories"
        if dig(call.params, "systemPrompt") is not None:
            yield "a system prompt", "systemPrompt"
        if dig(call.params, "systemPrompt", "mode") == "override":
            yield "an overriding system prompt", "override"
        for kind in (server.get("type") for server in tables(dig(call.params, "mcpServers"))):
            yield ("a stdio MCP server", "mcp") if kind == "stdio" else (f"an {kind} MCP server", f"mcp-{kind}")
    elif call.method == "session/prompt":
        kinds = (block.get("type") for block in tables(dig(call.params, "prompt")))
        yield from ((f"{kind} content", str(kind)) for kind in kinds if kind in ("image", "audio", "resource"))


def _lacking(initialize: Call, feature: str) -> str:
    """The capability that the feature needs, unless the agent advertised it. v2's sessions are taken for granted."""
    path, value = capability_of(initialize.result, feature)
    return ".".join(path) if (value is None or value is False) and path != ("session",) else ""


def _must_in_v2(initialize: Call) -> Basis:
    """The client is bound by the version that it asked for, whatever the agent answered."""
    return "must" if dig(initialize.params, "protocolVersion") == 2 else "should"


@rule(
    "client.capabilities",
    "must",
    fix="Read the agent's capabilities from its answer to initialize, and treat each omitted one as unsupported.",
    source="v*/initialization#capabilities",
    needs="a prompt after a successful initialize; check the profile's `prompt` action",
)
def capabilities(view: ClientView) -> Findings:
    """The client uses no optional method, content type, transport or system prompt that the agent did not advertise."""
    for call in view.history.calls():
        if call.sender != "client" or not (agreed := handshake_at(call.connection, call.at)) or not agreed.answer:
            continue
        for used, feature in _uses(call, dig(agreed.result, "protocolVersion") == 2):
            if needed := _lacking(agreed, feature):
                message = f"The client sent {used}, but the agent had not advertised {needed}."
                yield violated(message, agreed.answer.at, call.at, cause=f"unadvertised:{needed}")
        if call is call.connection.first_call("session/prompt"):
            yield passed("", agreed.answer.at, call.at)


@rule(
    "client.info",
    ("should", "must"),
    fix="Send clientInfo in initialize, with a name and a version.",
    source="v*/initialization#implementation-information",
    needs="an initialize request; check that the profile hands the client {agent}",
    harm="cosmetic",
)
def info(view: ClientView) -> Findings:
    """The client gives its name and version in `initialize`."""
    for call in asked(view.history, "initialize"):
        given = dig(call.params, "clientInfo") or dig(call.params, "info")
        message = "The client did not give its name and version in initialize."
        yield judge_info(given, message, call.at, _must_in_v2(call))


def _opening(call: Call, initialize: Call) -> Finding:
    content = _instructions(call)
    if any_relative(dig(call.params, "cwd")):
        return violated(f"The cwd in {call.method} is not an absolute path.", call.at, cause="relative-cwd")
    if any_relative(*strings(dig(call.params, "additionalDirectories"))):
        return violated(
            f"An additional directory in {call.method} is not an absolute path.", call.at, cause="relative-directory"
        )
    if content == [] or any(block.get("type") != "text" for block in tables(content)):
        message = f"The system prompt in {call.method} is empty, or holds more than text."
        return violated(message, call.at, cause="system-prompt-not-text", source=SYSTEM_PROMPT)
    return passed("", initialize.at, call.at)


def _in_order(connection: Connection, initialize: Call | None) -> Findings:
    opened: set[str | None] = set()
    extended = False
    for call in connection.calls:
        if call.sender != "client":
            continue
        if call.method not in (*OPENING, "session/list", "session/delete", "session/prompt"):
            # A method that is not known here may open a session.
            extended |= call.is_request and (call.method.startswith("_") or call.method == "session/fork")
        elif not initialize or initialize.at > call.at:
            yield violated(f"The client sent {call.method} before initialize.", call.at, cause="before-initialize")
        elif initialize.answer and initialize.answer.at > call.at:
            yield violated(
                f"The client sent {call.method} before initialize was answered.",
                initialize.at,
                call.at,
                cause="before-initialize-answered",
            )
        elif call.method in OPENING:
            opened.add(session_of(call))
            yield _opening(call, initialize)
        elif call.method == "session/prompt" and call.refused and not extended and session_of(call) not in opened:
            yield violated(
                "The client prompted a session that it had not opened on this connection.",
                call.at,
                cause="session-not-opened",
            )


def _initialized_first(connection: Connection) -> Findings:
    """In v2 no other request precedes a successful initialize, and none precedes a repeated one."""
    other = None
    for call in (call for call in connection.calls if call.sender == "client" and call.is_request):
        if call.method != "initialize":
            other, agreed = other or call, handshake_at(call.connection, call.at)
            if not (agreed and agreed.answer and agreed.answer.at < call.at):
                message = f"The client sent {call.method[:80]} before any initialize had succeeded."
                yield violated(message, call.at, cause=_too_early(call), source=BEFORE_INITIALIZATION)
        elif other and (agreed := handshake_at(other.connection, other.at)) and agreed.at < other.at:
            message = "The client repeated initialize after another request."
            yield violated(message, other.at, call.at, cause="initialize-repeated-late", source=BEFORE_INITIALIZATION)


def _too_early(call: Call) -> str:
    """The cause for a request that did not wait for a successful initialize."""
    sent = [one for one in call.connection.named("initialize") if one.at < call.at]
    if not sent:
        return "before-initialize"
    return "before-initialize-answered" if sent[-1].open_at(call.at) else "after-failed-initialize"


def _system_prompts(history: History) -> Findings:
    made: dict[str | None, Call] = {}
    for call in asked(history, *OPENING):
        if call.method == "session/new":
            made[session_of(call)] = call
            continue
        first, agreed = made.get(session_of(call)), handshake_at(call.connection, call.at)
        left_out = first and _instructions(first) and not _instructions(call)
        if first and left_out and agreed and not _lacking(agreed, "systemPrompt"):
            message = f"The client left the session's system prompt out of {call.method}."
            yield discouraged(message, first.at, call.at, cause="system-prompt-left-out", source=SYSTEM_PROMPT)


def _instructions(call: Call) -> Any:
    return dig(call.params, "systemPrompt", "content")


@rule(
    "client.session-setup",
    "must",
    fix="Wait for initialize, and open a session before you prompt it, with absolute paths and the same system prompt.",
    source="v*/session-setup",
    needs="a session that is opened; check the profile's `prompt` action",
)
def session_setup(view: ClientView) -> Findings:
    """The client initializes the connection before it opens, lists or deletes sessions, and opens a session before it
    prompts it. The session's folders are absolute, and a system prompt is some text; leaving that out when the
    session is restored is a warning."""
    for connection in view.history.connections.values():
        initialize = connection.first_call("initialize")
        if initialize or any(note.conn == connection.id for note in view.mock("started")):
            yield from _in_order(connection, initialize)
            if connection.version >= 2:
                yield from _initialized_first(connection)
    yield from _system_prompts(view.history)


@rule(
    "client.version-checked",
    ("should", "must"),
    fix="Compare the agent's protocolVersion with those that you support. If it is another, close and tell the user.",
    source="v*/initialization#version-negotiation",
    needs="an agent that answers with a later version; use the mock `unsupported-version`",
    harm="cosmetic",
)
def version_checked(view: ClientView) -> Findings:
    """The client opens no session with an agent that answers with a protocol version that it does not support."""
    for connection in view.history.connections.values():
        if not (initialize := unsupported_version(connection)) or not initialize.answer:
            continue
        answered = initialize.answer.at
        opened = [call for call in connection.calls if call.method in OPENING and call.at > answered]
        waits = (one.at for one in view.history.records(Wait) if one.missed and one.at > answered and not one.starved)
        if opened:
            message = "The agent answered with a later protocol version than the client's, and the client carried on."
            yield violated(message, answered, opened[0].at, cause="carried-on", basis=_must_in_v2(initialize))
        elif end := connection.closed.get("client") or next(waits, None):
            yield passed("", answered, end)


@rule(
    "client.bare-agent",
    "should",
    fix="Do without each feature that the agent does not advertise. Every agent can open a session and take a prompt.",
    source="v*/initialization#capabilities",
    needs="an agent that advertises nothing; use the mock `no-capabilities`",
)
def bare_agent(view: ClientView) -> Findings:
    """The client prompts an agent that advertises no capability."""
    if not view.facts.can_prompt:
        return  # the warm-up could not prompt either, so a missing prompt proves nothing
    initialize = next(iter(asked(view.history, "initialize")), None)
    if not initialize or not initialize.answer or dig(initialize.result, "agentCapabilities") != {}:
        return
    answered = initialize.answer.at
    if view.turns:
        yield passed("", answered, view.turns[0].prompt.at)
    elif wait := view.missed("prompt", answered) or view.missed("the profile", answered):
        yield missed(wait, "The client would not prompt an agent that advertises nothing.", answered, cause="no-prompt")
