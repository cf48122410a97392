"""`python -m reports.regressions`: does the catalogue tell a buggy release from its fix?"""

import json
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import click

from acp_conform import files
from acp_conform.cli import outputs
from acp_conform.errors import ConformError, describe
from acp_conform.report import console, summary
from acp_conform.report.text import count, one_line, some
from acp_conform.results import file as results_file
from acp_conform.results.model import Run
from acp_conform.runner.selection import QUICK_FILE

from . import pairs
from .pairs import Finding, Pair
from .play import play
from .targets import Target

_PATH = click.Path(path_type=Path)
Verdict = Literal["told apart", "known miss", "not reproduced", "missed", "fix accused", "fix unproven", "not run"]
_EXIT_CODES: dict[Verdict, int] = {"not run": 2, "missed": 1, "fix accused": 1, "fix unproven": 3}
_FIRST_TRY = {True: "told apart", False: "missed", None: "known before"}


@dataclass
class Row:
    pair: str
    verdict: Verdict
    detail: str = ""
    differences: dict[str, list[str]] = field(default_factory=dict)
    """Each finding that only the buggy release draws, with its scenarios. It may have another reason than the bug."""
    scenarios: list[str] = field(default_factory=list)
    """Those that told the releases apart."""


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.argument("names", nargs=-1, metavar="[PAIR]...")
@click.option("--catalogue", is_flag=True, help="Play the whole default catalogue, not each pair's scenarios.")
@click.option("--run-options", metavar="WORDS", default="", help="Passed on to `acp-conform run`, as in '-n 2'.")
@click.option("--from-results", metavar="DIR", type=_PATH, help="Run nothing: judge the runs saved in DIR/runs.")
@click.option("--limit", metavar="SECONDS", type=click.IntRange(min=1), default=1800, help="For each release.")
@click.option("--out", metavar="DIR", type=_PATH, help="Default: reports/out/regressions.")
@click.option("--pairs", "listing", metavar="FILE", type=_PATH, default=pairs.FILE, help="Another regressions.toml.")
def regressions(
    names: tuple[str, ...],
    catalogue: bool,
    run_options: str,
    from_results: Path | None,
    limit: int,
    out: Path | None,
    listing: Path,
) -> None:
    """Run both releases of each PAIR, or of all, with no network. Only the buggy one must draw the finding."""
    known = pairs.load(listing)
    for name in names:
        if name not in known:
            raise ConformError(f"there is no pair {name!r}{files.suggestion(name, known)}")
    chosen = [pair for pair in known.values() if pair.name in names or not names]
    out = (out or from_results or Path(__file__).parent / "out" / "regressions").absolute()
    outputs.check_writable(out / "table.md", "--out", out)
    for name, start in (("table.md", "| Buggy | Fixed | "), ("table.json", '[\n  {\n    "pair": ')):
        if files.holds_data(out / name) and not files.read_text(out / name).startswith(start):
            raise ConformError(f"--out would overwrite {out / name}, which is not a table of this benchmark")

    runs: dict[str, Run] = {}
    for target, sharing in _releases([pair for pair in chosen if _is_played(pair, catalogue)]):
        if from_results:
            runs[target.name] = results_file.load(from_results / "runs" / f"{target.name}.json")
            continue
        console.say(target.name, "Running", "bold")
        shutil.rmtree(out / "runs" / "traces" / target.name, ignore_errors=True)
        options = [*([] if catalogue else _selection(sharing)), *shlex.split(run_options)]
        runs[target.name] = run = play(target, out / "runs", options, latest=False, limit=limit)
        files.write_atomic(out / "runs" / f"{target.name}.json", results_file.dumps(run))

    rows = [
        judge(pair, runs[pair.buggy.name], runs[pair.fixed.name], catalogue)
        if _is_played(pair, catalogue)
        else _unplayed(pair)
        for pair in chosen
    ]
    _publish(chosen, rows, out)
    codes = {_EXIT_CODES.get(row.verdict, 0) for row in rows}
    sys.exit(next((code for code in (2, 1, 3) if code in codes), 0))


def _is_played(pair: Pair, catalogue: bool) -> bool:
    return not pair.not_reproduced and (catalogue or bool(pair.scenarios))


def _unplayed(pair: Pair) -> Row:
    if pair.not_reproduced:
        return Row(pair.name, "not reproduced", pair.not_reproduced)
    return Row(pair.name, "known miss", "No scenario draws a finding for it.")


def _releases(chosen: Sequence[Pair]) -> list[tuple[Target, list[Pair]]]:
    """Each release once, with the pairs that share it."""
    found: dict[str, tuple[Target, list[Pair]]] = {}
    for pair in chosen:
        for target in (pair.buggy, pair.fixed):
            found.setdefault(target.name, (target, []))[1].append(pair)
    return list(found.values())


