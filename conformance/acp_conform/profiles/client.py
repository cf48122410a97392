"""The keys that only a client's profile has. See docs/clients.md."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, get_args

from .. import files
from ..declared import FLAG, NAME, TEXTS, build, key, schema_of
from ..errors import ConformError
from ..trace.records import Action
from .base import Profile

ProfileAction = Literal["start"] | Action
ACTIONS: tuple[ProfileAction, ...] = ("start", *get_args(Action))
PATTERNS = ("cancelled", "busy", "error", "tool_running", "zero_usage", "max_tokens", "refusal", "earlier")
DISPLAYS = ("thoughts", "plans", "usage", "commands", "modes", "tool_titles", "tool_output", "diffs")

_ARGV = {**TEXTS, "minItems": 1}
_SECONDS = {"type": "number", "exclusiveMinimum": 0}
_VERBS = ("run", "type", "signal", "wire", "shown", "sleep")


@dataclass(frozen=True)
class Entry:
    """One thing that an action does. Exactly one of the first six is set."""

    run: tuple[str, ...] | None = key(_ARGV, None)
    type: str | None = key(NAME, None)
    signal: str | None = key({"enum": ["INT", "TERM", "HUP", "QUIT", "KILL", "USR1", "USR2"]}, None)
    wire: str | None = key(NAME, None)
    shown: str | None = key(NAME, None)
    sleep: float | None = key(_SECONDS, None)
    pty: bool | None = key(FLAG, None)
    background: bool | None = key(FLAG, None)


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
    delete: Entries = _action()
    quit: Entries = _action()
    status: tuple[str, ...] = key(_ARGV, ())
    shows: Mapping[str, str] = key(files.table(**dict.fromkeys(PATTERNS, NAME)), {})
    displays: tuple[str, ...] = key({"type": "array", "items": {"enum": list(DISPLAYS)}}, ())
    never_says: tuple[str, ...] = key({"type": "array", "items": {"enum": list(PATTERNS)}}, ())
    markdown_source: bool = key(FLAG, False)
    stop_wait: float | None = key(_SECONDS, None)
    """How long the client waits for a cancel to be confirmed."""
    show_wait: float | None = key(_SECONDS, None)
    """How long it may take to show what it was sent."""
    one_shot: bool | None = key(FLAG, None)

    @property
    def actions(self) -> dict[ProfileAction, Entries]:
        return {name: entries for name in ACTIONS if (entries := getattr(self, name))}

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
        runs = [entry.run for entries in whole.actions.values() for entry in entries if entry.run]
        if not self.command and any("{command}" in argv for argv in [*runs, self.status]):
            raise ConformError("the profile uses {command}, but has no `command`; add one, or give it after --")
        return whole

    def check(self, path: Path) -> None:
        if self.start and not self.prompt:
            raise files.problem(path, ["start"], "a profile that starts the client also needs `prompt`")
        for name, pattern in self.shows.items():
            _check_pattern(path, ["shows", name], pattern)
        terminal = any(entry.pty for entries in self.actions.values() for entry in entries)
        for action, entries in self.actions.items():
            for index, entry in enumerate(entries):
                if sum(getattr(entry, verb) is not None for verb in _VERBS) != 1:
                    raise files.problem(path, [action, index], f"expected exactly one of {', '.join(_VERBS)}")
                if not entry.run and (entry.pty, entry.background) != (None, None):
                    raise files.problem(path, [action, index], "`pty` and `background` go with `run`")
                if entry.type and not terminal:
                    raise files.problem(path, [action, index], "`type` needs a `run` with `pty = true` to type at")
                if entry.shown:
                    _check_pattern(path, [action, index, "shown"], entry.shown)


def _check_pattern(path: Path, place: list[str | int], pattern: str) -> None:
    try:
        if re.search(pattern, ""):
            raise files.problem(path, place, "this pattern matches even an empty screen")
    except re.error as error:
        raise files.problem(path, place, f"not a regular expression: {error}") from None
