"""Plays cases side by side. Each lane keeps its subject for as long as that can serve another case."""

import contextlib
import math
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import anyio

from .. import scenario as scenarios
from ..drivers.recorder import Recorder
from ..drivers.target import Driver, Target
from ..results import Check, Policy, result_of
from ..scenario import Scenario
from .cases import Case
from .space import Space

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


@dataclass
class _Job:
    case: Case
    scenario: Scenario
    fresh: bool
    done: anyio.Event = field(default_factory=anyio.Event)
    play: Play | None = None


class Lanes:
    def __init__(self, target: Target, driver: Driver, space: Space, width: int) -> None:
        self.width = width
        self._target = target
        self._driver = driver
        self._space = space
        self._submit, self._jobs = anyio.create_memory_object_stream[_Job](math.inf)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self._submit, self._jobs:
            async with anyio.create_task_group() as tasks:
                for _ in range(self.width):
                    tasks.start_soon(self._serve)
                yield
                tasks.cancel_scope.cancel()

    async def play(self, case: Case, fresh: bool = False, name: str = "explore/search") -> Play:
        [scenario] = scenarios.parse(self._space.render(case), name, Path(name))
        return await self.play_scenario(scenario, case, fresh)

    async def play_scenario(self, scenario: Scenario, case: Case = (), fresh: bool = False) -> Play:
        job = _Job(case, scenario, fresh)
        self._submit.send_nowait(job)
        await job.done.wait()
        assert job.play
        return job.play

    async def play_all(self, cases: Iterable[Case], fresh: bool, plays: list[Play]) -> None:
        """Each play is added as it ends, so those before a deadline are kept."""

        async def one(case: Case) -> None:
            plays.append(await self.play(case, fresh))

        async with anyio.create_task_group() as tasks:
            for case in cases:
                tasks.start_soon(one, case)

    async def _serve(self) -> None:
        settings = self._target.settings
        policy = Policy(settings.rules, settings.strict, settings.spec_only)
        job = await self._jobs.receive()
        while True:
            async with self._driver.start(self._target, reuse=True) as subject:
                earlier = None
                for _ in range(CASES_PER_PROCESS):
                    recorder = await subject.play(job.scenario)
                    job.play = Play(
                        job.case, job.scenario, recorder, result_of(recorder.history, policy).checks, earlier
                    )
                    job.done.set()
                    earlier, job = job.case, await self._jobs.receive()
                    if job.fresh or not subject.reusable:
                        break


def shortfall(play: Play, space: Space) -> tuple[str, str] | None:
    """The verdict and the reason, if a case did not run to its end."""
    history = play.recorder.history
    for note in history.noted("limit"):
        return "inconclusive", f"The case was stopped at a limit of the harness: {note['reason']}."
    for note in history.noted("skip"):
        return str(note["verdict"]), str(note["reason"])
    reason = space.unfinished(history)
    return ("inconclusive", reason) if reason else None
