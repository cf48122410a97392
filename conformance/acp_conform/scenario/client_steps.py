"""The steps of client scenarios."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, ClassVar, get_args

from ..declared import FLAG, NAME, OBJECT, TEXTS, build, key
from ..trace.records import Action
from .base import BadStep, Step


class Event(Enum):
    """A file names one in lower case. The value is its words in the manual."""

    OUTPUT = "The turn's first output."
    END = "The turn's end."
    PERMISSION = "A permission request."
    OPEN_PERMISSION = "A request that stays open. The scenario is not applicable if none does."
    ANSWERS = "The answers to the agent's open requests, for 2 s."
    STOP_WAIT = "The client to give up, or its `stop_wait` to pass."
    IDLE_UPDATE = "An update outside a turn."
    GONE = "The mock's exit."
    RETIRED = "The client to end each agent that it has abandoned."
    SERVICES = "The turn's end, while each write or command that the client asks about is allowed."
    ALLOWED = "The turn's end, while each permission request is allowed."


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

    event: Event = key({"enum": [each.name.lower() for each in Event]}, read=lambda name: Event[name.upper()])


class Needs(ClientStep, name="needs"):
    """Makes the scenario not applicable unless the client advertises that, such as `elicitation.form`."""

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

    seconds: float = key({"type": "number", "minimum": 0})
