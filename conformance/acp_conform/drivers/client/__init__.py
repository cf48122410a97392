"""Plays the user to a client under test."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from ...scenario import Scenario
from ..recorder import Recorder
from ..target import ClientTarget
from .steps import play
from .warmup import warm_up

__all__ = ["start", "warm_up"]


@dataclass(frozen=True)
class Client:
    """A client is told its agent when it starts, and each case has its own mock, so none is ever reused."""

    target: ClientTarget
    reusable: bool = False

    def serves(self, scenario: Scenario) -> bool:
        return False

    async def play(self, scenario: Scenario) -> Recorder:
        return await play(self.target, scenario)


@contextlib.asynccontextmanager
async def start(target: ClientTarget, reuse: bool = False) -> AsyncIterator[Client]:
    yield Client(target)
