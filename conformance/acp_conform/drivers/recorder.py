"""Writes a case's trace while it runs, keeps its history up to date, and lets a driver wait on that history."""

import copy
import json
import time
from collections.abc import Callable
from typing import Any

import anyio

from .. import __version__, trace
from ..history import Fold
from ..scenario import Scenario
from .fairness import Allowance

MAX_TRACE_BYTES = 32 * 1024 * 1024
VALUE_BYTES = 16
"""What each JSON value counts for, beyond its text: the history may keep it, at many times that size."""
MAX_TRACE_LINES = 100_000
TICK = 0.05
"""How often a wait looks at what cannot wake it, such as the process table."""
STARVED = 0.25
"""The share of a wait that the harness may lose to other work before a missed deadline proves nothing."""


class Stop(Exception):
    """The case cannot go on. `verdict` is what its promised rules get; None if the rules will explain it."""

    def __init__(self, verdict: str | None = None, reason: str = "") -> None:
        super().__init__(reason)
        self.verdict = verdict
        self.reason = reason


class Recorder:
    def __init__(self, scenario: Scenario, protocol: int, settings: dict[str, Any], observes: dict[str, Any]) -> None:
        self.lines: list[str] = []
        self.poll: Callable[[], None] = lambda: None
        """Called on every tick of a wait, to record what has to be looked for."""
        self.run_delays: Callable[[], dict[str, float]] = dict
        """How long each of the subject's threads has waited for a processor."""
        self._fold = Fold()
        self.history = self._fold.history
        self._began = time.monotonic()
        self._size = 0
        self._closed = False
        self._changed = anyio.Event()
        self.note(
            "header",
            format=trace.FORMAT,
            tool=__version__,
            scenario=scenario.id,
            variant=scenario.variant,
            title=scenario.title,
            side=scenario.side,
            protocol=protocol,
            exercises=list(scenario.exercises),
            settings=settings,
            observes=observes,
        )

    @property
    def over_limit(self) -> bool:
        return "limit" in self.history.notes

    def now(self) -> float:
        return round(time.monotonic() - self._began, 4)

    def add(self, record: trace.Record) -> None:
        """Append a record, timed now unless it has a `t`. After a limit, only the end record is taken."""
        if self._closed or (self.over_limit and record.get("kind") != "end"):
            return
        record = {"t": self.now(), **record}
        self.lines.append(trace.dumps(record))
        self._size += len(self.lines[-1]) + VALUE_BYTES * sum(map(self.lines[-1].count, ",[{"))
        self._fold.feed(len(self.lines), record)
        if (self._size > MAX_TRACE_BYTES or len(self.lines) > MAX_TRACE_LINES) and not self.over_limit:
            self._size, reason = 0, f"the trace is over {MAX_TRACE_BYTES // 2**20} MiB or {MAX_TRACE_LINES} lines"
            self.note("limit", reason=reason)
        self.wake()

    def note(self, kind: str, /, **fields: Any) -> None:
        self.add({"kind": kind, **fields})

    def close(self) -> None:
        """Write the end record, and take nothing after it."""
        self.note("end")
        self._closed = True

    def closed_copy(self) -> "Recorder":
        """The trace so far, ended. What this one takes from now on is off the record."""
        twin = copy.copy(self)
        twin.lines, twin._fold = list(self.lines), Fold()
        twin.history = twin._fold.history
        for number, line in enumerate(twin.lines, 1):
            twin._fold.feed(number, json.loads(line))
        twin.close()
        return twin

    def wake(self) -> None:
        """Make the current wait look again."""
        self._changed.set()

    def check_limit(self) -> None:
        if self.over_limit:
            raise Stop

    async def until(
        self, condition: Callable[[], object], seconds: float, awaited: str | None = None, **about: Any
    ) -> bool:
        """Wait until the condition holds. If it is named, a miss is recorded, with whether a side was starved.

        Time in which the subject was ready to run, but had no processor, is added to the wait.
        """
        began, lost, polled = time.monotonic(), 0.0, 0.0
        allowance = Allowance(seconds, self.run_delays)
        last_look = False
        while True:
            if (now := time.monotonic()) - polled >= TICK or last_look:
                self.poll()
                polled = now
            self.check_limit()
            if condition():
                return True
            if last_look:
                break
            # One more tick follows the deadline, so that what is already in the pipes is read.
            left = allowance.left(now - began)
            last_look = left <= 0
            self._changed = anyio.Event()
            with anyio.move_on_after(TICK / 5 if last_look else min(TICK, left)):
                await (anyio.sleep_forever() if last_look else self._changed.wait())
            lost += max(0.0, time.monotonic() - now - 2 * TICK)
        if awaited:
            starved = allowance.starved or lost > STARVED * max(seconds, 1.0)
            self.note("wait", **{"for": awaited}, **about, seconds=seconds, met=False, starved=starved)
        return False

    async def watch(self, seconds: float) -> None:
        """Keep recording for a while, as a proof of silence."""
        await self.until(lambda: False, seconds)
        self.note("wait", **{"for": "silence"}, seconds=seconds, met=True)

    def stopped(self, stop: Stop) -> None:
        if stop.verdict:
            self.note("skip", verdict=stop.verdict, reason=stop.reason)
