"""A baseline lists the causes that are already known, so that a build hears only about change. See docs/ci.md.

An entry excuses one cause in the scenarios that it names, and in those that are races by design. It is stale once a
run has played all of its scenarios, none showed the cause, and one that is no race proved it gone. A later
catalogue's finding under the same rule may be that bug by another name, so it proves nothing gone. An entry that came
from format 1 names no cause: it excuses any, and goes stale scenario by scenario.

An entry under `[exercised]` names the scenarios that exercised a rule, and is lost where the rule no longer applies.
It holds only what a scenario promises, outside races and live models: whether any other rule arises may be chance.
"""

import os
from collections.abc import Callable, Iterator, Set
from typing import Literal, NamedTuple

from ..rules import RULES
from ..rules.catalogue import mended_after
from .baseline_file import ANY_CAUSE, FORMAT, Baseline, Comments, Entry, dumps, load, new
from .model import CATALOGUE, Check, Key, Run, ScenarioResult, Standing
from .scenario_patterns import BUILT_IN, shortest

__all__ = ["ANY_CAUSE", "Baseline", "Entry", "dumps", "load", "new"]  # passed on from baseline_file

Catalogue = Callable[[str, int], Set[str]]
"""Gives the names of the built-in scenarios of a side and a protocol version."""


class Sighting(NamedTuple):
    """What one scenario of a run says of an entry. `unjudged` proves no fix, as when its rule did not arise."""

    result: ScenarioResult
    state: Literal["shown", "gone", "unjudged"]
    checks: list[Check]


class Leftover(NamedTuple):
    """Scenarios of an entry that did not show it, though the entry is not stale."""

    entry: Entry
    gone: list[str]
    unjudged: list[str]


def _is_about(entry: Entry, check: Check) -> bool:
    """Whether a check of the entry's rule is the finding that it lists."""
    if check.outcome == "inconclusive":
        return entry.section != "fail"
    same_cause = entry.cause in (ANY_CAUSE, check.cause) or check.cause is None
    return check.outcome == "violated" and entry.section != "inconclusive" and same_cause


def _sightings(baseline: Baseline, entry: Entry, run: Run) -> Iterator[Sighting]:
    for result in run.results:
        listed = result.name in baseline.entries[entry]
        if result.protocol != entry.protocol or not (listed or (result.racy and entry.cause != ANY_CAUSE)):
            continue
        checks = [check for check in result.checks if (check.side, check.rule) == (entry.side, entry.rule)]
        in_a_repeat = entry.section == "inconclusive" and any("inconclusive" in check.repeats for check in checks)
        if in_a_repeat or any(_is_about(entry, check) for check in checks):
            yield Sighting(result, "shown", checks)
        elif listed:
            renamed = any(check.is_finding and check.since > baseline.catalogue for check in checks)
            gone = not (result.racy or renamed) and any(check.exercised for check in checks)
            yield Sighting(result, "gone" if gone else "unjudged", checks)


def apply(baseline: Baseline, run: Run, catalogue: Catalogue) -> list[Leftover]:
    """Mark each check with what the baseline says of it."""
    for result, check in run.checks():
        check.baseline, check.fixed_causes = _unlisted_standing(baseline, result, check), []
    if baseline.catalogue == run.catalogue:  # under another, it may be our scenario or rule that has changed
        for check in (check for result in run.results for check in losses(baseline, result)):
            check.baseline = "lost"
    leftovers = []
    for entry in baseline.findings:
        sightings = list(_sightings(baseline, entry, run))
        for check in (check for sighting in sightings for check in sighting.checks):
            if entry.section == "flaky" and (_is_about(entry, check) or not check.is_finding):
                check.baseline = "flaky"
            elif _is_about(entry, check):
                check.baseline = "known"
        if entry.section == "flaky":
            continue
        gone = [sighting for sighting in sightings if sighting.state == "gone"]
        if gone and _is_stale(baseline, entry, sightings, catalogue):
            for sighting in gone:
                _mark_stale(entry, sighting.checks[0])
            continue
        unjudged = [each.result.name for each in sightings if each.state == "unjudged" and not each.result.racy]
        if gone or unjudged:
            leftovers.append(Leftover(entry, [each.result.name for each in gone], unjudged))
    return leftovers


