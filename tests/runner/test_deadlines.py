"""A wait does not count the time in which its subject had no processor."""

import pytest

from acp_conform.drivers import deadlines
from acp_conform.drivers.deadlines import Deadline

TICK = 0.05


class Machine:
    """A clock, and a subject whose threads wait for a processor for some share of the time."""

    def __init__(self):
        self.now, self.delays = 0.0, {}

    def monotonic(self):
        return self.now

    def wait(self, seconds, share=0.0, thread=lambda now: "main", gap=TICK):
        deadline = Deadline(seconds, lambda: dict(self.delays), TICK)
        while deadline.left() > 0:
            self.now += gap
            name = thread(self.now)
            self.delays = {name: self.delays.get(name, 0.0) + share * gap}
        return self.now, deadline.starved


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setattr(deadlines, "time", machine := Machine())
    return machine


def test_on_an_idle_machine_a_wait_has_its_own_length(machine):
    assert machine.wait(10) == (pytest.approx(10, abs=0.1), False)


def test_time_in_the_run_queue_is_added(machine):
    assert machine.wait(10, share=0.5) == (pytest.approx(20, abs=0.3), False)


def test_the_delays_of_threads_that_have_ended_still_count(machine):
    assert machine.wait(10, share=0.5, thread=lambda now: str(int(now / 2))) == (pytest.approx(20, abs=2), False)


def test_time_in_which_the_harness_did_not_run_is_added(machine):
    assert machine.wait(10, gap=4 * TICK) == (pytest.approx(20, abs=0.3), False)


def test_a_wait_that_reaches_its_limit_is_starved(machine):
    assert machine.wait(10, share=0.95) == (pytest.approx(50, abs=0.1), True)


def test_the_harness_can_stop_the_clock(machine):
    deadline = Deadline(1, dict, TICK)
    with deadline.paused():
        machine.now += 5
    assert deadline.left() == 1
