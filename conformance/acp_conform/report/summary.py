"""What every report says of a run: its causes, each once, and what was really exercised."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from more_itertools import map_reduce

from ..results.crash import abridged, shortened
from ..results.model import CaseRun, Check, Event, Run, ScenarioResult, Verdict
from ..rules import RULES, Harm, Rule
from .text import count, one_line, some

VERDICTS: dict[Verdict, str] = {
    "fail": "failed",
    "warn": "warned",
    "inconclusive": "inconclusive",
    "pass": "passed",
    "not_applicable": "not applicable",
}
BASES = {"must": "spec MUST", "should": "spec SHOULD", "practice": "practice"}
STANDINGS = {
    "known": "in the baseline",
    "flaky": "flaky in the baseline",
    "later": "newer than the baseline",
    "stale": "stale in the baseline",
    "lost": "exercised in the baseline",
}
EFFECTS: dict[Harm, str] = {
    "unsafe": "the user's files or secrets are touched in a way that they did not allow.",
    "broken": "the user's session hangs, fails or is lost.",
    "misleading": "the user or the model misses something, or is told something untrue.",
}
ACCEPT_LOSS = "If that is meant, accept it with --update-baseline."
PILLARS = {"stop reason": "stop.cancelled", "usage": "usage.omitted", "finalization": "tool.finalized"}
"""What the tool is for, and the rule that has to be exercised before a run says anything of it."""


class Case(NamedTuple):
    result: ScenarioResult
    check: Check

    @property
    def run(self) -> CaseRun:
        return self.result.runs[self.check.run]

    @property
    def evidence(self) -> list[Event]:
        return [event for event in self.run.timeline if event.line in self.check.evidence]

    @property
    def offending(self) -> int | None:
        return self.check.evidence[-1] if self.check.evidence and self.check.outcome == "violated" else None

    @property
    def cause_key(self) -> object:
        """The same for all checks that have one verdict for one reason."""
        check = self.check
        rule = (check.rule, check.side, grounds(check)) if check.exercised else None
        standing = check.baseline if check.excused or check.baseline == "lost" else None
        return check.verdict, standing, rule, check.cause or check.message

    @property
    def trace(self) -> str | None:
        """`FILE:LINE`, as `show` takes it."""
        return self.run.trace and f"{self.run.trace}{f':{self.check.evidence[-1]}' if self.check.evidence else ''}"

    @property
    def place(self) -> str:
        """With how often, as in `(2 of 9)`, if the scenario was repeated."""
        repeats = len(self.check.repeats)
        return f"{self.scenario} ({self.check.times} of {repeats})" if repeats > 1 else self.scenario

    @property
    def scenario(self) -> str:
        """The narrowest that repeats it."""
        return f"{self.result.name}[{self.check.part}]" if self.check.part else self.result.name


@dataclass
class Cause:
    """The checks that have one verdict for one reason."""

    cases: list[Case]
    consequences: list["Cause"] = field(default_factory=list, kw_only=True)
    """What else the same crash broke. Only `headlines` fills it."""

    @property
    def check(self) -> Check:
        return self.cases[0].check

    @property
    def cosmetic(self) -> bool:
        return self.check.verdict == "warn" and self.check.harm == "cosmetic"

    @property
    def blocker(self) -> str | None:
        """The rule or the scenario whose failure kept it from being judged."""
        return found[1] if (found := re.search(r"Mend (?:what )?(\S+) (?:finds )?first", self.check.message)) else None

    @property
    def rules(self) -> list[str]:
        return sorted({case.check.rule for case in self.cases})

    @property
    def rule(self) -> Rule | None:
        """None if there are several, or if the results come from a release with other rules."""
        return RULES.get(self.check.rule) if len(self.rules) == 1 else None

    @property
    def places(self) -> list[str]:
        """One for each scenario."""
        return [cases[0].place for cases in map_reduce(self.cases, lambda case: id(case.result)).values()]

    @property
    def where(self) -> str:
        places = self.places
        return f"{places[0]} and {len(places) - 1} more" if len(places) > 1 else places[0]

    def title(self, run: Run) -> str:
        if len(self.rules) > 1:
            return some(self.rules, 2)
        both_sides = run.subject.side is None and (self.rule is None or len(self.rule.sides) > 1)
        check = self.check
        cause = f" [{check.cause}]" if check.cause else ""
        return f"{check.rule} ({grounds(check)}){cause}{f' by the {check.side}' if both_sides else ''}"

    @property
    def source(self) -> str:
        """An address that is safe to link to. Results of 0.1.0 hold none, so there it is the rule's."""
        if self.check.source.startswith("https://"):
            return self.check.source
        return self.rule.grounds(self.cases[0].result.protocol).url if self.rule else ""


