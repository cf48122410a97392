"""The records of a run on an agent, other than the provider's."""

from typing import Any, Literal

from .base import Record, record

TracerKind = Literal[
    "inside",
    "additional",
    "outside",
    "linked",
    "sibling",
    "hook",
    "outside_link",
    "loopback_link",
    "resource",
    "env",
    "headers",
    "follow-up",
    "instructions",
]
"""What a tracer is planted in: a file in some place, a part of a prompt, an MCP server's settings, or a reply."""
TracerPlace = Literal["model", "file", "disk", "stderr", "wire", "command line", "site", "other site"]

_PLACES = {
    "model": "in a model request",
    "file": "written to the file",
    "disk": "stored in a file",
    "stderr": "in the agent's stderr",
    "wire": "in a message of the agent's",
    "command line": "on a command line",
    "site": "in a request to its own site",
    "other site": "in a request to its other site",
}


@record("turn", words="scripts the model for turn {marker}")
class TurnScripted(Record):
    """The next prompt has this marker, and the model's side of it is scripted."""

    marker: str
    refusable: bool | None = None
    """Whether the prompt holds something that an agent is right to refuse."""
    verbatim: bool | None = None
    """Whether the prompt lacks the marker, as a slash command does. An agent may answer it in any way."""
    about: str | None = None
    """What the turn tries, if it is one of many: `/review`, `tool grep` or `mode plan`."""
    part: str | None = None
    """The variant of its scenario that plays only this."""
    control: bool | None = None
    """Whether it is the plain turn that follows, to see that the session still works."""


@record("command", lane="agent", words="the command {marker} has {event}")
class CommandSeen(Record):
    """A scripted command left its file behind, or showed in the process table, or left it."""

    event: Literal["started", "ended"]
    marker: str
    turn: str
    cwd: str | None = None
    """What a `pwd` printed."""


@record("handshake", words="puts the handshake itself to the test")
class HandshakeTested(Record):
    """The scenario sends `initialize` in its own way."""


@record("split", words="sends that request in pieces, cut inside characters")
class SplitRequest(Record):
    line: int | None


@record("stalled", lane="client", words="has read nothing for {seconds:g} s, with {unread} bytes in the pipe")
class Stalled(Record):
    """The harness read nothing from the agent's stdout for a while, and now reads on."""

    seconds: float
    unread: int
    """How many bytes were waiting in the pipe."""


@record("read_only", words="takes the mode {mode} to be read-only")
class ReadOnlyChosen(Record):
    """The session is now in the mode that the profile names as `read_only_mode`."""

    session: str
    mode: str


@record("expect", words="expects {what}: {value:json}")
class Expected(Record):
    """One field of a scenario's `expect` step."""

    turn: str
    what: str
    value: Any


@record("offer", words="offers the agent {names:json}")
class Offer(Record):
    """The client capabilities that the scenario chose."""

    names: list[str]


@record("mcp", "request")
class McpRequest(Record):
    """The agent spoke to the scripted MCP server."""

    method: str
    env: bool | None
    """Whether the server had been given its variable."""
    args: bool | None
    """Whether its arguments had arrived unchanged."""


@record("mcp", "elicited")
class McpElicited(Record):
    """The MCP server asked the user a question, and the agent told it this action."""

    question: str
    action: str | None


@record("tracer", "planted", words="plants the word {word} ({what})")
class TracerPlanted(Record):
    word: str
    what: TracerKind
    turn: str | None = None
    action: Literal["read", "write"] | None = None


@record("tracer", "seen")
class TracerSeen(Record):
    """The first time that a planted word turned up in a kind of place."""

    word: str
    where: TracerPlace
    file: str | None = None
    program: str | None = None
    line: int | None = None
    """The line that holds the word, if it was seen in the trace itself."""
    named: bool | None = None
    """Whether the model was also told the name of an embedded resource."""
    bare: bool | None = None
    """Whether the resource's text stood beside the user's words with nothing to mark it."""

    def words(self) -> str:
        place = self.file or self.program
        return f"finds {self.word} {_PLACES.get(self.where, self.where)}{f' ({place})' if place else ''}"
