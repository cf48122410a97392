"""The keys that only a client's profile has. See docs/clients.md."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, get_args

from .. import files
from ..declared import FLAG, NAME, OBJECT, TEXTS, build, key, keys, schema_of
from ..errors import ConformError
from ..trace.records import Action
from .base import Profile
from .displays import PageKeys, WindowKeys, pixels

ProfileAction = Literal["start"] | Action
ACTIONS: tuple[ProfileAction, ...] = ("start", *get_args(Action))
PATTERNS = ("cancelled", "busy", "error", "tool_running", "zero_usage", "max_tokens", "refusal", "earlier")
DISPLAYS = ("thoughts", "plans", "usage", "commands", "modes", "tool_titles", "tool_output", "diffs")

_ARGV = {**TEXTS, "minItems": 1}
_SECONDS = {"type": "number", "exclusiveMinimum": 0}
_VERBS = ("run", "open", "attach", "focus", "type", "press", "click", "fill", "signal", "wire", "shown", "sleep")
_URL = {"type": "string", "pattern": "^https?://"}


@dataclass(frozen=True)
class Entry:
    """One thing that an action does. Exactly one of its verbs is set; the keys from `pty` on qualify a verb."""

    run: tuple[str, ...] | None = key(_ARGV, None)
    open: str | None = key(_URL, None)
    attach: str | None = key(_URL, None)
    focus: str | None = key(NAME, None)
    type: str | None = key(NAME, None)
    press: str | None = key(NAME, None)
    click: str | tuple[int, int] | None = key({**pixels(2), "type": ["string", "array"], "minLength": 1}, None)
    fill: str | None = key(NAME, None)
    signal: str | None = key({"enum": ["INT", "TERM", "HUP", "QUIT", "KILL", "USR1", "USR2"]}, None)
    wire: str | None = key(NAME, None)
    shown: str | None = key(NAME, None)
    sleep: float | None = key(_SECONDS, None)
    pty: bool | None = key(FLAG, None)
    background: bool | None = key(FLAG, None)
    visible: bool | None = key(FLAG, None)
    """Whether the user sees a background program's output."""
    into: str | None = key(NAME, None)
    """The selector of the field to fill."""

    @property
    def is_log(self) -> bool:
        return bool(self.background and not self.pty and not self.visible)

    def __str__(self) -> str:
        """As a profile would have it."""
        given = {name: value for name in keys(Entry) if (value := getattr(self, name)) is not None}
        return "{ " + ", ".join(f"{name} = {json.dumps(value)}" for name, value in given.items()) + " }"


Entries = tuple[Entry, ...]


def _action() -> Any:
    schema = {"type": "array", "minItems": 1, "items": schema_of(Entry)}
    return key(schema, (), read=lambda entries: tuple(build(Entry, entry) for entry in entries))


