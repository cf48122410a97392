"""Writes a case's trace while it runs, keeps its history up to date, and lets a driver wait on that history."""

import copy
import json
import math
import time
from collections.abc import Awaitable, Callable

import anyio

from .. import __version__, trace
from ..history import Fold
from ..scenario import Scenario
from ..trace import io as trace_io
from ..trace.facts import Observed, RunSettings
from ..trace.records import Awaited, Header, Limit, Record, Skip, SkipVerdict, TraceEnd, Wait
from .deadlines import Deadline

MAX_TRACE_BYTES = 32 * 1024 * 1024
VALUE_BYTES = 16
"""What each JSON value counts for, beyond its text: the history may keep it, at many times that size."""
MAX_TRACE_LINES = 100_000
TICK = 0.05
"""How often a wait looks at what cannot wake it, such as the process table."""
LOOK_EVERY = 0.5
"""How often a wait calls its `look`."""


class CaseStopped(Exception):
    """The case cannot go on. `verdict` is what its promised rules get; None if the rules will explain it."""

    def __init__(self, verdict: SkipVerdict | None = None, reason: str = "", cause: str | None = None) -> None:
        super().__init__(reason)
        self.verdict = verdict
        self.reason = reason
        self.cause = cause


class Recorder:
    def __init__(self, scenario: Scenario, protocol: int, settings: RunSettings, observes: Observed) -> None:
        self.lines: list[str] = []
        self.poll: Callable[[], None] = lambda: None
        """Called on every tick of a wait, to record what has to be looked for."""
        self.run_delays: Callable[[], dict[str, float]] = dict
        """How long each of the subject's threads has waited for a processor."""
        self.starved = False
        """Whether the last wait ended before the subject had had its time."""
        self._fold = Fold()
        self.history = self._fold.history
        self._began = time.monotonic()
        self._size = 0
        self._closed = False
        self._changed = anyio.Event()
        header = Header(
            format=trace.FORMAT,
            tool=__version__,
            scenario=scenario.id,
            variant=scenario.variant,
            title=scenario.title,
            side=scenario.side,
            protocol=protocol,
            exercises=list(scenario.exercises),
            racy=scenario.racy or None,
            settings=settings,
            observes=observes,
        )
        self.add(header)

    @property
    def over_limit(self) -> bool:
        return Limit in self.history.by_type

    def now(self) -> float:
        return round(time.monotonic() - self._began, 4)

    def add(self, entry: Record | trace.Line) -> None:
        """Append a record or a wire line, timed now unless it has a `t`. After a limit, only the end is taken."""
        if self._closed or (self.over_limit and not isinstance(entry, TraceEnd)):
            return
        record = {"t": self.now(), **(entry.to_json() if isinstance(entry, Record) else entry)}
        self.lines.append(trace_io.dumps(record))
        self._size += len(self.lines[-1]) + VALUE_BYTES * sum(map(self.lines[-1].count, ",[{"))
        self._fold.feed(len(self.lines), record)
        if (self._size > MAX_TRACE_BYTES or len(self.lines) > MAX_TRACE_LINES) and not self.over_limit:
            self._size, reason = 0, f"the trace is over {MAX_TRACE_BYTES // 2**20} MiB or {MAX_TRACE_LINES} lines"
            self.add(Limit(reason))
        self.wake()

    def close(self) -> None:
        """Write the end record, and take nothing after it."""
        self.add(TraceEnd())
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
            raise CaseStopped

    async def until(
        self,
        condition: Callable[[], object],
        seconds: float,
        awaited: Awaited | None = None,
        *,
        turn: str | None = None,
        conn: int | str | None = None,
        line: int | None = None,
        look: Callable[[], Awaitable[None]] | None = None,
    ) -> bool:
        """Wait until the condition holds, by the clock of `deadlines`. A miss is recorded if `awaited` names it.

        `look` is a costly way to learn more, such as a status command. Its time is not the subject's.
        """
        deadline = Deadline(seconds, self.run_delays, TICK)
        polled = looked = -math.inf
        expired = self.starved = False
        while True:
            if look and (expired or time.monotonic() - looked >= LOOK_EVERY):
                with deadline.paused():
                    await look()
                looked = time.monotonic()
            if expired or time.monotonic() - polled >= TICK:
                self.poll()
                polled = time.monotonic()
            self.check_limit()
            if condition():
                return True
            if expired:
                break
            left = deadline.left()
            if expired := left <= TICK / 5:
                await anyio.sleep(TICK / 5)  # so that what is already in the pipes is read
                continue
            self._changed = anyio.Event()
            with anyio.move_on_after(min(TICK, left)):
                await self._changed.wait()
        self.starved = deadline.starved
        if awaited:
            self.add(Wait(awaited, seconds, met=False, starved=self.starved, turn=turn, conn=conn, line=line))
        return False

    async def watch(self, seconds: float) -> None:
        """Keep recording for a while, as a proof of silence."""
        await self.until(lambda: False, seconds)
        self.add(Wait("silence", seconds, met=True))

    def stopped(self, stop: CaseStopped) -> None:
        if stop.verdict:
            self.add(Skip(stop.verdict, stop.reason, stop.cause))
