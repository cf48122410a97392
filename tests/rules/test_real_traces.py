"""The stored traces of real subjects keep their verdicts, and mechanical damage to them is noticed."""

from collections import Counter

import pytest

from benchmarks.damages import fates
from benchmarks.damages.making import damages
from reports import targets
from tools import real_traces


def test_the_verdicts_are_those_that_were_read():
    assert real_traces.verdicts_text() == real_traces.VERDICTS.read_text("utf-8"), "see tools/real_traces.py"


def test_each_target_of_the_matrix_has_a_trace():
    assert {name.partition("/")[0] for name in real_traces.stored()} == targets.load().targets.keys()


@pytest.mark.parametrize("name", ["pi/session-load-after-tools"])
def test_most_damage_to_a_real_trace_is_noticed(name):
    lines = real_traces.read(real_traces.stored()[name])
    counts = Counter(fate for _, fate in fates(lines, list(damages(lines))[::12]))
    assert counts["noticed"] + counts["by a snapshot"] > 3 * counts["survived"], counts
