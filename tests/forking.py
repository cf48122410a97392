"""Runs the command in a process that is forked from one that has imported it already.

Importing is half of the CPU time of a short `run`, and the tests make hundreds of those. All else is as in a new
process: its own folder, environment, signals, namespaces, workers and exit code.
"""

import atexit
import gc
import multiprocessing
import multiprocessing.connection
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_OURS = ("cli.main", "cli.run", "cli.init", "drivers.agent", "drivers.client", "runner.execute", "runner.confirmation")
_FORKS.set_forkserver_preload(["anyio._backends._asyncio", *(f"acp_conform.{name}" for name in _OURS)])
_REAPING = threading.Lock()
"""Starting a process reaps the others, which would race with another thread's `join`."""


def run(words, cwd, env, timeout):
    """The exit code, stdout and stderr."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        process = _FORKS.Process(target=_main, args=(words, cwd, env, outputs))
        with _REAPING:
            process.start()
        if not (ended := multiprocessing.connection.wait([process.sentinel], timeout)):
            process.kill()
        with _REAPING:
            process.join()
        stdout, stderr = (path.read_text("utf-8", "replace") for path in outputs)
    if not ended:
        raise subprocess.TimeoutExpired(words, timeout, stdout, stderr)
    return process.exitcode, stdout, stderr


def _main(words, cwd, env, outputs):
    from acp_conform.__main__ import main

    gc.freeze()  # or the first collection would copy every page that is shared
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate([os.devnull, *outputs]):
        with open(path, "w" if number else "r") as file:
            os.dup2(file.fileno(), number)
    sys.argv, tempfile.tempdir = ["acp-conform", *words], None
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing would leave without them
