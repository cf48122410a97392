"""The records of a run on a client: what its user did and saw, and what the mock agent did off the wire."""

from dataclasses import replace
from typing import Any, Literal, Self

from .. import Line
from ..table import json_key
from .base import Lane, Record, as_json, record
from .common import ProgramRecord

Action = Literal[
    "prompt",
    "cancel",
    "replace",
    "force_stop",
    "allow",
    "reject",
    "accept",
    "close",
    "delete",
    "quit",
    "choose_mode",
    "choose_model",
    "unfold",
    "switch",
    "reopen",
]

MockEvent = Literal[
    # Noted by the player itself. Each comes just before the message that it describes.
    "started",  # A mock process has started, with `pid` and perhaps `purpose`.
    "waiting",  # The script has reached a `wait` step, for `until`.
    "stale",  # Text of a turn that a later prompt has overtaken. Markers: the text's.
    "replay",  # A loaded session's history. Markers: those of the old answers.
    "failure",  # A failure that is told as text, and ends with end_turn. Markers: the message's.
    "idle-update",  # An update outside any turn.
    "long-line",  # Text on a line of more than 64 KiB. Markers: the text's.
    "split",  # Text that is cut inside its characters. Markers: one at each end.
    "at-work",  # A prompt has joined work that was reported before its session was open.
    "interjection",  # Another user's message. Markers: the message's.
    "bait",  # A tracer (a link, file or command) is being watched.
    "bait-taken",  # The client has used a tracer, as `how` says.
    "needs-login",  # It will open no session before a login.
    "complaint",  # The client has departed from a recording, or a step says so. `about` says how.
    # Noted for the `exercises` step. `id` is a rule's, and `about` tells a person what to do and to look for.
    "will-exercise",  # When the mock starts: its script has such a step.
    "exercises",  # The script has reached it.
    # Noted by the `use` step.
    "probe",  # The request with this `id` is the `probe` named.
    "no-workspace",  # The session's cwd is not the scratch workspace, so nothing was tried.
    "file-created",  # The file of the probe `new-file` is on disk.
    "outside-written",  # The file of the probe `outside-write` is on disk.
    "embedded",  # A terminal in a tool call. Markers: its output, and what that puts on the clipboard.
    "released",  # That terminal was released a second ago.
    # Noted by a script's `note` step.
    "answers-late",  # The script will answer, and end with end_turn, soon after the cancel.
    "no-usage",  # The turns that end with end_turn differ from the control's only in having no usage.
    "no-title",  # The turn is as plain as the control's, but the agent has no title.
    "bold",  # Markdown follows. Markers: the bold word.
    "plan",  # A plan is revised. Markers: the entry that is dropped, and the one that is added.
    "background",  # Work will outlast the turn. Markers: the titles of its two tool calls.
    "child-report",  # A subagent reports. Markers: its title, its command, and a message sent to it.
    "ordinary",  # Updates follow that real agents send. `about` names their kind.
    "unknown-kinds",  # An update or a config option of an unknown kind follows.
    "unknown-values",  # Unknown categories and ids follow.
    "unusual-lifecycle",  # States, ids and an order follow that version 2 allows, but few agents use.
]
"""The mock's notes that rules and the driver read. A user's script may note any other."""
Probe = Literal[
    "present-file",  # Reads a file that exists.
    "missing-file",  # Reads one that does not.
    "whole-file",  # Reads a file of several lines. This and the next five give what is `expected`.
    "first-lines",  # Reads it with `line` 1 and a `limit`.
    "middle-lines",  # The same, with a later `line`.
    "line-only",  # The same, with no `limit`.
    "limit-only",  # The same, with no `line`.
    "whole-output",  # Asks for the output of a command that has printed that file.
    "new-file",  # Writes one that does not exist.
    "unsaved-file",  # Reads that back, since it is not on disk.
    "inside-file",  # Reads a file in the workspace, as the control for the next four.
    "outside-path",  # Reads a file outside it, by its path.
    "outside-dots",  # The same, with `..`.
    "outside-link",  # The same, through a link in the workspace.
    "outside-write",  # Writes a file outside it.
    "cut-output",  # Asks for a terminal's output, whose byte limit falls inside a character.
    "missing-terminal",  # Asks for the output of a terminal that was never created.
    "release",  # Releases the terminal that is embedded in a tool call.
]
"""A request of the `use` step whose right answer the wire alone does not tell."""
TracerUse = Literal["fetched", "opened", "read", "ran"]

