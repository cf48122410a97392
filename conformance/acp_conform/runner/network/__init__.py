"""Closes the subject's network: by a namespace where one can be had, and otherwise by a proxy that refuses."""

import contextlib
from collections.abc import Iterator

from ...config import Settings
from ...drivers.target import Network
from ...errors import ConformError
from . import namespace, proxy

_REFUSED = (
    "--no-network needs a network namespace, which this machine refuses. It takes Linux, and root or unprivileged user "
    "namespaces; on Ubuntu, run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. A container that has no "
    "network will do too. Without --no-network, a proxy that refuses takes the namespace's place."
)
_REFUSED_IN_PYTEST = (
    "inside pytest, no-network needs root on Linux, or a container that has no network. Start pytest so, or with "
    "`unshare --map-root-user`. Without no-network, a proxy that refuses takes the namespace's place."
)


@contextlib.contextmanager
def closing(settings: Settings, whole_process: bool = True) -> Iterator[Network]:
    """Call this before any thread starts. Inside pytest the process is not ours, so `event_loop` moves a thread."""
    if settings.network or settings.live:
        yield Network("open")
    elif namespace.move_process() if whole_process else namespace.can_move_thread():
        yield Network("namespace", per_thread=not whole_process)
    elif not settings.no_network:
        refused: list[str] = []
        with proxy.refusing(refused) as url:
            yield Network("proxy", url, refused)
    elif namespace.has_only_loopback():
        yield Network("namespace")
    else:
        raise ConformError(_REFUSED if whole_process else _REFUSED_IN_PYTEST)
