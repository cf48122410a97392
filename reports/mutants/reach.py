"""Which scenarios run each line and each mutation site of a Node adapter."""

import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .. import install
from ..targets import Install

HERE = Path(__file__).parent
ACORN = Install("acorn", {"acorn": "8.15.0", "acorn-walk": "8.3.4"}, "npm", "node_modules/.bin")
WARM_UP = "warm-up"


@dataclass(eq=False)
class Point:
    """The first token of a line, or a mutation. Offsets count UTF-16 code units, as JavaScript does."""

    file: str
    line: int
    start: int
    owner: int
    """Where the function that holds it ends, or 0 at the top level."""
    end: int = 0
    operator: str = ""
    was: str = ""
    text: str = ""
    scenarios: set[str] = field(default_factory=set)


def points(source: Path) -> tuple[list[Point], list[Point]]:
    """The lines of code in a folder, and the mutations that can be made in it."""
    own = [path for path in sorted(source.rglob("*.js")) if not {"test", "tests"} & {*path.relative_to(source).parts}]
    environment = os.environ | {"NODE_PATH": str(install.ensure(ACORN).folder / "node_modules")}
    found = json.loads(subprocess.check_output(["node", HERE / "sites.cjs", *own], env=environment))
    return [Point(**each) for each in found["lines"]], [Point(**each) for each in found["sites"]]


def note_reach(wanted: Iterable[Point], coverage: Path, traces: Path) -> None:
    """`coverage` has a file for each process, and a trace names the processes of its scenario."""
    scenario_of: dict[str, str] = {}
    for trace in traces.glob("*.jsonl"):
        header, *lines = map(json.loads, trace.read_bytes().splitlines())
        name = header["scenario"] + (f"[{header['variant']}]" if header.get("variant") else "")
        scenario_of |= {str(line["pid"]): name for line in lines if "pid" in line}
    by_function = defaultdict(list)
    for point in wanted:
        by_function[point.file, point.owner].append(point)
    for path in coverage.glob("*.jsonl"):
        for file, functions in map(json.loads, path.read_bytes().split(b"\n")[:-1]):
            for function in functions:
                whole, *_ = ranges = function["ranges"]
                is_top_level = whole["startOffset"] == 0 and not function["functionName"]
                for point in by_function[file, 0 if is_top_level else whole["endOffset"]]:
                    around = (
                        each for each in reversed(ranges) if each["startOffset"] <= point.start < each["endOffset"]
                    )
                    if next((each["count"] for each in around), 0):
                        point.scenarios.add(scenario_of.get(path.stem, WARM_UP))


def richest_first(lines: list[Point]) -> list[str]:
    """Each scenario runs the most lines that those before it have not. Once all are run, that begins anew."""
    runs: dict[str, set[Point]] = defaultdict(set)
    for line in lines:
        for name in line.scenarios - {WARM_UP}:
            runs[name].add(line)
    order: list[str] = []
    covered: set[Point] = set()
    while runs:
        best = max(sorted(runs), key=lambda name: len(runs[name] - covered))
        if covered and runs[best] <= covered:
            covered = set()
        else:
            order.append(best)
            covered |= runs.pop(best)
    return order
