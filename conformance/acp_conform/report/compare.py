"""What changed between two runs. One cause's change in many scenarios is one change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ..results.model import Check, Key, Run, ScenarioResult, Verdict, as_to_cause
from ..results.snapshot import Difference, differences
from .changes import BehaviourChange, grouped
from .summary import VERDICTS, Case, Cause
from .text import count

Kind = Literal[
    "regressed", "newly failing", "fixed", "no longer exercised", "newly exercised", "newly checked", "flaky"
]
KINDS: dict[Kind, tuple[Verdict, str, str]] = {
    "regressed": ("fail", "regression", "regressions"),
    "newly failing": ("fail", "newly failing rule", "newly failing rules"),
    "fixed": ("pass", "fix", "fixes"),
    "no longer exercised": ("inconclusive", "rule no longer exercised", "rules no longer exercised"),
    "newly exercised": ("pass", "rule newly exercised", "rules newly exercised"),
    "newly checked": ("warn", "finding of a newer check", "findings of newer checks"),
    "flaky": ("warn", "flaky rule", "flaky rules"),
}
"""The verdict whose colour each takes, and what one and several are called.
`newly failing` is a violation where the earlier run had no verdict, so nothing shows that it ever worked.
`newly checked` is one that the earlier run's catalogue did not look for."""


@dataclass
class Change(Cause):
    """Its cases are the later run's, or the earlier run's where the later has none."""

    kind: Kind
    note: str

    @property
    def tone(self) -> Verdict:
        return KINDS[self.kind][0]


@dataclass
class Comparison:
    before: Run
    after: Run
    changes: list[Change]
    unchanged: int
    """A number of checks."""
    behaviour: list[BehaviourChange]
    """It is no verdict, so it does not decide the exit code."""

    @property
    def tally(self) -> str:
        numbers = {kind: sum(change.kind == kind for change in self.changes) for kind in KINDS}
        parts = [count(n, *KINDS[kind][1:]) for kind, n in numbers.items() if n or kind in ("regressed", "fixed")]
        parts += [count(len(self.behaviour), "change in behaviour", "changes in behaviour")] * bool(self.behaviour)
        return f"{', '.join(parts)}; {count(self.unchanged, 'check')} unchanged"

    @property
    def exit_code(self) -> int:
        worse = [case.check for change in self.changes if change.tone == "fail" for case in change.cases]
        if any(check.verdict == "fail" and not check.excused for check in worse):
            return 1
        lost = any(change.kind == "no longer exercised" for change in self.changes)
        return 3 if lost or self.after.unmet or self.after.unproven else 0


def compare(before: Run, after: Run, earlier: Iterable[Comparison] = ()) -> Comparison:
    old, new = _by_rule(before), _by_rule(after)
    groups: dict[tuple[Kind, str, str, str | None], Change] = {}
    unchanged = 0
    for key in sorted(old.keys() | new.keys()):
        result = (new.get(key) or old[key])[0]
        for was, now in _pairs(old[key][1] if key in old else [], new[key][1] if key in new else []):
            kind, shown = _kind(was, now, before.catalogue == after.catalogue), now or was
            assert shown
            if now and max(now.since, result.since) > before.catalogue:
                if kind == "newly exercised":
                    continue
                kind = "newly checked" if kind and now.is_finding else kind
            if kind is None:
                unchanged += 1
                continue
            if kind == "fixed" and was:
                shown = replace(shown, cause=was.cause)
            change = groups.setdefault((kind, key.rule, key.side, shown.cause), Change([], kind, _note(kind, was, now)))
            change.cases.append(Case(result, shown))
    for (kind, rule, side, cause), change in list(groups.items()):
        if kind == "newly failing" and (regression := groups.get(("regressed", rule, side, cause))):
            regression.cases += change.cases
            del groups[kind, rule, side, cause]
    changes = sorted(groups.values(), key=lambda change: (list(KINDS).index(change.kind), change.check.rule))
    return Comparison(before, after, changes, unchanged, grouped(_differences(before, after, _restless(earlier))))


def _restless(comparisons: Iterable[Comparison]) -> set[str]:
    """The parts that have changed twice with no new release: a race, or a random name. A real change shows once."""
    nights: Counter[str] = Counter()
    for night in (each for each in comparisons if each.before.subject.version == each.after.subject.version):
        nights.update({each.label for change in night.behaviour for each in change.differences})
    return {label for label, times in nights.items() if times > 1}


def _differences(before: Run, after: Run, restless: set[str]) -> Iterator[tuple[ScenarioResult, Difference]]:
    """In the scenarios that both runs played alike."""
    earlier = {(result.name, result.protocol): result for result in before.results}
    for result in after.results:
        was = earlier.get((result.name, result.protocol))
        if was and was.behaviour and result.behaviour is not None and was.script == result.script:
            for each in differences(was.behaviour, result.behaviour):
                yield result, replace(each, standing="varies") if each.label in restless else each


def _by_rule(run: Run) -> dict[Key, tuple[ScenarioResult, list[Check]]]:
    return {
        Key(result.name, result.protocol, side, rule): (result, checks)
        for result in run.results
        for (side, rule), checks in result.by_rule().items()
    }


def _pairs(old: list[Check], new: list[Check]) -> Iterator[tuple[Check | None, Check | None]]:
    """One rule's checks in one scenario, cause by cause. Results of 0.1.0 name none, so there only the worst counts."""
    causes = dict.fromkeys(check.cause for check in (*old, *new) if check.outcome == "violated")
    if causes and None not in causes:
        yield from ((as_to_cause(old, cause), as_to_cause(new, cause)) for cause in causes)
    else:
        was, now = (min(each, key=lambda check: (check.since, check.severity), default=None) for each in (old, new))
        yield was, now


def _kind(was: Check | None, now: Check | None, same_wording: bool) -> Kind | None:
    """Outcomes are compared, not verdicts: `--strict` on one of the runs changes nothing about the subject."""
    old, new = (check.outcome if check and check.exercised else None for check in (was, now))
    unnamed = was and now and old == new == "violated" and same_wording and not was.cause
    if unnamed and was and now and was.severity != now.severity and was.message != now.message:
        old, new = ("passed", "violated") if now.severity == "error" else ("violated", "passed")
    if old == new:
        return None
    if any(check and check.baseline == "flaky" for check in (was, now)):
        return "flaky"
    if new is None:
        return "no longer exercised"
    if old is None:
        return "newly failing" if new == "violated" else "newly exercised"
    return "regressed" if new == "violated" else "fixed"


def _note(kind: Kind, was: Check | None, now: Check | None) -> str:
    if kind == "fixed" and was:
        return f"Before: {was.message}"
    if now is None:
        return "The scenario did not run, or the rule did not arise in it."
    return f"Now {VERDICTS[now.verdict]}: {now.message}" if now.message else f"Now {VERDICTS[now.verdict]}."
