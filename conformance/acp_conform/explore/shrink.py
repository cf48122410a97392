"""Cuts a failing case down. A play takes seconds and may be a race, so cuts are tried side by side, and again."""

from collections.abc import Callable
from dataclasses import dataclass

import anyio

from .pool import Play, Pool, Symptom
from .space import Case, Space


@dataclass
class Shrinker:
    pool: Pool
    space: Space
    playable: Callable[[Case], bool]

    def candidates(self, case: Case) -> list[Case]:
        """The smallest first."""
        tidy = dict.fromkeys(map(self.space.tidy, self.space.reductions(case)))
        size = self.space.size
        return sorted(
            (other for other in tidy if other and size(other) < size(case) and self.playable(other)), key=size
        )

    async def shrink(self, case: Case, symptom: Symptom, tries: int, fresh: bool, until: float) -> tuple[Case, bool]:
        """The smallest case that was seen to fail, and whether every further cut was tried."""
        tried: set[Case] = set()
        while waiting := [other for other in self.candidates(case) if other not in tried]:
            if anyio.current_time() >= until:
                return case, False
            group = waiting[: self.pool.width]
            failing: list[Case] = []
            for _ in range(tries):
                plays: list[Play] = []
                await self.pool.play_all(group, fresh, plays)
                failing = [play.case for play in plays if symptom in play.symptoms]
                if failing or anyio.current_time() >= until:
                    break
            tried.update(group)
            case = min(failing, key=group.index, default=case)
        return case, True
