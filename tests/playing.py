"""Plays scenarios on the reference agent through the driver, without the cost of a command and a warm-up for each.

The agent is a real process, and the harness is the test's own. A warm-up is shared by all plays with the same traits,
protocol and model, and has no fault. Test a fault that changes what the warm-up learns with `support.conform`.
"""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import anyio

from acp_conform import profiles, scenario
from acp_conform.config import Settings
from acp_conform.drivers import agent
from acp_conform.drivers.target import Target
from acp_conform.history import fold
from acp_conform.results import file as results_file
from acp_conform.results.model import Run, SubjectInfo, result_of
from acp_conform.runner.outcome import conclude
from support import Outcome

AT_ONCE = 4
_facts = {}


@dataclass(repr=False)
class Played(Outcome):
    def __repr__(self):
        notable = (
            f"{check['verdict']} {rule} in {name}: {check['message']}"
            for (name, rule), check in self.checks.items()
            if check["verdict"] not in ("pass", "not_applicable")
        )
        return "\n".join((f"exit {self.code}", *notable, self.stdout))


async def warm_up(traits="", protocol=1, no_model=False):
    key = traits, protocol, no_model
    if key not in _facts:
        settings = Settings(protocol=protocol, no_model=no_model, env={"REFERENCE_TRAITS": traits})
        _facts[key] = (await agent.warm_up(Target(profiles.load("reference"), settings, None))).facts
    return _facts[key]


async def play_async(*patterns, fault="", traits="", folder=None, **options):
    """What `run --strict` would give. `options` are fields of `Settings`. The traces of findings go to `folder`."""
    with tempfile.TemporaryDirectory() as discarded:
        env = {"REFERENCE_FAULTS": fault, "REFERENCE_TRAITS": traits}
        settings = Settings(**{"strict": True, "env": env, "traces": Path(folder or discarded), **options})
        facts = await warm_up(traits, settings.protocol, settings.no_model)
        target = Target(profiles.load("reference"), settings, facts)
        run = Run(SubjectInfo("agent", "reference"), required=list(settings.require))
        room = anyio.CapacityLimiter(AT_ONCE)

        async def play_one(case):
            async with room, agent.start(target) as subject:
                recorder = await subject.play(case)
            live = conclude(recorder, case, target)
            saved = result_of(fold(enumerate(map(json.loads, recorder.lines), 1)), settings.policy)
            assert _verdicts(saved) == _verdicts(live), f"the saved trace of {case.name} gives other verdicts"
            run.results.append(live)

        async with anyio.create_task_group() as tasks:
            for case in scenario.select(patterns, "agent", settings.protocol):
                tasks.start_soon(play_one, case)
    return Played(run.exit_code, f"Traces: {folder}" if folder else "", "", json.loads(results_file.dumps(run)))


def play(*patterns, **options):
    """`play("agent/turn/plain", fault="trailing-text", protocol=2)`. With no pattern, the whole catalogue."""
    return anyio.run(lambda: play_async(*patterns, **options))


def _verdicts(result):
    return [(check.rule, check.verdict, check.evidence) for check in result.checks]
