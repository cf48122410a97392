"""What a run will do: which scenarios, how often and in how many workers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..drivers.target import AnyTarget
from ..scenario import Scenario

LIGHT_START = 0.5
"""A subject whose start takes less CPU than this, in seconds, spends most of a scenario waiting."""
WORKERS_PER_CORE = 3
REUSING_PER_CORE = 2
"""A heavy subject that is reused mostly waits too, but each worker must have a job for each second of its start."""
MAX_WORKERS = 16
JOBS_PER_WORKER = 2
"""With fewer jobs than this, a further worker would not earn the cost of its start."""


class Job(NamedTuple):
    scenario: Scenario
    repeat: int


@dataclass(frozen=True)
class Plan:
    """It is sent to the workers, so it holds only plain data."""

    target: AnyTarget
    jobs: tuple[Job, ...]
    workers: int
    """1 plays every job in the calling process."""
    reusing: bool
    """Whether each worker keeps its agent for the next job."""


def shard_of(scenarios: Sequence[Scenario], shard: tuple[int, int] | None) -> list[Scenario]:
    """Deal the scenarios out by name, so that every machine agrees and each shard gets some of every group."""
    index, total = shard or (1, 1)
    return sorted(scenarios, key=lambda scenario: scenario.name)[index - 1 :: total]


def make_plan(target: AnyTarget, scenarios: Sequence[Scenario], start_cpu: float) -> Plan:
    settings = target.settings
    jobs = [Job(scenario, repeat) for repeat in range(settings.repeat) for scenario in scenarios]
    reusing = settings.reuse_process and not settings.keep_scratch and target.profile.side == "agent"
    if reusing:
        jobs.sort(key=lambda job: job.scenario.reuse_order)
    workers = settings.workers or default_workers(len(jobs), start_cpu, _cores(), reusing)
    return Plan(target, tuple(jobs), max(1, min(workers, len(jobs))), reusing)


def default_workers(jobs: int, start_cpu: float, cores: int, reusing: bool = False) -> int:
    heavy = REUSING_PER_CORE if reusing and jobs >= REUSING_PER_CORE * cores * start_cpu else 1
    fed = cores * (WORKERS_PER_CORE if start_cpu < LIGHT_START else heavy)
    return max(1, min(fed, MAX_WORKERS, jobs // JOBS_PER_WORKER))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
