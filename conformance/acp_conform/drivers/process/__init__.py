"""A subject's process and everything that it starts."""

import contextlib
import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
import anyio.abc
import psutil

from ...errors import ConformError
from ...jsonrpc import LineSplitter
from .supervisor import descendants

SUPERVISOR = Path(__file__).with_name("supervisor.py")


class Tree:
    """A process started under a supervisor. Leaving `spawn` kills it with all of its descendants."""

    def __init__(
        self, supervisor: subprocess.Popen[bytes], control: socket.socket, changed: Callable[[], None]
    ) -> None:
        self.pid = 0
        self.returncode: int | None = None
        self.exited = anyio.Event()
        self._supervisor = supervisor
        self._control = control
        self._changed = changed
        self._started = anyio.Event()
        self._errno: int | None = None
        self._seen: set[psutil.Process] = set()

    def members(self) -> list[psutil.Process]:
        """The live processes: the subject, its descendants, and those that left their parents."""
        self._seen = {process for process in self._seen if is_alive(process)}
        for pid in set(descendants(self._supervisor.pid)) - {process.pid for process in self._seen}:
            with contextlib.suppress(psutil.Error):
                if is_alive(process := psutil.Process(pid)):
                    self._seen.add(process)
        return sorted(self._seen, key=lambda process: process.pid)

    def signal(self, number: int) -> None:
        """Signal the subject's own process, not its group."""
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    async def _listen(self) -> None:
        splitter = LineSplitter()
        while data := await read_some(self._control.fileno()):
            for line in splitter.feed(data):
                report = json.loads(line)
                self.pid = report.get("pid", self.pid)
                self._errno = report.get("errno")
                self._started.set()
                if "exit" in report:
                    self.returncode = report["exit"]
                    self.exited.set()
                self._changed()
        self._started.set()

    def _destroy(self) -> None:
        if sys.platform != "linux":  # the supervisor cannot adopt orphans there
            for process in self.members():
                with contextlib.suppress(psutil.Error):
                    process.kill()
        self._control.close()
        self._supervisor.send_signal(signal.SIGCONT)  # in case the subject stopped its parent
        self._supervisor.wait()


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def argv_of(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []


async def read_some(descriptor: int) -> bytes:
    """The next bytes from a non-blocking pipe, socket or terminal; empty at its end."""
    while True:
        await anyio.wait_readable(descriptor)
        try:
            return os.read(descriptor, 1 << 16)
        except BlockingIOError:
            continue
        except OSError:  # a terminal whose other end has closed, or a reset socket
            return b""


@contextlib.asynccontextmanager
async def spawn(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: Path,
    *,
    stdin: Any = subprocess.DEVNULL,
    stdout: Any = subprocess.DEVNULL,
    stderr: Any = subprocess.DEVNULL,
    tty: bool = False,
    changed: Callable[[], None] = lambda: None,
) -> AsyncIterator[Tree]:
    """Start a process in a session of its own, on the given file descriptors; the caller closes its copies.

    With `tty`, stdin becomes its controlling terminal. `changed` is called when it exits, and when its tree empties.
    """
    control, theirs = socket.socketpair()
    with theirs:
        supervisor = subprocess.Popen(
            [sys.executable, "-P", "-S", str(SUPERVISOR), str(theirs.fileno())],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    tree = Tree(supervisor, control, changed)
    try:
        control.sendall(
            json.dumps({"argv": list(argv), "env": dict(env), "cwd": str(cwd), "tty": tty}).encode() + b"\n"
        )
        control.setblocking(False)
        async with background() as tasks:
            tasks.start_soon(tree._listen)
            await tree._started.wait()
            if not tree.pid:
                raise ConformError(_why_not(argv[0], cwd, env, tree._errno))
            yield tree
    finally:
        tree._destroy()


def _why_not(program: str, cwd: Path, env: Mapping[str, str], number: int | None) -> str:
    path = cwd / program
    found = program if "/" in program else shutil.which(program, path=env.get("PATH"))
    if number == errno.ENOENT and found and (cwd / found).exists():
        return f"cannot start {found}: the interpreter on its #! line does not exist"
    if number == errno.ENOENT and "/" not in program:
        hint = f"; for the file in this folder, write ./{program}" if path.is_file() else ""
        hint = hint or ("; give a command's words separately, after --" if " " in program else "")
        return f"cannot start {program}: there is no such program on PATH{hint}"
    if number == errno.EACCES:
        return f"cannot start {program}: " + ("it is a folder" if path.is_dir() else "it is not executable (chmod +x)")
    if number == errno.ENOEXEC:
        return f"cannot start {program}: it is not a program; a script needs a #! line"
    return f"cannot start {program}: {os.strerror(number) if number else 'the process supervisor failed'}"


@contextlib.asynccontextmanager
async def background() -> AsyncIterator[anyio.abc.TaskGroup]:
    """A task group whose tasks end with the block, and from which a lone exception comes out as itself."""
    try:
        async with anyio.create_task_group() as tasks:
            try:
                yield tasks
            finally:
                tasks.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        if len(group.exceptions) == 1:
            raise group.exceptions[0] from None
        raise
