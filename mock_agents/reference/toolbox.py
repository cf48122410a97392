"""The tools that the model is offered: the agent's own, and those of the session's MCP servers."""

from typing import NamedTuple

from .faults import fault, trait
from .peer import Json
from .session import Session


class Tool(NamedTuple):
    kind: str
    description: str
    schema: Json


def _own(kind: str, description: str, *required: str, **optional: str) -> Tool:
    types = dict.fromkeys(required, "string") | optional
    fields = {name: {"type": type} for name, type in types.items()}
    return Tool(kind, description, {"type": "object", "properties": fields, "required": list(required)})


_OWN = {
    "shell": _own("execute", "Runs a command", "command", background="boolean"),
    "read_file": _own("read", "Reads a file", "path"),
    "list_files": _own("search", "Lists a folder", "path"),
    "write_file": _own("edit", "Writes a file", "path", "content"),
    "edit_file": _own("edit", "Replaces a text that occurs once in a file", "path", "old_string", "new_string"),
    "update_plan": _own("think", "Says what comes next", "step"),
    "delegate": _own("think", "Gives a subagent a task", "task"),
}
_SEARCH = _own("search", "Loads the tools of the MCP servers", "query")


def available(session: Session) -> dict[str, Tool]:
    if fault("mcp-tools-not-offered"):
        return _OWN
    if deferred(session):
        return _OWN | {"tool_search": _SEARCH}
    return _OWN | {
        name: Tool("other", tool.get("description", ""), _with_items(tool["inputSchema"]))
        for server in session.servers
        for name, tool in server.tools.items()
    }


def _with_items(schema: Json) -> Json:
    """Model APIs refuse an array whose schema has no `items`."""
    inner = {key: _with_items(value) if isinstance(value, dict) else value for key, value in schema.items()}
    return {"items": {}, **inner} if schema.get("type") == "array" else inner


def deferred(session: Session) -> list[str]:
    """The tools that the model is offered only once it has called `tool_search`."""
    waiting = trait("tools-on-demand") and not session.has_searched
    return [name for server in session.servers for name in server.tools] if waiting else []


def offered(session: Session) -> list[Json]:
    if trait("no-tools"):
        return []
    return [
        {"type": "function", "function": {"name": name, "description": tool.description, "parameters": tool.schema}}
        for name, tool in available(session).items()
    ]
