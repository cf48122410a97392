"""What the terminal shows. Findings go to stdout; notices, errors and progress go to stderr."""

import contextlib
import os
import shutil
import sys
import textwrap
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TextIO

from more_itertools import map_reduce

from ..results.crash import MAX_LINES, PLAIN_LINES
from ..results.masking import Masker
from ..results.model import Check, Run, ScenarioResult, SubjectInfo
from . import changes, summary
from .compare import Comparison
from .text import count, for_log, network_words, one_line, some

if TYPE_CHECKING:
    import rich.progress

_STYLES = {"fail": "1;31", "warn": "1;33", "inconclusive": "1;35", "pass": "32", "not_applicable": "2", "bold": "1"}
MOST_CHANGES = 25
HEARTBEAT = 60.0
"""In a log, progress takes a line after this many seconds without one."""
_mask = Masker()
_announced: set[object] = set()
"""The causes that were printed as they were found, until the run's end is shown."""
_stacks: dict[tuple[str, ...], str] = {}
"""The stack traces that were printed with them, each with its finding's rule."""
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


def note(run: Run, text: str) -> None:
    """A notice that the run's reports have too."""
    run.notices.append(text)
    notice(text)


def error(text: str) -> None:
    say(_mask.text(text), "error:", "fail", sys.stderr)


@dataclass
class Progress:
    total: int
    stream: TextIO | None
    """Where findings are printed as they are found, if they are."""
    verbose: bool
    bar: "rich.progress.Progress | None" = None
    done: int = 0
    last_line: float = field(default_factory=time.monotonic)

    def advance(self, result: ScenarioResult, preview: Run) -> None:
        """`preview` is a masked run of just this result, with the baseline applied."""
        self.done += 1
        page = _Page(preview, self.stream, self.verbose, _stacks) if self.stream else None
        if self.bar:
            self.bar.advance(self.bar.task_ids[0])
        elif (page and page.verbose) or self.done == 1 or time.monotonic() - self.last_line > HEARTBEAT:
            self.last_line = time.monotonic()
            counter = f"[{self.done:>{len(str(self.total))}}/{self.total}]"
            say(one_line(result.name), f"{counter} {result.verdict.replace('_', ' '):<14}", stream=sys.stderr)
        if page and (news := [cause for cause in page.news() if not cause.blocker]):  # its failure may come later
            if self.bar:
                self.bar.stop()
            for cause in news:
                page.finding(cause)
                _announced.add(cause.cases[0].cause_key)
            if self.bar:
                self.bar.start()


