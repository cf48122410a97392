"""Markdown, as GitHub and GitLab render it in a step summary or a comment."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from ..errors import ConformError
from ..files import suggestion
from ..results.model import Run, Verdict
from . import changes, summary
from .compare import Comparison
from .text import for_log, network_words, one_line, some

MAX_ITEMS = 60
"""Of each list. GitHub drops a step summary of over 1 MiB."""
MAX_TEXT = 1000
MARKS: dict[Verdict, str] = {"fail": "❌", "warn": "⚠️", "inconclusive": "❔", "pass": "✅", "not_applicable": "n/a"}

_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]", re.IGNORECASE)


def escape(text: str) -> str:
    """Text that starts no markup, link, table cell or HTML."""
    text = for_log(one_line(text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}...")).strip()
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", _MARKUP.sub(lambda match: f"\\{match[0]}", text))


def _block(lines: list[str], limit: int | None = MAX_TEXT) -> str:
    text = for_log("\n".join(one_line(line)[:limit] for line in lines))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _list(items: list[str]) -> str:
    more = [f"and {len(items) - MAX_ITEMS} more"] if len(items) > MAX_ITEMS else []
    return "\n".join(f"- {item}" for item in [*items[:MAX_ITEMS], *more])


def render(run: Run, comparison: Comparison | None = None) -> str:
    return "\n\n".join(filter(None, _sections(run, comparison))) + "\n"


def _sections(run: Run, comparison: Comparison | None) -> Iterator[str]:
    mark = MARKS[summary.tone(run.exit_code)]
    yield f"## {mark} {escape(summary.heading(run))}: {summary.conclusion(run).lower()}"
    if not run.whole:
        yield _block(summary.breakage(run).split("\n")[:MAX_ITEMS])
    yield f"{summary.tally(run)}. {summary.coverage(run)}"
    yield escape(run.unproven or "")
    yield escape(f"Network: {network_words(run.network, run.refused_hosts)}.") if run.network else ""
    if comparison:
        yield f"### Since {escape(summary.subject(comparison.before))}, {escape(summary.day(comparison.before))}"
        yield differences(comparison)
    if changed := changes.of_run(run):
        yield f"### Against the snapshots\n\n{_list([_behaviour(change) for change in changed])}"
        yield _block([changes.accept_command(run)], None)
    findings = summary.headlines(run)
    news = [cause for cause in findings if not cause.check.excused]
    for cause in news[:MAX_ITEMS]:
        yield from _finding(run, cause)
    if len(news) > MAX_ITEMS:
        yield f"And {len(news) - MAX_ITEMS} more findings, which the other reports show."
    lists = {
        "Lost coverage: accept with `--update-baseline`": [escape(loss) for loss in summary.losses(run)],
        "Required, but not exercised": [escape(rule) for rule in run.unmet],
        "Stale in the baseline: remove with `--update-baseline`": [escape(entry) for entry in summary.stale(run)],
        "Excused by the baseline": [
            f"{MARKS[cause.check.verdict]} {_line(run, cause)}" for cause in findings if cause.check.excused
        ],
        "Not applicable": [_line(run, cause) for cause in summary.inapplicable(run)],
        "Not played": [escape(text) for text in run.unplayed],
        "Notes": [escape(notice) for notice in run.notices],
    }
    for title, items in lists.items():
        if items:
            yield f"### {title}\n\n{_list(items)}"
    yield f"<sub>{escape(summary.provenance(run))}</sub>"


def _line(run: Run, cause: summary.Cause) -> str:
    return f"**{escape(cause.title(run))}** in {escape(cause.where)}: {escape(cause.check.message)}"


def _finding(run: Run, cause: summary.Cause) -> Iterator[str]:
    case = cause.cases[0]
    yield f"### {MARKS[cause.check.verdict]} {escape(cause.title(run))} in {escape(cause.where)}"
    yield escape(cause.check.message)
    if lines := summary.evidence_lines(case):
        yield _block(lines)
    yield _list([f"Then {_line(run, other)}" for other in cause.consequences])
    advice = summary.advice(run, case)
    if "Fix" in advice and cause.rule:
        yield f"**Fix:** {escape(advice['Fix'])} ([Source]({quote(cause.source, ':/#')}))"
    if others := cause.places[1:]:
        yield f"**Also in:** {escape(some(others, 12))}"
    if "Repeat" in advice:
        yield _block([advice["Repeat"]])


def bug_report(run: Run, wanted: str) -> str:
    """One finding, for the subject's own tracker. `wanted` is a rule, or `RULE:CAUSE`."""
    found = [cause for cause in summary.findings(run) if cause.check.outcome == "violated"]
    names = [f"{cause.check.rule}:{cause.check.cause or ''}" for cause in found]
    chosen = {name: cause for name, cause in zip(names, found, strict=True) if wanted in (name, cause.check.rule)}
    if not chosen:
        rules = sorted({cause.check.rule for cause in found})
        hint = suggestion(wanted, rules + names) if found else ""
        raise ConformError(f"these results have no violation of {wanted}{hint}")
    if len(chosen) > 1:
        raise ConformError(f"{wanted} has several causes; give --finding one of {', '.join(chosen)}")
    return "\n\n".join(filter(None, _bug_report(run, *chosen.values()))) + "\n"


