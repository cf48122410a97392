"""What the runner hands a driver, and what it expects of one."""

import os
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ..config import Settings
from ..profiles import Profile
from ..scenario import Scenario
from .recorder import Recorder


@dataclass(frozen=True)
class Target:
    """Everything needed to start the subject. It is sent to the workers, so it holds only plain data."""

    profile: Profile
    settings: Settings
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What the warm-up learned."""
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    cwd: Path = field(default_factory=Path.cwd)
    scratch: Path | None = None
    """The run's scratch folder, which the runner removes even if a worker dies."""


@dataclass(frozen=True)
class WarmUp:
    facts: Mapping[str, Any]
    name: str | None = None
    """The subject's own name and version, from its handshake."""
    version: str | None = None
    notices: tuple[str, ...] = ()
    """What the user should hear once, before the results."""
    cpu_seconds: float = 0.0
    """What one start costs. It decides how many workers a machine can feed."""


class Subject(Protocol):
    """A started subject, which can serve one case or many."""

    @property
    def reusable(self) -> bool:
        """Whether its last case left it fit for another."""

    async def play(self, scenario: Scenario) -> Recorder:
        """Run one case to its end record."""


class Driver(Protocol):
    """The top-level names of `drivers.agent` and `drivers.client`."""

    async def warm_up(self, target: Target) -> WarmUp:
        """Start the subject once. Raises `ConformError` if it cannot be tested at all."""

    def start(self, target: Target, reuse: bool = False) -> AbstractAsyncContextManager[Subject]:
        """With `reuse`, a case leaves the subject running where it can."""
