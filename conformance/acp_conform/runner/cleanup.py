"""However a run ends, by a signal or a dead worker too, this leaves no process and no scratch folder behind."""

import contextlib
import ctypes
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from ..drivers import scratch
from ..drivers.process import is_alive
from ..drivers.process.supervisor import PR_SET_CHILD_SUBREAPER

KILL_WAIT = 5.0
"""How long killed processes are waited for, in seconds."""
RESEND_WAIT = 0.05
"""How long a finalizer has to return, before an interrupt that it swallowed is sent again."""


class _Interrupts:
    """The first signal to stop raises `KeyboardInterrupt`. Later ones must not break the clean-up."""

    def __init__(self, undo: contextlib.ExitStack) -> None:
        self.armed = True
        self._resending: threading.Timer | None = None
        self._hook_before, sys.unraisablehook = sys.unraisablehook, self._resend
        undo.callback(setattr, sys, "unraisablehook", self._hook_before)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                before = signal.signal(number, self._handle)
                undo.callback(signal.signal, number, before)

    def _handle(self, *_: object) -> None:
        if self.armed:
            self.armed = False
            raise KeyboardInterrupt

    def _resend(self, lost: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception in `__del__` or a weakref callback. The run would go on, deaf to later signals."""
        if lost.exc_type is not KeyboardInterrupt:
            self._hook_before(lost)
            return
        self._resending = threading.Timer(RESEND_WAIT, self._interrupt)
        self._resending.start()

    def _interrupt(self) -> None:
        self.armed = True
        os.kill(os.getpid(), signal.SIGTERM)

    def disarm(self) -> None:
        if self._resending:
            self._resending.cancel()
        self.armed = False


@contextlib.contextmanager
def cleaning_up() -> Iterator[Path]:
    """Yield the run's scratch folder. This takes over signals and children, so it is only for a command's process."""
    inherited = set(psutil.Process().children())  # such as the `tee` of a shell's process substitution
    if sys.platform == "linux":  # what a dead worker or supervisor leaves behind comes to us
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    parent = scratch.parent_folder()
    with contextlib.ExitStack() as undo:
        interrupts = _Interrupts(undo)
        temporary = tempfile.TemporaryDirectory(prefix="acp-conform-", dir=parent, ignore_cleanup_errors=True)
        folder = Path(undo.enter_context(temporary))
        undo.enter_context(scratch.short_link(folder))
        try:
            yield folder
        finally:
            interrupts.disarm()
            _end_children(inherited)
            scratch.remove_strays(folder.glob(f"*/{scratch.STRAYS}/*"), Path())  # those of killed workers


def _end_children(spared: set[psutil.Process]) -> None:
    deadline = time.monotonic() + KILL_WAIT
    while time.monotonic() < deadline and (children := set(psutil.Process().children()) - spared):
        for child in children:
            with contextlib.suppress(psutil.Error):
                for process in [*child.children(recursive=True), child]:
                    if is_alive(process):
                        process.kill()
                child.wait(0.1)
