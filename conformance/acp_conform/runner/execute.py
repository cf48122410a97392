"""Carries out a plan with pytest, sealed off from the user's own pytest configuration.

This module is also the pytest plugin that turns the saved plan into items, so every worker loads it.
"""

import contextlib
import os
import pickle
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import pytest

from ..errors import HARNESS_FAULT, ConformError, describe
from .plan import Job, Plan
from .worker import JobResult, Worker, worker

PLAN_FILE = "plan.pickle"
PROPERTY = "acp-conform"
"""The user property in which an item reports, pickled: its index and its `JobResult`, or the text of an error."""
_UNUSED_PLUGINS = (
    "cacheprovider capture debugging doctest faulthandler junitxml legacypath logging pastebin recwarn stepwise "
    "threadexception tmpdir unittest unraisableexception warnings"
)
_ENVIRONMENT = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_ADDOPTS": "",
    "PYTEST_PLUGINS": "",
    "PYTHONSAFEPATH": "1",  # or a worker would import the user's own `queue.py` from the working directory
}

Deliver = Callable[[Job, JobResult], bool]
"""Takes a job's result, and says whether to go on."""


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


class _Collector:
    """Hands on each result as it arrives, and ends the run at the first thing that is not one."""

    def __init__(self, plan: Plan, deliver: Deliver) -> None:
        self.error: str | None = None
        self.interrupted = False
        self.stopped = False
        self.delivered = 0
        self._plan = plan
        self._deliver = deliver
        self._workers: dict[str, int] = {}

    def _abort(self, error: str) -> None:
        self.error = self.error or error
        pytest.exit(error)

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.pluginmanager.unregister(name="terminalreporter")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._abort(f"{HARNESS_FAULT}:\n{report.longreprtext}")
        if report.when == "call" and (data := dict(report.user_properties).get(PROPERTY)):
            assert isinstance(data, bytes)
            if isinstance(said := pickle.loads(data), str):
                self._abort(said)
            index, result = said
            self.delivered += 1
            if not self._deliver(self._plan.jobs[index], result):
                self.stopped = True
                pytest.exit("asked to stop")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._abort(f"{HARNESS_FAULT}:\n{report.longreprtext}")

    def pytest_internalerror(self, excrepr: object) -> bool:
        self.error = self.error or f"{HARNESS_FAULT}:\n{excrepr}"
        return True

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.interrupted = excinfo.errisinstance(KeyboardInterrupt)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        self._workers[gateway.id] = gateway.remote_exec("import os; channel.send(os.getpid())").receive()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            self._abort("a worker process died; if the machine ran out of memory, ask for fewer with -n")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionstart(self) -> Iterator[None]:
        """Workers inherit the blocked signal, so a Ctrl-C during their start prints no traceback."""
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """Without this, xdist would wait for each worker's scenario to end."""
        if self.error or self.interrupted or self.stopped:
            for pid in self._workers.values():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def execute(plan: Plan, deliver: Deliver) -> bool:
    """Play the jobs. False if `deliver` said to stop; other early ends raise `ConformError` or `KeyboardInterrupt`."""
    assert plan.target.scratch
    if not plan.jobs:
        return True
    folder = plan.target.scratch / "plan"
    folder.mkdir(exist_ok=True)
    (folder / PLAN_FILE).write_bytes(pickle.dumps(plan))
    (folder / "pytest.ini").touch()
    arguments = [str(folder / PLAN_FILE), "-c", str(folder / "pytest.ini"), "--noconftest", "--assert=plain"]
    arguments += ["-p", __name__, *(f"-pno:{name}" for name in _UNUSED_PLUGINS.split())]
    if plan.workers > 1:
        arguments += ["-p", "xdist.plugin", f"--tx={plan.workers}*popen", "--dist=load", "--maxschedchunk=1"]
    collector = _Collector(plan, deliver)
    with mock.patch.dict(os.environ, _ENVIRONMENT):
        status = pytest.main(arguments, plugins=[collector])
    if collector.error:
        raise ConformError(collector.error)
    if collector.interrupted:
        raise KeyboardInterrupt
    if collector.delivered < len(plan.jobs) and not collector.stopped:
        raise ConformError(f"{HARNESS_FAULT}: pytest ended early, with {status!r}")
    return not collector.stopped
