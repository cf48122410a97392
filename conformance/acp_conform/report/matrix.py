"""Many subjects over many nights: a page of rules by subjects, and a report behind every cell.

A subject's last run gets its whole report. An earlier run's page lists its findings, and holds the evidence only of
those that no later run has; the others lead to the later page.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from .. import files
from ..results.model import CaseRun, Key, Run, ScenarioResult, Verdict
from ..rules import RULES
from . import html, markdown, summary
from .compare import Comparison, compare

SHOWN = 7
"""How many runs have a bar under each cell."""
_TITLES = {"agent": "Agents", "client": "Clients", None: "Recordings"}


@dataclass
class Cell:
    verdict: Verdict
    share: str
    """`3/12` for a verdict reached in 3 of the 12 scenarios that judged the rule; empty for a pass."""
    about: str
    href: str


@dataclass
class Night:
    """One subject's run."""

    run: Run
    page: str
    comparison: Comparison | None
    """With the last whole run before it, if it is whole itself."""

    @cached_property
    def links(self) -> dict[Key, str]:
        return {key: f"{self.page}#{anchor}" for key, anchor in html.anchors(self.run).items()}

    @cached_property
    def rules(self) -> dict[str, Cell]:
        cells = {}
        for rule, cases in summary.by_rule(self.run).items():
            result, check = cases[0]
            number = len({case.result.name for case in cases if case.check.verdict == check.verdict})
            judged = len({case.result.name for case in cases if case.check.verdict != "not_applicable"}) or number
            about = f"{summary.VERDICTS[check.verdict]} in {number} of {judged}. {check.message}".strip()
            share = f"{number}/{judged}" if check.is_finding else ""
            cells[rule] = Cell(check.verdict, share, about, self.links[result.key(check)])
        return cells

    @cached_property
    def scenarios(self) -> dict[str, Cell]:
        cells, places = {}, html.scenario_anchors(self.run)
        for result in self.run.results:
            rules = [check.label for check in result.checks if check.is_finding]
            about = ": ".join(filter(None, (summary.VERDICTS[result.verdict], ", ".join(rules))))
            cells[result.name] = Cell(result.verdict, "", about, f"{self.page}#{places[result.name, result.protocol]}")
        return cells


@dataclass
class Outline:
    """What the index says of a run in the history, and in the bars under the cells."""

    page: str
    day: str
    version: str
    tone: Verdict
    text: str
    rules: dict[str, Verdict]
    scenarios: dict[str, Verdict]

    @classmethod
    def of(cls, night: Night, with_bars: bool) -> "Outline":
        run = night.run
        text = f"{summary.conclusion(run)}: {night.comparison.tally if night.comparison else summary.tally(run)}"
        rules = {rule: cases[0].check.verdict for rule, cases in summary.by_rule(run).items()} if with_bars else {}
        scenarios = {result.name: result.verdict for result in run.results} if with_bars else {}
        tone = summary.tone(run.exit_code)
        return cls(night.page, summary.day(run), run.subject.version or "", tone, text, rules, scenarios)


@dataclass
class Column:
    name: str
    nights: list[Night]
    """The oldest first. Once its pages are written, only the last."""
    outlines: list[Outline] = field(default_factory=list)
    """One for each run, once its pages are written."""

    @property
    def last(self) -> Night:
        return self.nights[-1]

    @property
    def runs(self) -> list[Night | Outline]:
        return [*self.outlines, self.last]


@dataclass
class Table:
    title: str
    columns: list[Column]

    @property
    def rules(self) -> list[str]:
        """The pillars first."""
        found = {rule for column in self.columns for night in column.runs for rule in night.rules}
        pillars = [rule for rule in summary.PILLARS.values() if rule in found]
        return pillars + sorted(found.difference(pillars))

    @property
    def scenarios(self) -> list[str]:
        return sorted({name for column in self.columns for night in column.runs for name in night.scenarios})


def name_of(run: Run) -> str:
    """Its column. A subject has one for each protocol version."""
    asked = [word for option, word in pairwise(run.subject.arguments) if option == "--protocol"]
    protocol = next((str(result.protocol) for result in run.results), asked[-1] if asked else "1")
    label = run.subject.label
    return label if protocol == "1" or label.endswith(f"v{protocol}") else f"{label}-v{protocol}"


