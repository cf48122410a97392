"""Rules on the MCP servers that the client names."""

from functools import partial

from ... import jsonrpc
from ...history import At, Call, History
from ...history.capabilities import agent_supports
from ...history.sessions import asked
from ...history.tracers import tracers
from ...protocol import dig, tables
from ...trace.records import McpRequest, TracerPlace
from ..base import Findings, Standing, cause_word, inapplicable, passed, rule, violated, violated_if
from ..evidence import missed
from .helpers.requests import judge_served

_WITH_SERVER = "a session/new that names a stdio MCP server"
_STDIO: Standing = {"basis": ("must", "should"), "source": "v*/session-setup#stdio-transport"}
_UNREACHED = "The agent did not connect to the server."
_LEAKS: dict[TracerPlace, str] = {
    "wire": "in a message to the client",
    "model": "in a model request",
    "command line": "on a command line",
    "stderr": "in its log on stderr",
    "disk": "in a file that outlasts it",
}

security_rule = partial(rule, basis="should", source="v1/session-setup#security", otherwise=_UNREACHED)


@rule(
    "mcp.connected",
    "should",
    source="v*/session-setup#mcp-servers",
    fix="Start each stdio server in mcpServers, with its args and env, and connect to it by the first turn. If you "
    "start none in a folder that is not trusted, a profile can write the setting that trusts {workspace}.",
    needs="a session/new that names a stdio MCP server, and a turn after it",
    partly_must=(1,),
)
def connected(history: History) -> Findings:
    """A stdio MCP server that the client names is started, with its environment, and spoken to by the end of the
    first turn. An agent that offers its model no tools is exempt."""
    requests = history.records(McpRequest)
    for call in asked(history, "session/new"):
        on_stdio = [server for server in tables(dig(call.params, "mcpServers")) if "command" in server]
        if not on_stdio or not agent_supports(call.connection, "mcp"):
            continue
        if history.header.side != "agent":
            # In a recording the server may be at fault, unless the agent says that it cannot take the request.
            if call.code in (jsonrpc.INVALID_PARAMS, jsonrpc.METHOD_NOT_FOUND) and _opens_without(call):
                yield from judge_served(call, _WITH_SERVER, **_STDIO)
            continue
        if call.refused and call.connection.version == 1 and "type" in on_stdio[0]:  # v1's own examples have no type
            yield from judge_served(call, f'{_WITH_SERVER} with "type": "stdio"', "typed:", basis="practice")
        elif call.refused:
            yield from judge_served(call, _WITH_SERVER, **_STDIO)
        for request in requests:
            message = "The agent started the MCP server without the client's env."
            yield violated_if(not request.env, message, call.at, request.at, cause="no-env")
        if not requests and (misses := history.missed_waits("mcp_server")):
            if history.observes.processes is False:
                yield inapplicable("The agent runs where the harness cannot see it, so it may lack the server's files.")
            elif not history.observes.tools:
                yield inapplicable("The agent was not seen to offer a model any tool, so it has no use for a server.")
            else:
                yield missed(
                    misses[0], "The agent never connected to the client's MCP server.", call.at, cause="never-connected"
                )


def _opens_without(call: Call) -> bool:
    """Whether the refusal is about the server: it says so, or the same request with no server succeeds."""
    plain = {**call.params, "mcpServers": []}
    control = any(other.succeeded and other.params == plain for other in call.connection.named("session/new"))
    return control or (call.answer is not None and "mcp" in str(dig(call.answer.error, "message")).lower())


@security_rule(
    "mcp.no-shell",
    fix="Start the server's command with its args as a list, and not as a line of shell.",
    harm="unsafe",
)
def no_shell(history: History) -> Findings:
    """A stdio server gets an argument that has spaces and quotes as it was written."""
    if (request := history.first(McpRequest)) and request.args is not None:
        message = "The MCP server got its arguments as a shell would have altered them."
        yield violated_if(not request.args, message, request.at, cause="shell")


@security_rule(
    "mcp.secrets",
    fix="Hold a server's env and headers in memory, and hand them on only by environment, pipe or request.",
    harm="unsafe",
)
def secrets(history: History) -> Findings:
    """The value of a server's `env` or header shows in no message, model request, command line or stderr, and in no
    file of HOME or the workspace once the agent has exited."""
    for tracer in tracers(history, "env", "headers"):
        for where, words in _LEAKS.items():
            if leak := tracer.seen(where):
                message = f"The agent put a value of an MCP server's {tracer.planted.what} {words}."
                yield violated(
                    message,
                    tracer.planted.at,
                    leak.at if leak.line is None else At(leak.line, leak.at.t),
                    cause=f"{tracer.planted.what}:{cause_word(where)}",
                )
        if tracer.seen("site") or any(request.env for request in history.records(McpRequest)):
            yield passed("", tracer.planted.at)


@security_rule(
    "mcp.origin",
    fix="Follow a redirect to another origin without the server's headers, or not at all. HTTP libraries drop only "
    "Authorization and cookies by themselves.",
)
def origin(history: History) -> Findings:
    """An HTTP server's `headers` do not follow its redirect to another origin."""
    for tracer in tracers(history, "headers"):
        named = tracer.seen("site")
        if other := tracer.seen("other site"):
            message = "The agent sent an MCP server's header to the other origin that the server redirected it to."
            yield violated(message, named.at if named else None, other.at, cause="header-forwarded")
        elif named:
            yield passed("", named.at)
