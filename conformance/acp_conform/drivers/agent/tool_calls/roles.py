"""Tells by its name which tool reads, writes, edits, plans or delegates, unless the profile says."""

import re
from typing import Literal

from ....profiles import AgentProfile
from ....provider.api import Tool

Role = Literal["read", "write", "edit", "plan", "delegate"]
_NAMES: dict[Role, str] = {
    "read": r"(^|[_.-])(read|view)(_?text)?(_?file)?$",
    "write": r"(^|[_.-])(write(_?text)?(_?file)?|create_?file|write_to_file)$|^create$",
    "edit": r"(edit|editor|replace|patch)(_?(in_)?file)?$",
    "plan": r"(^|[_.-])(todo_?write|write_?todos|update_?plan|task_?create)$",
    "delegate": r"(^|[.:])(task|agent|subagent|delegate|(spawn|invoke)_agent)$",
}


def has_role(tool: Tool, role: Role, profile: AgentProfile) -> bool:
    named: str | None = getattr(profile, f"{role}_tool")
    return tool.name == named if named else re.search(_NAMES[role], tool.name, re.IGNORECASE) is not None