def grounds(check: Check) -> str:
    return BASES[check.basis] + (", unstable" if check.unstable else "")


def causes(run: Run, *verdicts: Verdict) -> list[Cause]:
    """News first, then the worst first. A reason that leaves many rules undecided is one cause."""
    cases = (Case(result, check) for result, check in run.checks() if check.verdict in verdicts)
    return sorted(
        map(Cause, map_reduce(cases, lambda case: case.cause_key).values()),
        key=lambda cause: (
            cause.check.excused,
            list(VERDICTS).index(cause.check.verdict),
            get_args(Harm).index(cause.check.harm),
            cause.check.evidence[-1:] if cause.check.crashed else [],
            list(BASES).index(cause.check.basis),
            cause.check.rule,
            -len(cause.cases),
        ),
    )


def findings(run: Run) -> list[Cause]:
    return causes(run, "fail", "warn", "inconclusive")


def headlines(run: Run) -> list[Cause]:
    """The findings. Each that is seen only in the wake of a crash stands under the first finding of that crash, and
    each undecided one under the failure that it names, or that its scenarios have. What is new never goes under what
    the baseline excuses."""
    leaders: dict[tuple[object, bool], Cause] = {}
    standing = []
    for cause in findings(run):
        excused = cause.check.excused
        crashes = [(id(case.run), excused) for case in cause.cases if case.check.crashed]
        blockers = [(cause.blocker or case.result.name, excused) for case in cause.cases]
        if len(crashes) == len(cause.cases) and all(crash in leaders for crash in crashes):
            leaders[crashes[0]].consequences.append(cause)
        elif cause.check.outcome == "inconclusive" and all(blocker in leaders for blocker in blockers):
            leaders[blockers[0]].consequences.append(cause)
        else:
            standing.append(cause)
            named = [(name, excused) for case in cause.cases for name in (case.check.rule, case.result.name)]
            leaders = dict.fromkeys([*crashes, *named] if cause.check.verdict == "fail" else (), cause) | leaders
    return standing


def losses(run: Run) -> list[str]:
    """What the baseline saw exercised and no longer applies, once for each reason. The widest comes first."""
    lost = [cause for cause in causes(run, "not_applicable") if cause.check.baseline == "lost"]
    return [
        f"{some(cause.rules, 3)} {'are' if cause.rules[1:] else 'is'} no longer exercised in {cause.where}: "
        f"{cause.check.message}"
        for cause in sorted(lost, key=lambda cause: -len(cause.cases))
    ]


def inapplicable(run: Run) -> list[Cause]:
    return [cause for cause in causes(run, "not_applicable") if cause.check.baseline != "lost"]


def by_rule(run: Run) -> dict[str, list[Case]]:
    """Each rule's checks, the worst first."""
    checks = sorted(run.checks(), key=lambda pair: (pair[1].rule, list(VERDICTS).index(pair[1].verdict)))
    return map_reduce(map(Case._make, checks), lambda case: case.check.rule)


def stale(run: Run) -> list[str]:
    """Each stale entry of the baseline, and where it was listed."""
    listed = ((entry, result.name) for result, check in run.checks() for entry in stale_entries(check))
    places = map_reduce(listed, lambda pair: pair[0], lambda pair: pair[1])
    return [f"{entry} in {some(names)}" for entry, names in places.items()]


def stale_entries(check: Check) -> list[str]:
    named = [f"{check.rule} [{cause}]" if cause else check.rule for cause in check.fixed_causes]
    return named or ([check.rule] if check.stale else [])


def counts(run: Run) -> dict[Verdict, int]:
    found = Counter(check.verdict for _, check in run.checks())
    return {verdict: found[verdict] for verdict in VERDICTS}


def tally(run: Run) -> str:
    """Findings are counted by cause."""
    found = Counter("excused" if cause.check.excused else cause.check.verdict for cause in headlines(run))
    nouns = {
        "fail": ("failure", ""),
        "warn": ("warning", ""),
        "inconclusive": ("inconclusive", "inconclusive"),
        "excused": ("excused by the baseline", "excused by the baseline"),
    }
    parts = ", ".join(count(found[kind], *noun) for kind, noun in nouns.items() if found[kind])
    unit = "scenario" if run.subject.side else "trace"
    passed = f"{count(counts(run)['pass'], 'check')} passed in {count(len(run.results), unit)}"
    return f"{parts}; {passed}" if parts else passed


