"""The keys that only an agent's profile has."""

from typing import Any

KEYS: dict[str, Any] = {
    "shell_tool": {"type": "string"},
    "subagent_arguments": {"type": "object"},
    "tool_arguments": {"type": "object"},
    "long_command": {"type": "string", "minLength": 1},
    "processes": {"type": "boolean"},
    "auth_method": {"type": "string"},
}
