"""The one result model that every report is made from."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal, NamedTuple

from more_itertools import map_reduce

from .. import __version__
from ..history import History, Turn
from ..history.behaviour import Table
from ..history.client.view import judged_side
from ..rules.base import RULES, Basis, Harm, Outcome, Severity
from ..rules.catalogue import CATALOGUE as CATALOGUE
from ..rules.catalogue import found_since
from ..rules.hollow import without_hollow_passes
from ..rules.judge import Judgement, judge
from ..trace import Side
from ..trace.records import Lane, Skip
from .scenario_patterns import BUILT_IN
from .snapshot import Difference, agreed
from .working_turn import turn_worked

Standing = Literal["known", "flaky", "stale", "later", "lost"]
"""What a baseline says of a check. The catalogue gained a `later` one since, and a `lost` one used to be exercised."""
Verdict = Literal["pass", "fail", "warn", "inconclusive", "not_applicable"]
NOTHING_APPLIED = "No scenario applied to this subject, so nothing was tested. Choose others with --scenario."
_WORST_FIRST: tuple[Outcome, ...] = ("violated", "passed", "inconclusive", "not_applicable")
_SPEC_ONLY_RAISES_SINCE = 2
"""The catalogue from which `--spec-only` fails a broken MUST that would otherwise only warn."""


def worst(verdicts: Collection[Verdict]) -> Verdict:
    order: tuple[Verdict, ...] = ("fail", "warn", "inconclusive", "pass")
    return next((verdict for verdict in order if verdict in verdicts), "not_applicable")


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
    cause: str = ""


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
    cause: str | None = ""
    """Which of the rule's violations this is. None in results of 0.1.0, where one check stood for them all."""
    source: str = ""
    """The address of what it rests on."""
    unstable: bool = False
    """Whether that is only the unstable schema or a draft."""
    since: int = 1
    """The catalogue from which it is found, and is as severe as it is."""
    promised: bool = False
    """Whether its scenario exists to exercise this rule."""
    fixed_causes: list[str] = field(default_factory=list)
    """The causes that the baseline lists for this rule and scenario, and that are gone."""
    stderr: list[str] = field(default_factory=list)
    """What the agent wrote there around a violation."""
    screen: list[str] = field(default_factory=list)
    """The last lines that a client showed, if this is inconclusive."""
    crashed: bool = False
    """Whether it was found at a crash of the agent, or in what followed from one."""
    part: str | None = None
    """The variant of its scenario that plays only the command, tool or mode at which it was found."""
    screenshot: str | None = None
    """What a page or window showed, as a PNG in base64."""

    @property
    def stale(self) -> bool:
        return self.baseline == "stale" or bool(self.fixed_causes)

    @property
    def harm(self) -> Harm:
        """A crash breaks the session, whichever rule found it."""
        own = RULES[self.rule].harm if self.rule in RULES else "other"
        return "broken" if self.crashed and own != "unsafe" else own

    @property
    def label(self) -> str:
        return f"{self.rule} [{self.cause}]" if self.cause else self.rule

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
    request: str | None = None
    """What a model request adds to the one before, if its scenario has a finding. A long one is cut."""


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
    """Whether nothing that the scenario exists for was applicable. Rules that arose on its way are still judged."""
    racy: bool = False
    """Whether its outcome depends on a race by design."""
    live: bool = False
    """Whether a real model played it."""
    turn_worked: bool = False
    """Whether one of its turns was seen to work."""
    behaviour: Table | None = None
    """What the subject did: see `history.behaviour`. None for a race, a live model and a trace that `check` read."""
    script: str = ""
    """Tells whether two recordings of that played the same: the harness's edition, and the scenario's digest."""
    changes: list[Difference] = field(default_factory=list)
    """Against its snapshot."""

    def played_otherwise_than(self, script: str) -> bool:
        """Whether an upgrade of this tool explains a difference. A user's edit of their own scenario does not."""
        same_edition = script.partition("-")[0] == self.script.partition("-")[0]
        return not same_edition or (script != self.script and bool(BUILT_IN.fullmatch(self.name)))

    def has_new(self, verdict: Verdict) -> bool:
        """Whether a check has this verdict, and the baseline, once applied, does not excuse it."""
        return any(check.verdict == verdict and not check.excused for check in self.checks)

    @property
    def has_failure(self) -> bool:
        return self.has_new("fail") or self.has_changed or self.has_lost

    @property
    def has_changed(self) -> bool:
        return any(change.standing == "changed" for change in self.changes)

    @property
    def has_lost(self) -> bool:
        return any(check.baseline == "lost" for check in self.checks)

    @property
    def verdict(self) -> Verdict:
        return worst({check.verdict for check in self.checks} - ({"pass"} if self.skipped else set()))

    @property
    def name(self) -> str:
        return f"{self.scenario}[{self.variant}]" if self.variant else self.scenario

    def key(self, check: Check) -> Key:
        return Key(self.name, self.protocol, check.side, check.rule, check.cause or "")

    def by_rule(self) -> dict[tuple[Side, str], list[Check]]:
        """By side and rule: one check for each cause that was found, or else a single check."""
        return map_reduce(self.checks, lambda check: (check.side, check.rule))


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
    standalone: list[str] = field(default_factory=list)
    """The same, with what came from acp-conform.toml, for use in another folder."""
    profile: str | None = None
    """The text of its profile, unless that is built in."""
    platform: str = ""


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
    no_working_turn: str | None = None
    """Set, in words for the user, if no turn was seen to work. No baseline lets such a run exit 0."""
    provider_unreached: bool = False
    """Whether an agent that was expected to call the scripted provider never did."""
    network: str | None = None
    """namespace, proxy or open. None for a recording, or if the subject did not start."""
    refused_hosts: list[str] = field(default_factory=list)
    unplayed: list[str] = field(default_factory=list)
    """What the agent has that was left out."""
    snapshots: str | None = None
    """The folder that its behaviour was compared with."""

    def checks(self) -> Iterator[tuple[ScenarioResult, Check]]:
        return ((result, check) for result in self.results for check in result.checks)

    @property
    def whole(self) -> bool:
        return self.complete and self.error is None

    @property
    def is_shard(self) -> bool:
        """Whether it is one of several. What holds of the whole run is then left for the merged run to tell."""
        return self.shard is not None and self.shard[1] > 1

    @property
    def is_partial(self) -> bool:
        return bool(self.selection) or self.is_shard

    @property
    def unmet(self) -> list[str]:
        """The required rules that were not exercised."""
        exercised = {check.rule for _, check in self.checks() if check.exercised}
        return [] if self.is_shard else [rule for rule in self.required if rule not in exercised]

    @property
    def unproven(self) -> str | None:
        """Why the run as a whole cannot exit 0, whatever its checks and its baseline say."""
        applied = any(not result.skipped and result.verdict != "not_applicable" for result in self.results)
        return self.no_working_turn or (NOTHING_APPLIED if self.results and not (applied or self.is_shard) else None)

    @property
    def exit_code(self) -> int:
        if not self.whole:
            return 2
        if any(result.has_failure for result in self.results) or any(check.stale for _, check in self.checks()):
            return 1
        undecided = any(result.has_new("inconclusive") for result in self.results)
        return 3 if undecided or self.unmet or self.unproven else 0