def losses(baseline: Baseline, result: ScenarioResult) -> Iterator[Check]:
    """The checks that no longer apply. One that is inconclusive is no loss, and keeps the run from exiting 0 anyway."""
    for check, entry in _promises(result):
        if check.outcome == "not_applicable" and result.since <= baseline.catalogue:
            listing = {each._replace(cause="") for each, names in baseline.entries.items() if result.name in names}
            if entry in listing and entry._replace(section="flaky") not in listing:
                yield check


def _promises(result: ScenarioResult) -> Iterator[tuple[Check, Entry]]:
    """The checks that an unchanged subject exercises in every run or in none, each with its `[exercised]` entry."""
    for check in result.checks:
        if check.promised and not (result.racy or result.live):
            yield check, Entry("exercised", result.protocol, check.side, check.rule, "")


def _unlisted_standing(baseline: Baseline, result: ScenarioResult, check: Check) -> Standing | None:
    if check.is_finding and max(result.since, check.since) > baseline.catalogue:
        return "later"
    return "flaky" if result.racy and check.outcome == "inconclusive" and baseline.format > 1 else None


def _is_stale(baseline: Baseline, entry: Entry, sightings: list[Sighting], catalogue: Catalogue) -> bool:
    if entry.cause == ANY_CAUSE:  # under an older catalogue it may be our rule that was mended, and not the subject
        return baseline.catalogue >= CATALOGUE
    cause = "inconclusive" if entry.section == "inconclusive" else entry.cause
    if any(sighting.state == "shown" for sighting in sightings) or mended_after(baseline.catalogue, entry.rule, cause):
        return False
    members = _members(baseline, entry, catalogue)
    return members <= {sighting.result.name for sighting in sightings}


def _mark_stale(entry: Entry, check: Check) -> None:
    if entry.section == "fail":
        check.fixed_causes.append("" if entry.cause == ANY_CAUSE else entry.cause)
    if check.outcome == "passed" or (entry.section == "inconclusive" and check.severity == "warning"):
        check.baseline = check.baseline if check.excused else "stale"


def _members(baseline: Baseline, entry: Entry, catalogue: Catalogue) -> set[str]:
    """The entry's scenarios that exist."""
    built_in = catalogue(entry.side, entry.protocol)
    return {name for name in baseline.entries[entry].members(built_in) if _exists(baseline, name, built_in)}


def _exists(baseline: Baseline, name: str, built_in: Set[str]) -> bool:
    """A later release may know a built-in name, and a recording or a test's own case is listed nowhere."""
    if BUILT_IN.fullmatch(name):
        return name in built_in or baseline.catalogue > CATALOGUE
    file = name.rpartition("[")[0] if name.endswith("]") else name
    return not file.endswith((".yaml", ".yml")) or os.path.exists(file)


def _is_unknown_rule(baseline: Baseline, entry: Entry) -> bool:
    return entry.rule not in RULES and baseline.catalogue <= CATALOGUE


def unknown(baseline: Baseline, run: Run, catalogue: Catalogue) -> list[str]:
    """The rules and scenarios that the baseline lists, and that do not exist."""
    played = {result.name for result in run.results}
    found = {f"the rule {entry.rule}" for entry in baseline.entries if _is_unknown_rule(baseline, entry)}
    for entry, listed in baseline.entries.items():
        for name in listed.names - played:
            if not _exists(baseline, name, catalogue(entry.side, entry.protocol)):
                found.add(f"the scenario {name}")
    return sorted(found)


