"""Runs a command and takes its wall time, its CPU time and its peak memory."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from reports import install, targets

TOOL = [sys.executable, "-P", "-m", "acp_conform"]
SAMPLE = 0.02


class Figure(NamedTuple):
    measure: str
    target: str
    measured: str
    met: bool


class Cost(NamedTuple):
    wall: float
    cpu: float
    """Of the command and all that it started."""
    megabytes: float


def cost_of(
    command: Sequence[str],
    folder: Path,
    env: Mapping[str, str] | None = None,
    sample: Callable[[int], None] | None = None,
    codes: Sequence[int] = (0, 1, 3),
) -> Cost:
    """`sample` is called with the process id while the command runs, and once more when it has ended."""
    with open(folder / "output", "wb") as output:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    while sample:
        ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        sample(process.pid)
        if ended:
            break
        time.sleep(SAMPLE)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in codes:
        sys.exit(f"{' '.join(command)} exited {process.returncode}:\n{(folder / 'output').read_text()[-2000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def full_run(
    folder: Path, profile: str, *options: str, sample: Callable[[int], None] | None = None, tool: list[str] = TOOL
) -> tuple[Cost, dict[tuple[Any, ...], str]]:
    """The cost and the verdicts of `run`. A real agent is installed first, and gets no network."""
    command, env = [*tool, "run", "--profile", profile, "--json", "results.json", *options], dict(os.environ)
    if pinned := targets.load().installs.get(profile):
        env["PATH"] = install.ensure(pinned).path
        command.append("--no-network")
    cost = cost_of(command, folder, env, sample)
    results = json.loads((folder / "results.json").read_bytes())["results"]
    return cost, {
        (result["scenario"], result["variant"], check["rule"]): check["verdict"]
        for result in results
        for check in result["checks"]
    }
