"""Puts differences in behaviour into a user's words. One change in many scenarios is said once."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..results.model import Run, ScenarioResult
from ..results.snapshot import Difference
from .text import count, some

LABELS = {"changed": "CHANGED", "varies": "VARIES", "later": "NOT COMPARED"}
TONES = {"changed": "fail", "varies": "warn", "later": "warn"}
_OUR_WORDS = (
    "arguments choices commands compaction diff end error handshake instructions kind locations message messages mode "
    "model models modes name notice options order output permission plan prompt reasoning replay scenario states "
    "status subagent title tools turn usage"
)
"""Any other key without a space is the subject's own, and is quoted."""
_LISTS = ("availableModels", "availableModes", "commands", "models", "modes", "options", "tools")
_UNCOUNTED = {"later": "; this release plays them otherwise", "varies": "; not in every run"}


@dataclass
class BehaviourChange:
    differences: list[Difference] = field(default_factory=list)
    scenarios: dict[str, str | None] = field(default_factory=dict)
    """Each with its trace, if that was saved."""

    @property
    def standing(self) -> str:
        return self.differences[0].standing

    @property
    def words(self) -> str:
        first, names = self.differences[0], list(self.scenarios)
        places = names[0] if len(names) == 1 else count(len(names), "scenario")
        if first.how == "unrecorded":
            return f"there is no snapshot yet of {places}"
        wheres = list(dict.fromkeys(each.where for each in self.differences))
        whats = list(dict.fromkeys(each.what for each in self.differences))
        is_ours = (" " in first.what or first.what in _OUR_WORDS.split()) and not _is_listed(first)
        what = f"the {first.what}" if is_ours else some([f"`{each}`" for each in whats], 6)
        is_plural_word = is_ours and first.what.split()[0].endswith("s") and first.what != "status"
        plural = len(whats) > 1 or is_plural_word or first.what == "tool calls"
        how = "changed" if first.how == "changed" else f"{'are' if plural else 'is'} {first.how}"
        where = some([each or "the turn" for each in wheres], 4) if any(wheres) else ""
        return f"{where}{': ' if where else ''}{what} {how}, in {places}{_UNCOUNTED.get(self.standing, '')}"

    @property
    def example(self) -> list[str]:
        """As in a diff. A part that is gone needs none."""
        first = self.differences[0]
        if first.how == "changed":
            return [f"- {first.before}", f"+ {first.after}"]
        return [f"+ {first.after}"] if first.after and not _is_listed(first) else []

    @property
    def trace(self) -> str | None:
        return next(filter(None, self.scenarios.values()), None)


def _is_listed(difference: Difference) -> bool:
    """Whether it is about one of the subject's commands, tools or options, and not about a part of one."""
    return difference.how != "changed" and difference.where.rpartition(" > ")[2] in _LISTS


def grouped(found: Iterable[tuple[ScenarioResult, Difference]]) -> list[BehaviourChange]:
    """What counts comes first, and of that what is gone."""
    groups: dict[tuple[str, ...], BehaviourChange] = {}
    for result, each in found:
        key = ("list", each.where) if _is_listed(each) else ("part", each.what)
        change = groups.setdefault((*key, each.how, each.standing), BehaviourChange())
        change.differences.append(each)
        change.scenarios[result.name] = next((run.trace for run in result.runs if run.trace), None)

    def order(change: BehaviourChange) -> tuple[int, bool, int, str]:
        is_gone = change.differences[0].how == "gone"
        return list(LABELS).index(change.standing), not is_gone, -len(change.scenarios), change.words

    return sorted(groups.values(), key=order)


def of_run(run: Run) -> list[BehaviourChange]:
    """Against its snapshots."""
    return grouped((result, each) for result in sorted(run.results, key=lambda r: r.name) for each in result.changes)


def accept_command(run: Run) -> str:
    """It records again only the scenarios that differ, if they are few."""
    names = sorted(result.name for result in run.results if any(each.standing != "varies" for each in result.changes))
    selection = [word for name in (names if len(names) <= 3 else run.selection) for word in ("--scenario", name)]
    folder = ["--snapshots", run.snapshots] if run.snapshots else []
    return shlex.join(["acp-conform", "run", *folder, "--update-snapshots", *selection, *run.subject.arguments])
