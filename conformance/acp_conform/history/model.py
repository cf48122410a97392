"""What happened in a trace. Every fact carries its line, which is the evidence that findings show."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast

from ..protocol import dig
from ..trace import Side
from ..trace.facts import Observed
from ..trace.records import (
    START,
    Awaited,
    CommandKind,
    HabitShown,
    Header,
    ModelAsked,
    ModelCall,
    ModelText,
    ModelThought,
    OddReply,
    Quoted,
    Record,
    ReplyDone,
    ReplyOutcome,
    TurnScripted,
    Wait,
)
from ..trace.records import At as At
from .panels import Panels
from .transcript import Tool, Transcript, Update

DEFAULT_STOP_WAIT = 10.0
QUIET_WINDOW = 0.3
"""How long the wire is watched after a turn's end, in seconds."""
REPLAYING = ("session/load", "session/resume")
_R = TypeVar("_R", bound=Record)


_T = TypeVar("_T")
Derived = dict[Callable[..., Any], tuple[object, Any]]
"""What has been worked out from a part of the history, and how far that part had grown by then."""


def _derive(cache: Derived, work: Callable[[Any], _T], source: Any, extent: object) -> _T:
    if work not in cache or cache[work][0] != extent:
        cache[work] = extent, work(source)
    return cast(_T, cache[work][1])


@dataclass(frozen=True, slots=True)
class Flaw:
    """A message that is wrong by itself, whatever came before it."""

    at: At
    sender: Side
    kind: Literal["framing", "schema", "unknown-method", "response", "credential"]
    message: str
    cause: str
    """What tells it from other flaws of its kind: see `Finding.cause`. Likewise `unstable`."""
    unstable: bool = False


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

    @property
    def code(self) -> Any:
        """That of the error which answered it."""
        return self.answer.code if self.answer else None

    @property
    def refused(self) -> bool:
        return self.answer is not None and self.answer.error is not None

    @property
    def succeeded(self) -> bool:
        return self.answer is not None and self.answer.error is None

    @property
    def session_id(self) -> Any:
        """The session that its params name."""
        return dig(self.params, "sessionId")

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
    activity: dict[str, list[tuple[At, bool]]] = field(default_factory=dict)
    """For each session id, where it was opened (True), and where the client asked to close or delete it (False)."""

    def named(self, method: str) -> Iterator[Call]:
        return iter(self.by_method.get(method, ()))

    def first_call(self, method: str) -> Call | None:
        return next(self.named(method), None)

    def calls_after(self, at: At) -> Iterator[Call]:
        first = bisect_right(self.calls, at, key=lambda call: call.at)
        return map(self.calls.__getitem__, range(first, len(self.calls)))

    def is_restoring(self, at: At) -> bool:
        """Whether any session was being loaded or resumed, so that an update may be history."""
        return any(call.open_at(at) for method in REPLAYING for call in self.named(method))

    @property
    def lost(self) -> At | None:
        """Where the agent went away while the client was still there."""
        agent, client = self.closed.get("agent"), self.closed.get("client")
        return agent if agent and (client is None or agent < client) else None


@dataclass(eq=False, slots=True)
class Conversation:
    """One session across the processes that have opened, loaded or resumed it."""

    sessions: list[Session] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    call_ids: Counter[str] = field(default_factory=Counter)
    """How often the scripted model has given each."""


@dataclass(eq=False, slots=True)
class Session:
    """A conversation as one process holds it."""

    connection: Connection
    id: str
    conversation: Conversation
    introduced: At | None = None
    """Where the agent first used its id, if the client had not used it before."""
    fork: Call | None = None
    """The `session/fork` that made it."""
    turns: list[Turn] = field(default_factory=list)
    tools: dict[str, Tool] = field(default_factory=dict)
    """The newest under each id."""
    every_tool: list[Tool] = field(default_factory=list)
    replays: dict[Call, list[Update]] = field(default_factory=dict)
    """What arrived during each `session/load` or `session/resume`."""
    stray: list[Update] = field(default_factory=list)
    """Updates that belong to no turn and no replay."""
    panels: Panels = field(default_factory=Panels)
    calls: list[Call] = field(default_factory=list)
    """Those of either side that name it."""
    retries: dict[Call, Turn] = field(default_factory=dict)
    """The v2 prompts that only ask again about an earlier one, by its idempotency key."""

    @property
    def updates(self) -> list[Update]:
        """Of its turns, of its replays, and the rest, in order."""
        stretches = [self.stray, *self.replays.values(), *(turn.updates for turn in self.turns)]
        return sorted((update for stretch in stretches for update in stretch), key=lambda update: update.at)

    def closes(self) -> list[tuple[At, At]]:
        """Where each `session/close` that succeeded was sent, and answered."""
        calls = (call for call in self.calls if call.method == "session/close" and call.succeeded)
        return [(call.at, call.answer.at) for call in calls if call.answer]

    def lists_later(self, tool: Tool, at: At) -> bool:
        """Whether the call, or its terminal, is listed as background work after this place."""
        return any(self.panels.last_listed.get(id, START) > at for id in (tool.id, *tool.terminals))


@dataclass(frozen=True, slots=True)
class End:
    """How a turn ended: v1's response, or v2's idle state."""

    at: At
    stop_reason: Any = None
    error: Any = None
    usage: Any = None
    background: frozenset[str] = frozenset()
    lists_background: bool = False

    @property
    def failed(self) -> bool:
        """In v2 a turn that has begun fails with the stop reason `error`."""
        return self.error is not None or self.stop_reason == "error"

    def __str__(self) -> str:
        if self.stop_reason is not None:
            return str(self.stop_reason)[:40]
        return "an error" if self.error is not None else "no stop reason"


