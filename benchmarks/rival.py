"""Measures against acplint, a checker on PyPI. It brings no model, so it is given one that answers at once."""

import contextlib
import importlib
import json
import os
import sys
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from acp_conform.drivers.process import background
from acp_conform.provider import http
from acp_conform.provider.routing import Router
from acp_conform.runner.cleanup import cleaning_up
from acp_conform.runner.worker import event_loop

from .measuring import Cost, Figure, cost_of, full_run

AT_A_TIME = 6
"""How many runs of acplint go on together when only their findings matter. They mostly wait."""


@contextlib.asynccontextmanager
async def _serve() -> AsyncIterator[str]:
    async with background() as tasks, http.listen(Router(lambda *_, **__: None).handle, tasks) as url:
        yield url


@contextlib.contextmanager
def _provider() -> Iterator[str]:
    with cleaning_up(), event_loop() as loop, loop.wrap_async_context_manager(_serve()) as url:
        yield url


def _acplint(folder: Path, url: str, fault: str = "") -> tuple[Cost, set[str]]:
    """Its cost on the reference agent, and the checks that failed."""
    (folder := folder / (fault or "sound")).mkdir()
    env = {"PATH": os.environ["PATH"], "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy"}
    agent = ["--agent", sys.executable, "--agent-args=-m acp_conform.mock_agents.reference"]
    command = [sys.executable, "-m", "acplint.cli", *agent, "--output", "json", "--output-file", "report.json"]
    cost = cost_of(command, folder, env | {"REFERENCE_FAULTS": fault}, codes=[0, 1, 2])
    report = json.loads((folder / "report.json").read_bytes())
    return cost, {check["name"] for check in report["results"] if check["status"] in ("FAIL", "ERROR")}


def speed(folder: Path) -> Iterator[Figure]:
    ours, _ = full_run(folder, "reference")
    with _provider() as url:
        theirs, _ = _acplint(folder, url)
    yield Figure(
        "A full run against acplint's, on the reference agent",
        "half the time",
        f"{ours.wall:.1f} s against {theirs.wall:.1f} s",
        ours.wall <= theirs.wall / 2,
    )


def _v1_faults() -> dict[str, list[str]]:
    """Each fault that can show in v1, with the options under which the tests see it; none if they need `explore`."""
    tests = Path(__file__).parent.parent / "tests"
    sys.path.append(str(tests))
    table = importlib.import_module("agent.fault_table")
    known = {case.fault: case.arguments for case in reversed(table.CASES) if case.fault and case.protocol == 1}
    return known | {fault: [] for fault in table.FOUND_BY_EXPLORING}


def faults(folder: Path) -> Iterator[Figure]:
    """A tool catches a fault if that makes it report something that it does not report of the sound agent."""
    known = _v1_faults()

    def found(fault: str) -> set[object]:
        _, verdicts = full_run(folder, "reference", f"--env=REFERENCE_FAULTS={fault}", *known.get(fault, ()))
        return {key for key, verdict in verdicts.items() if verdict in ("fail", "warn")}

    with _provider() as url, ThreadPoolExecutor(AT_A_TIME) as pool:
        sound, *faulty = pool.map(lambda fault: _acplint(folder, url, fault)[1], ["", *known])
    theirs = [fault for fault, failed in zip(known, faulty, strict=True) if failed - sound]
    anyway = found("")
    missed = [fault for fault in known if not found(fault) - anyway]
    print(f"acplint caught: {', '.join(theirs)}\n`run` missed: {', '.join(missed)}", file=sys.stderr)
    yield Figure(
        f"Of the reference agent's {len(known)} faults in v1, how many each catches",
        "more",
        f"`run` {len(known) - len(missed)}, acplint {len(theirs)}",
        len(known) - len(missed) > len(theirs),
    )
