"""Plays scenarios one after another, for synchronous callers: each on its own subject, or on an agent that is kept.

In a process that is kept, a finding may be the doing of an earlier scenario. So the scenario is played again at once
in a fresh process, and that run is the one reported. A warning needs this only the first time, and a failure that the
baseline lists for the scenario never does. So it is the other way round, if a listed one does not show.

What a baseline lists as exercised is lost only if it stays away in fresh processes too.
"""

import contextlib
import hashlib
import importlib
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from anyio.from_thread import BlockingPortal, start_blocking_portal

from .. import files
from ..drivers.recorder import Recorder
from ..drivers.target import AnyTarget, Driver, Subject
from ..history import History
from ..history.proofs import failure_of, interrupted
from ..results import baseline
from ..results.model import Check, Run, ScenarioResult, SubjectInfo, result_of
from ..scenario import Scenario, built_in_names
from ..trace import Side
from ..trace.records import ProcessStarted, Skip
from .network import namespace
from .outcome import conclude

LOSS_REPLAYS = 4
"""How often a reason for lost coverage must come back, in one scenario or over several, before it is believed."""


class JobResult(NamedTuple):
    result: ScenarioResult
    unconfirmed: tuple[str, ...] = ()
    """The rules that drew a finding in a reused process, but not in a fresh one."""
    scratch: Path | None = None
    """With `--keep-scratch`, where the subject's HOME and workspace wait, inside the run's scratch folder."""
    doubts: frozenset[str] = frozenset()
    """The findings that another worker may have caused, and in a gate all that are new: see `confirmation`."""
    note: str | None = None
    """What the user should hear about how this result was reached."""


def driver_for(side: Side) -> Driver:
    return cast(Driver, importlib.import_module(f"..drivers.{side}", __package__))


def _went_wrong_unprovoked(history: History) -> bool:
    """Whether the subject never got to a turn, or an agent's turn erred or hung with no cancel or failure scripted."""
    if not history.turns:
        return bool(history.first(ProcessStarted)) and any(s.verdict == "inconclusive" for s in history.records(Skip))
    for turn in history.turns if history.header.side == "agent" else ():
        erred = turn.end and (turn.end.error is not None or turn.end.stop_reason == "error")
        never_asked = turn.end and history.scripted and not turn.exchanges  # it may have shown its error as a reply
        hung = not turn.end and (turn.timeouts or turn.connection.lost)
        if (erred or never_asked or hung) and not interrupted(turn) and not failure_of(turn):
            return True
    return False


