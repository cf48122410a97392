"""Waits whose clock stops while the client is queuing for a CPU, so that a busy machine is not a slow client."""

import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any

import psutil

from ..recorder import Recorder

SLICE = 0.1
LOOK_EVERY = 0.5
STRETCH, SLACK = 5, 20.0
"""By the wall clock a wait lasts at most this many times its length, and this many seconds more."""


def _cpu_use(processes: list[psutil.Process]) -> tuple[dict[int, float], bool]:
    """The CPU seconds of each process, and whether any wants more right now."""
    seconds, runnable = {}, False
    for process in processes:
        with contextlib.suppress(psutil.Error), process.oneshot():
            seconds[process.pid] = sum(process.cpu_times()[:2])
            runnable |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return seconds, runnable


class Patience:
    def __init__(self, recorder: Recorder, processes: Callable[[], list[psutil.Process]]) -> None:
        self._recorder, self._processes = recorder, processes
        self.starved = False
        """Whether the last wait ran out of wall time before the client had had its due."""

    async def until(
        self,
        condition: Callable[[], object],
        seconds: float,
        awaited: str | None = None,
        look: Callable[[], Awaitable[None]] | None = None,
        **about: Any,
    ) -> bool:
        """Wait until the condition holds. If it is named, a miss is recorded. `look` is called now and then."""
        deadline = time.monotonic() + seconds * STRETCH + SLACK
        given, next_look, self.starved = 0.0, 0.0, False
        used: dict[int, float] = {}
        while given < seconds and not self.starved:
            if look and given >= next_look:
                await look()
                next_look = given + LOOK_EVERY
            began = time.monotonic()
            if await self._recorder.until(condition, min(SLICE, seconds - given)):
                return True
            elapsed = min(time.monotonic() - began, 2 * SLICE)
            before, (used, runnable) = used, _cpu_use(self._processes())
            ran = sum(total - before.get(pid, total) for pid, total in used.items())
            given += min(elapsed, ran) if runnable else elapsed
            self.starved = time.monotonic() > deadline
        if look:
            await look()
        if await self._recorder.until(condition, 0):
            self.starved = False
            return True
        if awaited:
            self._recorder.note("wait", **{"for": awaited}, **about, seconds=seconds, met=False, starved=self.starved)
        return False
