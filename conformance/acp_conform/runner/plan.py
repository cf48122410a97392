"""What a run will do: which scenarios, how often, in what order and in how many workers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..drivers.target import Target
from ..scenario import Scenario

LIGHT_START = 0.5
"""A subject whose start takes less CPU than this, in seconds, spends most of a scenario waiting."""
WORKERS_PER_CORE = 3
MAX_WORKERS = 16
JOBS_PER_WORKER = 2
"""With fewer jobs than this, a further worker would not earn the cost of its start."""


class Job(NamedTuple):
    scenario: Scenario
    repeat: int


@dataclass(frozen=True)
class Plan:
    """It is sent to the workers, so it holds only plain data."""

    target: Target
    jobs: tuple[Job, ...]
    workers: int
    """1 plays every job in the calling process."""


def shard_of(scenarios: Sequence[Scenario], shard: tuple[int, int] | None) -> list[Scenario]:
    """Deal the scenarios out by name, so that every machine agrees and each shard gets some of every group."""
    index, total = shard or (1, 1)
    return sorted(scenarios, key=lambda scenario: scenario.name)[index - 1 :: total]


def make_plan(target: Target, scenarios: Sequence[Scenario], start_cpu: float) -> Plan:
    settings = target.settings
    jobs = tuple(Job(scenario, repeat) for repeat in range(settings.repeat) for scenario in scenarios)
    workers = settings.workers or default_workers(len(jobs), start_cpu, _cores())
    return Plan(target, jobs, max(1, min(workers, len(jobs))))


def default_workers(jobs: int, start_cpu: float, cores: int) -> int:
    fed = cores * WORKERS_PER_CORE if start_cpu < LIGHT_START else cores
    return max(1, min(fed, MAX_WORKERS, jobs // JOBS_PER_WORKER))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
