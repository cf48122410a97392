"""What an agent's warm-up learned. A client's is `trace.facts.ClientFacts`, since all of that goes into the trace."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

from ..provider.routing import Signature
from ..trace.facts import ModelRoute, Observed

Stall = Literal["hangs-before-model", "hangs-after-reply", "mute"]
"""How a turn went wrong with no error. It stayed open without a model request; it stayed open though the model had
answered; or it ended normally and showed none of the reply."""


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
    stall: Stall | None = None
    """Set if the warm-up's plain turn hung or stayed mute, and the agent lived on."""
    trouble: str | None = None
    """What went wrong in that turn, as a clause that follows "the agent", such as "exited with code 1"."""
    dialect: str | None = None
    streams: bool | None = None
    tools: bool | None = None
    tool_names: tuple[str, ...] = ()
    asks_permission: bool | None = None
    usage_optional: bool | None = None
    """Whether its model API allows a reply without usage."""
    side_requests: tuple[Signature, ...] = ()
    shell: ShellTool | None = None
    tool_latency: float | None = None
    """The seconds from the model's call to the command's start, if a command was seen to run."""

    @property
    def observed(self) -> Observed:
        shared = {entry.name for entry in fields(Observed)}
        return Observed(**{name: value for name, value in vars(self).items() if name in shared})
