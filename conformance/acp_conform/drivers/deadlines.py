"""The one clock for every wait. It keeps a busy machine from being taken for a slow subject.

A wait gives its subject a number of seconds. Time in which the subject could not use them does not count: time that
one of its threads spent in the kernel's run queue, and time in which the harness itself was not scheduled, and so read
no pipe. A wait is stretched only so far. If it ends there it is `starved`, and its miss is no proof against anybody.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .process import Tree

SAMPLE_EVERY = 0.2
"""How often the run queue is read, in seconds. Most waits are over before the first reading, and so cost nothing."""
STRETCH, SLACK = 4, 10.0
"""By the wall clock a wait lasts at most this many times its length, and this many seconds more."""


def run_delays(*trees: Tree) -> dict[str, float]:
    """The seconds that each thread has spent ready to run but not running. Only Linux tells."""
    delays = {}
    for process in (process for tree in trees for process in tree.members()):
        with contextlib.suppress(OSError, IndexError):
            for thread in os.listdir(f"/proc/{process.pid}/task"):
                delays[thread] = int(Path(f"/proc/{process.pid}/task/{thread}/schedstat").read_bytes().split()[1]) / 1e9
    return delays


class Deadline:
    def __init__(self, seconds: float, delays: Callable[[], dict[str, float]], tick: float) -> None:
        """`left` is to be called at least once a `tick`. Any longer gap is the harness's own delay."""
        self.starved = False
        self._seconds, self._read_delays, self._tick = seconds, delays, tick
        self._began = self._asked = time.monotonic()
        self._next_sample = self._began + SAMPLE_EVERY / 2
        self._delays: dict[str, float] | None = None
        self._subject_lost = self._harness_lost = 0.0

    def left(self) -> float:
        now = time.monotonic()
        self._harness_lost += max(0.0, now - self._asked - 2 * self._tick)
        self._asked, elapsed = now, now - self._began
        if now >= self._next_sample or (self._delays is not None and elapsed >= self._due):
            self._sample(now)
        limit = STRETCH * self._seconds + SLACK
        self.starved = limit <= elapsed < self._due
        return min(self._due, limit) - elapsed

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For the harness's own work within a wait."""
        began = time.monotonic()
        yield
        self._asked = time.monotonic()
        self._began += self._asked - began

    @property
    def _due(self) -> float:
        return self._seconds + max(self._subject_lost, self._harness_lost)

    def _sample(self, now: float) -> None:
        before, self._delays = self._delays, self._read_delays()
        self._next_sample = now + SAMPLE_EVERY
        if before is not None:
            waited = (delay - before.get(thread, 0.0) for thread, delay in self._delays.items())
            self._subject_lost += max(waited, default=0.0)