def _selection(sharing: Sequence[Pair]) -> list[str]:
    scenarios = sorted({scenario for pair in sharing for scenario in pair.scenarios})
    return [*(f"--scenario={each}" for each in scenarios), f"--repeat={max(pair.repeat for pair in sharing)}"]


def judge(pair: Pair, buggy: Run, fixed: Run, catalogue: bool) -> Row:
    """The fix must be seen to pass where the bug showed. A rule that did not arise there proves nothing."""
    for target, run in ((pair.buggy, buggy), (pair.fixed, fixed)):
        if not run.whole:
            return Row(pair.name, "not run", one_line(f"{target.name}: {summary.breakage(run)}"))
    played = {result.scenario for result in buggy.results} if catalogue else set(pair.scenarios)
    differences = _differences(buggy, fixed, played)
    if not (finding := pair.finding):
        return Row(pair.name, "known miss", "", differences)
    shown = played & _drawn_in(buggy, finding)
    if not shown:
        return Row(pair.name, "missed", f"{pair.buggy.name} does not draw {finding}.", differences)
    if accused := sorted(_drawn_in(fixed, finding) & {*pair.scenarios, *shown}):
        return Row(pair.name, "fix accused", f"{pair.fixed.name} draws {finding} in {some(accused)}.", differences)
    judged = {result.scenario for result, check in fixed.checks() if check.rule == finding.rule and check.exercised}
    if not judged & shown:
        detail = f"{finding.rule} was not exercised on {pair.fixed.name} in {some(sorted(shown))}."
        return Row(pair.name, "fix unproven", detail, differences)
    return Row(pair.name, "told apart", f"{finding} in {some(sorted(shown))}", differences, sorted(shown))


def _drawn_in(run: Run, finding: Finding) -> set[str]:
    return {result.scenario for result, check in run.checks() if finding.matches(check)}


def _differences(buggy: Run, fixed: Run, played: set[str]) -> dict[str, list[str]]:
    drawn = {Finding(check.rule, check.cause) for _, check in buggy.checks() if check.outcome == "violated"}
    only = {str(finding): (_drawn_in(buggy, finding) - _drawn_in(fixed, finding)) & played for finding in drawn}
    return {finding: sorted(scenarios) for finding, scenarios in sorted(only.items()) if scenarios}


def _other_rates(chosen: Sequence[Pair], rows: Sequence[Row]) -> Iterator[str]:
    if unseen := sum(row.verdict == "not reproduced" for row in rows):
        yield f"Of the rest, {unseen} did not reproduce."
    quick = {id for ids in files.load_toml(QUICK_FILE).values() for id in ids}
    yield f"By --quick alone: {sum(not quick.isdisjoint(row.scenarios) for row in rows)}."
    if blind := [pair.first_try for pair in chosen if pair.first_try is not None]:
        yield f"At first try: {sum(blind)} of the {len(blind)} that were chosen blind."


def _publish(chosen: Sequence[Pair], rows: Sequence[Row], out: Path) -> None:
    told = sum(row.verdict == "told apart" for row in rows)
    products = count(len({pair.product for pair in chosen}), "product")
    rate = f"Told apart: {told} of {count(len(rows), 'pair')} ({told / len(rows):.0%}), over {products}."
    rate = " ".join([rate, *_other_rates(chosen, rows)])
    table = ["| Buggy | Fixed | The bug | First try | Result | |", "|---|---|---|---|---|---|"]
    console.say()
    for pair, row in zip(chosen, rows, strict=True):
        bug, first_try = f"[{pair.symptom}]({pair.report})", _FIRST_TRY[pair.first_try]
        cells = (pair.buggy.name, pair.fixed.name, bug, first_try, row.verdict, row.detail)
        table.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        console.say(f"{row.verdict:<13} {pair.name:<36} {row.detail}".rstrip())
        if row.verdict != "told apart":
            for finding, scenarios in row.differences.items():
                console.say(f"{'':<15} only the buggy release: {finding} in {some(scenarios)}")
    files.write_atomic(out / "table.md", "\n".join([*table, "", rate, ""]))
    files.write_atomic(out / "table.json", json.dumps([asdict(row) for row in rows], indent=2) + "\n")
    console.say()
    console.say(rate)
    console.say(f"Wrote {out / 'table.md'}")


def main() -> None:
    try:
        regressions(prog_name="python -m reports.regressions")
    except Exception as error:  # exit code 1 would blame the catalogue
        console.error(describe(error))
        sys.exit(2)


if __name__ == "__main__":
    main()
