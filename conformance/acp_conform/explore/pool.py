"""Plays cases side by side. Each worker keeps its subject for as long as that can serve another case."""

import contextlib
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import anyio

from .. import scenario as scenarios
from ..drivers.recorder import Recorder
from ..drivers.target import AnyTarget
from ..results.model import Check, result_of
from ..rules.base import Finding, unproven
from ..rules.judge import shortfall
from ..runner.worker import driver_for
from ..scenario import Scenario
from .rendering import render
from .space import Case, Space

CASES_PER_PROCESS = 40
"""No session is ever closed, so a process grows."""


class Symptom(NamedTuple):
    """A violation, in words that are the same wherever it is seen."""

    rule: str
    message: str


@dataclass(frozen=True, eq=False)
class Play:
    case: Case
    scenario: Scenario
    recorder: Recorder
    checks: list[Check]
    earlier: Case | None
    """The case that its subject had served just before; None if the subject was fresh."""

    @property
    def symptoms(self) -> list[Symptom]:
        return [Symptom(check.rule, check.message) for check in self.checks if check.outcome == "violated"]

    @property
    def shortfall(self) -> Finding | None:
        """Why the case did not run to its end, if it did not."""
        history = self.recorder.history
        if found := shortfall(history):
            return found
        if self.scenario.side == "client":
            return None if history.turns else unproven("No prompt reached the agent.")
        return None if all(turn.end for turn in history.turns) else unproven("A turn did not end.")


@dataclass
class _Job:
    case: Case
    scenario: Scenario
    fresh: bool
    urgent: bool
    done: anyio.Event = field(default_factory=anyio.Event)
    play: Play | None = None


@dataclass
class Pool:
    target: AnyTarget
    space: Space
    width: int
    _jobs: list[_Job] = field(default_factory=list)
    _waiting: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(0))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            for _ in range(self.width):
                tasks.start_soon(self._serve)
            yield
            tasks.cancel_scope.cancel()

    async def explore(self, case: Case, name: str) -> Play:
        """Play a new case, once no worker is wanted for following up a finding."""
        return await self._submit(_Job(case, scenario_of(case, self.space, name), fresh=False, urgent=False))

    async def replay(self, scenario: Scenario) -> Play:
        return await self._submit(_Job((), scenario, fresh=False, urgent=True))

    async def play_all(self, cases: Iterable[Case], fresh: bool, plays: list[Play]) -> None:
        """Each play is added as it ends, so those before a deadline are kept."""

        async def one(case: Case) -> None:
            scenario = scenario_of(case, self.space, "explore/fault")
            plays.append(await self._submit(_Job(case, scenario, fresh, urgent=True)))

        async with anyio.create_task_group() as tasks:
            for case in cases:
                tasks.start_soon(one, case)

    async def _submit(self, job: _Job) -> Play:
        self._jobs.append(job)
        self._waiting.release()
        try:
            await job.done.wait()
        finally:
            self._jobs = [other for other in self._jobs if other is not job]
        assert job.play
        return job.play

    async def _next(self) -> _Job:
        await self._waiting.acquire()
        while not self._jobs:  # whoever submitted it has run out of time
            await self._waiting.acquire()
        self._jobs.sort(key=lambda job: not job.urgent)
        return self._jobs.pop(0)

    async def _serve(self) -> None:
        job = await self._next()
        while True:
            async with driver_for(self.target.profile.side).start(self.target, reuse=True) as subject:
                earlier = None
                for _ in range(CASES_PER_PROCESS):
                    recorder = await subject.play(job.scenario)
                    checks = result_of(recorder.history, self.target.settings.policy).checks
                    job.play = Play(job.case, job.scenario, recorder, checks, earlier)
                    job.done.set()
                    earlier, job = job.case, await self._next()
                    if job.fresh or not subject.serves(job.scenario):
                        break


def scenario_of(case: Case, space: Space, name: str) -> Scenario:
    return scenarios.parse(render(space, case), name, Path(name))[0]
