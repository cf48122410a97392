"""What a run's header says of its settings and of its subject. None always means that nobody found out."""

from dataclasses import dataclass
from typing import Any, Literal

from .table import Table, json_key

ModelRoute = Literal["scripted", "live", "none", "unreached"]
"""Where an agent gets its model: the harness's provider, its own (--live), none (--no-model), or nobody knows."""
ErrorStyle = Literal["either", "end-turn", "error"]


@dataclass
class RunSettings(Table):
    """The settings that rules read. Times are in seconds."""

    stop_wait: float | None = None
    show_wait: float | None = None
    timeout: float | None = None
    error_style: ErrorStyle | None = None


@dataclass
class ClientFacts(Table):
    """What a client's warm-up, one ordinary turn and one that is stopped, showed of the client and its profile."""

    can_prompt: bool | None = json_key("prompt", default=None)
    can_prompt_again: bool | None = json_key("again", default=None)
    keeps_agent: bool | None = None
    """Whether the second prompt went to the same agent process."""
    shows_text: bool | None = json_key("text", default=None)
    shows_in_log: bool | None = json_key("log", default=None)
    """Whether the reply was seen only in a background program's output, which therefore counts as the display."""
    shows_title: bool | None = json_key("title", default=None)
    shows_no_error: bool | None = json_key("clean", default=None)
    busy_clears: bool | None = json_key("idles", default=None)
    """Whether the pattern `shows.busy` stopped matching once the turn had ended."""
    command_returns: bool | None = json_key("returns", default=None)
    """Whether the command that sends a prompt exits when its turn ends."""
    can_stop: bool | None = json_key("stop", default=None)
    shows_live: bool | None = json_key("live", default=None)
    """Whether text was shown while its turn was still open."""
    says_cancelled: bool | None = json_key("cancelled", default=None)
    offers: list[str] | None = None
    """The capabilities that it advertises, such as `elicitation.form`."""


@dataclass
class Observed(Table):
    """What the warm-up learned of the subject, and what its profile can see."""

    # Of an agent.
    model: ModelRoute | None = None
    dialect: str | None = None
    streams: bool | None = None
    tools: bool | None = None
    """Whether it offers its model any tool."""
    asks_permission: bool | None = None
    processes: bool | None = None
    """Whether the commands that it runs show in this machine's process table."""
    finishes: bool | None = None
    """Whether the warm-up's turn ended."""

    # Of a client.
    shows: dict[str, Any] | None = None
    """The profile's patterns."""
    status: bool | None = None
    """Whether the profile has a status command."""
    displays: list[str] | None = None
    """The kinds of update that the profile says its client shows, beside the reply."""
    never_says: list[str] | None = None
    """The patterns for which the client has no word at all, such as `cancelled`."""
    markdown_source: bool | None = None
    """Whether the client shows Markdown unrendered on purpose."""
    no_display: bool | None = None
    """Whether the profile says that the client has no display."""
    warm_up: ClientFacts | None = json_key("control", default=None)
