"""Draws cases from Hypothesis. They are played elsewhere, so a seed gives the same ones whatever the subject does."""

import itertools
import random
from collections.abc import Iterator

import hypothesis
from hypothesis.strategies import SearchStrategy, sampled_from

from .cases import Case

BATCH = 100


def weighted(**weights: int) -> SearchStrategy[str]:
    return sampled_from([word for word, weight in weights.items() for _ in range(weight)])


def generate(strategy: SearchStrategy[Case], seed: int) -> Iterator[Case]:
    """Distinct cases, until a whole batch brings no new one."""
    seen: set[Case] = set()
    for number in itertools.count():
        dice = random.Random(f"{seed} {number}")
        batch = [case for case in dict.fromkeys(_draw(strategy, dice.getrandbits(64))) if case not in seen]
        if not batch:
            return
        seen.update(batch)
        dice.shuffle(batch)  # Hypothesis gives near neighbours in a row, and a short budget wants variety
        yield from batch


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
