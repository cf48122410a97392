"""Turns what an explorer has seen into results, files and a few sentences."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from more_itertools import map_reduce

from ..results.model import CaseRun, Check, ScenarioResult, Verdict
from ..rules import RULES
from ..runner.outcome import conclude
from . import saving
from .explorer import Explorer
from .faults import Fault
from .pool import Play, Symptom
from .rendering import render


def results(explorer: Explorer, out: Path) -> list[ScenarioResult]:
    """One for each fault, which is saved on the way, and for each point of the sweep that has none."""
    sweep, fault_log = explorer.sweep, explorer.fault_log
    found = [_of_fault(explorer, fault, out) for fault in fault_log.faults]
    listed: dict[str, ScenarioResult] = {}
    for play, symptom, _ in fault_log.known.met:
        result = _concluded(explorer, play, play.scenario.id, out, symptom)
        if listed.setdefault(result.name, result) is not result:
            first = listed[result.name]
            first.checks += [replace(check, run=len(first.runs)) for check in result.checks]
            first.runs += result.runs
    clean = [play for name, play in sweep.plays.items() if not play.symptoms and name not in sweep.missed]
    return [
        *found,
        *(result for result in listed.values() if result.name not in {other.name for other in found}),
        *(_concluded(explorer, play, play.scenario.id, out) for play in clean),
        *(_undecided(explorer, name, reason, out) for name, reason in sweep.missed.items()),
        *_of_search(explorer),
    ]


def _concluded(explorer: Explorer, play: Play, id: str, out: Path, symptom: Symptom | None = None) -> ScenarioResult:
    """The id names the trace's file."""
    target = replace(explorer.target, settings=replace(explorer.target.settings, traces=out))
    result = conclude(play.recorder, replace(play.scenario, id=id), target)
    if symptom:  # the result's messages are masked, so its checks are told by their place among the play's
        result.checks = [
            check
            for check, unmasked in zip(result.checks, play.checks, strict=True)
            if (unmasked.rule, unmasked.message) == symptom
        ][:1]
    return result


def _of_fault(explorer: Explorer, fault: Fault, out: Path) -> ScenarioResult:
    side, protocol = explorer.target.profile.side, explorer.target.settings.protocol
    stem = saving.stem(fault.symptom, fault.case)
    result = _concluded(explorer, next(iter(fault.failures), fault.sighting), f"{side}/{stem}", out, fault.symptom)
    path = out / f"{side}-{stem}{f'.v{protocol}' if protocol > 1 else ''}.yaml"
    [check] = result.checks
    remarks = [f"Found by `acp-conform explore --seed {explorer.limits.seed}`. {_frequency(fault)}"]
    remarks += [] if fault.minimal or not fault.failures else ["It may not be minimal."]
    result.scenario = saving.save(path, explorer.space, fault.symptom.rule, fault.case, protocol, remarks).as_posix()
    if fault.failures:
        check.repeats = [check.verdict if play in fault.failures else _verdict(play, check) for play in fault.runs]
        return result
    # The trace shows a violation, but what went before in that process is not in it.
    check.message = f"{_frequency(fault)} {check.message}"
    if check.severity == "error":
        check.outcome, check.repeats = "inconclusive", ["inconclusive"]
    return result


def _verdict(play: Play, check: Check) -> Verdict | None:
    """What the rule said in a run without this symptom. Another violation is another fault."""
    return "pass" if any(other.rule == check.rule and other.outcome == "passed" for other in play.checks) else None


def _frequency(fault: Fault) -> str:
    runs = len(fault.runs)
    if len(fault.failures) == 1 and runs > 1:
        return f"It failed in one fresh process, and did not repeat in {runs - 1} more."
    if fault.failures:
        return f"It failed in {len(fault.failures)} of {runs} fresh processes."
    if runs:
        return f"Seen in a reused process, but it did not repeat in a fresh one (0 of {runs})."
    return "Seen in a reused process; the run ended before it could be tried in a fresh one."


def _undecided(explorer: Explorer, point: str, reason: str, out: Path) -> ScenarioResult:
    rule, target = RULES[explorer.space.main_rule], explorer.target
    protocol = target.settings.protocol
    check = Check(rule.id, target.profile.side, rule.grounds(protocol).basis, rule.severity, "inconclusive", reason)
    check.repeats = [check.verdict]
    case = next(other.case for other in explorer.space.points if other.name == point)
    path = out / f"{target.profile.side}-sweep-{point}{'.v2' * (protocol >= 2)}.yaml"
    path = saving.save(path, explorer.space, rule.id, case, protocol, [])
    return ScenarioResult(path.as_posix(), None, protocol, render(explorer.space, case)["title"], [check], [CaseRun()])


def _of_search(explorer: Explorer) -> list[ScenarioResult]:
    """The rules that the search exercised and never saw broken."""
    search = explorer.search
    kept = [replace(check, evidence=[]) for rule, check in sorted(search.passed.items()) if rule not in search.violated]
    title = f"{search.played} generated cases, from seed {explorer.limits.seed}"
    protocol = explorer.target.settings.protocol
    return [ScenarioResult("explore/search", None, protocol, title, kept, [CaseRun()])] if kept else []


def account(explorer: Explorer) -> list[str]:
    """What was covered, and what failed where."""
    sweep, search = explorer.sweep, explorer.search
    counts = {"failing": len(sweep.failing), "not applicable": len(sweep.skipped), "missed": len(sweep.missed)}
    tally = ", ".join(f"{number} {words}" for words, number in counts.items() if number or words == "failing")
    total = len(explorer.space.points)
    lines = [f"Sweep: {total - len(sweep.skipped) - len(sweep.missed)} of {total} points covered; {tally}."]
    broken = ((symptom.rule, name) for name, play in sweep.failing.items() for symptom in play.symptoms)
    lines += [f"Sweep: {rule} is broken at {names}." for rule, names in _grouped(broken)]
    lacking = ((reason, name) for name, reason in sweep.skipped.items())
    lines += [f"Sweep: {reason}, so {names} cannot be tried." for reason, names in _grouped(lacking)]
    short = f", {search.cut_short} of them cut short" if search.cut_short else ""
    lines += [f"Search: {search.played} generated cases played{short}, from --seed {explorer.limits.seed}."]
    unplayable = explorer.fault_log.known.unplayable
    return lines + [f"The baseline lists {name}, which cannot be played: {why}" for name, why in unplayable.items()]


def _grouped(pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    groups = map_reduce(pairs, lambda pair: pair[0])
    return [(key, ", ".join(name for _, name in group)) for key, group in sorted(groups.items())]
