"""Many subjects over many nights: a page of rules by subjects, and a report behind every cell."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from .. import files
from ..results.model import Key, Run, Verdict
from ..rules import RULES
from . import html, markdown, summary
from .compare import Comparison, compare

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
class Column:
    name: str
    nights: list[Night]
    """The oldest first."""

    @property
    def last(self) -> Night:
        return self.nights[-1]


@dataclass
class Table:
    title: str
    columns: list[Column]

    @property
    def rules(self) -> list[str]:
        """The pillars first."""
        found = {rule for column in self.columns for night in column.nights for rule in night.rules}
        return [rule for rule in summary.PILLARS.values() if rule in found] + sorted(
            found - {*summary.PILLARS.values()}
        )

    @property
    def scenarios(self) -> list[str]:
        return sorted({name for column in self.columns for night in column.nights for name in night.scenarios})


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
        comparison = compare(earlier[-1], run) if earlier and run.whole else None
        column.nights.append(Night(run, f"runs/{_file_name(name, run)}.html", comparison))
    return list(found.values())


def _file_name(name: str, run: Run) -> str:
    plain = re.sub(r"[^a-z0-9]+", "-", f"{name[:60]} {summary.day(run)}".lower()).strip("-")
    return f"{plain}-{zlib.crc32(ascii((name, run.finished)).encode()):08x}"


def _tables(columns: list[Column]) -> list[Table]:
    tables = (Table(title, [c for c in columns if c.last.run.subject.side == side]) for side, title in _TITLES.items())
    return [table for table in tables if table.columns]


def write(folder: Path, columns: list[Column]) -> None:
    """Write index.html last, so that it never leads to a page that is not there yet."""
    for night in (night for column in columns for night in column.nights):
        files.write_atomic(folder / night.page, html.render(night.run, night.comparison, home="../index.html"))
    newest = max((column.last.run for column in columns), key=lambda run: run.finished)
    index = html.page("matrix.html", columns=columns, tables=_tables(columns), newest=newest)
    files.write_atomic(folder / "index.html", index)


def as_markdown(columns: list[Column], changes: bool = True) -> str:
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
        elif changes and comparison and comparison.changes:
            parts.append(f"**{name}**: {markdown.changes(comparison)}")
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
