"""The state of one scenario on a client, which its actions and waits share."""

from collections.abc import Callable
from dataclasses import dataclass

from ...history import At, Turn
from ...history.client.view import ClientView, closed_at
from ...trace.facts import ClientFacts
from ...trace.records import Awaited
from ..recorder import Recorder
from ..target import ClientTarget
from .mock import Mock
from .programs import Programs
from .user import User

SELF_ANSWER = 1.0
"""A permission request that is open for this long is taken to be waiting for the user."""
GIVING_UP = 0.5
"""What is added to the client's stop wait, for it to act on that wait's end."""


@dataclass
class ClientCase:
    target: ClientTarget
    recorder: Recorder
    mock: Mock
    programs: Programs
    user: User
    turn: Turn | None = None
    """The turn of the latest prompt, if that reached an agent."""
    prompts: int = 0
    answered: int = 0
    """How many of this turn's permission requests have been dealt with."""

    @property
    def view(self) -> ClientView:
        return ClientView(self.recorder.history)

    @property
    def is_warm_up(self) -> bool:
        return self.target.facts == ClientFacts()

    @property
    def giving_up(self) -> float:
        return self.user.stop_wait + GIVING_UP

    async def until(self, condition: Callable[[], object], awaited: Awaited | None = None) -> bool:
        """Wait as long as any step may take."""
        return await self.recorder.until(condition, self.target.settings.timeout, awaited)

    async def looking(self, condition: Callable[[], object], seconds: float) -> bool:
        """Wait, and keep asking for the client's status."""
        return await self.recorder.until(condition, seconds, look=self.user.look)

    async def shown(self, markers: list[str]) -> None:
        """Give a client that shows things as they come the time to show these."""
        if self.target.facts.shows_live is not False:
            await self.looking(lambda: all(map(self.view.shown, markers)) or self.programs.gone, self.user.show_wait)


def over(turn: Turn) -> At | None:
    """Where the turn ended, or its connection did."""
    return turn.end.at if turn.end else closed_at(turn.connection)
