"""Runs every rule of the judged side on a history, and reduces its findings to one for each cause."""

from typing import NamedTuple

from ..history import History
from ..trace import Side
from ..trace.records import Limit, Skip, TraceEnd
from .base import RULES, Finding, Outcome, Rule, inapplicable, needs_model, unproven


class Judgement(NamedTuple):
    rule: Rule
    side: Side
    finding: Finding


def judge(history: History) -> list[Judgement]:
    """A run judges its subject; a bare recording, both sides. A rule neither arisen nor promised is left out."""
    judged = history.header.side
    sides: tuple[Side, ...] = (judged,) if judged in ("agent", "client") else ("agent", "client")
    promised = history.header.exercises
    stopped_short = shortfall(history)
    judgements = []
    for side in sides:
        for rule in sorted(RULES.values(), key=lambda rule: rule.id):
            if side not in rule.sides:
                continue
            findings = list(rule.check(history, side))
            if causes := _by_cause(findings):
                judgements += [Judgement(rule, side, finding) for finding in causes]
                continue
            if promised is None:
                finding = _first(findings, "inconclusive", "passed")
            elif rule.id in promised:
                # Where the scenario stopped short, a pass would be for something other than what it promised.
                finding = stopped_short or _first(findings, "inconclusive", "passed", "not_applicable")
                finding = finding or needs_model(history, "The situation that this rule judges did not arise.")
            else:
                finding = _first(findings, "passed")
            if finding:
                judgements.append(Judgement(rule, side, finding))
    return judgements


def _by_cause(findings: list[Finding]) -> list[Finding]:
    """The first violation of each cause, with those that are only minor last."""
    causes: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (finding.minor, finding.since)):
        if finding.outcome == "violated":
            causes.setdefault(finding.cause, finding)
    return list(causes.values())


def _first(findings: list[Finding], *outcomes: Outcome) -> Finding | None:
    return next((finding for outcome in outcomes for finding in findings if finding.outcome == outcome), None)


def shortfall(history: History) -> Finding | None:
    """Why the scenario did not run to its end, if it did not."""
    if limit := history.first(Limit):
        return unproven(f"The case was stopped at a limit of the harness: {limit.reason}.", limit.at)
    if skip := history.first(Skip):
        return inapplicable(skip.reason) if skip.verdict == "not_applicable" else unproven(skip.reason, skip.at)
    if not history.first(TraceEnd):
        return unproven("The trace has no end record, so the run or the file was cut short.")
    return None
