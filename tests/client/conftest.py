"""Plays client scenarios through the driver, on real processes, without the cost of a whole run for each."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anyio
import pytest

from acp_conform import profiles, scenario
from acp_conform.config import Settings
from acp_conform.drivers import client
from acp_conform.drivers.target import Target
from acp_conform.history import fold
from acp_conform.rules import Finding, judge

AT_ONCE = 4
OWN = Path(__file__).with_name("scenarios")
"""Scenarios for what the catalogue leaves to recordings."""
_facts: dict[tuple[str, int], Mapping[str, Any]] = {}


@dataclass
class Played:
    findings: dict[tuple[str, str], Finding]
    """By scenario and rule."""

    def __repr__(self) -> str:
        notable = {key: found for key, found in self.findings.items() if found.outcome != "passed"}
        return "\n".join(f"{key}: {found.outcome}: {found.message}" for key, found in notable.items())

    def rules(self, outcome: str) -> set[str]:
        return {rule for (_, rule), finding in self.findings.items() if finding.outcome == outcome}


async def _play(
    name: str, *patterns: str, protocol: int = 1, fault: str = "", stop_wait: float = 3, **options: Any
) -> Played:
    profile = profiles.load(name)
    settings = Settings(protocol=protocol)
    if (name, protocol) not in _facts:
        _facts[name, protocol] = (await client.warm_up(Target(profile, settings, None))).facts
    command = (sys.executable, *profile.command[1:], f"--faults={fault}", f"--stop-wait={stop_wait}")
    if fault:  # what never comes is waited for in full
        options, settings = {"show_wait": 1.5, **options}, replace(settings, timeout=4)
    options["stop_wait"] = options.pop("declared_wait", stop_wait)
    profile = replace(profile, command=command, options={**profile.options, **options})
    target, played = Target(profile, settings, _facts[name, protocol]), Played({})
    room = anyio.CapacityLimiter(AT_ONCE)

    async def one(case: scenario.Scenario) -> None:
        async with room, client.start(target) as subject:
            recorder = await subject.play(case)
        saved = fold(enumerate(map(json.loads, recorder.lines), 1))
        assert judge(saved) == judge(recorder.history)
        played.findings |= {(case.name, rule.id): finding for rule, _, finding in judge(saved)}

    async with anyio.create_task_group() as tasks:
        names = [str(OWN / name) if name.endswith(".yaml") else f"client/{name}" for name in patterns]
        for case in scenario.select(names, "client", protocol):
            tasks.start_soon(one, case)
    return played


@pytest.fixture
def play() -> Callable[..., Played]:
    """`play(PROFILE, SCENARIO...)`. The controls are played once for each profile, with no fault."""
    return lambda *arguments, **options: anyio.run(lambda: _play(*arguments, **options))
