"""Tells which faults the baseline lists. It names scenarios, so they are played to learn how they fail."""

from typing import NamedTuple

from .. import files
from .. import scenario as scenarios
from ..errors import ConformError
from ..results import baseline
from ..results.model import Key
from ..scenario import Scenario, built_in_names
from .pool import Play, Pool, Symptom
from .saving import case_in
from .space import Case

FLAKY_PLAYS = 12


class Listed(NamedTuple):
    """A listed scenario that has failed in this run."""

    play: Play
    symptom: Symptom
    case: Case
    """Empty unless `explore` wrote the scenario. One that it did not write stands for every case with its symptom."""


class Known:
    def __init__(self, pool: Pool) -> None:
        self.met: list[Listed] = []
        self.unplayable: dict[str, str] = {}
        """The listed scenarios that could not be loaded, and why."""
        path = pool.target.settings.baseline
        entries = baseline.by_scenario(baseline.load(path), built_in_names) if path and files.holds_data(path) else {}
        ours = (pool.target.settings.protocol, pool.space.side)
        listed = ((key, section) for key, section in entries.items() if (key.protocol, key.side) == ours)
        self._waiting = {key: section for key, section in listed if section != "inconclusive"}
        self._pool = pool

    def explains(self, symptom: Symptom, case: Case) -> bool:
        return any(listed.symptom == symptom and self._pool.space.contains(case, listed.case) for listed in self.met)

    async def consult(self, symptom: Symptom, case: Case) -> None:
        """Play what is listed under the symptom's rule, until one scenario explains the case."""
        for key in [key for key in self._waiting if key.rule == symptom.rule]:
            if self.explains(symptom, case):
                return
            plays = FLAKY_PLAYS if self._waiting.pop(key) == "flaky" else 1
            try:
                found = scenarios.select([key.scenario], self._pool.space.side, key.protocol)
            except ConformError as error:
                self.unplayable[key.scenario] = str(error)
            else:
                await self._learn(found[0], key, plays)

    async def _learn(self, scenario: Scenario, key: Key, plays: int) -> None:
        case = (scenario.path and case_in(scenario.path, self._pool.space)) or ()
        for _ in range(plays):
            play = await self._pool.replay(scenario)
            for check in play.checks:
                if (check.rule, check.outcome) == (key.rule, "violated") and key.cause in (
                    baseline.ANY_CAUSE,
                    check.cause,
                ):
                    self.met.append(Listed(play, Symptom(check.rule, check.message), case))
                    return