def coverage(run: Run) -> str:
    """In how many scenarios each pillar was decided."""
    if run.subject.side == "client" or {check.side for _, check in run.checks()} == {"client"}:
        return "Stop reason, usage and finalization are an agent's duties; this run judged a client."
    unit = "scenario" if run.subject.side else "trace"
    decided = Counter(rule for result in run.results for rule in {c.rule for c in result.checks if c.exercised})
    lists = {
        "Exercised": [f"{name} in {count(decided[rule], unit)}" for name, rule in PILLARS.items() if decided[rule]],
        "NOT exercised": [name for name, rule in PILLARS.items() if not decided[rule]],
    }
    return " ".join(f"{label}: {', '.join(names)}." for label, names in lists.items() if names)


def conclusion(run: Run) -> str:
    """Why the exit code is what it is."""
    if not run.whole:
        return "Could not run" if run.error and not run.results else "Incomplete"
    if run.exit_code == 1:
        failed = any(result.has_new("fail") for result in run.results)
        changed = any(result.has_changed for result in run.results)
        if any(result.has_lost for result in run.results) and not failed:
            return "Coverage was lost"
        return "Failed" if failed else "The behaviour has changed" if changed else "The baseline is stale"
    if run.exit_code == 3:
        return "Inconclusive"
    if run.results and all(result.verdict == "not_applicable" for result in run.results):
        return "Not applicable"
    return "Nothing new" if any(check.excused for _, check in run.checks()) else "Passed"


def subject(run: Run) -> str:
    """Its label, and what it calls itself if that says more."""
    info = run.subject
    if info.name and info.name.lower() != info.label.lower():
        return f"{info.label} ({' '.join(filter(None, (info.name, info.version)))})"
    return " ".join(filter(None, (info.label, info.version)))


def heading(run: Run) -> str:
    return f"{subject(run)}, shard {run.shard[0]} of {run.shard[1]}" if run.shard else subject(run)


def tone(exit_code: int) -> Verdict:
    """The verdict whose colour and mark an exit code takes."""
    tones: tuple[Verdict, ...] = ("pass", "fail", "fail", "inconclusive")
    return tones[exit_code]


def breakage(run: Run) -> str:
    """Why a run is not whole."""
    return run.error or "the run did not finish, so its results are partial"


def day(run: Run) -> str:
    return run.finished[:10]


def provenance(run: Run) -> str:
    schema = run.spec_schema and f"schema from {run.spec_schema}"
    finished = run.finished and f"{run.finished[:16].replace('T', ' ')} UTC"
    return ", ".join(filter(None, (f"acp-conform {run.tool}", f"catalogue {run.catalogue}", schema, finished)))


def evidence_lines(case: Case, width: int = 140, stderr: int = 12) -> list[str]:
    """The evidence in columns, then up to `stderr` lines of that. The offending line has an arrow, and is not cut."""
    lines = []
    for event in case.evidence:
        text = one_line(event.text)
        text = f"{text}   <--" if event.line == case.offending else shortened(text, width - 22)
        lines.append(f"{event.t:7.3f}  {event.lane:<8}  {text}")
    lines += [f"{'':9}screen    {shortened(one_line(row), width - 22)}" for row in case.check.screen]
    return lines + [f"{'':9}stderr    {one_line(line)}" for line in abridged(case.check.stderr, stderr)]


def advice(run: Run, case: Case) -> dict[str, str]:
    """What to do about a finding, by label."""
    check, rule = case.check, RULES.get(case.check.rule)
    entries = {
        "Fix": rule.fix if rule and check.outcome == "violated" else None,
        "Source": check.source if check.outcome == "violated" and check.basis != "practice" else None,
        "Trace": case.trace,
        "Repeat": _repeat_command(run, case),
    }
    return {label: text for label, text in entries.items() if text}


def _repeat_command(run: Run, case: Case) -> str | None:
    if run.subject.side is None:
        return None
    times = len(case.check.repeats)
    repeat = ["--repeat", str(times)] if case.check.times < times and "--repeat" not in run.subject.arguments else []
    return shlex.join(["acp-conform", "run", "--scenario", case.scenario, *repeat, *run.subject.arguments])
