"""From a violation that was seen once to a fault: confirmed in fresh processes, cut down, and counted."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

import anyio

from .known import Known
from .pool import Play, Pool, Symptom
from .rendering import render
from .space import Case, Space
from .sweep import Sweep

RUNS = 3
"""How many fresh processes must all fail for a fault to count as steady."""
MAX_RUNS = 12
MAX_TRIES = 8
"""How often a cut of an intermittent fault is played before it counts as passing."""
CAUSES = 4
"""How many sightings of one symptom are followed up, in case they have different causes."""
KEPT_SIGHTINGS = 20


@dataclass(eq=False)
class Fault:
    space: Space
    symptom: Symptom
    sighting: Play
    case: Case
    runs: list[Play] = field(default_factory=list)
    """The plays of `case` in fresh processes."""
    settled: bool = False
    minimal: bool = False

    @property
    def failures(self) -> list[Play]:
        return [play for play in self.runs if self.symptom in play.symptoms]

    @property
    def steady(self) -> bool:
        return 0 < len(self.failures) == len(self.runs)

    def explains(self, symptom: Symptom, case: Case) -> bool:
        return symptom == self.symptom and bool(self.failures) and self.space.contains(case, self.case)


class FaultLog:
    def __init__(self, pool: Pool, sweep: Sweep, known: Known, deadline: float, tell: Callable[[str], None]) -> None:
        self.known = known
        self._faults: list[Fault] = []
        self._sightings: dict[Symptom, list[Play]] = {}
        self._followed: Counter[Symptom] = Counter()
        self._playable = sweep.allows
        self._pool, self._space = pool, pool.space
        self._deadline = deadline
        self._tell = tell

    def add(self, play: Play) -> None:
        for symptom in play.symptoms:
            if not self._explained(symptom, play.case) and self._followed[symptom] < CAUSES:
                plays = [*self._sightings.get(symptom, ()), play]
                self._sightings[symptom] = sorted(plays, key=lambda play: len(play.case))[:KEPT_SIGHTINGS]

    @property
    def faults(self) -> list[Fault]:
        """The faults to report. An unconfirmed one is left out if its symptom is confirmed or in the baseline."""
        confirmed = [fault for fault in self._faults if fault.failures]
        sightings = ((symptom, play) for symptom, plays in self._sightings.items() for play in plays)
        doubtful: dict[Symptom, Fault] = {}
        for fault in [*self._faults, *(self._opened(symptom, play) for symptom, play in sightings)]:
            told = any(other.symptom == fault.symptom for other in confirmed)
            if not told and not self.known.explains(fault.symptom, fault.case):
                doubtful.setdefault(fault.symptom, fault)
        return [*confirmed, *doubtful.values()]

    def next_task(self) -> Callable[[], Awaitable[None]] | None:
        """The most useful work first: confirming a new symptom, then shrinking, then replaying intermittent faults."""
        for symptom, plays in self._sightings.items():
            plays[:] = [play for play in plays if not self._explained(symptom, play.case)]
        waiting = [symptom for symptom, plays in self._sightings.items() if plays and self._followed[symptom] < CAUSES]
        first = min(waiting, key=self._followed.__getitem__, default=None)
        unsettled = [fault for fault in self._faults if not fault.settled]
        if first and not (self._followed[first] and unsettled):
            return partial(self._confirm, first)
        for fault in unsettled:
            if fault.failures:
                return partial(self._reduce, fault, len(unsettled))
        return partial(self._insist, unsettled[0]) if unsettled else None

    def _opened(self, symptom: Symptom, play: Play) -> Fault:
        return Fault(self._space, symptom, play, play.case, [play] if play.earlier is None else [])

    def _explained(self, symptom: Symptom, case: Case) -> bool:
        settled = (fault for fault in self._faults if fault.settled)
        return self.known.explains(symptom, case) or any(fault.explains(symptom, case) for fault in settled)

    async def _confirm(self, symptom: Symptom) -> None:
        play = self._sightings[symptom][0]
        await self.known.consult(symptom, play.case)
        if self.known.explains(symptom, play.case):
            return
        self._sightings[symptom] = [other for other in self._sightings[symptom] if other is not play]
        self._followed[symptom] += 1
        self._faults.append(fault := self._opened(symptom, play))
        self._tell(f"confirming {symptom.rule}")
        await self._pool.play_all([] if fault.runs else [fault.case], True, fault.runs)

    async def _insist(self, fault: Fault) -> None:
        """It did not fail in its first fresh process. It may be a race, or the case before it may be the cause."""
        self._tell(f"trying to repeat {fault.symptom.rule}")
        earlier = fault.sighting.earlier
        await self._repeat(fault, 1)
        joined = earlier and self._space.side == "agent" and self._space.join(earlier, fault.case)
        if not fault.failures and joined and self._playable(joined):
            await self._adopt(fault, joined, 1)
        fault.settled = not fault.failures

    async def _repeat(self, fault: Fault, enough: int) -> None:
        """Play the case in fresh processes: `enough` times if all of those fail, and otherwise for a rate."""
        await self._pool.play_all([fault.case] * (enough - len(fault.runs)), True, fault.runs)
        while not fault.steady and len(fault.runs) < MAX_RUNS and not (enough == 1 and fault.failures):
            more = min(self._pool.width, MAX_RUNS - len(fault.runs))
            await self._pool.play_all([fault.case] * more, True, fault.runs)

    async def _adopt(self, fault: Fault, case: Case, enough: int) -> bool:
        """Move the fault to this case, if that fails in a fresh process."""
        trial = Fault(self._space, fault.symptom, fault.sighting, case, list(fault.runs) if case == fault.case else [])
        try:
            await self._repeat(trial, enough)
        finally:  # the budget may end here
            if trial.failures:
                fault.case, fault.runs = case, trial.runs
        return bool(trial.failures)

    async def _reduce(self, fault: Fault, rivals: int) -> None:
        self._tell(f"shrinking {fault.symptom.rule}")
        now = anyio.current_time()
        until = now + (self._deadline - now) / (rivals + 1)
        fresh = False
        while True:
            tries = 1 if fault.steady else min(MAX_TRIES, math.ceil(2 * len(fault.runs) / len(fault.failures)))
            case, minimal = await self._shrink(fault, tries, fresh, until)
            if self._explained(fault.symptom, case):
                self._faults.remove(fault)
                return
            if await self._adopt(fault, case, RUNS):
                fault.minimal = minimal and (fault.steady or tries > 1)
                if fault.minimal or not minimal:
                    break
            elif fresh:
                break
            else:  # the smaller case failed only because of state left in a reused process
                fresh = True
        self._faults = [old for old in self._faults if old is fault or not fault.explains(old.symptom, old.case)]
        fault.settled = True
        self._tell(f"found {fault.symptom.rule}: {render(self._space, fault.case)['title']}")

    async def _shrink(self, fault: Fault, tries: int, fresh: bool, until: float) -> tuple[Case, bool]:
        """The smallest case that was seen to fail, and whether every further cut was tried.

        A play takes seconds and may be a race, so cuts are tried side by side, and again.
        """
        case = fault.case
        tried: set[Case] = set()
        while waiting := [cut for cut in self._space.smaller(case) if cut not in tried and self._playable(cut)]:
            if anyio.current_time() >= until:
                return case, False
            group = waiting[: self._pool.width]
            for _ in range(tries):
                plays: list[Play] = []
                await self._pool.play_all(group, fresh, plays)
                failing = [play.case for play in plays if fault.symptom in play.symptoms]
                if failing or anyio.current_time() >= until:
                    break
            tried.update(group)
            case = min(failing, key=group.index, default=case)
        return case, True
