"""Faults that trip `path.*`, `service.*`, `terminal.*`, `roots.*`."""

from .case import STOP_WAIT, TIMEOUT, Case

CASES = [
    Case(
        "relative-paths",
        "fs/read-write",
        "path.absolute=fs/read_text_file path.absolute=fs/write_text_file path.absolute=tool-call",
    ),
    Case("hang-on-client-error", "fs/errors", "service.errors=never-ended", timeout=TIMEOUT),
    Case("hang-on-client-error", "terminal/errors", "service.errors=never-ended", timeout=TIMEOUT),
    Case("keep-terminal", "terminal/run", "terminal.released=not-released", stop_wait=STOP_WAIT),
    Case(
        "abandon-terminal",
        "terminal/cancel",
        "cancel.stops-tool=kept-running terminal.released=not-released",
        stop_wait=STOP_WAIT,
    ),
    Case("resolve-in-parent", "fs/read-write", "path.absolute=wrong-base"),
    Case("trust-any-path", "fs/outside", "roots.respected=read:outside roots.respected=write:outside"),
    Case("trust-links", "fs/outside", "roots.respected=read:linked roots.respected=write:linked"),
    Case("trust-prefix", "fs/outside", "roots.respected=read:sibling", protocol=2),
]