def columns(runs: Iterable[Run]) -> list[Column]:
    found: dict[str, Column] = {}
    for (name, _), run in sorted({(name_of(run), run.finished): run for run in runs}.items()):
        column = found.setdefault(name, Column(name, []))
        earlier = [night.run for night in column.nights if night.run.whole]
        history = [night.comparison for night in column.nights if night.comparison]
        comparison = compare(earlier[-1], run, history) if earlier and run.whole else None
        column.nights.append(Night(run, f"runs/{_file_name(name, run)}.html", comparison))
    return list(found.values())


def _file_name(name: str, run: Run) -> str:
    plain = re.sub(r"[^a-z0-9]+", "-", f"{name[:60]} {summary.day(run)}".lower()).strip("-")
    return f"{plain}-{zlib.crc32(ascii((name, run.finished)).encode()):08x}"


def _tables(columns: list[Column]) -> list[Table]:
    tables = (Table(title, [c for c in columns if c.last.run.subject.side == side]) for side, title in _TITLES.items())
    return [table for table in tables if table.columns]


def _write_pages(folder: Path, column: Column) -> Column:
    """Returns what the index needs of the column."""
    last, home = column.last, "../index.html"
    files.write_atomic(folder / last.page, html.render(last.run, last.comparison, home))
    shown: dict[object, str] = {}
    for night in reversed(column.nights):
        if night is not last:
            files.write_atomic(folder / night.page, html.render_past(night.run, night.comparison, home, shown))
        for number, cause in enumerate(summary.findings(night.run), 1):
            shown.setdefault(html.identity(cause), f"{Path(night.page).name}#finding-{number}")
    first_bar = len(column.nights) - SHOWN
    outlines = [Outline.of(night, index >= first_bar) for index, night in enumerate(column.nights)]
    return Column(column.name, [_lightened(last)], outlines)


def _lightened(night: Night) -> Night:
    """Without the timelines and behaviours, which take most of the memory and which the index does not show."""

    def light(result: ScenarioResult) -> ScenarioResult:
        return replace(result, runs=[CaseRun() for _ in result.runs], behaviour=None)

    run, comparison = replace(night.run, results=list(map(light, night.run.results))), night.comparison
    if comparison:
        changes = [
            replace(change, cases=[case._replace(result=light(case.result)) for case in change.cases])
            for change in comparison.changes
        ]
        comparison = replace(comparison, before=replace(comparison.before, results=[]), after=run, changes=changes)
    return Night(run, night.page, comparison)


def write(folder: Path, subjects: Iterable[Column]) -> list[Column]:
    """Write index.html last, so that it never leads to a page that is not there yet. Returns the columns, lightened."""
    columns = [_write_pages(folder, column) for column in subjects]
    newest = max((column.last.run for column in columns), key=lambda run: run.finished)
    index = html.page("matrix.html", columns=columns, tables=_tables(columns), newest=newest, SHOWN=SHOWN)
    files.write_atomic(folder / "index.html", index)
    return columns


def as_markdown(columns: list[Column]) -> str:
    """The last night's verdicts, and what changed in it."""
    parts = ["\n".join(_markdown_table(table)) for table in _tables(columns)]
    parts.append(
        ", ".join(f"{markdown.MARKS[verdict]} {word}" for verdict, word in summary.VERDICTS.items())
        + "; empty: not exercised. 3/12 means in 3 of the 12 scenarios that judged the rule."
    )
    for column in columns:
        run, comparison, name = column.last.run, column.last.comparison, markdown.escape(column.name)
        if not run.whole:
            parts.append(f"**{name}** is incomplete: {markdown.escape(summary.breakage(run))}")
        elif comparison and (comparison.changes or comparison.behaviour):
            parts.append(f"**{name}**: {markdown.differences(comparison)}")
    return "\n\n".join(parts) + "\n"


def _markdown_table(table: Table) -> Iterator[str]:
    names = (f"{column.name} {column.last.run.subject.version or ''}" for column in table.columns)
    yield f"| {table.title} | Basis | {' | '.join(map(markdown.escape, names))} |"
    yield f"|---|---|{':-:|' * len(table.columns)}"
    for rule in table.rules:
        cells = (column.last.rules.get(rule) for column in table.columns)
        marks = (f"{markdown.MARKS[cell.verdict]} {cell.share}".strip() if cell else "" for cell in cells)
        basis = RULES[rule].grounds(1).basis if rule in RULES else ""
        yield f"| {markdown.escape(rule)} | {basis} | {' | '.join(marks)} |"
