"""Real agents, clients and SDKs, at the versions that reports/targets.toml pins."""

import functools
from collections.abc import Callable

import pytest

from reports import install, targets


@pytest.fixture(scope="session")
def installed() -> Callable[[str], install.Installed]:
    """`installed("acpx")` installs it on first use, under $ACP_CONFORM_INSTALLS, and has its `.path` and `.folder`.

    The name is one of the `[install]` table's. `.path` is a whole PATH, on which the built-in profile finds it.
    """
    installs = targets.load().installs
    return functools.cache(lambda name: install.ensure(installs[name]))
