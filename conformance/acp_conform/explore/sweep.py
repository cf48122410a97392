"""The sweep: one fixed case for each boundary of a rich turn. Some of them also show what the subject can do."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio

from .pool import Play, shortfall
from .space import Point, Space

OUT_OF_TIME = "The budget ran out before the sweep had finished. Raise --budget."


@dataclass
class Sweep:
    space: Space
    abilities: set[str]
    points: list[Point]
    plays: dict[str, Play] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """The points that the subject does not have, and why."""

    async def run(self, play: Callable[[Point], Awaitable[Play]]) -> None:
        """A point waits for those that prove what it needs."""
        proofs = {point.proves: anyio.Event() for point in self.points if point.proves}

        async def view(point: Point) -> None:
            needs = self.space.needs(point.case) - {point.proves}
            for ability in needs & proofs.keys():
                await proofs[ability].wait()
            if lacking := [words for name, words in self.space.abilities.items() if name in needs - self.abilities]:
                self.skipped[point.name] = lacking[0]
            else:
                self._take(point, await play(point))
            if point.proves:
                proofs[point.proves].set()

        async with anyio.create_task_group() as tasks:
            for point in sorted(self.points, key=lambda point: not point.proves):
                tasks.start_soon(view, point)

    def _take(self, point: Point, play: Play) -> None:
        short = shortfall(play, self.space)
        if short and not play.symptoms and (point.proves or short[0] == "not_applicable"):
            self.skipped[point.name] = self.space.abilities[point.proves] if point.proves else _clause(short[1])
            return
        self.plays[point.name] = play
        if point.proves and not short:
            self.abilities.add(point.proves)

    @property
    def failing(self) -> dict[str, Play]:
        plays = ((point.name, self.plays.get(point.name)) for point in self.points)
        return {name: play for name, play in plays if play and play.symptoms}

    @property
    def missed(self) -> dict[str, str]:
        """The points that should have been covered and were not, and why."""
        missed = {}
        for point in self.points:
            play = self.plays.get(point.name)
            if play is None and point.name not in self.skipped:
                missed[point.name] = OUT_OF_TIME
            elif play and not play.symptoms and (short := shortfall(play, self.space)):
                missed[point.name] = short[1]
        return missed

    @property
    def covered(self) -> int:
        return len(self.points) - len(self.skipped) - len(self.missed)


def _clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:].rstrip(".")
