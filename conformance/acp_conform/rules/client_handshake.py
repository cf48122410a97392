"""Whether a client keeps to what the handshake agreed."""

from collections.abc import Iterator
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from ..history import Call, History
from ..history.client import unsupported_version
from ..protocol import dig, tables
from .base import Finding, passed, rule, violated

OPENING = ("session/new", "session/load", "session/resume")
OPTIONAL = {
    1: {
        "session/load": "loadSession",
        "session/resume": "sessionCapabilities.resume",
        "session/close": "sessionCapabilities.close",
        "session/list": "sessionCapabilities.list",
        "session/delete": "sessionCapabilities.delete",
        "logout": "auth.logout",
        "additionalDirectories": "sessionCapabilities.additionalDirectories",
        "image content": "promptCapabilities.image",
        "audio content": "promptCapabilities.audio",
        "resource content": "promptCapabilities.embeddedContext",
        "an http MCP server": "mcpCapabilities.http",
        "an sse MCP server": "mcpCapabilities.sse",
    },
    2: {
        "session/delete": "session.delete",
        "additionalDirectories": "session.additionalDirectories",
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
        yield from (f"an {server.get('type')} MCP server" for server in tables(dig(call.params, "mcpServers")))
    elif call.method == "session/prompt":
        yield from (f"{block.get('type')} content" for block in tables(dig(call.params, "prompt")))


def _advertised(capabilities: Any, name: str) -> bool:
    value = dig(capabilities, *name.split("."))
    return value is not None and value is not False


@rule(
    "client.capabilities",
    "client",
    "must",
    "error",
    fix="Read the agent's capabilities from its answer to initialize, and treat each omitted one as unsupported.",
    source="v1/initialization#capabilities",
)
def capabilities(history: History) -> Iterator[Finding]:
    """The client uses no optional method, content type or transport that the agent did not advertise."""
    for connection in history.connections.values():
        hello = next(connection.named("initialize"), None)
        if not hello or not hello.answer or not isinstance(hello.result, dict):
            continue
        offered = hello.result.get("agentCapabilities" if connection.version == 1 else "capabilities")
        for call in connection.calls:
            for used in _uses(call) if call.sender == "client" else ():
                needed = OPTIONAL[connection.version].get(used)
                if needed and not _advertised(offered, needed):
                    message = f"The client sent {used}, but the agent had not advertised {needed}."
                    yield violated(message, hello.answer.at, call.at)
        if prompt := next(connection.named("session/prompt"), None):
            yield passed("", hello.answer.at, prompt.at)


@rule(
    "client.session-setup",
    "client",
    "must",
    "error",
    fix="Call initialize first, and give each session an absolute path as its cwd.",
    source="v1/session-setup",
)
def session_setup(history: History) -> Iterator[Finding]:
    """The client initializes the connection before it opens a session, whose working directory is absolute."""
    for connection in history.connections.values():
        hello = next(connection.named("initialize"), None)
        from_its_start = hello or history.noted("mock", event="started", conn=connection.id)
        for call in connection.calls:
            if call.sender != "client" or call.method not in OPENING or not from_its_start:
                continue
            cwd = dig(call.params, "cwd")
            if not hello or hello.at > call.at:
                yield violated(f"The client sent {call.method} before initialize.", call.at)
            elif isinstance(cwd, str) and not (PurePosixPath(cwd).is_absolute() or PureWindowsPath(cwd).is_absolute()):
                yield violated(f"The cwd in {call.method} is not an absolute path.", call.at)
            else:
                yield passed("", hello.at, call.at)


@rule(
    "client.version-checked",
    "client",
    "should",
    "warning",
    fix="Compare the agent's protocolVersion with those that you support. If it is another, close and tell the user.",
    source="v1/initialization#version-negotiation",
)
def version_checked(history: History) -> Iterator[Finding]:
    """The client opens no session with an agent that answers with a protocol version that it does not support."""
    for connection in history.connections.values():
        if not (hello := unsupported_version(connection)) or not hello.answer:
            continue
        opened = [call for call in connection.calls if call.method in OPENING and call.at > hello.answer.at]
        waits = [note for note in history.noted("wait", met=False) if note.at > hello.answer.at and not note["starved"]]
        if opened:
            message = "The agent answered with a later protocol version than the client's, and the client carried on."
            yield violated(message, hello.answer.at, opened[0].at)
        elif end := connection.closed.get("client") or (waits[0].at if waits else None):
            yield passed("", hello.answer.at, end)
