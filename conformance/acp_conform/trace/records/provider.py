"""The records of the scripted model provider."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from .. import Line
from ..requests import SentRequest
from ..table import Table, json_key
from .base import Lane, Record, as_json, record

ReplyOutcome = Literal["stop", "tool_calls", "max_tokens", "refusal", "http_error", "stream_error", "dropped", "ended"]
CommandKind = Literal["ok", "fail", "long", "pwd", "background", "stdin", "flood", "bytes"]
Ending = Literal["context-window", "pause", "malformed-call", "recitation", "blocked-prompt", "unknown-ending"]
"""The rarer ways in which a reply with status 200 ends."""
Habit = Literal[
    "pieces", "null-usage", "merged-finish", "no-ids", "interleaved", "comments", "empty-chunks", "stop-after-calls",
    "calls-without-calls", "one-index",
]  # fmt: skip
"""How real services shape a stream. rules/agent/content/habits.py says what each is, and whose."""
Oddity = Literal["malformed", "unknown-tool", "empty", "overflow", "stall", "cut-call", "own-refusal", "quota", Ending]
Objection = Literal[
    "tool-name", "array-without-items", "schema-root", "schema-keyword", "empty-block", "empty-message",
    "lone-reasoning", "signature", "image-type", "image-size", "arguments-not-json", "no-result",
    "orphan-result", "results-not-next", "results-spread", "over-window", "half-surrogate", "call-id", "parameters",
]  # fmt: skip
"""Why a real API would refuse a request. rules/agent/provider.py has the source of each."""

_REPLY_ENDS = {
    "stop": "ends its reply",
    "tool_calls": "ends its reply and awaits the tools' results",
    "max_tokens": "ends its reply at the token limit",
    "refusal": "ends its reply with a refusal",
    "stream_error": "sends an error inside the stream",
    "dropped": "drops the connection in mid-reply",
    "ended": "ends the stream in mid-reply",
}
_COMMAND_FATES = {
    "ok": "succeeds",
    "fail": "fails",
    "long": "never ends",
    "stdin": "reads its stdin",
    "flood": "prints megabytes",
    "bytes": "prints bytes that are not UTF-8",
}
_ODDITIES = {
    "malformed": "writes arguments that do not fit the tool",
    "unknown-tool": "names a tool that the agent does not offer",
    "empty": "has nothing to say",
    "overflow": "finds the conversation too long",
    "stall": "falls silent, and keeps the stream open",
    "cut-call": "reaches the token limit inside the call",
    "own-refusal": "refuses in its own words",
    "quota": "says that the quota is spent for hours",
}


@dataclass(kw_only=True)
class ProviderRecord(Record):
    LANE: ClassVar[Lane] = "provider"

    turn: str | None = None
    """The marker of the turn whose script is playing."""
    request: int | None = None
    """Tells model requests apart."""


@dataclass
class Quoted(Table):
    """The first markers of the instructions, and of each of the newest messages of a role."""

    user: list[str]
    assistant: list[str]
    system: list[str] | None = None


@dataclass
class StoredRequest(Table):
    """The digests of a request's parts: see `trace.requests`."""

    model: str
    instructions: str
    tools: str
    messages: list[str]
    parts: dict[str, Any]
    """Each part that no earlier line holds, by its digest."""
    size: int = 0
    """How many characters those have."""


@record("provider", "request")
class ModelAsked(ProviderRecord):
    dialect: str
    stream: bool
    messages: list[dict[str, Any]]
    """The ids of the tool `calls` and `results` in each message that has any."""
    usage: Any
    """What the reply would report if it were finished."""
    quoted: Quoted | None = None
    prompt: str | None = None
    """How the prompt goes on after its marker, if that is not ASCII."""
    round: int | None = None
    """Which round of the turn's script answers it, from 1."""
    rounds: int | None = None
    """How many rounds that script has."""
    hides_reasoning: bool | None = None
    """Whether it has the model reason, but does not ask for the text of that."""
    stored: StoredRequest | None = None
    sent: SentRequest | None = json_key(None, default=None)
    """The whole request, which the history puts together. None if the trace does not keep it."""

    def words(self) -> str:
        history = f" with the tool history {as_json(self.messages)}" if self.messages else ""
        return f"gets a model request{history}"


@record("provider", "text", words="sends {text:quote}")
class ModelText(ProviderRecord):
    markers: list[str]
    text: str


@record("provider", "thought", words="sends the thought {text:quote}")
class ModelThought(ProviderRecord):
    text: str