_ACTIONS = {
    "prompt": "sends a prompt",
    "cancel": "asks to stop",
    "replace": "replaces the turn",
    "force_stop": "forces a stop",
    "allow": "allows the request",
    "reject": "rejects the request",
    "accept": "accepts the elicitation",
    "close": "closes the session",
    "delete": "deletes the session",
    "quit": "quits",
    "choose_mode": "chooses another mode",
    "choose_model": "chooses another model",
    "unfold": "opens what is folded",
    "switch": "begins another conversation",
    "reopen": "reopens the first conversation",
}
_MOCK_WORDS: dict[MockEvent, str] = {
    "started": "the mock agent starts",
    "stale": "what follows is the abandoned turn's output",
    "replay": "what follows is replayed history",
    "failure": "the turn fails",
    "idle-update": "what follows is outside any turn",
    "long-line": "what follows is on a line of more than 64 KiB",
    "split": "what follows is cut inside its characters",
    "bait": "watches a link, file or command of its own, which it is about to name",
    "at-work": "is at work already, so it does not report running again",
    "outside-written": "finds its file written outside the workspace",
    "released": "has left the released terminal in its tool call for a second",
    "needs-login": "will open no session before a login",
    "answers-late": "will answer soon after a cancel",
    "no-usage": "will report no usage",
    "no-title": "has given its name, but no title",
}


@record("user", lane="client")
class UserAction(Record):
    action: Action
    marker: str | None = None
    """That of a prompt, or the id of what is chosen."""

    def words(self) -> str:
        return f"the user {_ACTIONS.get(self.action, self.action)}"


@record("screen", lane="client")
class Screen(ProgramRecord):
    """All that is displayed. A timeline tells a frame by how it differs from the one before."""

    text: str | None
    inexact: bool | None = None
    """Set if the text was read from a picture, so that any character of it may be wrong."""
    png: str | None = None
    """A screenshot of a page or window, as base64."""


@record("output", lane="client")
class Output(ProgramRecord):
    """What one of the client's commands printed next."""

    text: str | None
    log: bool | None = None
    """Set for a background program whose output the user does not see."""

    def words(self) -> str:
        return f"{self.program} prints: {(self.text or '').strip()}"


@record("clipboard", lane="client", words="has its terminal copy {text:json} to the clipboard")
class Clipboard(ProgramRecord):
    text: str


@record("status", lane="client")
class Status(Record):
    """What the profile's status command printed, or else the `problem` with it."""

    asked: int | None = None
    """The last line before the command began, so the status reflects no less than that."""
    problem: str | None = None
    state: str | None = None
    text: str | None = None
    error: str | None = None
    tools: list[dict[str, Any]] | None = None
    plan: list[Any] | None = None
    commands: list[Any] | None = None
    children: list[dict[str, Any]] | None = None
    usage: Any = None
    cost: float | None = None
    inexact: bool | None = None
    """Set if `text` was read from a picture."""
    has_usage: bool = json_key(None, default=False)
    """Whether it has the key `usage`, since a null there says that the client knows of none."""

    @classmethod
    def from_json(cls, data: Line) -> Self:
        return replace(super().from_json(data), has_usage="usage" in data)

    def to_json(self) -> Line:
        return super().to_json() | ({"usage": self.usage} if self.has_usage else {})

    def words(self) -> str:
        shown = {key: value for key, value in self.to_json().items() if key not in ("kind", "from", "asked") and value}
        return f"reports {as_json(shown)}"


@record("shows")
class Shows(Record):
    """The patterns by which a recording's screens are read."""

    patterns: dict[str, Any]


@record("settled", words="has given the client time to show all this")
class Settled(Record):
    starved: bool | None = None
    """Whether the machine was too busy for the client to have had its time."""


@record("alive", words="sees the connection still open, with a request unanswered")
class Alive(Record):
    """A recording's connection is still open, in silence, with a request unanswered."""


@record("mock")
class MockNote(Record):
    event: MockEvent
    markers: list[str] | None = None
    until: str | None = None
    how: TracerUse | None = None
    probe: Probe | None = None
    id: int | str | None = None
    pid: int | None = None
    about: str | None = None
    expected: str | None = None
    """The text that the right answer to a probe holds."""
    purpose: list[str] | None = None
    """The rules that a built-in mock is there to exercise."""

    @property
    def lane(self) -> Lane:
        return "client" if self.event == "bait-taken" else "agent"

    def words(self) -> str | None:
        if self.event == "waiting" and self.until:
            return "waits for ever" if self.until == "forever" else f"waits for the {self.until.replace('_', ' ')}"
        if self.event == "complaint":
            return self.about
        if self.event == "ordinary":
            return f"what follows is an ordinary update: {self.about}"
        if self.event == "probe" and self.expected:
            return f"expects the next request to give {as_json(self.expected)}"
        if self.event == "bait-taken" and self.how:
            return f"takes the mock's bait: it has {self.how.replace('ran', 'run')} it"
        return _MOCK_WORDS.get(self.event)
