"""What changed between two runs. One rule's change in many scenarios is one change."""

from dataclasses import dataclass
from typing import Literal

from ..results.model import Check, Key, Run
from .summary import VERDICTS, Case, Cause
from .text import count

Kind = Literal["regressed", "newly failing", "fixed", "no longer exercised", "newly exercised", "flaky"]
NOUNS: dict[Kind, tuple[str, str]] = {
    "regressed": ("regression", "regressions"),
    "newly failing": ("newly failing rule", "newly failing rules"),
    "fixed": ("fix", "fixes"),
    "no longer exercised": ("rule no longer exercised", "rules no longer exercised"),
    "newly exercised": ("rule newly exercised", "rules newly exercised"),
    "flaky": ("flaky rule", "flaky rules"),
}
"""`newly failing` is a violation where the earlier run had no verdict, so nothing shows that it ever worked."""
TONES: dict[Kind, str] = {
    "regressed": "fail",
    "newly failing": "fail",
    "fixed": "pass",
    "no longer exercised": "inconclusive",
    "newly exercised": "pass",
    "flaky": "warn",
}


@dataclass
class Change(Cause):
    """Its cases are the later run's, or the earlier run's where the later has none."""

    kind: Kind
    note: str


@dataclass
class Comparison:
    before: Run
    after: Run
    changes: list[Change]
    unchanged: int
    """A number of checks."""

    @property
    def tally(self) -> str:
        numbers = {kind: sum(change.kind == kind for change in self.changes) for kind in NOUNS}
        parts = [count(n, *NOUNS[kind]) for kind, n in numbers.items() if n or kind in ("regressed", "fixed")]
        return f"{', '.join(parts)}; {count(self.unchanged, 'check')} unchanged"

    @property
    def exit_code(self) -> int:
        worse = [case.check for change in self.changes if TONES[change.kind] == "fail" for case in change.cases]
        if any(check.verdict == "fail" and not check.excused for check in worse):
            return 1
        return 3 if self.after.unmet or any(change.kind == "no longer exercised" for change in self.changes) else 0


def compare(before: Run, after: Run) -> Comparison:
    old, new = _by_key(before), _by_key(after)
    groups: dict[tuple[Kind, str, str], Change] = {}
    unchanged = 0
    for key in sorted(old.keys() | new.keys()):
        was, now = (cases[key].check if key in cases else None for cases in (old, new))
        if kind := _kind(was, now):
            change = groups.setdefault((kind, key.rule, key.side), Change([], kind, _note(kind, was, now)))
            change.cases.append(new.get(key) or old[key])
        else:
            unchanged += 1
    for (kind, rule, side), change in list(groups.items()):
        if kind == "newly failing" and (regression := groups.get(("regressed", rule, side))):
            regression.cases += change.cases
            del groups[kind, rule, side]
    order = list(NOUNS)
    changes = sorted(groups.values(), key=lambda change: (order.index(change.kind), change.check.rule))
    return Comparison(before, after, changes, unchanged)


def _by_key(run: Run) -> dict[Key, Case]:
    return {result.key(check): Case(result, check) for result, check in run.checks()}


def _kind(was: Check | None, now: Check | None) -> Kind | None:
    """Outcomes are compared, not verdicts: `--strict` on one of the runs changes nothing about the subject."""
    old, new = (check.outcome if check and check.exercised else None for check in (was, now))
    if was and now and old == new == "violated" and was.severity != now.severity and was.message != now.message:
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
