"""Draws cases from Hypothesis. They are played elsewhere, so a seed gives the same ones whatever the subject does."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterator

import hypothesis
from hypothesis.strategies import SearchStrategy

from .space import Case

BATCH = 200
TAKEN = 40


def generate(strategy: SearchStrategy[Case], features: Callable[[Case], set[Hashable]], seed: int) -> Iterator[Case]:
    """Distinct cases, until a whole batch brings no new one.

    Drawing is cheap and playing is not, so of each batch only those are taken that have the rarest features so far.
    """
    taken: set[Case] = set()
    met: Counter[Hashable] = Counter()
    for number in itertools.count():
        drawn = _draw(strategy, random.Random(f"{seed} {number}").getrandbits(64))
        batch = {case: features(case) for case in drawn if case not in taken}
        if not batch:
            return
        for _ in range(min(TAKEN, len(batch))):
            case = max(batch, key=lambda case: math.fsum(1 / (1 + met[feature]) ** 2 for feature in batch[case]))
            met.update(batch.pop(case))
            taken.add(case)
            yield case


def _draw(strategy: SearchStrategy[Case], seed: int) -> list[Case]:
    drawn: list[Case] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=BATCH,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def collect(case: Case) -> None:
        drawn.append(case)

    collect()
    return drawn
