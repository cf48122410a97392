"""What `--reuse-process` needs to start few processes: an order of scenarios, and a memory of what is confirmed."""

import hashlib
from enum import IntEnum
from pathlib import Path

from ..results import Check
from ..scenario import Scenario
from ..scenario.client import steps_of


class Wear(IntEnum):
    """What a scenario does to a shared process. In this order, each wastes the least of the one before."""

    NONE = 0
    REPLACES = 1
    ENDS = 2
    STARTS_ITS_OWN = 3


def wear(scenario: Scenario) -> Wear:
    steps = [name for name, _ in steps_of(scenario.body, scenario.variant)]
    if steps[:1] in (["start"], ["initialize"]):
        return Wear.STARTS_ITS_OWN
    if "restart" in steps:
        return Wear.REPLACES
    return Wear.ENDS if {"close_stdin", "garbage"} & set(steps) else Wear.NONE


class Confirmed:
    """The warnings that a fresh process has drawn in this run. Each is a file, so that all workers know of it."""

    def __init__(self, scratch: Path | None) -> None:
        self._scratch = scratch

    def add(self, check: Check) -> None:
        if path := self._path(check):
            path.touch()

    def __contains__(self, check: Check) -> bool:
        return (path := self._path(check)) is not None and path.exists()

    def _path(self, check: Check) -> Path | None:
        if self._scratch is None or check.verdict != "warn":
            return None
        words = f"{check.rule} {check.message}".encode(errors="replace")
        return self._scratch / f"confirmed-{hashlib.sha256(words).hexdigest()}"