def by_offending_line(checks: Iterable[Check]) -> dict[int, list[Check]]:
    violations = (check for check in checks if check.outcome == "violated" and check.evidence)
    return map_reduce(violations, lambda check: check.evidence[-1])


def _check_of(judgement: Judgement, history: History, policy: Policy) -> Check | None:
    """None if the rule is switched off."""
    rule, finding = judgement.rule, judgement.finding
    basis, source, unstable = rule.grounds(history.protocol, finding)
    severity, since = policy.severities.get(rule.id, rule.severity), found_since(rule.id, finding, history)
    if severity == "off":
        return None
    if policy.strict or finding.minor:
        severity = "error" if policy.strict else "warning"
    if policy.spec_only and basis == "must":
        since = found_since(rule.id, finding, history, as_must=True)
        if severity != "error" and rule.id not in policy.severities and finding.outcome == "violated":
            severity, since = "error", max(since, _SPEC_ONLY_RAISES_SINCE)
    elif policy.spec_only:
        severity = "warning"
    check = Check(rule.id, judgement.side, basis, severity, finding.outcome, finding.message, list(finding.evidence))
    check.cause = finding.cause if finding.outcome == "violated" else ""
    check.source, check.unstable, check.since = source, unstable, since
    check.promised = rule.id in (history.header.exercises or ())
    check.repeats = [check.verdict]
    if check.is_finding and not history.header.variant:
        # What shows only later, as in a reload, may be the doing of any part.
        turns = (turn for turn in history.turns if finding.evidence and _spans(turn, max(finding.evidence)))
        check.part = next((turn.scripted.part for turn in turns if turn.scripted.part), None)
    return check


