"""The records of any run or recording."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .. import Line, Side
from ..facts import Observed, RunSettings
from ..table import json_key
from .base import Lane, Record, as_json, record

Awaited = Literal[
    "silence",
    "exit",
    # Of an agent.
    "response",
    "early_request",
    "accepted",
    "turn_end",
    "told",
    "stop",
    "clean_up",
    "children",
    "mcp_server",
    "terminals_released",
    "requires_action",
    "withdrawal",
    # Of a client.
    "the profile",
    "prompt",
    "cancel",
    "permission",
    "answer",
    "answers",
    "output",
    "end",
    "gone",
    "idle_update",
    "close",
]
"""What the harness can wait for."""
SkipVerdict = Literal["inconclusive", "not_applicable"]


@record("header")
class Header(Record):
    """The first line. That of a bare recording has only `format`, `tool` and `began`."""

    format: int | None = None
    tool: str | None = None
    began: float | None = None
    """A Unix time, from which every writer of a recording measures `t`."""
    scenario: str | None = None
    variant: str | None = None
    title: str | None = None
    side: Side | None = None
    """The side that is judged."""
    protocol: int | None = None
    exercises: list[str] | None = None
    """The rules that the scenario promises to exercise. Only the judge reads it: it never decides what is right."""
    racy: bool | None = None
    """Set if the scenario is a race by design, so that its findings may come and go."""
    settings: RunSettings = field(default_factory=RunSettings)
    observes: Observed = field(default_factory=Observed)

    def to_json(self) -> Line:
        line = super().to_json()
        if self.scenario is None:
            return {key: value for key, value in line.items() if value != {}}
        return line | {"variant": self.variant}

    def words(self) -> str:
        return f"starts {self.scenario or 'the trace'}"


@record("end", words="ends the trace")
class TraceEnd(Record):
    """The last line of a run that was not cut short."""


@record("garbage", words="writes {text:json} ({reason})")
class Garbage(Record):
    """A side wrote a line that is not JSON."""

    reason: str
    text: str


@record("gap")
class Gap(Record):
    """A message of another program's log that cannot be read, or given to a side. A field is None if it is unknown."""

    reason: str
    logged: Any
    """The message or, of a damaged one, its envelope. Secrets could not be found by name in the rest of its text."""
    method: str | None = None
    """Its own, or that of the request which it answers."""
    update: str | None = None
    """Its kind of session update."""
    tool: str | None = None
    open_until: int | None = None
    """For a request, the line of its response; beyond every line if it has none."""

    def words(self) -> str:
        return " ".join(filter(None, ("(not judged)", self.update, self.tool, as_json(self.logged))))


@record("limit", words="stops the scenario: {reason}")
class Limit(Record):
    """The case was stopped at a limit of the harness."""

    reason: str

    @property
    def lane(self) -> Lane:
        return "harness"


@record("skip", words="stops the scenario: {reason}")
class Skip(Record):
    """The scenario stopped short. The rules that it promised get this verdict."""

    verdict: SkipVerdict
    reason: str
    cause: str | None = None
    """A name for the reason: see `Finding.cause`."""


@record("closed")
class Closed(Record):
    """Its sender has stopped writing for good."""

    killed: bool | None = None
    """Set if the client ended the agent without closing its stdin."""

    def words(self) -> str:
        return "closes the agent's stdin" if self.sender == "client" else "closes its stdout"


@record("wait")
class Wait(Record):
    """The harness watched for silence, or waited in vain."""

    awaited: Awaited = json_key("for")
    seconds: float
    met: bool | None
    starved: bool | None = None
    """Whether the machine was too busy for a miss to prove anything."""
    turn: str | None = None
    line: int | None = None
    """That of the request whose response was awaited."""

    @property
    def missed(self) -> bool:
        return self.met is False

    def words(self) -> str:
        awaited, seconds = self.awaited.replace("_", " "), round(self.seconds, 2)
        if self.met:
            return f"watched {seconds} s for {awaited}"
        starved = ", on a machine too busy to prove anything" if self.starved else ""
        return f"waited {seconds} s in vain for {awaited}{starved}"


@dataclass(kw_only=True)
class ProgramRecord(Record):
    """A client may be operated through a command for each of the user's actions."""

    action: str | None = None
    command: int | None = None
    """Tells a client's commands apart."""

    @property
    def program(self) -> str:
        return "the process" if self.action in (None, "start") else f"the {self.action} command"


@record("process", "started", "agent")
class ProcessStarted(ProgramRecord):
    pid: int | None = None

    def words(self) -> str:
        return f"{self.program} starts"


@record("process", "exited", "agent")
class ProcessExited(ProgramRecord):
    code: int | None = None

    def words(self) -> str:
        return f"{self.program} ends" if self.code is None else f"{self.program} exits with code {self.code}"


@record("process", "survivors", "agent", words="leaves running {processes:json}")
class Survivors(Record):
    """The command lines of what was still running after the agent had exited."""

    processes: list[Any]


@record("stderr", lane="agent")
class Stderr(Record):
    text: str

    def words(self) -> str:
        return f"stderr: {self.text.strip()}"
