"""What the terminal shows. Findings go to stdout; notices, errors and progress go to stderr."""

import contextlib
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TextIO

from ..results.masking import Masker
from ..results.model import Run, ScenarioResult
from . import summary
from .compare import TONES, Comparison
from .text import count, for_log, one_line, some

_STYLES = {"fail": "1;31", "warn": "1;33", "inconclusive": "1;35", "pass": "32", "not_applicable": "2", "bold": "1"}
_mask = Masker()
output_lost = False
"""Whether a write failed for any reason but a reader that had seen enough. The command then exits 2."""


def keep_secret(mask: Masker) -> None:
    """From here on, notices and errors are masked with this."""
    global _mask
    _mask = mask


def say(text: str = "", label: str = "", style: str = "", stream: TextIO | None = None) -> None:
    """Write a line, safely whatever the text. Only the label, which is the tool's own word, is coloured."""
    global output_lost
    stream = stream or sys.stdout
    if label and style and _live(stream) and not os.environ.get("NO_COLOR"):
        label = f"\x1b[{_STYLES[style]}m{label}\x1b[0m"
    encoding = stream.encoding or "utf-8"
    line = " ".join(filter(None, (label, for_log(text)))).encode(encoding, "backslashreplace").decode(encoding)
    try:
        print(line, file=stream, flush=True)
    except OSError as problem:  # as with `| head` or a closed terminal: the reports and the exit code are still owed
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(problem, BrokenPipeError) and stream is not sys.stderr:
            output_lost = True
            error(f"the standard output cannot be written: {problem.strerror}")


def _live(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def notice(text: str) -> None:
    say(_mask.text(text), "note:", "warn", sys.stderr)


def error(text: str) -> None:
    say(_mask.text(text), "error:", "fail", sys.stderr)


@dataclass
class Progress:
    total: int
    tick: Callable[[], None] | None = None
    """Moves the live bar, if there is one."""
    done: int = 0

    def advance(self, result: ScenarioResult) -> None:
        self.done += 1
        if self.tick:
            self.tick()
        else:
            counter = f"[{self.done:>{len(str(self.total))}}/{self.total}]"
            say(one_line(result.name), f"{counter} {result.verdict.replace('_', ' '):<14}", stream=sys.stderr)


@contextlib.contextmanager
def progress(total: int) -> Iterator[Progress]:
    """A live bar on a terminal, and otherwise a line for each result."""
    if not _live(sys.stderr):
        yield Progress(total)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.SpinnerColumn(), bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    console = Console(stderr=True, color_system=None if os.environ.get("NO_COLOR") else "auto")
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task("", total=total)
        yield Progress(total, lambda: bar.advance(task))


def show(run: Run, stream: TextIO | None = None) -> None:
    """Print the findings, each cause once, and the summary."""
    page = _Page(run, stream or sys.stdout)
    findings = summary.findings(run)
    for cause in findings:
        if not cause.check.excused:
            page.finding(cause)
    page.asides([cause for cause in findings if cause.check.excused])
    page.summary()


def show_changes(comparison: Comparison, stream: TextIO | None = None) -> None:
    """Print each change once, a new violation with its evidence."""
    page = _Page(comparison.after, stream or sys.stdout)
    for change in comparison.changes:
        if TONES[change.kind] == "fail":
            page.finding(change, change.kind.upper())
        else:
            page.line()
            page.line(f"{change.title(page.run)} in {change.where}", change.kind.upper(), TONES[change.kind])
            page.paragraph(change.note)
    page.line()
    page.coverage()
    runs = " to ".join(f"{summary.subject(run)} ({summary.day(run)})" for run in (comparison.before, comparison.after))
    page.line(f"From {runs}: {comparison.tally}")


@dataclass
class _Page:
    run: Run
    stream: TextIO

    @property
    def width(self) -> int:
        return max(60, min(shutil.get_terminal_size().columns, 140)) if _live(self.stream) else 140

    def line(self, text: str = "", label: str = "", style: str = "") -> None:
        say(one_line(text), label, style, self.stream)

    def paragraph(self, text: str) -> None:
        """Wrapped on a terminal. In a log it stays one line, which can be searched for."""
        wrapped = textwrap.wrap(one_line(text), self.width - 2, break_on_hyphens=False, break_long_words=False)
        for line in wrapped if _live(self.stream) else [text]:
            self.line(f"  {line}")

    def finding(self, cause: summary.Cause, label: str = "") -> None:
        case, check = cause.cases[0], cause.check
        self.line()
        self.line(f"{cause.title(self.run)} in {cause.where}", label or check.verdict.upper(), check.verdict)
        self.paragraph(check.message)
        if lines := summary.evidence_lines(case, self.width):
            for line in ("", *(f"  {line}" for line in lines), ""):
                self.line(line)
        advice = summary.advice(self.run, case)
        if fix := advice.pop("Fix", None):
            self.paragraph(f"Fix: {fix}")
        if others := [other.place for other in cause.scenarios[1:]]:
            self.paragraph(f"Also in: {some(others, 6)}")
        for label, text in advice.items():  # never wrapped, so that they can be copied
            self.line(f"  {label}: {text}")

    def asides(self, excused: list[summary.Cause]) -> None:
        run = self.run
        skipped, observed, stale = summary.causes(run, "not_applicable"), summary.observations(run), summary.stale(run)
        if excused or skipped or observed or stale:
            self.line()
        for cause in excused:
            standing = cause.check.baseline or "known"
            label = "WARN" if standing == "later" else standing.upper()
            about = summary.STANDINGS[standing] if standing == "later" else summary.VERDICTS[cause.check.verdict]
            self.line(f"{cause.title(run)} in {cause.where}: {about}", label, "warn")
            if standing == "later":
                self.paragraph(f"{cause.check.message} This counts once the baseline is updated.")
        for cause in observed:
            self.line(f"{cause.check.rule} in {cause.where}: {cause.check.message}", "SEEN", "pass")
        for cause in skipped:
            self.line(f"{some(cause.rules, 2)} in {cause.where}: {cause.check.message}", "N/A", "not_applicable")
        for entry in stale:
            self.line(f"{entry} is in the baseline, but is no longer found", "STALE", "fail")
        if stale:
            self.paragraph(f"Remove {count(len(stale), 'stale entry', 'stale entries')} with --update-baseline.")

    def coverage(self) -> None:
        for rule in self.run.unmet:
            self.line(f"{rule} was required, but nothing exercised it.", "UNMET", "inconclusive")
        if self.run.no_working_turn:
            self.line(self.run.no_working_turn, "UNPROVEN", "inconclusive")
        self.line(summary.coverage(self.run))

    def summary(self) -> None:
        run = self.run
        self.line()
        self.coverage()
        took = f" ({run.seconds:.1f} s)" if run.seconds else ""
        text = f"{summary.heading(run)}: {summary.tally(run)}{took}"
        self.line(text, f"{summary.conclusion(run)}.", summary.tone(run.exit_code))
