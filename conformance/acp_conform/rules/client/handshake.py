"""Whether a client keeps to what the handshake agreed."""

from collections.abc import Iterator
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from ...history import Call, Connection, History
from ...history.client.view import ClientView, strings, unsupported_version
from ...history.sessions import asked
from ...protocol import dig, tables
from ...trace.records import Wait
from ..base import Finding, passed, violated
from ..evidence import missed
from .evidence import OPENING, client_rule, session_of

OPTIONAL = {
    1: {
        "session/load": "loadSession",
        "session/resume": "sessionCapabilities.resume",
        "session/close": "sessionCapabilities.close",
        "session/list": "sessionCapabilities.list",
        "session/delete": "sessionCapabilities.delete",
        "logout": "auth.logout",
        "additionalDirectories": "sessionCapabilities.additionalDirectories",
        "a system prompt": "sessionCapabilities.systemPrompt",
        "an overriding system prompt": "sessionCapabilities.systemPrompt.mode.override",
        "image content": "promptCapabilities.image",
        "audio content": "promptCapabilities.audio",
        "resource content": "promptCapabilities.embeddedContext",
        "an http MCP server": "mcpCapabilities.http",
        "an sse MCP server": "mcpCapabilities.sse",
    },
    2: {
        "session/delete": "session.delete",
        "additionalDirectories": "session.additionalDirectories",
        "a system prompt": "session.systemPrompt",
        "an overriding system prompt": "session.systemPrompt.mode.override",
        "image content": "session.prompt.image",
        "audio content": "session.prompt.audio",
        "resource content": "session.prompt.embeddedContext",
        "an http MCP server": "session.mcp.http",
    },
}
"""For each version, what a client may use only if the agent has advertised a capability."""


def _uses(call: Call) -> Iterator[str]:
    yield call.method
    if call.method in OPENING:
        if dig(call.params, "additionalDirectories"):
            yield "additionalDirectories"
        if dig(call.params, "systemPrompt") is not None:
            yield "a system prompt"
        if dig(call.params, "systemPrompt", "mode") == "override":
            yield "an overriding system prompt"
        yield from (f"an {server.get('type')} MCP server" for server in tables(dig(call.params, "mcpServers")))
    elif call.method == "session/prompt":
        yield from (f"{block.get('type')} content" for block in tables(dig(call.params, "prompt")))


def _advertised(capabilities: Any, name: str) -> bool:
    value = dig(capabilities, *name.split("."))
    return value is not None and value is not False


@client_rule(
    "client.capabilities",
    "must",
    "error",
    fix="Read the agent's capabilities from its answer to initialize, and treat each omitted one as unsupported.",
    source="v1/initialization#capabilities",
)
def capabilities(view: ClientView) -> Iterator[Finding]:
    """The client uses no optional method, content type, transport or system prompt that the agent did not advertise."""
    for connection in view.history.connections.values():
        initialize = connection.first_call("initialize")
        if not initialize or not initialize.answer or not isinstance(initialize.result, dict):
            continue
        offered = initialize.result.get("agentCapabilities" if connection.version == 1 else "capabilities")
        for call in (call for call in connection.calls if call.sender == "client"):
            for used in _uses(call):
                needed = OPTIONAL[connection.version].get(used)
                if needed and not _advertised(offered, needed):
                    message = f"The client sent {used}, but the agent had not advertised {needed}."
                    yield violated(message, initialize.answer.at, call.at)
        if prompt := connection.first_call("session/prompt"):
            yield passed("", initialize.answer.at, prompt.at)


@client_rule(
    "client.info",
    "should",
    "warning",
    fix="Send clientInfo in initialize, with a name and a version.",
    source="v1/initialization#implementation-information",
)
def info(view: ClientView) -> Iterator[Finding]:
    """The client gives its name and version in `initialize`."""
    for call in asked(view.history, "initialize"):
        given = dig(call.params, "clientInfo") or dig(call.params, "info")
        if dig(given, "name") and dig(given, "version"):
            yield passed("", call.at)
        else:
            yield violated("The client did not give its name and version in initialize.", call.at)


def _relative(path: str) -> bool:
    return not (PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute())


def _opening(call: Call, initialize: Call) -> Finding:
    content = dig(call.params, "systemPrompt", "content")
    if any(map(_relative, strings([dig(call.params, "cwd")]))):
        return violated(f"The cwd in {call.method} is not an absolute path.", call.at)
    if any(map(_relative, strings(dig(call.params, "additionalDirectories")))):
        return violated(f"An additional directory in {call.method} is not an absolute path.", call.at)
    if content == [] or any(block.get("type") != "text" for block in tables(content)):
        return violated(f"The system prompt in {call.method} is empty, or holds more than text.", call.at)
    return passed("", initialize.at, call.at)


