"""What an agent's warm-up learned. A client's is `trace.facts.ClientFacts`, since all of that goes into the trace."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from ..provider.api import Tool
from ..provider.routing import Signature
from ..provider.script import USUAL_HABITS
from ..trace.facts import ModelRoute, Observed
from ..trace.records.provider import Habit


class ShellTool(NamedTuple):
    name: str
    command_field: str
    schemas: Mapping[str, Any]
    """Of the command's field, and of each required one."""


@dataclass(frozen=True)
class AgentFacts:
    """None means that the warm-up did not find out. `Observed` explains the fields that go into a trace's header."""

    model: ModelRoute = "scripted"
    initialize_result: Any = None
    processes: bool | None = None
    finishes: bool | None = None
    speaks: bool | None = None
    """Whether the client was shown the model's reply, in a plain turn that ended normally."""
    trouble: str | None = None
    """What went wrong in the warm-up's plain turn, as words that follow "the agent": "exited with code 1"."""
    dialect: str | None = None
    streams: bool | None = None
    tools: bool | None = None
    offered: tuple[Tool, ...] = ()
    commands: tuple[Mapping[str, Any], ...] = ()
    modes: tuple[str, ...] = ()
    """Those that may be chosen, beside the one in which a session opens."""
    honours_cwd: bool = False
    """Whether it was seen to take the session's `cwd`, and not the folder where it was started, for its own."""
    asks_permission: bool | None = None
    usage_optional: bool | None = None
    """Whether its model API allows a reply without usage."""
    habits: tuple[Habit, ...] = USUAL_HABITS
    """Those of every reply. An agent that cannot take them gets none, so that one fault does not hide all others."""
    side_requests: tuple[Signature, ...] = ()
    shell: ShellTool | None = None
    commands_run: int = 0
    tool_latency: float | None = None
    """The seconds from the model's call to the command's start, if a command was seen to run."""

    @property
    def observed(self) -> Observed:
        shared = {entry.name for entry in fields(Observed)}
        return Observed(**{name: value for name, value in vars(self).items() if name in shared})
