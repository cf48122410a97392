"""What a user sees beside a session's messages: its state, plans, terminals, settings, commands and subagents."""

from base64 import b64decode
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from ..protocol import dig, tables
from ..trace.records import START, At
from .transcript import FINAL_STATUSES, Shown

KeptKind = Literal[
    "state_update", "config_option_update", "replay_complete", "terminal_update", "compaction_update", "plan", "notice",
    "plan_update", "usage_update", "session_message", "subagent_update",
]  # fmt: skip
Work = tuple[str, str]
"""The type and the id of an item of background work."""
_WORK_IDS = {"tool_call": "toolCallId", "terminal": "terminalId"}


@dataclass(frozen=True, slots=True)
class KeptUpdate:
    """A `session/update` that is neither a message nor a tool call's."""

    at: At
    kind: str
    body: dict[str, Any]
    restoring: bool = False
    """Whether it came while any session was being loaded or resumed, and so may be history."""

    @property
    def state(self) -> Any:
        return self.body.get("state")


class State(NamedTuple):
    """What v2 reports of a session's work, or either version of a subagent's."""

    at: At = START
    name: Any = None
    stop_reason: Any = None
    error: Any = None
    listed: frozenset[Work] | None = None
    """Its list of background work, if it has one."""
    background: frozenset[str] = frozenset()
    """The ids in the list that holds, which is an earlier state's if this one leaves the key out."""

    @property
    def work(self) -> frozenset[Work]:
        """The listed items whose types ACP defines."""
        return frozenset(item for item in self.listed or () if item[0] in _WORK_IDS)

    def then(self, at: At, body: Any) -> "State":
        """The state that follows this one."""
        given, listed = dig(body, "background"), None
        if isinstance(given, list):
            items = ((str(item.get("type")), item) for item in tables(given))
            listed = frozenset((kind, str(item.get(_WORK_IDS.get(kind, "id")))) for kind, item in items)
        ids = (item.get("toolCallId") or item.get("terminalId") for item in tables(given))
        has_key = isinstance(body, dict) and "background" in body
        background = frozenset(id for id in ids if isinstance(id, str)) if has_key else self.background
        return State(at, dig(body, "state"), dig(body, "stopReason"), dig(body, "error"), listed, background)


@dataclass(eq=False, slots=True)
class Compaction:
    """One as it was reported live."""

    latest: Shown
    """Its status."""
    ended: At | None = None
    restarted: tuple[At, At] | None = None
    """Where it had ended, and where it then began again."""

    def apply(self, status: Shown) -> None:
        self.latest = status
        if status.value in FINAL_STATUSES:
            self.ended = status.at
        elif status.value == "in_progress" and self.ended:
            self.restarted = self.restarted or (self.ended, status.at)


@dataclass(eq=False, slots=True)
class Terminal:
    """One that a v2 agent runs itself."""

    announced: At | None = None
    exited: At | None = None
    printed: bytearray = field(default_factory=bytearray)

    @property
    def output(self) -> str:
        return self.printed.decode(errors="replace")

    def apply(self, update: KeptUpdate) -> None:
        data = update.body.get("data")
        if update.kind == "terminal_update":
            self.announced = self.announced or update.at
            self.exited = self.exited or (update.at if update.body.get("exitStatus") is not None else None)
            if isinstance(data := dig(update.body, "output", "data"), str):
                self.printed.clear()  # a snapshot replaces the rest
        with suppress(ValueError, TypeError):
            self.printed += b64decode(data)  # type: ignore[arg-type]


@dataclass(eq=False, slots=True)
class Child:
    """A subagent, as one parent reports it."""

    id: str
    updates: list[KeptUpdate] = field(default_factory=list)

    @property
    def announced(self) -> At:
        return self.updates[0].at

    @property
    def states(self) -> list[State]:
        return [State().then(update.at, update.state) for update in self.updates if update.state is not None]

    @property
    def live(self) -> "Child":
        """Without what was replayed."""
        return Child(self.id, [update for update in self.updates if not update.restoring])

    @property
    def cancellations(self) -> list[At]:
        return [state.at for state in self.states if state.stop_reason == "cancelled"]


class Options(NamedTuple):
    """One list of a session's config options, by id."""

    at: At
    by_id: dict[str, dict[str, Any]]
    pushed: bool
    """Whether the agent sent it unasked."""


_Entry = TypeVar("_Entry", State, Options, Shown)


