"""What happened in a trace. Every fact carries its line, which is the evidence that findings show."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..protocol import dig
from ..trace import Side

DEFAULT_STOP_WAIT = 10.0
QUIET_WINDOW = 0.3
"""How long the wire is watched after a turn's end, in seconds."""
FINAL_STATUSES = ("completed", "failed", "cancelled")


class At(NamedTuple):
    """A place in the trace. Places compare in the order of observation."""

    line: int
    t: float


@dataclass(frozen=True, slots=True)
class Note:
    """A record that is not a wire message."""

    at: At
    data: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.data.get(key)


@dataclass(frozen=True, slots=True)
class Flaw:
    """A message that is wrong by itself, whatever came before it."""

    at: At
    sender: Side
    kind: Literal["framing", "schema", "unknown-method", "response", "credential"]
    message: str


@dataclass(frozen=True, slots=True)
class Answer:
    at: At
    result: Any
    error: Any

    @property
    def code(self) -> Any:
        return dig(self.error, "code")


@dataclass(eq=False, slots=True)
class Call:
    """A request, or a notification other than `session/update`."""

    at: At
    connection: Connection
    sender: Side
    method: str
    params: Any
    is_request: bool
    id: Any = None
    answer: Answer | None = None
    withdrawn: At | None = None
    """Where its sender named it in `$/cancel_request`."""

    @property
    def result(self) -> Any:
        return self.answer.result if self.answer else None

    def open_at(self, at: At) -> bool:
        return self.is_request and self.at < at and (self.answer is None or self.answer.at > at)


@dataclass(eq=False, slots=True)
class Connection:
    """One agent process and its pipes."""

    id: Any
    version: int = 1
    calls: list[Call] = field(default_factory=list)
    by_method: dict[str, list[Call]] = field(default_factory=dict)
    sessions: dict[str, Session] = field(default_factory=dict)
    spoke: dict[Side, At] = field(default_factory=dict)
    """Each side's first message."""
    closed: dict[Side, At] = field(default_factory=dict)
    """Where each side stopped writing for good. The harness ending the agent counts as the client's close."""

    def named(self, method: str) -> Iterator[Call]:
        return iter(self.by_method.get(method, ()))

    def calls_after(self, at: At) -> Iterator[Call]:
        first = bisect_right(self.calls, at, key=lambda call: call.at)
        return map(self.calls.__getitem__, range(first, len(self.calls)))

    @property
    def lost(self) -> At | None:
        """Where the agent went away while the client was still there."""
        agent, client = self.closed.get("agent"), self.closed.get("client")
        return agent if agent and (client is None or agent < client) else None


class Update(NamedTuple):
    """A message, thought or tool update. `text` is empty for a tool's."""

    at: At
    kind: Literal["message", "thought", "user", "tool"]
    text: str
    tool: Tool | None = None


@dataclass(eq=False, slots=True)
class Tool:
    """A tool call as the client sees it. An id that is announced again once it is final starts a new one."""

    id: str
    at: At
    turn: Turn | None
    announced: bool
    reuses: Tool | None = None
    title: str = ""
    kind: str = ""
    statuses: list[tuple[At, str]] = field(default_factory=list)
    markers: set[str] = field(default_factory=set)
    terminals: set[str] = field(default_factory=set)

    def is_among(self, background: frozenset[str]) -> bool:
        return self.id in background or bool(self.terminals & background)

    def status_at(self, at: At | None = None) -> tuple[At, str]:
        """The status that held at a place, or at the end, and where it was set."""
        earlier = [entry for entry in self.statuses if at is None or entry[0] <= at]
        return earlier[-1] if earlier else (self.at, "pending")


@dataclass(eq=False, slots=True)
class Session:
    connection: Connection
    id: str
    introduced: At | None = None
    """Where the agent first used its id, if the client had not used it before."""
    turns: list[Turn] = field(default_factory=list)
    tools: dict[str, Tool] = field(default_factory=dict)
    replays: dict[Call, list[Update]] = field(default_factory=dict)
    """What arrived during each `session/load` or `session/resume`."""
    stray: list[Update] = field(default_factory=list)
    """Updates that belong to no turn and no replay."""
    latest: dict[str, Note] = field(default_factory=dict)
    """The last update of each other kind, such as `current_mode_update`."""
    reports: list[Note] = field(default_factory=list)
    """What the protocol rules need of its updates, in order: see `history.reports`."""
    background: frozenset[str] = frozenset()
    """The ids of the tool calls and terminals that v2 lists as background work."""


