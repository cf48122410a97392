"""`acp-conform record`: a transparent tap in front of an agent. It runs inside editors, so its imports are light."""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from .. import trace
from ..errors import ConformError
from ..jsonrpc import LineSplitter
from ..results.masking import RecordingMasker
from ..trace import io as trace_io
from ..trace.recording import Recording, close_stream, read_some, write_all

ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
PASSED_ON = (*ENDING, "SIGUSR1", "SIGUSR2")
DRAIN = 0.5
"""How long an exited agent's stdout may stay silent before the tap leaves it to whatever inherited it."""


class Pump(threading.Thread):
    """Copies one direction. A line is recorded before it is passed on, so no answer precedes its cause."""

    def __init__(
        self, recording: Recording, sender: trace.Side, source: int, sink: int, close: Callable[[], None]
    ) -> None:
        super().__init__(daemon=True)
        self._recording, self._sender = recording, sender
        self._source, self._sink, self._close = source, sink, close
        self._reads = 0
        self._writing = False

    def run(self) -> None:
        splitter = LineSplitter()
        while data := read_some(self._source):
            self._reads, self._writing = self._reads + 1, True
            self._record(splitter.feed(data))
            try:
                write_all(self._sink, data)
            except OSError:  # the reader has gone; the writer must find that out, as it would without the tap
                self._recording.closed("client" if self._sender == "agent" else "agent")
                close_stream(self._source)
                return
            self._writing = False
        self._record(splitter.flush())
        self._recording.closed(self._sender)
        self._close()

    def _record(self, lines: list[bytes]) -> None:
        for line in lines:
            self._recording.add(trace_io.wire_line(self._sender, line))

    def drain(self) -> None:
        seen = -1
        while self.is_alive() and (self._writing or seen != self._reads):
            seen = self._reads
            self.join(DRAIN)
        if self.is_alive():
            self._recording.closed(self._sender)


def tap(command: list[str], recording: Recording) -> int:
    """Run the agent to its end, and return its exit code; negative for a signal."""
    try:
        program = shutil.which(command[0]) or command[0]
        agent = subprocess.Popen([program, *command[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    except OSError as error:
        raise ConformError(f"cannot start {command[0]}: {error.strerror}") from None
    assert agent.stdin
    assert agent.stdout

    def pass_on(number: int, _: object) -> None:
        if signal.Signals(number).name in ENDING:  # the agent must not be blamed for going away
            recording.closed("client")
        with contextlib.suppress(OSError, ValueError):
            agent.send_signal(number)

    for name in PASSED_ON:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), pass_on)
    output = Pump(recording, "agent", agent.stdout.fileno(), 1, lambda: close_stream(1))
    Pump(recording, "client", 0, agent.stdin.fileno(), agent.stdin.close).start()
    output.start()
    code = agent.wait()
    output.drain()
    return code


def main() -> None:
    parser = argparse.ArgumentParser(
        "acp-conform record",
        usage="%(prog)s --trace FILE -- COMMAND [ARG...]",
        description="Stand between a client and its agent, pass on every byte, and record it for `acp-conform check`.",
    )
    parser.add_argument("--trace", metavar="FILE", type=Path, required=True, help="the recording to append to")
    parser.add_argument("--unmasked", action="store_true", help="leave secrets in the recording")
    parser.add_argument("command", metavar="COMMAND", nargs=argparse.REMAINDER, help="the agent and its arguments")
    options = parser.parse_args()
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        parser.error("name the agent to run, after --")
    try:
        code = tap(command, Recording(options.trace, None if options.unmasked else RecordingMasker(command)))
    except ConformError as error:
        parser.exit(2, f"Error: {error}\n")
    if code < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    sys.exit(code)


if __name__ == "__main__":
    main()
