"""Holds back a result that may not be the subject's doing, and plays its scenario again: alone, in a fresh process.

A worker states its `doubts` in the job's result. Such a job waits until all the others are over. If the doubts come
back, the first result stands. Otherwise the second is reported, with a note that points to the first one's trace.

A difference from a snapshot waits too. It counts only if it comes back in every replay, and otherwise it `varies`.
"""

from collections import Counter

from .execute import Deliver, execute
from .plan import Job, Plan
from .worker import JobResult, worker

ENOUGH = 3
"""Once the same doubts have come back this often, and always, they are the subject's. A replay may cost a timeout."""
REPLAYS = 4
"""How often a difference must come back. One that is the same in many scenarios need do so only in the first."""


def execute_and_confirm(plan: Plan, deliver: Deliver) -> None:
    """As `execute`, but each result that is delivered has been confirmed if it needed to be."""
    doubted: list[tuple[Job, JobResult]] = []
    going_on = True

    def sort(job: Job, done: JobResult) -> bool:
        nonlocal going_on
        if (done.doubts and plan.workers > 1) or _changes(done):
            doubted.append((job, done))
        else:
            going_on = deliver(job, done)
        return going_on

    execute(plan, sort)
    confirmed: Counter[frozenset[str]] = Counter()
    refuted: set[frozenset[str]] = set()
    came_back: Counter[tuple[str, str]] = Counter()
    varied: set[tuple[str, str]] = set()
    for job, first in sorted(doubted, key=lambda pair: plan.jobs.index(pair[0])):
        if not going_on:
            return
        stands = first
        if first.doubts and plan.workers > 1 and (confirmed[first.doubts] < ENOUGH or first.doubts in refuted):
            stands = _play_again(plan, job, first)
            if stands is first:
                confirmed[first.doubts] += 1
            else:
                refuted.add(first.doubts)
        for _ in range(REPLAYS):
            if all(came_back[change] >= REPLAYS and change not in varied for change in _changes(stands)):
                break
            varied |= _replay_for_changes(plan, job, stands)
            came_back.update(_changes(stands))
        going_on = deliver(job, stands)


def _changes(done: JobResult) -> set[tuple[str, str]]:
    counted = (each for each in done.result.changes if each.standing == "changed" and each.how != "unrecorded")
    return {(each.label, each.how) for each in counted}


def _replay_for_changes(plan: Plan, job: Job, first: JobResult) -> set[tuple[str, str]]:
    """Marks the differences that do not come back, and gives them."""
    with worker(plan.target) as alone:
        second = alone.play(*job)
    _discard_trace(plan, second)
    gone = _changes(first) - _changes(second)
    for each in first.result.changes:
        each.standing = "varies" if (each.label, each.how) in gone else each.standing
    return gone


def _discard_trace(plan: Plan, done: JobResult) -> None:
    if trace := done.result.runs[0].trace:
        (plan.target.cwd / trace).unlink(missing_ok=True)


def _play_again(plan: Plan, job: Job, first: JobResult) -> JobResult:
    with worker(plan.target) as alone:
        second = alone.play(*job)
    if gone := first.doubts - second.doubts:
        trace = first.result.runs[0].trace
        seen = f"{', '.join(sorted(gone))} in {job.scenario.name}{f' ({trace})' if trace else ''}"
        return second._replace(note=f"Seen beside other workers but not alone, so not reported: {seen}.")
    _discard_trace(plan, second)
    return first
