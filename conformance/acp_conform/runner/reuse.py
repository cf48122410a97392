"""Sorts a plan's jobs by what they do to a process, so that `--reuse-process` can start few."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..drivers.agent.sharing import NOTHING, fails_services, offer_of
from ..scenario import Scenario
from ..scenario.agent import prompts
from ..scenario.client import steps_of
from .plan import Job

Batch = list[int]
"""The indexes of jobs that one worker plays in a row."""


class Sorted(NamedTuple):
    plain: list[Batch]
    ending: list[Batch]
    restarting: list[Batch]
    apart: list[Batch]
    """These cannot use an ordinary process. Those that make the same offer are one batch, and share theirs."""


def sort_jobs(jobs: Sequence[Job]) -> Sorted:
    """Short scenarios go first, to show early what a later start could confirm, and those that spoil a process last."""
    groups = Sorted([], [], [], [])
    apart: dict[object, Batch] = defaultdict(list)
    for index in sorted(range(len(jobs)), key=lambda index: _rank(jobs[index].scenario)):
        scenario, repeat = jobs[index]
        steps = {name for name, _ in steps_of(scenario.body, scenario.variant)}
        if (offer := offer_of(scenario)) != NOTHING:
            apart[(offer, repeat) if offer else index].append(index)
        elif "restart" in steps:
            groups.restarting.append([index])
        else:
            (groups.ending if {"close_stdin", "garbage"} & steps else groups.plain).append([index])
    groups.apart.extend(apart.values())
    return groups


def _rank(scenario: Scenario) -> tuple[bool, int, int]:
    names_server = any(name == "open" and "mcp" in step for name, step in steps_of(scenario.body, scenario.variant))
    return names_server or fails_services(scenario), len(list(prompts(scenario.body))), len(scenario.body["steps"])