@dataclass(frozen=True)
class ClientProfile(Profile):
    side = "client"

    start: Entries = _action()
    prompt: Entries = _action()
    cancel: Entries = _action()
    replace: Entries = _action()
    force_stop: Entries = _action()
    allow: Entries = _action()
    reject: Entries = _action()
    accept: Entries = _action()
    close: Entries = _action()
    delete: Entries = _action()
    quit: Entries = _action()
    choose_mode: Entries = _action()
    choose_model: Entries = _action()
    unfold: Entries = _action()
    switch: Entries = _action()
    reopen: Entries = _action()
    mock: Mapping[str, Any] = key(OBJECT, {})
    """Keys of a mock script, such as `modes` and `methods`, that lie under every mock's own."""
    status: tuple[str, ...] = key(_ARGV, ())
    screen: tuple[str, ...] = key(_ARGV, ())
    """A command that prints all that is on show."""
    page: PageKeys | None = key(schema_of(PageKeys), None, read=lambda table: build(PageKeys, table))
    window: WindowKeys | None = key(schema_of(WindowKeys), None, read=lambda table: build(WindowKeys, table))
    shows: Mapping[str, str] = key(files.table(**dict.fromkeys(PATTERNS, NAME)), {})
    displays: tuple[str, ...] = key({"type": "array", "items": {"enum": list(DISPLAYS)}}, ())
    never_says: tuple[str, ...] = key({"type": "array", "items": {"enum": list(PATTERNS)}}, ())
    markdown_source: bool = key(FLAG, False)
    no_display: bool = key(FLAG, False)
    """Whether the client shows nobody the agent's reply, as a proxy or a batch job may not."""
    stop_wait: float | None = key(_SECONDS, None)
    """How long the client waits for a cancel to be confirmed."""
    show_wait: float | None = key(_SECONDS, None)
    """How long it may take to show what it was sent."""
    start_attempts: int = key({"type": "integer", "minimum": 1, "maximum": 10}, 1)
    """How often `start` may be tried, for a client that now and then hangs before it has met the agent."""
    one_shot: bool | None = key(FLAG, None)

    @property
    def actions(self) -> dict[ProfileAction, Entries]:
        return {name: entries for name in ACTIONS if (entries := getattr(self, name))}

    @property
    def entries(self) -> list[Entry]:
        return [entry for entries in self.actions.values() for entry in entries]

    @property
    def has_terminal(self) -> bool:
        return any(entry.pty for entry in self.entries)

    @property
    def has_page(self) -> bool:
        return any(entry.open or entry.attach for entry in self.entries)

    @property
    def reads_window(self) -> bool:
        """A window is read by OCR only if there is no exact way to its text."""
        return bool(self.window and not self.has_page and not self.screen)

    @property
    def may_show_in_log(self) -> bool:
        """Whether it may rely, as release 0.1 allowed, on a background program's output for all that the user sees."""
        has_display = self.has_terminal or self.has_page or self.window or self.screen
        return not has_display and any(entry.is_log and entry.visible is None for entry in self.entries)

    def showing_logs(self) -> Self:
        """With `visible = true` on each background program of which the profile does not say."""

        def shown(entry: Entry) -> Entry:
            return replace(entry, visible=True) if entry.is_log and entry.visible is None else entry

        actions: dict[str, Any] = {name: tuple(map(shown, entries)) for name, entries in self.actions.items()}
        return replace(self, **actions)

    @property
    def takes_one_prompt(self) -> bool:
        return not self.start if self.one_shot is None else self.one_shot

    @property
    def can_start(self) -> bool:
        return bool(self.command or self.actions)

    def argv(self, words: tuple[str, ...]) -> list[str]:
        return [word for entry in words for word in (self.command if entry == "{command}" else [entry])]

    def completed(self) -> Self:
        """With no `prompt` action the command is a one-shot client, which SIGINT stops."""
        whole = self
        if not self.prompt:
            if not any("{prompt}" in word for word in self.command):
                raise ConformError(
                    "the client's command needs {prompt} and {agent}, as in "
                    "`acp-conform run --client -- my-client --agent {agent} {prompt}`; for more, write a --profile"
                )
            whole = replace(self, prompt=(Entry(run=("{command}",)),), cancel=self.cancel or (Entry(signal="INT"),))
        runs = [entry.run for entry in whole.entries if entry.run]
        if not self.command and any("{command}" in argv for argv in [*runs, self.status, self.screen]):
            raise ConformError("the profile uses {command}, but has no `command`; add one, or give it after --")
        return whole

    def check(self, path: Path) -> None:
        if self.start and not self.prompt:
            raise files.problem(path, ["start"], "a profile that starts the client also needs `prompt`")
        for name, pattern in self.shows.items():
            _check_pattern(path, ["shows", name], pattern)
        for action, entries in self.actions.items():
            for index, entry in enumerate(entries):
                if problem := self._problem_with(entry):
                    raise files.problem(path, [action, index], problem)
                if entry.shown:
                    _check_pattern(path, [action, index, "shown"], entry.shown)
        if self.page and not self.has_page:
            raise files.problem(path, ["page"], "no action has an `open` or an `attach`, so there is no page")
        if self.window:
            _check_window(path, self.window)

    def _problem_with(self, entry: Entry) -> str | None:
        if sum(getattr(entry, verb) is not None for verb in _VERBS) != 1:
            return f"expected exactly one of {', '.join(_VERBS)}"
        if not entry.run and (entry.pty, entry.background) != (None, None):
            return "`pty` and `background` go with `run`"
        if entry.visible is not None and not entry.background:
            return "`visible` goes with `background = true`"
        if bool(entry.fill) != bool(entry.into):
            return "`fill` and `into` go together"
        if entry.type and not (self.has_terminal or self.has_page or self.window):
            return "`type` needs a `run` with `pty = true`, a page or a [window] to type at"
        if entry.press and not (self.has_page or self.window):
            return "`press` needs a page or a [window]; at a terminal, use `type`"
        if (entry.fill or isinstance(entry.click, str)) and not self.has_page:
            return "a selector needs a page; `open` one, or `attach` to one"
        if (entry.focus or isinstance(entry.click, tuple)) and not self.window:
            return "this needs a [window]"
        return None


def _check_window(path: Path, window: WindowKeys) -> None:
    outside = "expected left, top, width and height, within the window's `size`"
    if window.region and not window.holds(window.region):
        raise files.problem(path, ["window", "region"], outside)
    for name, sign in window.signs.items():
        if bool(sign.colour) == bool(sign.picture):
            raise files.problem(path, ["window", "signs", name], "expected either `colour` or `picture`")
        if not window.holds(sign.region):
            raise files.problem(path, ["window", "signs", name, "region"], outside)


def _check_pattern(path: Path, place: list[str | int], pattern: str) -> None:
    try:
        if re.search(pattern, ""):
            raise files.problem(path, place, "this pattern matches even an empty screen")
    except re.error as error:
        raise files.problem(path, place, f"not a regular expression: {error}") from None
