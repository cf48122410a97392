"""Sorts scenarios by what they do to a process, so that `--reuse-process` can start few."""

from collections.abc import Sequence
from enum import Enum, auto

from ..scenario import Scenario
from ..scenario.agent import prompts
from ..scenario.client import steps_of


class Wear(Enum):
    """What a scenario does to a shared process."""

    NONE = auto()
    REPLACES = auto()
    ENDS = auto()
    STARTS_ITS_OWN = auto()


def wear(scenario: Scenario) -> Wear:
    steps = [name for name, _ in steps_of(scenario.body, scenario.variant)]
    if steps[:1] in (["start"], ["initialize"]):
        return Wear.STARTS_ITS_OWN
    if "restart" in steps:
        return Wear.REPLACES
    return Wear.ENDS if {"close_stdin", "garbage"} & set(steps) else Wear.NONE


def by_wear(scenarios: Sequence[Scenario]) -> dict[Wear, list[int]]:
    """The scenarios' indexes. Short ones go first, to show early what a later start could confirm."""
    groups: dict[Wear, list[int]] = {kind: [] for kind in Wear}
    for index in sorted(range(len(scenarios)), key=lambda index: _length(scenarios[index])):
        groups[wear(scenarios[index])].append(index)
    return groups


def _length(scenario: Scenario) -> tuple[int, int]:
    return len(list(prompts(scenario.body))), len(scenario.body["steps"])
