"""The keys that only an agent's profile has. See docs/agents.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..declared import FLAG, NAME, OBJECT, TEXT, key
from .base import Profile


@dataclass(frozen=True)
class AgentProfile(Profile):
    side = "agent"

    shell_tool: str | None = key(TEXT, None)
    read_tool: str | None = key(TEXT, None)
    write_tool: str | None = key(TEXT, None)
    edit_tool: str | None = key(TEXT, None)
    plan_tool: str | None = key(TEXT, None)
    delegate_tool: str | None = key(TEXT, None)
    arguments: Mapping[str, Any] = key({**OBJECT, "additionalProperties": {"type": ["object", "string"]}}, {})
    """For a tool, a table to lay over what is made up. For a `/command`, its text. Either is then always played."""
    skip: tuple[str, ...] = key({"type": "array", "items": NAME}, ())
    """Globs of the tools and `/commands` not to play."""
    subagent_arguments: Mapping[str, Any] = key(OBJECT, {})
    tool_arguments: Mapping[str, Any] = key(OBJECT, {})
    long_command: str | None = key(NAME, None)
    processes: bool = key(FLAG, True)
    daemons: tuple[str, ...] = key({"type": "array", "items": NAME}, ())
    """A part of the command line of each process that is meant to outlive the agent."""
    read_only_mode: str | None = key(NAME, None)
    """The id of the mode in which the agent promises to change nothing."""
    skip_settings: tuple[str, ...] = key({"type": "array", "items": NAME}, ())
    """Globs of the config options, modes and values never to choose, such as a model of another provider."""
    auth_method: str | None = key(TEXT, None)
