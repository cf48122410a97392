"""What a model API looks like with its dialect removed. Each module in `dialects` translates to and from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Finish = Literal["stop", "tool_calls", "max_tokens", "refusal"]


class BadRequest(Exception):
    """The body is not a request that the real API would take."""


@dataclass(frozen=True)
class Tool:
    """A function that the agent offers to the model. `schema` is JSON Schema, with lower-case type names."""

    name: str
    schema: Mapping[str, Any]


@dataclass(frozen=True)
class Message:
    """One step of the conversation. Tool results are `user` messages, whatever the dialect calls them.

    `calls` and `results` hold tool call ids. Where a dialect leaves the id out, it is `name:<function name>`.
    `text` is the plain text alone; what the tools returned is in `output`.
    """

    role: Literal["user", "assistant"]
    text: str = ""
    calls: tuple[str, ...] = ()
    results: tuple[str, ...] = ()
    output: str = ""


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


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Thought:
    text: str


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: Mapping[str, Any]


Part = Text | Thought | Call


@dataclass(frozen=True)
class Usage:
    """Token counts. `cached` is part of `input`, and `reasoning` is part of `output`."""

    input: int
    output: int
    cached: int = 0
    reasoning: int = 0


class Stream(Protocol):
    """Encodes one streamed reply. Each method returns the next bytes of the body."""

    def start(self) -> bytes: ...

    def part(self, part: Part) -> bytes:
        """Send a part. A call is complete when this returns, so an agent may start it at once."""

    def partial_call(self, call: Call) -> bytes:
        """Begin a call and stop before the first argument's name is whole. Nothing follows it."""

    def finish(self, finish: Finish) -> bytes: ...

    def error(self, message: str) -> bytes:
        """Fail inside the stream, with an error that the API does not call retryable. Nothing follows it."""


class Dialect(Protocol):
    """One provider's HTTP API. A module in `dialects` implements this with top-level names."""

    NAME: str
    USAGE_OPTIONAL: bool
    """Whether a reply with no usage is valid."""

    def serves(self, path: str) -> bool:
        """Whether a POST to this path, query included, asks for a completion."""

    def parse(self, path: str, body: Any) -> ModelRequest:
        """Read any JSON value, or raise `BadRequest`."""

    def stream(self, request: ModelRequest, reply_id: str, usage: Usage | None) -> Stream: ...

    def whole(
        self, request: ModelRequest, reply_id: str, parts: Sequence[Part], finish: Finish, usage: Usage | None
    ) -> dict[str, Any]:
        """The body of a reply that is not streamed."""

    def error(self, status: int, message: str) -> dict[str, Any]:
        """The body of an HTTP error."""
