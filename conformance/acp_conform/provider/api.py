"""What a model API looks like with its dialect removed. Each module in `dialects` translates to and from this."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from ..trace.records.provider import Ending, Habit, Objection

Finish = Literal["stop", "tool_calls", "max_tokens", "refusal"] | Ending
Habits = Collection[Habit]
Store = dict[str, list[dict[str, Any]]]
"""The server-side state of a stateful API: for the id of a response or an item, the items that it stands for."""


class BadRequest(Exception):
    """The body is not a request that the real API would take."""


@dataclass(frozen=True)
class Tool:
    """A function that the agent offers to the model. `schema` is JSON Schema, with lower-case type names."""

    name: str
    schema: Mapping[str, Any]
    description: str = ""
    builtin: str = ""
    """The API's type for a tool that it defines itself, such as `local_shell`. The dialect supplies the schema."""
    freeform: bool = False
    """Whether it takes plain text and no JSON. The schema shows that text as one argument, `input`."""


@dataclass(frozen=True)
class Call:
    """A tool call. Where a dialect leaves the id out, it is `name:<function name>`."""

    id: str
    name: str
    arguments: Mapping[str, Any]
    raw: str | None = None
    """Malformed arguments: text that stands in place of a JSON object. See `BaseEncoder.carries_raw`."""


@dataclass(frozen=True)
class Media:
    """An image, a sound or a file in a request. It is either inline, with a `digest`, or named by a `url`."""

    kind: Literal["image", "audio", "file"]
    mime: str = ""
    digest: str | None = None
    url: str | None = None
    """A URL or a file id."""
    size: int = 0
    pixels: int = 0
    """The longer side of a PNG."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Result:
    """What a tool returned for the call `id`."""

    id: str
    output: str = ""
    error: bool | None = None
    """None where the API has no way to mark a failure."""
    media: tuple[Media, ...] = ()


@dataclass(frozen=True)
class Message:
    """One step of the conversation. Tool results are `user` messages, whatever the dialect calls them."""

    role: Literal["user", "assistant"]
    text: str = ""
    """The plain text alone, without the reasoning or what tools returned."""
    reasoning: str = ""
    media: tuple[Media, ...] = ()
    tool_calls: tuple[Call, ...] = ()
    tool_results: tuple[Result, ...] = ()

    @property
    def calls(self) -> tuple[str, ...]:
        """The ids of its tool calls."""
        return tuple(call.id for call in self.tool_calls)

    @property
    def results(self) -> tuple[str, ...]:
        """The ids of the calls that it answers."""
        return tuple(result.id for result in self.tool_results)

    @property
    def output(self) -> str:
        return "\n".join(result.output for result in self.tool_results if result.output)


@dataclass(frozen=True)
class ModelRequest:
    """A request for a completion. `structured` is true if it demands JSON or forces one named tool."""

    model: str
    stream: bool
    system: str
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    structured: bool = False
    wants_usage: bool = True
    """False if the real API would leave usage out of the reply because the request did not ask for it."""
    hides_reasoning: bool = False
    """Whether it has the model reason, but does not ask for the text of that."""

    @property
    def since_last_reply(self) -> tuple[Message, ...]:
        last = max((index for index, each in enumerate(self.messages) if each.role == "assistant"), default=-1)
        return self.messages[last + 1 :]


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Refusal(Text):
    """The model's own, which some APIs carry apart from its text."""


@dataclass(frozen=True)
class Thought:
    text: str


Part = Text | Thought | Call


@dataclass(frozen=True)
class Usage:
    """Token counts. `cached` and `written`, to the cache, are parts of `input`, and `reasoning` is part of `output`."""

    input: int
    output: int
    cached: int = 0
    reasoning: int = 0
    written: int = 0


@dataclass
class BaseEncoder(ABC):
    """Encodes one reply: either `whole`, or as a stream, of which each other method returns the next bytes."""

    request: ModelRequest
    id: str
    usage: Usage | None
    habits: Habits = ()

    @abstractmethod
    def whole(self, parts: Sequence[Part], finish: Finish) -> dict[str, Any]:
        """The body of a reply that is not streamed."""

    def carries_raw(self, call: Call) -> bool:
        """Whether the reply can hold the call's `raw` text. If the API has room only for an object, `arguments` go."""
        return True

    def start(self) -> bytes:
        return b""

    @abstractmethod
    def part(self, part: Part) -> bytes:
        """Send a part. A call is complete when this returns, so an agent may start it at once."""

    def calls(self, calls: Sequence[Call]) -> bytes:
        """Send calls that the model makes at once."""
        return b"".join(map(self.part, calls))

    @abstractmethod
    def partial_call(self, call: Call, inside: str = "") -> bytes:
        """Begin a call, and stop before the first argument's name is whole or else just after the text `inside`."""

    @abstractmethod
    def finish(self, finish: Finish, last: Sequence[Part] = ()) -> bytes:
        """There are `last` parts only with the habit `merged-finish`."""

    @abstractmethod
    def error(self, message: str, status: int = 400) -> bytes:
        """Fail inside the stream, with the error that has this status outside one. Nothing follows it."""


class Dialect(Protocol):
    """One provider's HTTP API. A module in `dialects` implements this with top-level names."""

    NAME: str
    USAGE_OPTIONAL: bool
    """Whether a reply with no usage is valid."""
    HABITS: Habits
    """Those that its servers have."""
    FINISH: Mapping[Finish, str]
    """Its word for each way to end that it has."""
    SPENT_QUOTA: dict[str, Any]
    """The body of the HTTP 429 for a quota that is spent for hours."""
    OVERFLOW: dict[str, Any]
    """The body of the HTTP 400 for a conversation that is too long. Agents match its words or its code."""

    @property
    def Encoder(self) -> type[BaseEncoder]: ...

    def serves(self, path: str) -> bool:
        """Whether a POST to this path, query included, asks for a completion."""

    def recognises(self, path: str, headers: Mapping[str, str]) -> bool:
        """Whether a request of any kind bears a mark that only this API's clients leave."""

    def auxiliary(self, method: str, path: str, body: Any = None, store: Store | None = None) -> dict[str, Any] | None:
        """The answer to a model list or lookup, a token count or a compaction, or else None. May raise `BadRequest`."""

    def parse(self, path: str, body: Any, store: Store | None = None) -> ModelRequest:
        """Read any JSON value, or raise `BadRequest`. What the request only refers to is looked up in `store`."""

    def objections(self, body: dict[str, Any], request: ModelRequest) -> Iterator[tuple[Objection, str]]:
        """What the real API would refuse in a body that `parse` has read, beyond what `strictness` sees in them all."""

    def error(self, status: int, message: str) -> dict[str, Any]:
        """The body of an HTTP error."""
