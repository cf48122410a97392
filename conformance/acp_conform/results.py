"""The one result model that every report is made from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .history import History
from .rules import Basis, Outcome, Severity, judge
from .trace import Side

Verdict = Literal["pass", "fail", "warn", "inconclusive", "not_applicable"]
_WORST_FIRST: tuple[Outcome, ...] = ("violated", "passed", "inconclusive", "not_applicable")


@dataclass(frozen=True)
class Policy:
    """How outcomes become verdicts."""

    severities: Mapping[str, Severity] = field(default_factory=dict)
    strict: bool = False
    spec_only: bool = False


@dataclass
class Check:
    rule: str
    side: Side
    basis: Basis
    severity: Severity
    outcome: Outcome
    message: str = ""
    evidence: list[int] = field(default_factory=list)
    """Trace lines. For a violation the last is the offending one."""
    repeats: list[Verdict | None] = field(default_factory=list)
    """The verdict in each repeat; None where the rule did not arise."""
    run: int = 0
    """The index in `ScenarioResult.runs` of the run that the message and evidence come from."""

    @property
    def verdict(self) -> Verdict:
        if self.outcome == "violated":
            return "fail" if self.severity == "error" else "warn"
        return "pass" if self.outcome == "passed" else self.outcome


@dataclass
class Event:
    """One trace line, in words."""

    line: int
    t: float
    lane: Literal["client", "agent", "provider", "harness"]
    text: str


@dataclass
class CaseRun:
    seconds: float = 0.0
    trace: str | None = None
    """Where its trace was saved, if it was."""
    timeline: list[Event] = field(default_factory=list)


@dataclass
class ScenarioResult:
    scenario: str
    variant: str | None
    protocol: int
    title: str
    checks: list[Check]
    runs: list[CaseRun]
    since: int = 1


@dataclass
class SubjectInfo:
    side: Side | None
    """None for a recording, in which both sides are judged."""
    label: str
    """The profile's name, or else the program's."""
    name: str | None = None
    version: str | None = None
    arguments: list[str] = field(default_factory=list)
    """What follows `acp-conform run --scenario X` to repeat a scenario on it."""


@dataclass
class Run:
    subject: SubjectInfo
    results: list[ScenarioResult] = field(default_factory=list)
    shard: tuple[int, int] | None = None
    complete: bool = True
    error: str | None = None
    """Why the run could not start or finish. Its exit code is 2."""
    notices: list[str] = field(default_factory=list)
    seconds: float = 0.0


def result_of(
    history: History, lines: Iterable[tuple[int, dict[str, object]]], policy: Policy, name: str = ""
) -> ScenarioResult:
    """Judge one trace. `lines` is read, once, only if a timeline is needed. `name` is for a bare recording."""
    checks = []
    for rule, side, finding in judge(history):
        basis = rule.basis_in(history.protocol)
        severity = policy.severities.get(rule.id, rule.severity)
        if severity == "off":
            continue
        if finding.minor:
            severity = "warning"
        if policy.strict:
            severity = "error"
        if policy.spec_only and basis != "must":
            severity = "warning"
        check = Check(rule.id, side, basis, severity, finding.outcome, finding.message, list(finding.evidence))
        check.repeats = [check.verdict]
        checks.append(check)
    header = history.header
    run = CaseRun(seconds=history.last.t)
    return ScenarioResult(
        str(header.get("scenario") or name),
        header.get("variant"),
        history.protocol,
        str(header.get("title") or ""),
        checks,
        [run],
    )


def merge_repeats(repeats: Sequence[ScenarioResult]) -> ScenarioResult:
    """One result for several runs of a scenario. Any failure fails."""
    first = repeats[0]
    by_run = [{(check.side, check.rule): check for check in result.checks} for result in repeats]
    checks = []
    for key in sorted({key for run in by_run for key in run}):
        found = [(index, run[key]) for index, run in enumerate(by_run) if key in run]
        index, worst = min(found, key=lambda entry: (_WORST_FIRST.index(entry[1].outcome), entry[1].severity))
        worst.repeats = [run[key].verdict if key in run else None for run in by_run]
        worst.run = index
        checks.append(worst)
    runs = [run for result in repeats for run in result.runs]
    return ScenarioResult(first.scenario, first.variant, first.protocol, first.title, checks, runs, first.since)
