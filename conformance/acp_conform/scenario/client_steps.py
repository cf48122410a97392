"""The steps of client scenarios."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, get_args

from ..declared import FLAG, NAME, OBJECT, TEXTS, build, key
from ..trace.records import Action
from .base import BadStep, Step, one_of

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
    "allowed",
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
    "allowed": "The turn's end, while each permission request is allowed.",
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


class Expect(ClientStep, name="expect"):
    """Settles, and asserts what the client has `sent` so far, as a part of its transcript, and which texts it has
    `shown` or `not_shown`."""

    sent: Mapping[str, Any] | None = key(OBJECT, None)
    shown: tuple[str, ...] | None = key(TEXTS, None)
    not_shown: tuple[str, ...] | None = key(TEXTS, None)

    def check(self, earlier: Sequence[Step]) -> None:
        if not (self.sent or self.shown or self.not_shown):
            raise BadStep("say what to expect, such as `shown: [Done]`")


class Watch(ClientStep, name="watch"):
    """Keeps recording."""

    BARE = True
    seconds: float = key({"type": "number", "minimum": 0})