def by_scenario(baseline: Baseline, catalogue: Catalogue) -> dict[Key, str]:
    """The section of each listed cause, in each of its scenarios."""
    return {
        Key(name, entry.protocol, entry.side, entry.rule, entry.cause): entry.section
        for entry in baseline.findings
        for name in sorted(baseline.entries[entry].members(catalogue(entry.side, entry.protocol)))
    }


def update(baseline: Baseline, run: Run, catalogue: Catalogue) -> None:
    """List what this run found. What it did not judge, and what is listed as flaky, stays as it is."""
    played = {result.name for result in run.results}
    racy = {result.name for result in run.results if result.racy}
    members: dict[Entry, set[str]] = {}
    for entry, listed in baseline.entries.items():
        kept = _members(baseline, entry, catalogue) | (listed.names & played)
        if entry.section == "exercised":
            kept -= {result.name for result in run.results if result.protocol == entry.protocol and not result.live}
        elif entry.section != "flaky":
            sightings = list(_sightings(baseline, entry, run))
            kept -= {each.result.name for each in sightings if _is_replaced(entry, each)}
            if kept <= racy and any(each.state == "gone" for each in sightings):
                kept = set()
        members[entry] = set() if _is_unknown_rule(baseline, entry) else kept
    for result, check in run.checks():
        if found := _entry_for(baseline, result, check):
            members.setdefault(found, set()).add(result.name)
    for result in run.results:
        for check, entry in _promises(result):
            in_every_repeat = {None, "inconclusive", "not_applicable"}.isdisjoint(check.repeats)
            if check.exercised and in_every_repeat and not result.skipped:
                members.setdefault(entry, set()).add(result.name)
    baseline.entries = {}
    for entry, names in members.items():
        if names:
            # A race is excused without being named, so its outcome need not change the file.
            ignored = racy if entry.cause != ANY_CAUSE and entry.section != "exercised" and names - racy else set()
            baseline.entries[entry] = shortest(names - ignored, catalogue(entry.side, entry.protocol) - ignored)
    for entry in sorted(members.keys() - baseline.entries.keys()):
        _keep_comments(baseline, entry)
    baseline.format = FORMAT
    if not run.is_partial:
        # After part of the catalogue, newer checks in the rest of it must go on being only warnings.
        baseline.catalogue = max(baseline.catalogue, run.catalogue)


def _is_replaced(entry: Entry, sighting: Sighting) -> bool:
    """Whether what the run says of this scenario takes the place of what the entry said."""
    if sighting.result.racy and entry.cause != ANY_CAUSE:
        return False
    return any(check.outcome != "not_applicable" for check in sighting.checks)


def _entry_for(baseline: Baseline, result: ScenarioResult, check: Check) -> Entry | None:
    cause = ANY_CAUSE if check.cause is None else check.cause

    def entry(section: str, cause: str) -> Entry:
        return Entry(section, result.protocol, check.side, check.rule, cause)

    def is_listed(section: str) -> bool:
        return any(result.name in baseline.entries.get(entry(section, each), ()) for each in (cause, ANY_CAUSE))

    violated = check.outcome == "violated" and (check.severity == "error" or is_listed("fail"))
    if is_listed("flaky") or not (violated or "inconclusive" in (check.outcome, *check.repeats)):
        return None
    if check.times < len(check.repeats) and not result.racy:
        return entry("flaky", cause)
    return entry("fail", cause) if violated else entry("inconclusive", "")


def _keep_comments(baseline: Baseline, removed: Entry) -> None:
    """Those of an entry that named no cause go to the first that does. Others go to the end of the file."""
    comments = baseline.comments.pop(removed, Comments())
    heirs = [entry for entry in baseline.entries if entry._replace(cause=ANY_CAUSE) == removed]
    if heirs:
        baseline.comments.setdefault(min(heirs), Comments()).add(comments)
    elif comments != Comments():
        baseline.closing += comments.around(f"# no longer listed: {' '.join(removed.line.split())}")
