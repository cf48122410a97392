"""Usage: python -m benchmarks [MEASURE...]. Prints a Markdown table, and exits 1 if a target is missed."""

import argparse
import compileall
import os
import platform
import sys
import tempfile
from pathlib import Path

from . import damages, matrix, rival, runs, shapes, starts, streams

MEASURES = {
    "workers": runs.workers,
    "overhead": runs.overhead,
    "reuse": runs.reuse,
    "release": runs.release,
    "quick": runs.quick,
    "unanswered": runs.unanswered,
    "starts": starts.caches,
    "check": streams.check,
    "shapes": shapes.growth,
    "matrix": matrix.site,
    "mock": streams.mock,
    "record": streams.record,
    "damages": damages.noticed,
    "acplint": rival.speed,
    "faults": rival.faults,
}


def main() -> int:
    parser = argparse.ArgumentParser("nox -s bench --")
    parser.add_argument("names", nargs="*", metavar="MEASURE", help=f"any of {', '.join(MEASURES)}; default: all")
    names = parser.parse_args().names or list(MEASURES)
    if unknown := set(names) - MEASURES.keys():
        parser.error(f"there is no measure {min(unknown)!r}; expected one of {', '.join(MEASURES)}")
    for source in ("conformance", "mock_agents"):  # as an installed copy is
        compileall.compile_dir(Path(__file__).parent.parent / source, quiet=1)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # the targets are for two cores
    print(f"{len(os.sched_getaffinity(0))} {platform.machine()} cores, Python {platform.python_version()}", end=", ")
    print(f"load average {os.getloadavg()[0]:.1f} at the start\n")
    print("| Measure | Target | Measured | Met |\n|---|---|---|---|", flush=True)
    missed = 0
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            for figure in MEASURES[name](Path(folder)):
                missed += not figure.met
                cells = (figure.measure, figure.target, figure.measured, "yes" if figure.met else "NO")
                print(f"| {' | '.join(cells)} |", flush=True)
    return int(missed > 0)


sys.exit(main())