@dataclass(eq=False, slots=True)
class Command:
    """A shell command that the scripted model asked for. A `long` one never exits."""

    at: At
    marker: str
    kind: CommandKind | None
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

    request: ModelAsked
    texts: list[str] = field(default_factory=list)
    """The markers in the reply's text."""
    said: str = ""
    """The reply's text and reasoning."""
    parts: list[ModelText | ModelThought | ModelCall] = field(default_factory=list)
    oddities: list[OddReply] = field(default_factory=list)
    habit: HabitShown | None = None
    held: At | None = None
    released: At | None = None
    done: ReplyDone | None = None
    hangup: At | None = None

    @property
    def at(self) -> At:
        return self.request.at

    @property
    def made(self) -> list[ModelCall]:
        return [part for part in self.parts if isinstance(part, ModelCall)]

    @property
    def calls(self) -> list[str]:
        return [call.id for call in self.made]

    @property
    def outcome(self) -> ReplyOutcome | None:
        """None if the reply is unfinished."""
        return self.done.outcome if self.done else None

    @property
    def failed(self) -> bool:
        return self.done is not None and self.done.failed

    @property
    def usage(self) -> Any:
        return self.done.usage if self.done else None

    @property
    def still_held(self) -> bool:
        return bool(self.held and not (self.released or self.hangup))

    @property
    def quoted(self) -> Quoted:
        """What every trace keeps of the request: the markers in each role's text."""
        return self.request.quoted or Quoted([], [])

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
    scripted: TurnScripted = field(default_factory=lambda: TurnScripted(""))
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
    timeouts: list[Wait] = field(default_factory=list)
    _derived: Derived = field(default_factory=dict)

    def derived(self, work: Callable[[Turn], _T]) -> _T:
        """The function's result, which is worked out again only when the turn has gone on."""
        replied = [(len(exchange.parts), exchange.done) for exchange in self.exchanges[-2:]]
        extent = len(self.updates), len(self.permissions), len(self.exchanges), replied, self.end, self.cancel
        return _derive(self._derived, work, self, extent)

    @property
    def connection(self) -> Connection:
        return self.session.connection

    @property
    def refusable(self) -> bool:
        """Whether the harness put something in it that an agent is right to refuse, or to treat in its own way."""
        return bool(self.scripted.refusable or self.scripted.about)

    @property
    def transcript(self) -> Transcript:
        return self.derived(_transcript_of)

    @property
    def text(self) -> str:
        return self.transcript.of("message").text

    def open_at(self, at: At) -> bool:
        return self.prompt.at < at and (self.end is None or self.end.at > at)

    def timeout(self, awaited: Awaited) -> Wait | None:
        return next((wait for wait in self.timeouts if wait.awaited == awaited), None)


def _transcript_of(turn: Turn) -> Transcript:
    return Transcript(turn.updates)


@dataclass(eq=False, slots=True)
class History:
    header: Header = field(default_factory=Header)
    """Empty if the trace has none."""
    connections: dict[Any, Connection] = field(default_factory=dict)
    turns: list[Turn] = field(default_factory=list)
    conversations: list[Conversation] = field(default_factory=list)
    marked_turns: list[Turn] = field(default_factory=list)
    """Those whose model the harness scripted."""
    created: dict[str, Call] = field(default_factory=dict)
    """The first `session/new` that gave each id."""
    flaws: list[Flaw] = field(default_factory=list)
    by_type: dict[type[Record], list[Record]] = field(default_factory=dict)
    last: At = field(default=START)
    from_log: bool = False
    """Whether it was read from another program's log, which shows less than a trace."""
    _derived: Derived = field(default_factory=dict)

    def derived(self, work: Callable[[History], _T]) -> _T:
        """The function's result, which is worked out again only when the trace has grown."""
        return _derive(self._derived, work, self, self.last)

    def sessions(self, version: int | None = None) -> Iterator[Session]:
        connections = (each for each in self.connections.values() if version in (None, each.version))
        return (session for connection in connections for session in connection.sessions.values())

    def records(self, type: type[_R]) -> list[_R]:
        """The records of exactly this type, in order."""
        return cast(list[_R], self.by_type.get(type, []))

    def first(self, type: type[_R]) -> _R | None:
        return next(iter(self.records(type)), None)

    def missed_waits(self, awaited: Awaited) -> list[Wait]:
        return [wait for wait in self.records(Wait) if wait.missed and wait.awaited == awaited]

    def watched_after(self, at: At) -> bool:
        """Whether the trace goes on for the quiet window after a place, give or take a timer that fires early."""
        return self.last.t - at.t >= QUIET_WINDOW * 0.9

    def calls(self, method: str | None = None) -> Iterator[Call]:
        for connection in self.connections.values():
            yield from connection.calls if method is None else connection.named(method)

    @property
    def cancelled(self) -> list[tuple[Turn, Call]]:
        return [(turn, turn.cancel) for turn in self.turns if turn.cancel]

    @property
    def ended(self) -> list[tuple[Turn, End]]:
        return [(turn, turn.end) for turn in self.turns if turn.end]

    @property
    def observes(self) -> Observed:
        return self.header.observes

    @property
    def stop_wait(self) -> float:
        seconds = self.header.settings.stop_wait
        return DEFAULT_STOP_WAIT if seconds is None else seconds

    @property
    def protocol(self) -> int:
        return next((connection.version for connection in self.connections.values()), 1)

    @property
    def scripted(self) -> bool:
        """Whether the agent is known to get its model from the harness's provider."""
        return self.observes.model == "scripted"
