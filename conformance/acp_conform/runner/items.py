"""The pytest plugin that turns a saved plan into items. Every worker loads it."""

import contextlib
import pickle
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from ..errors import describe
from .plan import Plan
from .shift import Shift
from .worker import Played, Player, player

PLAN_FILE = "plan.pickle"
PROPERTY = "acp-conform"
"""The user property under which an item reports: pickled, a job's index and its `Played`, or the text of an error."""


class PlanFile(pytest.File):
    plan: Plan
    player: Player

    def collect(self) -> Iterator[pytest.Item]:
        self.plan = pickle.loads(self.path.read_bytes())
        if self.plan.reusing:
            yield ShiftItem.from_parent(self, name="shift")
        else:
            yield from (JobItem.from_parent(self, name=str(index)) for index in range(len(self.plan.jobs)))

    def setup(self) -> None:
        lifetime = contextlib.ExitStack()
        self.player = lifetime.enter_context(player(self.plan.target))
        self.addfinalizer(lifetime.close)


class JobItem(pytest.Item):
    def runtest(self) -> None:
        assert isinstance(self.parent, PlanFile)
        report: tuple[int, Played] | str
        try:
            report = int(self.name), self.parent.player.play(*self.parent.plan.jobs[int(self.name)])
        except Exception as error:
            report = describe(error)
        self.user_properties.append((PROPERTY, pickle.dumps(report)))


class ShiftItem(pytest.Item):
    """Every worker runs this one item, which reports each of its jobs on the way."""

    def runtest(self) -> None:
        assert isinstance(self.parent, PlanFile)
        for report in _until_error(Shift(self.parent.plan, self.parent.player)):
            properties = [(PROPERTY, pickle.dumps(report))]
            self.ihook.pytest_runtest_logreport(
                report=pytest.TestReport(
                    self.nodeid, self.location, {}, "passed", None, "call", user_properties=properties
                )
            )


def _until_error(shift: Shift) -> Iterator[tuple[int, Played] | str]:
    try:
        yield from shift.work()
    except Exception as error:
        yield describe(error)


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):  # a worker just dies on Ctrl-C: its supervisors and the controller clean up
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return PlanFile.from_parent(parent, path=file_path) if file_path.name == PLAN_FILE else None
