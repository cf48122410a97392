"""Holds back a result that may not be the subject's doing, and plays its scenario again: alone, in a fresh process.

A worker states its `doubts` in the job's result. Such a job waits until all the others are over. If the doubts come
back, the first result stands. Otherwise the second is reported, with a note that points to the first one's trace.

A difference from a snapshot waits too. It counts only if the replays agree on it, and otherwise it `varies`.
It is replayed alone and then side by side, since a race may always go one way on an idle machine.
"""

from collections import Counter
from collections.abc import Hashable

from ..drivers.target import AnyTarget
from ..results.snapshot import Difference, agreed
from .execute import Deliver, execute
from .plan import Job, Plan
from .snapshots import Snapshots
from .worker import JobResult, worker

ENOUGH = 3
"""Once the same doubts have come back this often, and always, they are the subject's. A replay may cost a timeout."""
REPLAYS = 4
"""The replays side by side. A difference that is the same in many scenarios is replayed only in the first."""


def execute_and_confirm(plan: Plan, deliver: Deliver) -> None:
    """As `execute`, but each result that is delivered has been confirmed if it needed to be."""
    doubted: list[tuple[Job, JobResult]] = []

    def sort(job: Job, done: JobResult) -> bool:
        if (done.doubts and plan.workers > 1) or _changes(done.result.changes):
            doubted.append((job, done))
            return True
        return deliver(job, done)

    if not execute(plan, sort):
        return
    confirmation = Confirmation(plan.target, plan.workers)
    for job, first in sorted(doubted, key=lambda pair: plan.jobs.index(pair[0])):
        stands = confirmation.replay_doubts(job, first) if plan.workers > 1 else first
        confirmation.replay_changes(job, stands)
        if not deliver(job, stands):
            return


def _changes(found: list[Difference]) -> set[tuple[str, str]]:
    return {(each.label, each.how) for each in found if each.standing == "changed" and each.how != "unrecorded"}


class Confirmation:
    """It remembers what has come back, so that one cause in many scenarios is not replayed in them all."""

    def __init__(self, target: AnyTarget, workers: int = 1) -> None:
        self._target, self._workers = target, workers
        self._came_back: Counter[Hashable] = Counter()
        self._refuted: set[Hashable] = set()

    def replay_doubts(self, job: Job, first: JobResult) -> JobResult:
        """The result that stands."""
        if not first.doubts or self._is_settled(first.doubts, ENOUGH):
            return first
        (second,) = self._play(job, 1)
        if gone := first.doubts - second.doubts:
            self._refuted.add(first.doubts)
            trace = first.result.runs[0].trace
            seen = f"{', '.join(sorted(gone))} in {job.scenario.name}{f' ({trace})' if trace else ''}"
            return second._replace(note=f"It varies: seen beside other workers but not alone, so not counted: {seen}.")
        self._came_back[first.doubts] += 1
        self._discard_trace(second)
        return first

    def replay_changes(self, job: Job, first: JobResult) -> None:
        """Marks the differences that are gone once all that varies among the plays is masked, as in an update."""
        result, settings = first.result, self._target.settings
        for times in (1, REPLAYS):
            if all(self._is_settled(change, REPLAYS) for change in _changes(result.changes)):
                return
            for second in self._play(job, times):
                self._discard_trace(second)
                result.behaviour = agreed(result.behaviour, second.result.behaviour or {})
                left = Snapshots(self._target.cwd / str(settings.snapshots), settings).differences(result)
                self._refuted |= (gone := _changes(result.changes) - _changes(left))
                for each in result.changes:
                    each.standing = "varies" if (each.label, each.how) in gone else each.standing
                self._came_back.update(_changes(result.changes))

    def _is_settled(self, what: Hashable, enough: int) -> bool:
        return self._came_back[what] >= enough and what not in self._refuted

    def _play(self, job: Job, times: int) -> list[JobResult]:
        played: list[JobResult] = []

        def collect(_: Job, done: JobResult) -> bool:
            played.append(done)
            return True

        if (workers := min(times, self._workers)) > 1:
            execute(Plan(self._target, (job,) * times, workers, reusing=False), collect)
        else:  # without pytest, inside which this may be running
            with worker(self._target) as alone:
                played += [alone.play(*job) for _ in range(times)]
        return played

    def _discard_trace(self, done: JobResult) -> None:
        if trace := done.result.runs[0].trace:
            (self._target.cwd / trace).unlink(missing_ok=True)
