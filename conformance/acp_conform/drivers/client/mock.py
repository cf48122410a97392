"""The mock agent that the client starts: the executable that stands for `{agent}`, and the record of its processes."""

import contextlib
import json
import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any

import anyio
import psutil
import yaml

from ... import files, trace
from ...errors import ConformError
from ...profiles import ClientProfile
from ...scenario import FOLDER, Scenario
from ...trace import io as trace_io
from ...trace import recording
from ...trace.records import Alive, Closed, ProcessExited
from ..environment import Surroundings
from ..process import argv_of, is_alive
from ..recorder import Recorder

MOCK_STOP_WAIT = 86400
"""The harness decides when a cancel is overdue, so the mock must not."""
MAX_READ = 1 << 22


def _script(scenario: Scenario, folder: Path) -> str:
    """What to hand to `acp-conform mock`. A script stays in its own file where it can, so that errors name a line."""
    mock, path = scenario.mock, scenario.path
    if isinstance(mock, str):
        beside = (path.parent if path else Path()) / mock
        return str(beside.resolve()) if "." in mock or "/" in mock else mock
    with contextlib.suppress(ConformError):
        if path and isinstance(data := files.load_yaml(path), dict) and data.get("mock") == mock:
            return str(path.resolve())
    (folder / "mock.yaml").write_text(yaml.safe_dump(mock), encoding="utf-8")
    return str(folder / "mock.yaml")


class Mock:
    """Every process of the mock appends to one file, and `read` moves what is new there into the case's trace."""

    def __init__(self, place: Surroundings, scenario: Scenario, protocol: int, recorder: Recorder) -> None:
        folder = place.root
        self.executable = folder / "agent"
        self._outside = Path(f"{place.workspace}-other")
        """Outside the workspace, though its path begins with the workspace's."""
        self.browser = folder / "browser"
        """Stands in for a web browser, and only tells the mock what it was to open."""
        self._path = folder / "wire.jsonl"
        self._scenario, self._recorder = scenario, recorder
        self._offset = 0
        self._numbers: dict[Any, int] = {}
        self._processes: dict[int, psutil.Process | None] = {}
        settings = {"patience": MOCK_STOP_WAIT, "protocol": protocol, **scenario.settings}
        settings |= {"workspace": str(place.workspace), "outside": str(self._outside)}
        self._argv = [sys.executable, "-P", "-m", "acp_conform", "mock", _script(scenario, folder)]
        if isinstance(profile := place.target.profile, ClientProfile) and profile.mock:
            (base := folder / "mock-of-the-profile.yaml").write_text(yaml.safe_dump(profile.mock), encoding="utf-8")
            self._argv += ["--base", str(base)]
        self._argv += [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]

    async def install(self) -> None:
        path = self._scenario.path
        if not (path and path.is_relative_to(FOLDER)) or "--base" in self._argv:
            checked = await anyio.run_process([*self._argv, "--check"], check=False)
            if checked.returncode:
                raise ConformError(checked.stderr.decode(errors="replace").strip().removeprefix("Error: "))
        header = trace_io.dumps(recording.header(time.time() - self._recorder.now()))
        self._offset = self._path.write_bytes(header.encode())
        # A client may give its agent any environment, so what the harness needs to be importable is written out.
        exports = [f"export {key}={shlex.quote(os.environ[key])}\n" for key in ("PYTHONPATH",) if key in os.environ]
        command = shlex.join([*self._argv, "--trace", str(self._path), "--unmasked"])  # it is masked when it is saved
        self.executable.write_text(f"#!/bin/sh\n{''.join(exports)}exec {command}\n", encoding="utf-8")
        self._outside.mkdir()
        links = shlex.quote(str(self._outside / trace.OPENED_LINKS))
        self.browser.write_text(f'#!/bin/sh\necho "$@" >> {links}\n', encoding="utf-8")
        for program in (self.executable, self.browser):
            program.chmod(0o755)

    def is_gone(self, conn: Any) -> bool:
        return conn not in self._processes

    def read(self) -> None:
        """Call this before recording anything else, so that no effect precedes its cause on the wire."""
        with contextlib.suppress(FileNotFoundError), open(self._path, "rb") as file:
            file.seek(self._offset)
            for line in file.readlines(MAX_READ):
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    with contextlib.suppress(ValueError, RecursionError):  # cut short when its writer was killed
                        self._take(json.loads(line))

    def _take(self, record: trace.Line) -> None:
        if record.get("kind") == Alive.KIND:
            return  # in a run, `poll` watches the mock's processes
        conn = record["conn"] = self._numbers.setdefault(record.get("conn"), len(self._numbers) + 1)
        if "pid" in record:  # in the note with which a process of the mock begins
            self._processes[conn] = None
            with contextlib.suppress(psutil.Error):
                if str(self._path) in argv_of(process := psutil.Process(record.pop("pid"))):
                    self._processes[conn] = process
        self._recorder.add(record)

    def poll(self) -> None:
        ended = [conn for conn, process in self._processes.items() if not (process and is_alive(process))]
        self.read()
        for conn in ended:
            del self._processes[conn]
            if all(closed.conn != conn for closed in self._recorder.history.records(Closed)):
                self._recorder.add(Closed(killed=True, sender="client", conn=conn))
            self._recorder.add(ProcessExited(sender="agent", conn=conn))
