"""The pytest plugin that turns a saved plan into items. Every worker loads it."""

import contextlib
import pickle
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from ..errors import describe
from .plan import Plan
from .worker import JobResult, Worker, worker

PLAN_FILE = "plan.pickle"
PROPERTY = "acp-conform"
"""The user property in which an item reports, pickled: its index and its `JobResult`, or the text of an error."""


class PlanFile(pytest.File):
    plan: Plan
    worker: Worker

    def collect(self) -> Iterator[pytest.Item]:
        self.plan = pickle.loads(self.path.read_bytes())
        return (JobItem.from_parent(self, name=str(index)) for index in range(len(self.plan.jobs)))

    def setup(self) -> None:
        lifetime = contextlib.ExitStack()
        self.worker = lifetime.enter_context(worker(self.plan.target, self.plan.reusing))
        self.addfinalizer(lifetime.close)


class JobItem(pytest.Item):
    def runtest(self) -> None:
        assert isinstance(self.parent, PlanFile)
        report: tuple[int, JobResult] | str
        try:
            report = int(self.name), self.parent.worker.play(*self.parent.plan.jobs[int(self.name)])
        except Exception as error:
            report = describe(error)
        self.user_properties.append((PROPERTY, pickle.dumps(report)))


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):  # a worker just dies on Ctrl-C: its supervisors and the controller clean up
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return PlanFile.from_parent(parent, path=file_path) if file_path.name == PLAN_FILE else None
