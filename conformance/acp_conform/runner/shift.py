"""One worker's part in a `--reuse-process` run. It takes whichever job suits the process that it has.

A finding in a reused process may be an earlier case's doing, so only a fresh process can confirm it. A failure is
played again at once. A warning waits until some worker has to start a process anyway.
"""

from collections.abc import Iterator
from itertools import chain, islice

from ..drivers.agent.sharing import NOTHING, offer_of
from ..drivers.recorder import Recorder
from ..results.model import Check, result_of
from .board import Board, Doubt
from .outcome import conclude
from .plan import Plan
from .reuse import Batch, sort_jobs
from .worker import Played, Player

Reports = Iterator[tuple[int, Played]]
"""Results, each with the index of its job."""


class Shift:
    def __init__(self, plan: Plan, player: Player) -> None:
        assert plan.target.scratch
        self._plan = plan
        self._player = player
        self._board = Board(plan.target.scratch / "board")
        groups = sort_jobs(plan.jobs)
        last = list(islice(self._claims(groups.ending), 1))  # set aside, to use up this worker's last process
        self._shared = chain(self._claims(groups.plain + groups.ending + groups.restarting), last)
        self._apart = self._claims(groups.apart)
        self._held: list[tuple[Doubt, Recorder]] = []
        """Jobs that were played here, and wait for a fresh process to draw their warnings."""

    def work(self) -> Reports:
        """Play until nothing is left. Between them, the workers report each job once."""
        leads = self._board.claim("lead")  # it goes straight to the shared jobs, to find what the others can confirm
        while True:
            idle = not self._player.serves(NOTHING)
            batches = chain(self._apart, self._shared) if idle and not leads else chain(self._shared, self._apart)
            if idle and (doubt := self._board.take()):
                yield self._replay(doubt)
            elif batch := next(batches, None):
                for job in batch:
                    yield from self._play(job)
            elif doubt := self._board.take() or self._take_held():
                yield self._replay(doubt)
            elif not self._held:
                return
            yield from self._release()

    def _claims(self, batches: list[Batch]) -> Iterator[Batch]:
        return (batch for batch in batches if self._board.claim(f"batch-{batch[0]}"))

    def _play(self, job: int) -> Reports:
        scenario = self._plan.jobs[job].scenario
        reused = self._player.serves(offer_of(scenario))
        recorder = self._player.share(scenario, fresh=not reused)
        found = self._findings(recorder)
        if not reused:
            self._board.confirm(found)
        doubt = Doubt(job, [check for check in found if not self._board.is_confirmed(check)])
        # A scenario that was skipped has no connection: the process had no part in it.
        if not (reused and doubt.checks and recorder.history.connections):
            yield self._report(job, recorder)
        elif any(check.verdict != "warn" for check in doubt.checks):
            yield self._replay(doubt)
        else:
            self._held.append((doubt, recorder))
            self._board.post(doubt)

    def _replay(self, doubt: Doubt) -> tuple[int, Played]:
        recorder = self._player.share(self._plan.jobs[doubt.job].scenario, fresh=True)
        found = self._findings(recorder)
        self._board.confirm(found)
        unconfirmed = {check.rule for check in doubt.checks} - {check.rule for check in found}
        return self._report(doubt.job, recorder, tuple(sorted(unconfirmed)))

    def _take_held(self) -> Doubt | None:
        while self._held and not self._board.is_settled(self._held[0][0]):
            doubt, _ = self._held.pop(0)
            if self._board.adopt(doubt):
                return doubt
        return None

    def _release(self) -> Reports:
        """Report the held jobs whose warnings a fresh process has drawn since."""
        held, self._held = self._held, []
        for doubt, recorder in held:
            if not self._board.is_settled(doubt):
                self._held.append((doubt, recorder))
            elif self._board.adopt(doubt):
                yield self._report(doubt.job, recorder)

    def _report(self, job: int, recorder: Recorder, unconfirmed: tuple[str, ...] = ()) -> tuple[int, Played]:
        scenario, repeat = self._plan.jobs[job]
        return job, Played(conclude(recorder, scenario, self._plan.target, repeat), unconfirmed)

    def _findings(self, recorder: Recorder) -> list[Check]:
        checks = result_of(recorder.history, self._plan.target.settings.policy).checks
        return [check for check in checks if check.is_finding]