def _spans(turn: Turn, line: int) -> bool:
    return turn.prompt.at.line <= line <= (turn.end.at.line if turn.end else turn.prompt.at.line)


def result_of(history: History, policy: Policy, name: str = "", side: Side | None = None) -> ScenarioResult:
    """Judge one trace. `name` is for a bare recording, and so is `side`, which chooses who is judged."""
    judgements = without_hollow_passes(history, judge(history, side))
    checks = [check for each in judgements if (check := _check_of(each, history, policy))]
    nothing_applied = all(check.outcome == "not_applicable" for check in checks if check.promised)
    header = history.header
    run = CaseRun(seconds=history.last.t)
    return ScenarioResult(
        header.scenario or name,
        header.variant,
        history.protocol,
        header.title or "",
        checks,
        [run],
        skipped=any(skip.verdict == "not_applicable" for skip in history.records(Skip))
        or (bool(header.exercises) and nothing_applied),
        racy=bool(header.racy),
        live=history.observes.model == "live",
        turn_worked=turn_worked(history, side or judged_side(history)),
    )


def _merged(repeats: Sequence[list[Check]]) -> Iterator[Check]:
    """From one rule's checks in each repeat: a check for each cause, or else a single one."""
    found = [(index, check) for index, checks in enumerate(repeats) for check in checks]
    found.sort(key=lambda entry: (_WORST_FIRST.index(entry[1].outcome), entry[1].severity, entry[1].since))
    causes: dict[str | None, tuple[int, Check]] = {}
    for index, check in found:
        if check.outcome == "violated" or not causes:
            causes.setdefault(check.cause, (index, check))
    for cause, (index, check) in causes.items():
        verdicts = [mine.verdict if (mine := as_to_cause(checks, cause)) else None for checks in repeats]
        yield replace(check, repeats=verdicts, run=index)


def as_to_cause(checks: Sequence[Check], cause: str | None) -> Check | None:
    """What one rule's checks in one scenario say of a cause. If they found only others, this one passed."""
    for check in checks:
        if check.outcome != "violated" or check.cause == cause:
            return check
    return replace(checks[0], outcome="passed", message="", cause=cause, baseline=None) if checks else None


def merge_repeats(repeats: Sequence[ScenarioResult]) -> ScenarioResult:
    """One result for several runs of a scenario. Any failure fails."""
    by_run = [result.by_rule() for result in repeats]
    keys = sorted({key for run in by_run for key in run})
    checks = [check for key in keys for check in _merged([run.get(key, []) for run in by_run])]
    shown = {0} | {check.run for check in checks}
    runs = [run for result in repeats for run in result.runs]
    runs = [run if index in shown else replace(run, timeline=[]) for index, run in enumerate(runs)]
    skipped, worked = all(each.skipped for each in repeats), any(each.turn_worked for each in repeats)
    behaviour = reduce(agreed, (each.behaviour for each in repeats))
    changes = list({(one.label, one.how, one.standing): one for each in repeats for one in each.changes}.values())
    merged = replace(repeats[0], checks=checks, runs=runs, skipped=skipped, turn_worked=worked)
    return replace(merged, behaviour=behaviour, changes=changes)