class Worker:
    def __init__(self, target: AnyTarget, portal: BlockingPortal, reuse: bool) -> None:
        self._target, self._portal, self._reuse = target, portal, reuse
        self._driver = driver_for(target.profile.side)
        self._kept: Subject | None = None
        self._lifetime = contextlib.ExitStack()
        path = target.settings.baseline and target.cwd / target.settings.baseline
        self._baseline = baseline.load(path) if path and files.holds_data(path) else None
        self._losses_seen: Counter[str] = Counter()

    def play(self, scenario: Scenario, repeat: int = 0) -> JobResult:
        if repeat or not self._reuse:  # a repeat looks for what varies, also from one start to the next
            target = self._target
            if target.settings.keep_scratch and target.scratch:
                target = replace(target, set_aside=target.scratch / f"aside-{uuid.uuid4().hex}")
            recorder = self._portal.call(self._play_alone, target, scenario)
            return self._conclude(recorder, scenario, repeat)._replace(scratch=target.set_aside)
        doubted: set[str] = set()
        if self._kept and self._kept.serves(scenario):
            recorder = self._portal.call(self._kept.play, scenario)
            checks = self._checks(recorder, scenario)
            doubted = {c.label for c in checks if c.is_finding and not self._is_confirmed(c)}
            in_doubt = doubted or any(check.stale for check in checks)
            if not in_doubt or not recorder.history.connections:  # with no connection, the process had no part in it
                return self._conclude(recorder, scenario, repeat)
        done = self._conclude(self._play_fresh(scenario), scenario, repeat)
        return done._replace(unconfirmed=tuple(sorted(doubted - {c.label for c in done.result.checks if c.is_finding})))

    def retire(self) -> None:
        """End the subject that was kept for the next scenario, if there is one."""
        self._kept = None
        self._lifetime.close()

    def _conclude(self, recorder: Recorder, scenario: Scenario, repeat: int) -> JobResult:
        lost, note = self._losses(recorder, scenario), None
        has_failed = lost and any(c.verdict == "fail" and not c.excused for c in self._checks(recorder, scenario))
        while not has_failed and any(self._losses_seen[reason] < LOSS_REPLAYS for reason in lost.values()):
            again = self._portal.call(self._play_alone, self._target, scenario)
            if back := lost.keys() - (still := self._losses(again, scenario)).keys():
                note = f"Not exercised in every run, so not lost: {', '.join(sorted(back))} in {scenario.name}."
                for reason in lost.values():
                    self._losses_seen[reason] = 0
                recorder, lost = again, {rule: reason for rule, reason in still.items() if rule in lost}
            self._losses_seen.update(set(lost.values()))
        result = conclude(recorder, scenario, self._target, repeat)
        doubts = {f"the loss of {rule}" for rule in lost}
        # A subject whose warm-up went wrong has shown that it needs no help to do so.
        if self._target.warm_up_worked and _went_wrong_unprovoked(recorder.history):
            doubts |= {check.label for check in result.checks if check.is_finding}
        settings = self._target.settings
        is_gate = settings.snapshots and not (settings.update_snapshots or settings.update_baseline)
        if is_gate and self._baseline and settings.repeat == 1 and not settings.fail_fast:
            checks = self._checks(recorder, scenario)
            doubts |= {c.label for c in checks if c.verdict in ("fail", "inconclusive") and not c.excused}
        return JobResult(result, doubts=frozenset(doubts), note=note)

    def _losses(self, recorder: Recorder, scenario: Scenario) -> dict[str, str]:
        """The reason for each rule that is lost, if this playing had a part in it."""
        if not (self._baseline and recorder.history.connections):
            return {}
        result = replace(result_of(recorder.history, self._target.settings.policy), since=scenario.since)
        return {check.rule: check.message for check in baseline.losses(self._baseline, result)}

    async def _play_alone(self, target: AnyTarget, scenario: Scenario) -> Recorder:
        async with self._driver.start(target) as subject:
            return await subject.play(scenario)

    def _play_fresh(self, scenario: Scenario) -> Recorder:
        """Start a subject, and keep it in place of the last."""
        self.retire()
        started = self._portal.wrap_async_context_manager(self._driver.start(self._target, reuse=True))
        self._kept = self._lifetime.enter_context(started)
        recorder = self._portal.call(self._kept.play, scenario)
        for check in (check for check in self._checks(recorder, scenario) if check.is_finding):
            self._confirmation(check).touch()
        return recorder

    def _is_confirmed(self, check: Check) -> bool:
        return check.baseline in ("known", "flaky") or (check.verdict == "warn" and self._confirmation(check).exists())

    def _confirmation(self, check: Check) -> Path:
        """The empty file by which all the workers know that a fresh process has drawn this finding."""
        assert self._target.scratch
        digest = hashlib.sha256(f"{check.label} {check.message}".encode(errors="replace")).hexdigest()
        return self._target.scratch / f"confirmed-{digest}"

    def _checks(self, recorder: Recorder, scenario: Scenario) -> list[Check]:
        result = replace(result_of(recorder.history, self._target.settings.policy), since=scenario.since)
        if self._baseline:
            baseline.apply(self._baseline, Run(SubjectInfo(scenario.side, ""), [result]), built_in_names)
        return result.checks


@contextlib.contextmanager
def event_loop(own_namespace: bool = False) -> Iterator[BlockingPortal]:
    """An event loop in a thread of its own, so that an interrupt reaches its tasks as an orderly cancellation.

    With `own_namespace`, that thread and what it starts have only loopback. The rest of this process keeps its network.
    """
    with start_blocking_portal() as portal:
        try:
            if own_namespace:
                portal.call(namespace.move_thread)
            yield portal
        finally:
            portal.call(portal.stop, True)


@contextlib.contextmanager
def worker(target: AnyTarget, reuse: bool = False) -> Iterator[Worker]:
    with event_loop(target.network.per_thread) as portal:
        current = Worker(target, portal, reuse)
        yield current
        current.retire()