def last_before(entries: Sequence[_Entry], at: At) -> _Entry | None:
    index = bisect_left(entries, at, key=lambda entry: entry.at)
    return entries[index - 1] if index else None


def option_id(option: dict[str, Any]) -> Any:
    return option.get("configId", option.get("id"))


def option_values(option: dict[str, Any]) -> list[Any]:
    """What a config option can be set to."""
    if option.get("type") == "boolean":
        return [False, True]
    entries = [entry for group in tables(option.get("options")) for entry in tables(group.get("options")) or [group]]
    return [entry["value"] for entry in entries if isinstance(entry.get("value"), str)]


def options_in(holder: Any) -> dict[str, dict[str, Any]]:
    return {str(option_id(option)): option for option in tables(dig(holder, "configOptions"))}


@dataclass(eq=False, slots=True)
class Panels:
    kept: dict[str, list[KeptUpdate]] = field(default_factory=dict)
    """Every update by its kind, but for a terminal's output."""
    states: list[State] = field(default_factory=list)
    """Empty in v1."""
    last_listed: dict[str, At] = field(default_factory=dict)
    """Where each id was last listed as background work."""
    compactions: dict[str, Compaction] = field(default_factory=dict)
    used: list[Shown] = field(default_factory=list)
    """Each figure of the tokens in the context."""
    plans: dict[str, Shown] = field(default_factory=dict)
    """By id, which is empty for v1's only plan."""
    terminals: dict[str, Terminal] = field(default_factory=dict)
    children: dict[str, Child] = field(default_factory=dict)
    options: list[Options] = field(default_factory=list)
    modes: list[Any] = field(default_factory=list)
    """The ids of those that the session was opened with."""
    mode: Shown | None = None
    commands: Shown | None = None

    def updates(self, kind: KeptKind) -> list[KeptUpdate]:
        """The session's own list: do not change it."""
        return self.kept.get(kind, [])

    def latest(self, kind: KeptKind) -> KeptUpdate | None:
        return self.kept[kind][-1] if kind in self.kept else None

    def options_at(self, at: At) -> Options | None:
        return last_before(self.options, at)

    @property
    def state(self) -> State:
        return self.states[-1] if self.states else State()

    @property
    def command_names(self) -> list[Any]:
        listed = self.commands.value if self.commands else []
        return [command.get("name") for command in listed if command.get("type") in (None, "command")]

    def apply(self, update: KeptUpdate) -> None:
        at, kind, body = update.at, update.kind, update.body
        if kind != "terminal_output_chunk":
            self.kept.setdefault(kind, []).append(update)
        match kind:
            case "terminal_update" | "terminal_output_chunk":
                self.terminals.setdefault(str(body.get("terminalId")), Terminal()).apply(update)
            case "subagent_update" if isinstance(id := body.get("sessionId"), str):
                self.children.setdefault(id, Child(id)).updates.append(update)
            case "compaction_update" if not update.restoring:
                status = Shown(at, body.get("status"))
                self.compactions.setdefault(str(body.get("compactionId")), Compaction(status)).apply(status)
            case "usage_update" if type(body.get("used")) is int:
                self.used.append(Shown(at, body["used"]))
            case "plan":
                self.plans[""] = Shown(at, body)
            case "plan_update":
                self.plans[str(dig(body, "plan", "planId"))] = Shown(at, body.get("plan"))
            case "plan_removed":
                self.plans.pop(str(body.get("planId")), None)
            case "current_mode_update":
                self.mode = Shown(at, body.get("currentModeId"))
            case "config_option_update" | "available_commands_update":
                self.take_lists(at, body, pushed=True)

    def take_state(self, at: At, body: dict[str, Any]) -> State:
        self.states.append(state := self.state.then(at, body))
        self.last_listed.update(dict.fromkeys(state.background if state.listed is not None else (), at))
        return state

    def take_lists(self, at: At, holder: Any, pushed: bool = False) -> None:
        """From an update, or from the answer to a request that opens the session or sets an option."""
        if isinstance(dig(holder, "configOptions"), list):
            self.options.append(Options(at, options_in(holder), pushed))
        if isinstance(commands := dig(holder, "availableCommands"), list) and (pushed or not self.commands):
            self.commands = Shown(at, tables(commands))
        if modes := tables(dig(holder, "modes", "availableModes")):
            self.modes = [mode.get("id") for mode in modes]
            self.mode = Shown(at, dig(holder, "modes", "currentModeId"))
