"""Plays a Node adapter of the matrix under coverage, and then seeded mutants of it against its own gate."""

import json
import os
import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from acp_conform import profiles
from acp_conform.errors import ConformError, describe
from acp_conform.report import changes, console
from acp_conform.report.text import one_line
from acp_conform.results.model import Run

from .. import install, targets
from ..play import play
from . import reach
from .reach import Point

LIMIT = 3600
_PATIENCE = ["--timeout=12", "--startup-timeout=20", "--stop-wait=5"]
"""Shorter than the defaults, since many mutants hang."""


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.argument("name", default="pi", metavar="[TARGET]")
@click.option("--seed", type=int, default=1, show_default=True)
@click.option("--count", type=click.IntRange(0), default=60, show_default=True, help="0 measures only the lines.")
@click.option("--most", type=click.IntRange(1), default=6, show_default=True, help="Scenarios for each mutant.")
@click.option("--scenario", metavar="GLOB", multiple=True, help="Play only these.")
@click.option("--out", metavar="DIR", type=click.Path(path_type=Path), help="Keeps the coverage for the next seed.")
def mutants(name: str, seed: int, count: int, most: int, scenario: tuple[str, ...], out: Path | None) -> None:
    """Report the share of TARGET's own lines that a run reaches, and of its mutants that rules and snapshots kill."""
    target = targets.load().targets.get(name)
    if not (target and target.install and target.install.manager == "npm"):
        raise ConformError(f"there is no target {name!r} from npm")
    program = install.ensure(target.install).bin / profiles.load(target.profile).command[0]
    with tempfile.TemporaryDirectory() as temporary:
        bench = _Bench(target, program.resolve().parent, (out or Path(temporary)).absolute())
        lines, sites = reach.points(bench.source)
        bench.cover([*lines, *sites], scenario)
        _say_lines(lines, bench)
        order, chosen = reach.richest_first(lines), _draw(sites, seed, count)
        plays = {each: _scenarios_for(each, order)[:most] for each in chosen}
        if needed := sorted({name for names in plays.values() for name in names}):
            bench.record(needed)
        fates: Counter[str] = Counter()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for each, (fate, why) in zip(chosen, pool.map(partial(bench.fate, plays), chosen), strict=True):
                fates[fate] += 1
                place = f"{Path(each.file).name}:{each.line}"
                console.say(
                    one_line(f"{place} {each.operator} {' '.join(each.was.split()):.70} {why:.110}"), f"{fate:<9}"
                )
    if chosen:
        killed, reached = fates["rules"] + fates["snapshot"], len(chosen) - fates["unreached"]
        by_rules = f"{fates['rules']} by rules alone ({fates['rules'] / len(chosen):.0%})"
        by_gate = f"{killed} by the whole gate ({killed / len(chosen):.0%})"
        console.say(
            f"\nOf {len(chosen)} mutants from seed {seed}, {reached} are reached. Killed: {by_rules}, {by_gate}."
        )


def _say_lines(lines: list[Point], bench: "_Bench") -> None:
    missed = [f"{Path(line.file).relative_to(bench.source)}:{line.line}" for line in lines if not line.scenarios]
    (bench.folder / "lines-not-run.txt").write_text("\n".join(missed))
    ran = len(lines) - len(missed)
    console.say(f"Lines run: {ran} of {len(lines)} ({ran / len(lines):.1%}).\n")


def _draw(sites: list[Point], seed: int, count: int) -> list[Point]:
    """The operators take turns, and each draws from all of its sites, whether or not a scenario reaches them."""
    chance, operators = random.Random(seed), sorted({site.operator for site in sites})
    pools = [chance.sample(own, len(own)) for own in ([s for s in sites if s.operator == each] for each in operators)]
    return [site for turn in zip(*pools, strict=False) for site in turn][:count]


def _scenarios_for(mutant: Point, order: list[str]) -> list[str]:
    """Every run has a warm-up."""
    return [name for name in order if name in mutant.scenarios] or order[: bool(mutant.scenarios)]


class _Bench:
    def __init__(self, target: targets.Target, source: Path, folder: Path) -> None:
        self.target, self.source, self.folder = target, source, folder
        self._gate = [f"--baseline={folder / 'baseline.txt'}", f"--snapshots={folder / 'snapshots'}", *_PATIENCE]

    def _play(self, name: str, options: list[str], **variables: Path) -> Run:
        preload = {"NODE_OPTIONS": f'--require "{reach.HERE / "preload.cjs"}"', "MUTANTS_SOURCE": self.source}
        options = [*options, *(f"--env={key}={value}" for key, value in (preload | variables).items())]
        return play(self.target, self.folder / name, options, latest=False, limit=LIMIT)

    def cover(self, points: list[Point], scenarios: tuple[str, ...]) -> None:
        """Each scenario has processes of its own, by which its coverage is told from the others'."""
        coverage, done = self.folder / "coverage", self.folder / "covered"
        if not done.exists():
            coverage.mkdir(parents=True, exist_ok=True)
            options = ["--all-traces", "--fresh-process", *(f"--scenario={each}" for each in scenarios)]
            _require_whole(self._play("whole", options, MUTANTS_COVERAGE=coverage))
            done.touch()
        reach.note_reach(points, coverage, self.folder / "whole" / "traces" / self.target.name)

    def record(self, scenarios: list[str]) -> None:
        _require_whole(self._play("record", [*self._gate, "--update", *(f"--scenario={each}" for each in scenarios)]))

    def fate(self, plays: dict[Point, list[str]], mutant: Point) -> tuple[str, str]:
        """It is killed if the gate does not exit 0."""
        if not plays[mutant]:
            return "unreached", ""
        name = f"{mutant.operator}-{Path(mutant.file).stem}-{mutant.start}"
        (change := self.folder / f"{name}.json").write_text(json.dumps(asdict(mutant), default=sorted))
        options = [*self._gate, "--workers=1", "--fail-fast", *(f"--scenario={each}" for each in plays[mutant])]
        run = self._play(name, options, MUTANTS_CHANGE=change)
        if run.exit_code == 0:
            return "survived", ""
        news = (check for _, check in run.checks() if check.verdict in ("fail", "inconclusive") and not check.excused)
        by_rules = run.error or run.unproven or next((check.label for check in news), None)
        changed = next((each.words for each in changes.of_run(run) if each.standing == "changed"), "the baseline")
        return ("rules", f"<- {by_rules}") if by_rules else ("snapshot", f"<- {changed}")


def _require_whole(run: Run) -> None:
    if not run.whole:
        raise ConformError(f"the adapter could not be played as it is: {run.error}")


if __name__ == "__main__":
    try:
        mutants(prog_name="python -m reports.mutants")
    except Exception as error:
        console.error(describe(error))
        sys.exit(2)
