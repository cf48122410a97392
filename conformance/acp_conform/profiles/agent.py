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
    subagent_arguments: Mapping[str, Any] = key(OBJECT, {})
    tool_arguments: Mapping[str, Any] = key(OBJECT, {})
    long_command: str | None = key(NAME, None)
    processes: bool = key(FLAG, True)
    auth_method: str | None = key(TEXT, None)