def _bug_report(run: Run, cause: summary.Cause) -> Iterator[str]:
    case, check, subject = cause.cases[0], cause.check, run.subject
    yield f"# {escape(check.message)}"
    versions = [summary.subject(run), f"ACP version {case.result.protocol}", subject.platform, summary.provenance(run)]
    yield _list([escape(text) for text in versions if text])
    if cause.rule:
        yield "## Expected"
        link = f"[{summary.grounds(check)}]({quote(cause.source, ':/#')})"
        yield f"{escape(cause.rule.holds)} ({escape(check.label)}, {link})"
        yield escape(cause.rule.fix)
    yield "## What happened"
    yield escape(f"In {case.place}: {case.result.title}" if case.result.title else f"In {case.place}:")
    if lines := summary.evidence_lines(summary.Case(case.result, replace(check, stderr=[])), MAX_TEXT):
        yield _block(lines)
    for event in case.evidence:
        if event.line == case.offending and event.record:
            yield f"The offending line:\n\n{_block([event.record], None)}"
    if check.stderr:
        yield f"Its stderr around then:\n\n{_block(check.stderr)}"
    if check.crashed:
        others = [each for each in case.result.checks if each.crashed and each.run == check.run and each is not check]
        yield _list([f"With it: {escape(each.message)}" for each in others if each.outcome == "violated"])
    if places := cause.places[1:]:
        yield f"Also in {escape(some(places, 12))}."
    yield "## To repeat it"
    if subject.profile:
        yield "Save this profile under the name that the command gives it. Fill in any masked value."
        yield _block(subject.profile.rstrip().split("\n"), None)
    portable = replace(run, subject=replace(subject, arguments=subject.standalone or subject.arguments))
    repeat = summary.advice(portable, case).get("Repeat")
    yield f"With acp-conform {escape(run.tool)}{'' if repeat else ', and the attached log'}:"
    yield _block([repeat or shlex.join(["acp-conform", "check", case.run.trace or case.result.name])], None)
    if repeat and case.result.scenario.endswith((".yaml", ".yml")):
        yield f"Attach {escape(case.result.scenario)}, which is not built in."


def differences(comparison: Comparison) -> str:
    items = []
    for change in comparison.changes:
        text = f"{change.title(comparison.after)} in {change.where}. {change.note}"
        items.append(f"**{change.kind.capitalize()}:** {escape(text)}")
    return f"{comparison.tally}.\n\n{_list([*items, *map(_behaviour, comparison.behaviour)])}".strip()


def _behaviour(change: changes.BehaviourChange) -> str:
    lines = map(escape, [change.words, *change.example])
    return f"**{changes.LABELS[change.standing].capitalize()}:** {'<br>'.join(lines)}"