@dataclass(frozen=True, slots=True)
class End:
    """How a turn ended: v1's response, or v2's idle state."""

    at: At
    stop_reason: Any = None
    error: Any = None
    usage: Any = None
    background: frozenset[str] = frozenset()

    def __str__(self) -> str:
        if self.stop_reason is not None:
            return str(self.stop_reason)[:40]
        return "an error" if self.error is not None else "no stop reason"


@dataclass(eq=False, slots=True)
class Command:
    """A shell command that the scripted model asked for. `kind` is ok, fail or long; a long one never exits."""

    at: At
    marker: str
    kind: str
    call_id: str
    whole: bool
    """False if the stream was cut before the call was complete."""
    started: At | None = None
    ended: At | None = None

    @property
    def running(self) -> bool:
        return self.kind == "long" and self.started is not None and self.ended is None

    def running_at(self, at: At) -> bool:
        began = self.kind == "long" and self.started is not None and self.started < at
        return began and (self.ended is None or self.ended > at)


@dataclass(eq=False, slots=True)
class Exchange:
    """One model request of a turn, and what the provider did with it. Side requests are not exchanges."""

    at: At
    messages: list[dict[str, Any]]
    """The tool calls and results in the conversation that the agent sent."""
    offered: Any = None
    """The usage that the reply would have if it were finished."""
    texts: list[str] = field(default_factory=list)
    """The markers in the reply's text."""
    said: str = ""
    """The reply's text and reasoning."""
    calls: list[str] = field(default_factory=list)
    held: At | None = None
    released: At | None = None
    done: Note | None = None
    hangup: At | None = None

    @property
    def outcome(self) -> Any:
        """stop, tool_calls, max_tokens, refusal, http_error, stream_error, dropped or ended; None if unfinished."""
        return self.done["outcome"] if self.done else None

    @property
    def failed(self) -> bool:
        return self.outcome in ("http_error", "stream_error", "dropped", "ended")

    @property
    def usage(self) -> Any:
        return self.done["usage"] if self.done else None

    def open_at(self, at: At) -> bool:
        over = self.done.at if self.done else self.hangup
        return self.at < at and (over is None or over > at)


@dataclass(eq=False, slots=True)
class Turn:
    session: Session
    prompt: Call
    prompt_text: str
    marker: str | None = None
    """Set if the harness scripted the model's side of this turn."""
    refusable: bool = False
    """Whether the harness put something in the prompt that an agent is right to refuse."""
    running: At | None = None
    """Where v2 first reported work."""
    end: End | None = None
    cancel: Call | None = None
    """The first `session/cancel` or `session/close` while it was open."""
    overlapped: bool = False
    """Whether another turn of its session was open at some time during this one."""
    updates: list[Update] = field(default_factory=list)
    """Its output, including what trails its end."""
    tools: list[Tool] = field(default_factory=list)
    permissions: list[Call] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    gated: At | None = None
    """From here the provider held back every reply."""
    ungated: At | None = None
    timeouts: list[Note] = field(default_factory=list)

    @property
    def connection(self) -> Connection:
        return self.session.connection

    @property
    def text(self) -> str:
        return "".join(update.text for update in self.updates if update.kind == "message")

    def open_at(self, at: At) -> bool:
        return self.prompt.at < at and (self.end is None or self.end.at > at)

    def timeout(self, awaited: str) -> Note | None:
        return next((note for note in self.timeouts if note["for"] == awaited), None)


@dataclass(eq=False, slots=True)
class History:
    header: dict[str, Any] = field(default_factory=dict)
    """Empty for a bare recording."""
    connections: dict[Any, Connection] = field(default_factory=dict)
    turns: list[Turn] = field(default_factory=list)
    flaws: list[Flaw] = field(default_factory=list)
    notes: dict[str, list[Note]] = field(default_factory=dict)
    """Every record that is not a wire message, by kind."""
    last: At = field(default=At(0, 0.0))

    def noted(self, kind: str, **fields: Any) -> list[Note]:
        return [note for note in self.notes.get(kind, ()) if all(note[key] == fields[key] for key in fields)]

    def calls(self, method: str | None = None) -> Iterator[Call]:
        for connection in self.connections.values():
            yield from connection.calls if method is None else connection.named(method)

    def setting(self, name: str) -> Any:
        return dig(self.header, "settings", name)

    def observes(self, name: str) -> Any:
        """What the profile can see, or what the warm-up learned of the subject."""
        return dig(self.header, "observes", name)

    @property
    def stop_wait(self) -> float:
        value = self.setting("stop_wait")
        return value if isinstance(value, int | float) else DEFAULT_STOP_WAIT

    @property
    def protocol(self) -> int:
        return next((connection.version for connection in self.connections.values()), 1)

    @property
    def scripted(self) -> bool:
        """Whether the agent is known to get its model from the harness's provider."""
        return bool(self.observes("model") == "scripted")
