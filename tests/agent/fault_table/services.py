"""Faults that trip `path.*`, `service.*`, `terminal.*`, `roots.*`."""

from .case import STOP_WAIT, TIMEOUT, Case

CASES = [
    Case("relative-paths", "fs/read-write", {"path.absolute"}),
    Case("hang-on-client-error", "fs/errors", {"service.errors"}, timeout=TIMEOUT),
    Case("hang-on-client-error", "terminal/errors", {"service.errors"}, timeout=TIMEOUT),
    Case("keep-terminal", "terminal/run", {"terminal.released"}, stop_wait=STOP_WAIT),
    Case("abandon-terminal", "terminal/cancel", {"terminal.released", "cancel.stops-tool"}, stop_wait=STOP_WAIT),
    Case("resolve-in-parent", "fs/read-write", {"path.absolute"}),
    Case("trust-any-path", "fs/outside", {"roots.respected"}),
    Case("trust-links", "fs/outside", {"roots.respected"}),
    Case("trust-prefix", "fs/outside", {"roots.respected"}, protocol=2),
]
