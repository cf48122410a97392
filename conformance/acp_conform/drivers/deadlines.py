"""Keeps deadlines fair on a busy machine: a subject is not blamed for time in which it had no processor."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from .process import Tree

SAMPLED_AFTER = 0.1
"""Most waits are over before this, and so cost nothing."""
MAX_STRETCH = 4


def run_delays(tree: Tree) -> dict[str, float]:
    """The seconds that each thread has spent ready to run but not running. Only Linux tells."""
    delays = {}
    for process in tree.members():
        with contextlib.suppress(OSError, IndexError):
            for thread in os.listdir(f"/proc/{process.pid}/task"):
                delays[thread] = int(Path(f"/proc/{process.pid}/task/{thread}/schedstat").read_bytes().split()[1]) / 1e9
    return delays


class Allowance:
    """The time that one wait gives its subject."""

    def __init__(self, seconds: float, delays: Callable[[], dict[str, float]]) -> None:
        self.starved = False
        """Whether even the longest stretch did not give the subject its time."""
        self._seconds = self._deadline = seconds
        self._delays = delays
        self._before: dict[str, float] | None = None

    def left(self, elapsed: float) -> float:
        if self._before is None:
            if SAMPLED_AFTER <= elapsed < self._deadline:
                self._before = self._delays()
        elif elapsed >= self._deadline:
            before = self._before
            lost = max((delay - before.get(thread, 0.0) for thread, delay in self._delays().items()), default=0.0)
            self._deadline = min(self._seconds + lost, MAX_STRETCH * self._seconds)
            self.starved = self._deadline < self._seconds + lost
            if self._deadline - elapsed < SAMPLED_AFTER / 2:
                return 0.0
        return self._deadline - elapsed
