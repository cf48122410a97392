"""Plays client scenarios through the driver, on real processes, without the cost of a whole run for each."""

import fcntl
import json
import pickle
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
import pytest

from acp_conform import profiles, scenario
from acp_conform.config import Settings
from acp_conform.drivers import client
from acp_conform.drivers.target import Target
from acp_conform.history import fold
from acp_conform.rules import Finding, judge

AT_ONCE = 5
"""A case spends most of its time waiting, so several are played side by side."""
OWN = Path(__file__).with_name("scenarios")
"""Scenarios for what the catalogue leaves to recordings."""


@dataclass
class Played:
    findings: dict[tuple[str, str], Finding] = field(default_factory=dict)
    """By scenario and rule."""

    def __repr__(self):
        notable = {key: found for key, found in self.findings.items() if found.outcome != "passed"}
        return "\n".join(f"{key}: {found.outcome} {found.cause}: {found.message}" for key, found in notable.items())

    @property
    def causes(self):
        return {(rule, found.cause) for (_, rule), found in self.findings.items() if found.outcome == "violated"}

    def rules(self, outcome):
        return {rule for (_, rule), finding in self.findings.items() if finding.outcome == outcome}


class Player:
    def __init__(self, cache):
        self._cache = cache

    def __call__(self, profile, *scenarios, **options):
        return self.together([{"profile": profile, "scenarios": scenarios, **options}])[0]

    def together(self, plays):
        """Each play is the arguments of `_target`, and `scenarios`."""
        results, cases = [], []
        for play in map(dict, plays):
            names = [str(OWN / name) if name.endswith(".yaml") else f"client/{name}" for name in play.pop("scenarios")]
            target, played = self._target(**play), Played()
            cases += [(target, case, played) for case in scenario.select(names, "client", target.settings.protocol)]
            results.append(played)
        anyio.run(_play_all, cases)
        return results

    def _target(self, profile, protocol=1, fault="", stop_wait=3, declared_wait=None, **changes):
        loaded, settings = profiles.load(profile), Settings(protocol=protocol)
        facts = self._facts(f"{profile}-{protocol}", Target(loaded, settings, None))
        command = (sys.executable, *loaded.command[1:], f"--faults={fault}", f"--stop-wait={stop_wait}")
        if fault:  # what never comes is waited for in full
            changes, settings = {"show_wait": 1, **changes}, replace(settings, timeout=3)
        changes["stop_wait"] = declared_wait or stop_wait
        return Target(replace(loaded, command=command, **changes), settings, facts)

    def _facts(self, name, target):
        """Whichever worker first needs a warm-up plays it, with no fault, for all of them."""
        with open(self._cache / f"client-warm-up-{name}", "a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            if not (saved := file.read()):
                file.write(saved := pickle.dumps(anyio.run(client.warm_up, target).facts))
            return pickle.loads(saved)


async def _play_all(cases):
    room = anyio.CapacityLimiter(AT_ONCE)

    async def one(target, case, played):
        async with room, client.start(target) as subject:
            recorder = await subject.play(case)
        saved = judge(fold(enumerate(map(json.loads, recorder.lines), 1)))
        assert saved == judge(recorder.history)
        played.findings |= {(case.name, rule.id): finding for rule, _, finding in saved}

    async with anyio.create_task_group() as tasks:
        for case in cases:
            tasks.start_soon(one, *case)


@pytest.fixture(scope="session")
def play(tmp_path_factory, worker_id):
    """`play(PROFILE, SCENARIO...)`, or `play.together(PLAYS)`."""
    own = tmp_path_factory.getbasetemp()
    return Player(own if worker_id == "master" else own.parent)
