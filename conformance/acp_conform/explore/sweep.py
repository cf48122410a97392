"""The sweep: one fixed case for each boundary of a rich turn. Some of them also show what the subject can do."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import cast, get_args

import anyio

from ..drivers.target import AgentTarget, AnyTarget, ClientTarget
from ..errors import ConformError
from ..history.capabilities import supports
from ..scenario.base import SessionMethod
from .pool import Play
from .space import Case, Point, Space

OUT_OF_TIME = "The budget ran out before the sweep had finished. Raise --budget."


@dataclass
class Sweep:
    space: Space
    abilities: set[str]
    plays: dict[str, Play] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """The points that the subject does not have, and why."""

    async def run(self, play: Callable[[Case, str], Awaitable[Play]]) -> None:
        """A point waits for those that prove what it needs."""
        proofs = {point.proves: anyio.Event() for point in self.space.points if point.proves}

        async def view(point: Point) -> None:
            needs = self.space.needs(point.case) - {point.proves}
            for ability in needs & proofs.keys():
                await proofs[ability].wait()
            if lacking := [words for name, words in self.space.abilities.items() if name in needs - self.abilities]:
                self.skipped[point.name] = lacking[0]
            else:
                self._take(point, await play(point.case, f"explore/sweep/{point.name}"))
            if point.proves:
                proofs[point.proves].set()

        async with anyio.create_task_group() as tasks:
            for point in sorted(self.space.points, key=lambda point: not point.proves):
                tasks.start_soon(view, point)

    def allows(self, case: Case) -> bool:
        return self.space.needs(case) <= self.abilities

    def _take(self, point: Point, play: Play) -> None:
        short = play.shortfall
        if short and not play.symptoms and (point.proves or short.outcome == "not_applicable"):
            clause = short.message[:1].lower() + short.message[1:].rstrip(".")
            self.skipped[point.name] = self.space.abilities[point.proves] if point.proves else clause
            return
        self.plays[point.name] = play
        if point.proves and not short:
            self.abilities.add(point.proves)

    @property
    def failing(self) -> dict[str, Play]:
        plays = ((point.name, self.plays.get(point.name)) for point in self.space.points)
        return {name: play for name, play in plays if play and play.symptoms}

    @property
    def missed(self) -> dict[str, str]:
        """The points that should have been covered and were not, and why."""
        missed = {}
        for point in self.space.points:
            play = self.plays.get(point.name)
            if play is None and point.name not in self.skipped:
                missed[point.name] = OUT_OF_TIME
            elif play and not play.symptoms and (short := play.shortfall):
                missed[point.name] = short.message
        return missed


def abilities_of(target: AnyTarget) -> set[str]:
    """What the warm-up or the profile shows that a subject can do. The sweep finds out the rest."""
    is_agent = target.profile.side == "agent"
    shown = _of_agent(cast(AgentTarget, target)) if is_agent else _of_client(cast(ClientTarget, target))
    return {name for name, able in shown.items() if able}


def _of_agent(target: AgentTarget) -> dict[str, object]:
    facts = target.facts
    if facts.model != "scripted":
        why = {"none": "--no-model was given", "live": "--live was given", "unreached": "the agent never called it"}
        raise ConformError(f"explore steers a turn through the scripted model, and {why[facts.model]}")
    return {
        "streams": facts.streams,
        "tools": facts.tool_latency is not None,
        "asks": facts.asks_permission,
        "processes": facts.processes,
        "usage_optional": facts.usage_optional,
        **{method: supports(facts.initialize_result, method) for method in get_args(SessionMethod)},
    }


def _of_client(target: ClientTarget) -> dict[str, object]:
    facts, profile = target.facts, target.profile.completed()
    if not facts.can_prompt:
        raise ConformError("there is nothing to explore: in the control, the profile's prompt never reached the agent")
    again = facts.can_prompt_again and not profile.takes_one_prompt
    return {"cancel": facts.can_stop, "again": again, "replace": profile.replace, "force_stop": profile.force_stop}
