"""Runs the sweep, the search and the follow-up of what they find, all within one budget."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import anyio
from hypothesis.configuration import set_hypothesis_home_dir

from ..drivers.target import AnyTarget
from ..results.model import Check
from ..runner.plan import make_plan
from .faults import FaultLog
from .generate import generate
from .known import Known
from .pool import Play, Pool, scenario_of
from .space import Case, Space
from .sweep import Sweep, abilities_of

RESERVE = 0.15
MAX_RESERVE = 30.0
"""The search leaves this share of the budget, but no more seconds than this, to follow up its last finding."""


@dataclass(frozen=True)
class Limits:
    seed: int
    seconds: float
    cases: int | None = None


@dataclass
class Search:
    played: int = 0
    cut_short: int = 0
    passed: dict[str, Check] = field(default_factory=dict)
    """A passing check for each rule that has had one."""
    violated: Counter[str] = field(default_factory=Counter)


class Explorer:
    """Its state can be read at any time, so whatever ends a run, what was found so far is reported."""

    def __init__(self, target: AnyTarget, start_cpu: float, limits: Limits, tell: Callable[[str], None]) -> None:
        """Call this in the event loop."""
        self.target = target
        self.limits = limits
        self.space = space = Space(target.profile.side)
        self.sweep = Sweep(space, abilities_of(target))
        self.search = Search()
        swept = [scenario_of(point.case, space, point.name) for point in space.points]
        self._pool = Pool(target, space, make_plan(target, swept, start_cpu).workers)
        self._deadline = anyio.current_time() + limits.seconds
        self.fault_log = FaultLog(self._pool, self.sweep, Known(self._pool), self._deadline, tell)
        self._swept = anyio.Event()
        self._news = anyio.Event()
        self._searching = True

    def status(self) -> str:
        sweep = self.sweep
        swept = f"{len(sweep.plays) + len(sweep.skipped)}/{len(self.space.points)}"
        return f"sweep {swept}, search {self.search.played}, faults {len(self.fault_log.faults)}"

    async def run(self) -> None:
        assert self.target.scratch
        set_hypothesis_home_dir(self.target.scratch / "hypothesis")
        with anyio.CancelScope(deadline=self._deadline):
            async with self._pool.running(), anyio.create_task_group() as tasks:
                tasks.start_soon(self._follow_up)
                await self.sweep.run(self._play)
                self._swept.set()
                await self._search()
                self._searching = False
                self._news.set()

    async def _play(self, case: Case, name: str) -> Play:
        play = await self._pool.explore(case, name)
        self.fault_log.add(play)
        self._news.set()
        return play

    async def _search(self) -> None:
        strategy = self.space.cases(frozenset(self.sweep.abilities))
        cases = itertools.islice(generate(strategy, self.space.features, self.limits.seed), self.limits.cases)
        one_at_a_time = anyio.CapacityLimiter(1)
        reserve = min(RESERVE * self.limits.seconds, MAX_RESERVE)
        with anyio.CancelScope(deadline=self._deadline - reserve):
            async with anyio.create_task_group() as tasks:
                for _ in range(self._pool.width):
                    tasks.start_soon(self._feed, cases, one_at_a_time)

    async def _feed(self, cases: Iterator[Case], limiter: anyio.CapacityLimiter) -> None:
        search = self.search
        while case := await anyio.to_thread.run_sync(next, cases, (), limiter=limiter):
            if self._doomed(case):
                continue
            play = await self._play(case, "explore/search")
            search.played += 1
            search.cut_short += play.shortfall is not None
            search.passed |= {check.rule: check for check in play.checks if check.outcome == "passed"}
            search.violated.update(symptom.rule for symptom in play.symptoms)

    def _doomed(self, case: Case) -> bool:
        """Whether the case contains a known steady fault that would stop it before its end."""
        steady = (fault for fault in self.fault_log.faults if fault.settled and fault.steady)
        return any(self.space.contains(case, fault.case) and fault.runs[0].shortfall for fault in steady)

    async def _follow_up(self) -> None:
        with anyio.move_on_after(self.limits.seconds / 2):
            await self._swept.wait()
        while True:
            while task := self.fault_log.next_task():
                await task()
            if not self._searching:
                return
            self._news = anyio.Event()
            await self._news.wait()