def _in_order(connection: Connection, initialize: Call | None) -> Iterator[Finding]:
    opened: set[str | None] = set()
    extended = False
    for call in connection.calls:
        if call.sender != "client":
            continue
        if call.method not in (*OPENING, "session/list", "session/delete", "session/prompt"):
            # A method that is not known here may open a session.
            extended |= call.is_request and (call.method.startswith("_") or call.method == "session/fork")
        elif not initialize or initialize.at > call.at:
            yield violated(f"The client sent {call.method} before initialize.", call.at)
        elif initialize.answer and initialize.answer.at > call.at:
            yield violated(f"The client sent {call.method} before initialize was answered.", initialize.at, call.at)
        elif call.method in OPENING:
            opened.add(session_of(call))
            yield _opening(call, initialize)
        elif call.method == "session/prompt" and call.refused and not extended and session_of(call) not in opened:
            yield violated("The client prompted a session that it had not opened on this connection.", call.at)


def _system_prompts(history: History) -> Iterator[Finding]:
    made: dict[str | None, Call] = {}
    for call in asked(history, *OPENING):
        if call.method == "session/new":
            made[session_of(call)] = call
        elif (first := made.get(session_of(call))) and _instructions(first) and not _instructions(call):
            initialize = call.connection.first_call("initialize")
            offered = dig(initialize.result if initialize else None, "agentCapabilities", "sessionCapabilities")
            offered = offered or dig(initialize.result if initialize else None, "capabilities", "session")
            if _advertised(offered, "systemPrompt"):
                message = f"The client left the session's system prompt out of {call.method}."
                yield violated(message, first.at, call.at, minor=True)


def _instructions(call: Call) -> Any:
    return dig(call.params, "systemPrompt", "content")


@client_rule(
    "client.session-setup",
    "must",
    "error",
    fix="Wait for initialize, and open a session before you prompt it, with absolute paths and the same system prompt.",
    source="v1/session-setup",
)
def session_setup(view: ClientView) -> Iterator[Finding]:
    """The client initializes the connection before it opens, lists or deletes sessions, and opens a session before it
    prompts it. The session's folders are absolute, and a system prompt is some text; leaving that out when the
    session is restored is a warning."""
    for connection in view.history.connections.values():
        initialize = connection.first_call("initialize")
        if initialize or any(note.conn == connection.id for note in view.mock("started")):
            yield from _in_order(connection, initialize)
    yield from _system_prompts(view.history)


@client_rule(
    "client.version-checked",
    "should",
    "warning",
    fix="Compare the agent's protocolVersion with those that you support. If it is another, close and tell the user.",
    source="v1/initialization#version-negotiation",
)
def version_checked(view: ClientView) -> Iterator[Finding]:
    """The client opens no session with an agent that answers with a protocol version that it does not support."""
    for connection in view.history.connections.values():
        if not (initialize := unsupported_version(connection)) or not initialize.answer:
            continue
        opened = [call for call in connection.calls if call.method in OPENING and call.at > initialize.answer.at]
        waits = [
            one
            for one in view.history.records(Wait)
            if one.missed and one.at > initialize.answer.at and not one.starved
        ]
        if opened:
            message = "The agent answered with a later protocol version than the client's, and the client carried on."
            yield violated(message, initialize.answer.at, opened[0].at)
        elif end := connection.closed.get("client") or (waits[0].at if waits else None):
            yield passed("", initialize.answer.at, end)


@client_rule(
    "client.bare-agent",
    "should",
    "warning",
    fix="Do without each feature that the agent does not advertise. Every agent can open a session and take a prompt.",
    source="v1/initialization#capabilities",
)
def bare_agent(view: ClientView) -> Iterator[Finding]:
    """The client prompts an agent that advertises no capability."""
    if not view.facts.can_prompt:
        return  # the warm-up could not prompt either, so a missing prompt proves nothing
    initialize = next(iter(asked(view.history, "initialize")), None)
    if not initialize or not initialize.answer or dig(initialize.result, "agentCapabilities") != {}:
        return
    if view.turns:
        yield passed("", initialize.answer.at, view.turns[0].prompt.at)
    elif wait := view.missed("prompt", initialize.answer.at) or view.missed("the profile", initialize.answer.at):
        yield missed(wait, "The client would not prompt an agent that advertises nothing.", initialize.answer.at)
