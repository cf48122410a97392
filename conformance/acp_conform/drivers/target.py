"""What the runner hands a driver, and what it expects of one."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

from ..config import Settings
from ..errors import ConformError
from ..profiles import AgentProfile, ClientProfile, Profile
from ..scenario import Scenario
from ..trace.facts import ClientFacts
from .facts import AgentFacts
from .recorder import Recorder

P = TypeVar("P", bound=Profile, covariant=True)
F = TypeVar("F", covariant=True)


@dataclass(frozen=True)
class Network:
    """Whether the subject's network is closed, and how."""

    kind: Literal["namespace", "proxy", "open"] = "open"
    """A namespace stops every program. The proxy stops only those that honour proxy variables."""
    proxy_url: str | None = None
    refused: list[str] = field(default_factory=list)
    """The hosts that the proxy has refused. It grows only in the process that runs the proxy, not in a worker."""
    per_thread: bool = False
    """Whether each event loop makes a namespace for its own thread, since the process is not in one."""

    @property
    def advice(self) -> str:
        """What to add to the news that a subject did not start or did not work."""
        if self.kind == "open":
            return ""
        asked = f", and the subject was refused {', '.join(self.refused)}" if self.refused else ""
        return (
            f"\nThe network is closed{asked}. If it is needed for something other than a model, such as a first `npx`, "
            "a container or a service on this machine, add --network (`network = true` in the settings)."
        )


@dataclass(frozen=True)
class Target(Generic[P, F]):
    """Everything needed to start the subject. It is sent to the workers, so it holds only plain data."""

    profile: P
    settings: Settings
    facts: F
    """What the warm-up learned: `AgentFacts` or `ClientFacts`, and None before the warm-up."""
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    cwd: Path = field(default_factory=Path.cwd)
    network: Network = field(default_factory=Network)
    scratch: Path | None = None
    """The run's scratch folder, which the runner removes even if a worker dies."""
    set_aside: Path | None = None
    """Where the subject's own scratch folder is moved when it ends, in place of being removed."""
    warm_up_worked: bool = False
    began: float = field(default_factory=time.time)
    pid: int = field(default_factory=os.getpid)
    """With `began`, it tells this run's saved traces from another's."""

    def after(self, warm_up: "WarmUp[Any]") -> "Target[P, F]":
        return replace(self, facts=warm_up.facts, warm_up_worked=warm_up.turn_worked)


AnyTarget = Target[Profile, object]
"""For code that serves both sides, and so reads no facts."""
AgentTarget = Target[AgentProfile, AgentFacts]
ClientTarget = Target[ClientProfile, ClientFacts]


@dataclass(frozen=True)
class WarmUp(Generic[F]):
    facts: F
    name: str | None = None
    """The subject's own name and version, from its handshake."""
    version: str | None = None
    notices: tuple[str, ...] = ()
    """What the user should hear once, before the results."""
    cpu_seconds: float = 0.0
    """What one start costs. It decides how many workers a machine can feed."""
    turn_worked: bool = False
    """Whether one of its turns was seen to work. A run in which none was cannot exit 0."""
    unplayed: tuple[str, ...] = ()
    """What the subject has that a run will leave out, each with why and how to change that."""
    dead_end: str | None = None
    """Why nothing more may be played, if that is so. It is not masked yet."""
    trace: tuple[str, ...] = ()
    """With `last_words`, what `init` saves and shows of an agent when something went wrong. Neither is masked yet."""
    last_words: str = ""


class NotTestable(ConformError):
    """The subject started, but did not get as far as a turn. `trace` is not masked yet."""

    def __init__(self, message: str, trace: Sequence[str]) -> None:
        super().__init__(message)
        self.trace = trace


class Subject(Protocol):
    """A started subject, which can serve one case or many."""

    def serves(self, scenario: Scenario) -> bool:
        """Whether its last case left it fit for another, and its running process suits this scenario."""

    async def play(self, scenario: Scenario) -> Recorder:
        """Run one case to its end record."""


class Driver(Protocol):
    """The top-level names of `drivers.agent` and `drivers.client`."""

    async def warm_up(self, target: AnyTarget) -> WarmUp[Any]:
        """Start the subject once. Raises `ConformError` if it cannot be tested at all."""

    def start(self, target: AnyTarget, reuse: bool = False) -> AbstractAsyncContextManager[Subject]:
        """With `reuse`, a case leaves the subject running where it can."""
