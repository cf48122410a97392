"""The one result model that every report is made from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from .. import __version__
from ..history import History
from ..rules import Basis, Outcome, Severity, judge
from ..trace import Side
from ..trace.records import Lane, Skip

CATALOGUE = 2
"""The version of the catalogue. It is never less than the `since` of a rule or a built-in scenario."""

Standing = Literal["known", "flaky", "stale", "later"]
"""What a baseline says of a check. `later` is one that the catalogue gained after the baseline was written."""
Verdict = Literal["pass", "fail", "warn", "inconclusive", "not_applicable"]
_WORST_FIRST: tuple[Outcome, ...] = ("violated", "passed", "inconclusive", "not_applicable")


@dataclass(frozen=True)
class Policy:
    """How outcomes become verdicts."""

    severities: Mapping[str, Severity] = field(default_factory=dict)
    strict: bool = False
    spec_only: bool = False


class Key(NamedTuple):
    """What identifies a check, across runs."""

    scenario: str
    """With its variant, as in `client/provider-400[error]`."""
    protocol: int
    side: str
    rule: str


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
    baseline: Standing | None = None

    @property
    def verdict(self) -> Verdict:
        if self.outcome == "violated":
            return "fail" if self.severity == "error" and self.baseline != "later" else "warn"
        return "pass" if self.outcome == "passed" else self.outcome

    @property
    def exercised(self) -> bool:
        return self.outcome in ("passed", "violated")

    @property
    def is_finding(self) -> bool:
        return self.outcome in ("violated", "inconclusive")

    @property
    def excused(self) -> bool:
        return self.is_finding and self.baseline in ("known", "flaky", "later")

    @property
    def times(self) -> int:
        """In how many repeats it had this outcome."""
        same = ("fail", "warn") if self.outcome == "violated" else (self.verdict,)
        return sum(verdict in same for verdict in self.repeats)


@dataclass
class Event:
    """One trace line, in words."""

    line: int
    t: float
    lane: Lane
    text: str
    record: str | None = None
    """The line's own JSON, if it is a finding's evidence. A long one is cut."""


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
    skipped: bool = False
    """Whether the scenario as a whole was not applicable. Rules that arose on its way are still judged."""

    @property
    def verdict(self) -> Verdict:
        found = {check.verdict for check in self.checks} - ({"pass"} if self.skipped else set())
        order: tuple[Verdict, ...] = ("fail", "warn", "inconclusive", "pass")
        return next((verdict for verdict in order if verdict in found), "not_applicable")

    @property
    def name(self) -> str:
        return f"{self.scenario}[{self.variant}]" if self.variant else self.scenario

    def key(self, check: Check) -> Key:
        return Key(self.name, self.protocol, check.side, check.rule)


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
    finished: str = ""
    """In UTC, as ISO 8601. It orders the runs of one subject."""
    tool: str = __version__
    spec_schema: str = ""
    catalogue: int = CATALOGUE
    selection: list[str] = field(default_factory=list)
    """The `--scenario` patterns; empty for the whole catalogue."""
    required: list[str] = field(default_factory=list)

    def checks(self) -> Iterator[tuple[ScenarioResult, Check]]:
        return ((result, check) for result in self.results for check in result.checks)

    @property
    def whole(self) -> bool:
        return self.complete and self.error is None

    @property
    def unmet(self) -> list[str]:
        """The required rules that were not exercised. One shard cannot tell; the merged run can."""
        if self.shard and self.shard[1] > 1:
            return []
        exercised = {check.rule for _, check in self.checks() if check.exercised}
        return [rule for rule in self.required if rule not in exercised]

    @property
    def exit_code(self) -> int:
        if not self.whole:
            return 2
        counted = [check for _, check in self.checks() if not check.excused]
        if any(check.verdict == "fail" or check.baseline == "stale" for check in counted):
            return 1
        return 3 if self.unmet or any(check.verdict == "inconclusive" for check in counted) else 0


def result_of(history: History, policy: Policy, name: str = "") -> ScenarioResult:
    """Judge one trace. `name` is for a bare recording."""
    checks = []
    for rule, side, finding in judge(history):
        basis = rule.grounds(history.protocol, finding).basis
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
        header.scenario or name,
        header.variant,
        history.protocol,
        header.title or "",
        checks,
        [run],
        skipped=any(skip.verdict == "not_applicable" for skip in history.records(Skip)),
    )


def merge_repeats(repeats: Sequence[ScenarioResult]) -> ScenarioResult:
    """One result for several runs of a scenario. Any failure fails."""
    first = repeats[0]
    by_run = [{(check.side, check.rule): check for check in result.checks} for result in repeats]
    checks = []
    for key in sorted({key for run in by_run for key in run}):
        found = [(index, run[key]) for index, run in enumerate(by_run) if key in run]
        index, worst = min(found, key=lambda entry: (_WORST_FIRST.index(entry[1].outcome), entry[1].severity))
        verdicts = [run[key].verdict if key in run else None for run in by_run]
        checks.append(replace(worst, repeats=verdicts, run=index))
    shown = {0} | {check.run for check in checks}
    runs = [run for result in repeats for run in result.runs]
    runs = [run if index in shown else replace(run, timeline=[]) for index, run in enumerate(runs)]
    return replace(first, checks=checks, runs=runs, skipped=all(result.skipped for result in repeats))
