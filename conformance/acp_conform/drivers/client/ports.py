"""Claims the loopback port that `{port}` stands for in one case.

A port found by binding to 0 is not safe: until the client listens on it, the kernel may give it to any other program
that binds to 0, such as Chromium for its debugging port.
"""

import contextlib
import random
import socket
from collections.abc import Iterator, Sequence

from ...errors import ConformError

PORTS = range(20_000, 30_000)
"""Below the ephemeral ports of Linux and macOS, and above those that Chromium refuses as unsafe."""


@contextlib.contextmanager
def claim_port(ports: Sequence[int] = PORTS) -> Iterator[int]:
    """A TCP port that is free for the client to bind. The UDP port of that number is the lock against other cases."""
    for port in random.sample(ports, len(ports)):
        with socket.socket(type=socket.SOCK_DGRAM) as lock:
            try:
                lock.bind(("127.0.0.1", port))
                with socket.socket() as probe:  # without SO_REUSEADDR, since the client may not set it
                    probe.bind(("127.0.0.1", port))
            except OSError as error:
                problem = error.strerror
                continue
            yield port
            return
    raise ConformError(f"no loopback port from {ports[0]} to {ports[-1]} can be bound: {problem}")
