"""Runs one target, in a process of its own. Whatever goes wrong with it becomes its result."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from acp_conform import profiles
from acp_conform.errors import ConformError
from acp_conform.results import file as results_file
from acp_conform.results.model import Run, SubjectInfo
from acp_conform.trace import Side

from . import install
from .targets import Target

GRACE = 30
"""How long an interrupted run may take to end its processes and save what it has."""


def play(target: Target, folder: Path, options: Sequence[str], latest: bool, limit: float) -> Run:
    """The run's log and traces are left in `folder`."""
    side: Side = "agent"
    try:
        side = profiles.load(target.profile).side
        installed = install.ensure(target.install, latest=latest) if target.install else None
        run = _conform(target, folder, options, installed, limit)
    except (ConformError, OSError) as error:
        finished = datetime.now(UTC).isoformat(timespec="milliseconds")
        return Run(SubjectInfo(side, target.name), complete=False, error=str(error), finished=finished)
    if installed:
        run.subject.version = installed.version  # what a subject says of itself may lag behind its release
    return run


def _conform(
    target: Target, folder: Path, options: Sequence[str], installed: install.Installed | None, limit: float
) -> Run:
    folder.mkdir(parents=True, exist_ok=True)
    results, log = folder / f".{target.name}.unjudged", folder / f"{target.name}.log"
    command = [sys.executable, "-P", "-m", "acp_conform", "run", "--profile", target.profile, "--no-network"]
    command += ["--json", results.name, "--traces", f"traces/{target.name}", *options, *target.options]
    environment = {name: value for name, value in os.environ.items() if name != "GITHUB_STEP_SUMMARY"}
    environment |= {"PATH": installed.path} if installed else {}
    with open(log, "wb") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(limit)
    finally:
        late = process.poll() is None
        _end(process)
    overtime = f"the run was stopped after {limit:g} s" if late else None
    if not results.exists():
        said = log.read_text("utf-8", "replace").strip()[-1500:]
        raise ConformError(overtime or said or f"acp-conform exited with code {process.returncode}")
    run = results_file.load(results)
    results.unlink()
    run.error = run.error or (None if run.complete else overtime)
    return run


def _end(process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(GRACE)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
