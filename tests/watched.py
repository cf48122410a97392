"""Runs the command so that a test can signal it, and can see what it used and what it left behind."""

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import psutil

import support

PATIENCE = 120
# Linux counts the memory of the process that forked into a child's ru_maxrss, so a small process stands between pytest
# and the run.
_WEIGH = """
import pathlib, resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
pathlib.Path("peak").write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(code)
"""
WEIGHING = (sys.executable, "-S", "-c", _WEIGH)


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the awaited event never came"
        time.sleep(0.02)


class Watched:
    """`acp-conform run`, in a process group and with a temporary folder of its own."""

    def __init__(
        self, folder: Path, *arguments: object, env: Mapping[str, str] | None = None, wrapper: Sequence[str] = ()
    ) -> None:
        self.folder = folder
        self.tmp = folder / "tmp"
        self.tmp.mkdir(exist_ok=True)
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            self.process = subprocess.Popen(
                [*wrapper, *support.COMMAND, "run", "--json", "results.json", *map(str, arguments)],
                cwd=folder,
                env=support.environment({"TMPDIR": str(self.tmp), **(env or {})}),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def said(self, stream: str = "stderr") -> str:
        return (self.folder / stream).read_text(errors="replace")

    @property
    def peak_megabytes(self) -> float:
        """Of the largest process of a run whose wrapper is WEIGHING."""
        return int(self.said("peak")) / (2**20 if sys.platform == "darwin" else 2**10)

    def finish(self) -> support.Outcome:
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        results = self.folder / "results.json"
        data = json.loads(results.read_bytes()) if results.exists() else None
        return support.Outcome(self.process.returncode, self.said("stdout"), self.said(), data)

    def processes(self) -> list[psutil.Process]:
        """Every process of the run. Each has the run's own TMPDIR, or a HOME inside it."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if any(Path(process.environ().get(name, "/")).is_relative_to(self.tmp) for name in ("TMPDIR", "HOME")):
                    found.append(process)
        return found

    def leftovers(self) -> list[object]:
        return [*self.processes(), *self.tmp.iterdir()]
