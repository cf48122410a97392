"""Measures what the warm-up's caches save. `python -m benchmarks.starts PROFILE` prints a cold and a warm start."""

import json
import os
import statistics
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

from acp_conform import profiles
from acp_conform.cli.startup import open_session
from acp_conform.config import Settings
from acp_conform.drivers.agent.case import Case
from acp_conform.drivers.agent.subject import prepare
from acp_conform.drivers.recorder import Recorder
from acp_conform.drivers.target import AgentTarget
from acp_conform.runner.worker import event_loop
from acp_conform.scenario import Scenario
from acp_conform.trace.facts import RunSettings
from reports import install, targets

from .measuring import Figure, cost_of

AGENTS = ("copilot", "qwen")
PAIRS = 3


async def _start(target: AgentTarget) -> float:
    """The CPU time of the agent's processes up to an open session."""
    async with prepare(target) as agent:
        case = Case(agent, Recorder(Scenario("start", "agent"), 1, RunSettings(), target.facts.observed))
        await case.start()
        await case.session()
        return sum(sum(process.cpu_times()[:4]) for process in case.process.tree.members())


def _cold_and_warm(profile: str) -> list[float]:
    """It leaves the network for good, so it needs a process of its own."""
    with open_session(Settings(no_network=True), profiles.load(profile)) as ready, event_loop() as loop:
        warm = cast(AgentTarget, ready.target)
        cold = replace(warm, scratch=None)  # where the caches are kept
        pairs = [[loop.call(_start, target) for target in (cold, warm)] for _ in range(PAIRS)]
    return [statistics.median(times) for times in zip(*pairs, strict=True)]


def caches(folder: Path) -> Iterator[Figure]:
    for name in AGENTS:
        paths = {
            "PATH": install.ensure(targets.load().installs[name]).path,
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        cost_of([sys.executable, "-m", __name__, name], folder, os.environ | paths, codes=[0])
        cold, warm = json.loads((folder / "output").read_text().splitlines()[-1])
        yield Figure(
            f"A start of {name} with the warm-up's caches against one without",
            "1.2 times faster",
            f"{cold / warm:.2f} times ({warm:.2f} s against {cold:.2f} s of CPU)",
            cold >= 1.2 * warm,
        )


if __name__ == "__main__":
    print(json.dumps(_cold_and_warm(sys.argv[1])))
