"""The steps of client scenarios."""

from typing import Any, ClassVar, Literal, get_args

from ..declared import FLAG, NAME, build, key
from ..trace.records import Action
from .base import Step, one_of

Event = Literal[
    "output",
    "end",
    "permission",
    "open_permission",
    "answers",
    "stop_wait",
    "idle_update",
    "gone",
    "retired",
    "services",
]
EVENTS: dict[Event, str] = {
    "output": "The turn's first output.",
    "end": "The turn's end.",
    "permission": "A permission request.",
    "open_permission": "A request that stays open. The scenario is not applicable if none does.",
    "answers": "The answers to the agent's open requests, for 2 s.",
    "stop_wait": "The client to give up, or its `stop_wait` to pass.",
    "idle_update": "An update outside a turn.",
    "gone": "The mock's exit.",
    "retired": "The client to end each agent that it has abandoned.",
    "services": "The turn's end, while each write or command that the client asks about is allowed.",
}


class ClientStep(Step):
    TYPES: ClassVar[dict[str, Any]] = {}


class Act(ClientStep):
    """Performs that action of the profile. With `optional: true`, one that the profile cannot do is skipped, with the
    waits that follow it."""

    action: Action
    optional: bool = key(FLAG, False)

    @classmethod
    def read(cls, name: str, argument: Any) -> Step:
        return build(cls, argument, action=name)


ClientStep.TYPES |= dict.fromkeys(get_args(Action), Act)


class Wait(ClientStep, name="wait"):
    """Waits for one of the events below."""

    BARE = True
    event: Event = key(one_of(Event))


class Needs(ClientStep, name="needs"):
    """Makes the scenario not applicable unless the client advertises that, such as `elicitation.form`."""

    BARE = True
    capability: str = key(NAME)


class Settle(ClientStep, name="settle"):
    """Gives the client time to show what it was sent. Something counts as not shown only after this step."""


class Watch(ClientStep, name="watch"):
    """Keeps recording."""

    BARE = True
    seconds: float = key({"type": "number", "minimum": 0})
