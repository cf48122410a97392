"""Holds back a result that may not be the subject's doing, and plays its scenario again: alone, in a fresh process.

A worker states its `doubts` in the job's result. Such a job waits until all the others are over. If the doubts come
back, the first result stands. Otherwise the second is reported, with a note that points to the first one's trace.
"""

from collections import Counter

from .execute import Deliver, execute
from .plan import Job, Plan
from .worker import JobResult, worker

ENOUGH = 3
"""Once the same doubts have come back this often, and always, they are the subject's. A replay may cost a timeout."""


def execute_and_confirm(plan: Plan, deliver: Deliver) -> None:
    """As `execute`, but each result that is delivered has been confirmed if it needed to be."""
    doubted: list[tuple[Job, JobResult]] = []
    going_on = True

    def sort(job: Job, done: JobResult) -> bool:
        nonlocal going_on
        if done.doubts and plan.workers > 1:
            doubted.append((job, done))
        else:
            going_on = deliver(job, done)
        return going_on

    execute(plan, sort)
    confirmed: Counter[frozenset[str]] = Counter()
    refuted: set[frozenset[str]] = set()
    for job, first in sorted(doubted, key=lambda pair: plan.jobs.index(pair[0])):
        if not going_on:
            return
        stands = first
        if confirmed[first.doubts] < ENOUGH or first.doubts in refuted:
            stands = _play_again(plan, job, first)
            if stands is first:
                confirmed[first.doubts] += 1
            else:
                refuted.add(first.doubts)
        going_on = deliver(job, stands)


def _play_again(plan: Plan, job: Job, first: JobResult) -> JobResult:
    with worker(plan.target) as alone:
        second = alone.play(*job)
    if gone := first.doubts - second.doubts:
        trace = first.result.runs[0].trace
        seen = f"{', '.join(sorted(gone))} in {job.scenario.name}{f' ({trace})' if trace else ''}"
        return second._replace(note=f"Seen beside other workers but not alone, so not reported: {seen}.")
    if trace := second.result.runs[0].trace:
        (plan.target.cwd / trace).unlink(missing_ok=True)
    return first