@contextlib.contextmanager
def progress(total: int, stream: TextIO | None, verbose: bool = False) -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line for the first result and then now and then, or with `-v` for each."""
    _announced.clear()
    _stacks.clear()
    if not _live(sys.stderr):
        yield Progress(total, stream, verbose)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.SpinnerColumn(), bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    console = Console(stderr=True, color_system=None if os.environ.get("NO_COLOR") else "auto")
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4) as bar:
        bar.add_task("", total=total)
        yield Progress(total, stream, verbose, bar)


def show(run: Run, stream: TextIO | None = None, verbose: bool = False) -> None:
    """Print each cause that has not been printed yet, then the short list and the summary."""
    page = _Page(run, stream or sys.stdout, verbose, dict(_stacks))
    news = page.news()
    _announced.clear()
    _stacks.clear()
    for cause in news:
        page.finding(cause)
    page.line()
    page.short_list(just_shown=news if len(news) == 1 else [])
    page.asides()
    page.behaviour(found := changes.of_run(run))
    if any(change.standing != "varies" for change in found):
        page.line(f"  Accept: {changes.accept_command(run)}")
    page.summary()


def show_changes(comparison: Comparison, stream: TextIO | None = None, verbose: bool = False) -> None:
    """Print each change once, a new violation with its evidence."""
    page = _Page(comparison.after, stream or sys.stdout, verbose)
    for change in comparison.changes:
        if change.tone == "fail":
            page.finding(change, change.kind.upper())
        else:
            page.line()
            page.line(f"{change.title(page.run)} in {change.where}", change.kind.upper(), change.tone)
            page.paragraph(change.note)
    if comparison.behaviour:
        page.line()
        page.behaviour(comparison.behaviour)
    page.line()
    page.coverage()
    runs = " to ".join(f"{summary.subject(run)} ({summary.day(run)})" for run in (comparison.before, comparison.after))
    page.line(f"From {runs}: {comparison.tally}")


def show_accepted(found: list[changes.BehaviourChange], stream: TextIO) -> None:
    _Page(Run(SubjectInfo(None, "")), stream).behaviour(found, "ACCEPTED")


def _label(check: Check) -> str:
    if check.excused and check.baseline:
        return "WARN" if check.baseline == "later" else check.baseline.upper()
    return check.verdict.upper()


def _shared_line(cause: summary.Cause) -> tuple[str, str]:
    """Its label, and what it says of its causes."""
    if cause.check.excused and cause.check.baseline:
        return _label(cause.check), summary.STANDINGS[cause.check.baseline]
    return ("ADVICE", "which no user would notice (-v says more)") if cause.cosmetic else ("WARN", "not failing")


@dataclass
class _Page:
    run: Run
    stream: TextIO
    verbose: bool = False
    stacks: dict[tuple[str, ...], str] = field(default_factory=dict)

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

    @property
    def causes(self) -> list[summary.Cause]:
        return summary.findings(self.run) if self.verbose else summary.headlines(self.run)

    def news(self) -> list[summary.Cause]:
        """What is still to be printed in full: what decides the exit code, or with `-v` every finding."""
        wanted = [c for c in self.causes if self.verbose or not (c.check.excused or c.check.verdict == "warn")]
        return [cause for cause in wanted if cause.cases[0].cause_key not in _announced]

    def finding(self, cause: summary.Cause, label: str = "") -> None:
        case, check = cause.cases[0], cause.check
        self.line()
        self.line(f"{cause.title(self.run)} in {cause.where}", label or _label(check), check.verdict)
        self.paragraph(check.message)
        if check.outcome == "violated" and check.harm in summary.EFFECTS:
            self.paragraph(f"Effect: {summary.EFFECTS[check.harm]}")
        for line in summary.evidence_lines(self.without_repeat(case), self.width, MAX_LINES if self.verbose else 12):
            self.line(f"  {line}")
        for other in cause.consequences:
            said = "undecided" if other.check.verdict == "inconclusive" else f"broken: {other.check.message}"
            self.paragraph(f"Then {some(other.rules, 3)} {'are' if len(other.rules) > 1 else 'is'} {said}")
        advice = summary.advice(self.run, case)
        if fix := advice.pop("Fix", None):
            self.paragraph(f"Fix: {fix}")
        if others := cause.places[1:]:
            self.paragraph(f"Also in: {some(others, len(others) if self.verbose else 6)}")
        for label, text in advice.items():  # never wrapped, so that they can be copied
            self.line(f"  {label}: {text}")

    def without_repeat(self, case: summary.Case) -> summary.Case:
        """A stack trace is printed once. Its first line, which may tell the time, is left out of the comparison."""
        stderr = case.check.stderr
        if self.verbose or len(stderr) <= PLAIN_LINES:
            return case
        if (stack := tuple(stderr[1:])) not in self.stacks:
            self.stacks[stack] = case.check.rule
            return case
        brief = [stderr[0], f"(and the same stack trace as under {self.stacks[stack]}, above)"]
        return case._replace(check=replace(case.check, stderr=brief))

    def short_list(self, just_shown: list[summary.Cause]) -> None:
        """A line for each cause, the worst first. What needs nobody's attention shares a line."""
        causes = self.causes
        green_gate = self.run.exit_code == 0 and any(cause.check.excused for cause in causes)
        shared = []
        for cause in causes:
            if not self.verbose and (cause.check.excused or cause.cosmetic or green_gate):
                shared.append(cause)
            elif cause not in just_shown:
                self.entry(cause)
        for (label, about), group in map_reduce(shared, _shared_line).items():
            rules = list(dict.fromkeys(rule for cause in group for rule in cause.rules))
            self.line(f"{some(rules, 5)}: {count(len(group), 'cause')}, {about}", label, "warn")
        if any(cause.check.baseline == "later" for cause in causes):
            self.paragraph("What is newer than the baseline counts once the baseline is updated.")

    def entry(self, cause: summary.Cause) -> None:
        check = cause.check
        # Those that were found after the finding had been printed are named nowhere else.
        followed = list(dict.fromkeys(rule for other in cause.consequences for rule in other.rules))
        more = f", with {count(len(cause.consequences), 'consequence')} ({some(followed, 3)})" if followed else ""
        # A warning was not printed in full, so its line says where to read on.
        trace = f" ({cause.cases[0].trace})" if check.verdict == "warn" and cause.cases[0].trace else ""
        text = f"{cause.title(self.run)} in {cause.where}{more}: {check.message}{trace}"
        self.line(text, _label(check), check.verdict)

    def asides(self) -> None:
        run = self.run
        skipped, stale = summary.inapplicable(run), summary.stale(run)
        for cause in summary.causes(run, "pass") if self.verbose else ():
            if cause.check.message:
                self.line(f"{cause.check.rule} in {cause.where}: {cause.check.message}", "SEEN", "pass")
        if self.verbose or all(result.verdict == "not_applicable" for result in run.results):
            for cause in skipped:
                self.line(f"{some(cause.rules, 2)} in {cause.where}: {cause.check.message}", "N/A", "not_applicable")
        elif skipped:
            checks = count(sum(len(cause.cases) for cause in skipped), "check")
            whole = [each.name for each in run.results if each.verdict == "not_applicable" and not each.has_lost]
            among = f", among them all of {some(whole, 2)}" if whole else ""
            self.line(f"{checks} did not apply{among}. -v says why.", "N/A", "not_applicable")
        for text in run.unplayed:
            self.line(text, "NOT PLAYED", "not_applicable")
        for loss in (losses := summary.losses(run)):
            self.line(loss, "LOST", "fail")
        if losses:
            self.paragraph(summary.ACCEPT_LOSS)
        for entry in stale:
            self.line(f"{entry} is in the baseline, but is no longer found", "STALE", "fail")
        if stale:
            self.paragraph(f"Remove {count(len(stale), 'stale entry', 'stale entries')} with --update-baseline.")

    def behaviour(self, found: list[changes.BehaviourChange], label: str = "") -> None:
        shown = found if self.verbose else found[:MOST_CHANGES]
        for change in shown:
            tone = "pass" if label else changes.TONES[change.standing]
            self.line(change.words, label or changes.LABELS[change.standing], tone)
            for line in change.example if self.verbose or (change.standing == "changed" and not label) else ():
                self.line(f"    {line}")
            if self.verbose:
                trace = f" ({change.trace})" if change.trace else ""
                self.paragraph(f"  In: {some(list(change.scenarios), 12)}{trace}")
        if len(found) > len(shown):
            self.line(f"And {count(len(found) - len(shown), 'more change')}. -v shows all.")

    def coverage(self) -> None:
        for rule in self.run.unmet:
            self.line(f"{rule} was required, but nothing exercised it.", "UNMET", "inconclusive")
        if self.run.unproven:
            self.line(self.run.unproven, "UNPROVEN", "inconclusive")
        self.line(summary.coverage(self.run))

    def summary(self) -> None:
        run = self.run
        self.coverage()
        if run.network:
            self.line(f"Network: {network_words(run.network, run.refused_hosts)}.")
        took = f" ({run.seconds:.1f} s)" if run.seconds else ""
        text = f"{summary.heading(run)}: {summary.tally(run)}{took}"
        self.line(text, f"{summary.conclusion(run)}.", summary.tone(run.exit_code))
