"""Damages the stored traces of real subjects mechanically, and counts what the rules notice.

A damage is noticed if it draws a finding that the whole trace does not. It is equivalent, and counted apart, if the
transcripts show the same as before. No kind is left out because it survives, though some have nothing to be compared
with, such as the title of a call that is never replayed. What no rule notices but a snapshot would is counted apart.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Literal

from acp_conform.history import History, fold
from acp_conform.history.behaviour import behaviour
from acp_conform.rules import judge
from acp_conform.trace import Line
from tools import real_traces

from ..measuring import Figure
from .making import Damage, damages
from .seeing import view

Fate = Literal["equivalent", "noticed", "by the schema", "by a snapshot", "survived"]
TARGET = 0.9


def _findings(history: History) -> set[tuple[str, str]]:
    return {(rule.id, finding.cause) for rule, _, finding in judge(history) if finding.outcome == "violated"}


def fates(lines: list[Line], chosen: Iterable[Damage]) -> Iterator[tuple[Damage, Fate]]:
    whole = fold(enumerate(lines, 1))
    seen, known, recorded = view(whole), _findings(whole), behaviour(whole)
    for damage in chosen:
        damaged = fold(enumerate(damage.apply(), 1))
        if view(damaged) == seen:
            yield damage, "equivalent"
        else:
            rules = {rule for rule, _ in _findings(damaged) - known}
            if rules:
                yield damage, "by the schema" if rules == {"wire.schema"} else "noticed"
            else:
                yield damage, "survived" if behaviour(damaged) == recorded else "by a snapshot"


def _count(path: Path) -> Counter[tuple[str, Fate]]:
    lines = real_traces.read(path)
    return Counter((damage.kind, fate) for damage, fate in fates(lines, damages(lines)))


def _share(counts: Counter[tuple[str, Fate]], area: str, measure: str) -> Figure:
    total = Counter[Fate]()
    for (kind, fate), count in counts.items():
        total[fate] += count * kind.startswith(area)
    real = total.total() - total["equivalent"]
    noticed = total["noticed"] + total["by the schema"]
    measured = f"{noticed / real:.1%}: {noticed} of {real}, {total['by the schema']} by the schema alone"
    measured += f"; {1 - total['survived'] / real:.1%} with snapshots; {total['equivalent']} more are equivalent"
    return Figure(measure, f"{TARGET:.0%}", measured, noticed >= TARGET * real)


def noticed(_: Path) -> Iterator[Figure]:
    """The kinds that survive go to stderr, the commonest first."""
    traces = real_traces.stored()
    with ProcessPoolExecutor() as pool:
        counts = sum(pool.map(_count, traces.values()), Counter[tuple[str, Fate]]())
    for (kind, fate), count in counts.most_common():
        if fate == "survived":
            tried = count + counts[kind, "noticed"] + counts[kind, "by the schema"] + counts[kind, "by a snapshot"]
            print(f"{count:5} of {tried:4} survive: {kind}", file=sys.stderr)
    yield _share(counts, "", f"Damages to {len(traces)} real traces that are noticed")
    for area in sorted({kind.split()[0] for kind, _ in counts}):
        yield _share(counts, area, f"Of those, in the area `{area}`")
