"""However a run is cut short, it keeps the results so far and leaves nothing behind."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

from support import REFERENCE
from watched import Watched, until

QUICK = "steps: [prompt: {model: [text]}, wait: turn_end]"
ENDLESS = "steps: [prompt: {model: [run: long]}, wait: command_running, watch: 600]"
SIGNAL_IN_A_FINALIZER = """
import signal, time
from acp_conform.runner.cleanup import cleaning_up

class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

try:
    with cleaning_up():
        Garbage()
        time.sleep(30)
except KeyboardInterrupt:
    print("interrupted")
"""


def under_way(folder, workers, *options):
    """A run with one result in, and an agent that is running a command."""
    (folder / "a.yaml").write_text(QUICK)
    (folder / "b.yaml").write_text(ENDLESS)
    run = Watched(folder, *REFERENCE, "--scenario", "a.yaml", "--scenario", "b.yaml", "-n", workers, *options)
    until(lambda: "[1/2]" in run.said() and command_of(run))
    return run


def command_of(run):
    for process in run.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.name() == "tail":
                return process
    return None


def assert_cut_short(run):
    outcome = run.finish()
    assert outcome.code == 2, outcome
    assert "Traceback" not in outcome.stderr, outcome
    assert outcome.data["complete"] is False
    assert [(result["scenario"], result["verdict"]) for result in outcome.data["results"]] == [("a.yaml", "pass")]
    assert run.leftovers() == []
    return outcome


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)], ids=["Ctrl-C", "TERM"]
)
@pytest.mark.slow
def test_a_signal(tmp_path, send, number, workers):
    run = under_way(tmp_path, workers)
    send(run.process.pid, number)
    assert "did not finish" in assert_cut_short(run).stderr


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.slow
def test_a_signal_while_processes_are_reused(tmp_path, workers):
    run = under_way(tmp_path, workers, "--reuse-process")
    os.killpg(run.process.pid, signal.SIGINT)
    assert "did not finish" in assert_cut_short(run).stderr


@pytest.mark.parametrize("options", [[], ["--reuse-process"]])
@pytest.mark.slow
def test_a_dead_worker(tmp_path, options):
    run = under_way(tmp_path, 2, *options)
    next(parent for parent in command_of(run).parents() if parent.ppid() == run.process.pid).kill()
    assert "a worker process died" in assert_cut_short(run).stderr


def test_ctrl_c_during_the_warm_up(tmp_path):
    run = Watched(tmp_path, "--", "sh", "-c", "trap '' INT TERM; touch started; sleep 600")
    until((tmp_path / "started").exists)
    os.killpg(run.process.pid, signal.SIGINT)
    outcome = run.finish()
    assert (outcome.code, outcome.data["complete"], run.leftovers()) == (2, False, [])
    assert "Traceback" not in outcome.stderr


def test_a_signal_that_arrives_in_a_finalizer_is_not_lost():
    done = subprocess.run([sys.executable, "-c", SIGNAL_IN_A_FINALIZER], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("interrupted\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a command in its own process group escapes")
@pytest.mark.parametrize("workers", [1, 2])
def test_no_process_outlives_a_harness_that_is_killed_outright(tmp_path, workers):
    run = under_way(tmp_path, workers)
    run.process.kill()
    assert run.finish().code == -signal.SIGKILL
    until(lambda: not run.processes())