@record("provider", "call")
class ModelCall(ProviderRecord):
    """The model called a tool."""

    id: str
    name: str
    cut: bool = False
    """Whether the stream was cut before the call was complete."""
    run: CommandKind | None = None
    marker: str | None = None
    """That of the command."""
    command: str | None = None
    told_folder: bool | None = None
    """Whether the arguments of a `pwd` named the folder to run in."""
    file: Literal["read", "write", "edit"] | None = None
    relative_to_cwd: str | None = None
    """The file that a relative path should lead to."""
    child: str | None = None
    """The marker of the task that a subagent is given."""
    arguments: Any = None
    path: str | None = None
    """The file that it reads or changes."""
    before: str | None = None
    """What that file holds before a change. None if it does not exist."""
    after: str | None = None
    """What it should hold afterwards."""
    returns: list[str] | None = None
    """The tracers that its result holds, in order. Its arguments hold none of them."""
    stderr: str | None = None
    """The tracer that the command prints to stderr."""
    exit: int | None = None
    """The command's exit code, if that is not 0."""
    mcp: bool | None = None
    """Whether the tool is that of the harness's MCP server."""

    def words(self) -> str:
        fate = _COMMAND_FATES.get(self.run or "")
        about = f" with a command that {fate}" if fate else ""
        return f"{'begins to call' if self.cut else 'calls'} {self.name} ({self.id}){about}"


@record("provider", "odd")
class OddReply(ProviderRecord):
    """The reply is one that real models give now and then, and that an agent has to get past."""

    what: Oddity
    call: str | None = None
    """The id of the call that is at fault."""

    def words(self) -> str:
        return _ODDITIES.get(self.what, f"ends with no text, for the reason {self.what}")


@record("provider", "habit", words="shapes its stream with the habit {what}")
class HabitShown(ProviderRecord):
    """The reply has this habit and no other."""

    what: Habit


@record("provider", "refusable", words="gets a request that a real API would refuse: {why}")
class Refusable(ProviderRecord):
    """The request that follows would get an HTTP 400 from the real API. It is answered all the same."""

    cause: Objection
    why: str


@record("effect", "file", lane="agent", words="has changed the file to {text:quote}")
class FileChanged(Record):
    """A file that the model asked to write or edit has new content."""

    path: str
    text: str


@record("effect", "stdin", lane="agent")
class CommandStdin(Record):
    """A scripted command has said what its stdin is."""

    marker: str
    inherited: bool
    """Whether it is the pipe on which the agent reads the protocol."""

    def words(self) -> str:
        return f"gives the command {self.marker} {'its own' if self.inherited else 'a separate'} stdin"


@record("provider", "done")
class ReplyDone(ProviderRecord):
    outcome: ReplyOutcome
    usage: Any = None
    status: int | None = None
    """That of an HTTP error."""
    ends_retries: bool | None = None
    """Whether it stands in for a failure that the agent had been retrying for too long."""

    @property
    def failed(self) -> bool:
        return self.outcome in ("http_error", "stream_error", "dropped", "ended")

    def to_json(self) -> Line:
        return super().to_json() | ({} if self.failed else {"usage": self.usage})

    def words(self) -> str:
        if self.outcome == "http_error":
            return f"answers HTTP {self.status}"
        usage = f"usage {as_json(self.usage)}" if self.usage else "no usage"
        return f"{_REPLY_ENDS.get(self.outcome, self.outcome)}, with {usage}"


@record("provider", "held", words="holds the stream open")
class ReplyHeld(ProviderRecord):
    """The script has reached a `hold`."""


@record("provider", "released", words="releases the stream")
class ReplyReleased(ProviderRecord):
    """The reply that was held goes on."""


@record("provider", "gated", words="holds back every reply of this turn from here")
class Gated(ProviderRecord):
    """No further reply of the turn begins until `Ungated`."""


@record("provider", "ungated", words="stops holding back replies")
class Ungated(ProviderRecord):
    """The turn's replies flow again."""


@record("provider", "hangup", words="sees the agent close the request")
class Hangup(ProviderRecord):
    """The agent closed a request before its reply had ended."""


@record("provider", "side", words="answers a side request ({why})")
class SideRequest(ProviderRecord):
    """A request that is no part of a turn, such as for a title."""

    why: str
    path: str | None = None


@record("provider", "invalid", words="refuses {method} {path}: {why}")
class InvalidRequest(ProviderRecord):
    method: str
    path: str
    why: str
