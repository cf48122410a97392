"""Plays scenarios one after another, for synchronous callers, each on its own subject or on one that is kept."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import NamedTuple, cast

from anyio.from_thread import BlockingPortal, start_blocking_portal

from ..drivers.agent.sharing import Offer, SharedAgent, share
from ..drivers.recorder import Recorder
from ..drivers.target import AnyTarget, Driver
from ..results.model import ScenarioResult
from ..scenario import Scenario
from ..trace import Side
from .outcome import conclude


class Played(NamedTuple):
    result: ScenarioResult
    unconfirmed: tuple[str, ...] = ()
    """The rules that drew a finding in a reused process, but not in a fresh one."""


def driver_for(side: Side) -> Driver:
    return cast(Driver, importlib.import_module(f"..drivers.{side}", __package__))


class Player:
    def __init__(self, target: AnyTarget, portal: BlockingPortal) -> None:
        self._target = target
        self._portal = portal
        self._driver = driver_for(target.profile.side)
        self._kept: SharedAgent | None = None
        self._lifetime = contextlib.ExitStack()

    def serves(self, offer: Offer | None) -> bool:
        """Whether an agent is kept, and is fit for a case that makes this offer."""
        return self._kept is not None and self._kept.serves(offer)

    def play(self, scenario: Scenario, repeat: int = 0) -> Played:
        return Played(conclude(self._portal.call(self._alone, scenario), scenario, self._target, repeat))

    def share(self, scenario: Scenario, fresh: bool) -> Recorder:
        """Play on the agent that is kept, or on a fresh one, which is then kept in its place."""
        if fresh or self._kept is None:
            self.retire()
            started = self._portal.wrap_async_context_manager(share(self._target))
            self._kept = self._lifetime.enter_context(started)
        return self._portal.call(self._kept.play, scenario)

    def retire(self) -> None:
        """End the agent that was kept for the next case, if there is one."""
        self._kept = None
        self._lifetime.close()

    async def _alone(self, scenario: Scenario) -> Recorder:
        async with self._driver.start(self._target) as subject:
            return await subject.play(scenario)


@contextlib.contextmanager
def event_loop() -> Iterator[BlockingPortal]:
    """An event loop in a thread of its own, so that an interrupt reaches its tasks as an orderly cancellation."""
    with start_blocking_portal() as portal:
        try:
            yield portal
        finally:
            portal.call(portal.stop, True)


@contextlib.contextmanager
def player(target: AnyTarget) -> Iterator[Player]:
    with event_loop() as portal:
        current = Player(target, portal)
        yield current
        current.retire()
