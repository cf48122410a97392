"""The keys that only a client's profile has. See docs/clients.md."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import files

ACTIONS = ("start", "prompt", "cancel", "replace", "force_stop", "allow", "reject", "accept", "delete", "quit")
PATTERNS = ("cancelled", "busy", "error", "tool_running", "zero_usage", "max_tokens", "refusal", "earlier")

_TEXT = {"type": "string", "minLength": 1}
_FLAG = {"type": "boolean"}
_ARGV = {"type": "array", "items": {"type": "string"}, "minItems": 1}
_SECONDS = {"type": "number", "exclusiveMinimum": 0}
_VERBS = {
    "run": _ARGV,
    "type": _TEXT,
    "signal": {"enum": ["INT", "TERM", "HUP", "QUIT", "KILL", "USR1", "USR2"]},
    "wire": _TEXT,
    "shown": _TEXT,
    "sleep": _SECONDS,
}
_ACTION = {"type": "array", "minItems": 1, "items": files.table(**_VERBS, pty=_FLAG, background=_FLAG)}

KEYS: dict[str, Any] = {
    **dict.fromkeys(ACTIONS, _ACTION),
    "status": _ARGV,
    "shows": files.table(**dict.fromkeys(PATTERNS, _TEXT)),
    "stop_wait": _SECONDS,
    "show_wait": _SECONDS,
    "one_shot": _FLAG,
}


def check(path: Path, data: Mapping[str, Any]) -> None:
    """Refuse what the schema cannot."""
    if "start" in data and "prompt" not in data:
        raise files.problem(path, ["start"], "a profile that starts the client also needs `prompt`")
    for name, pattern in data.get("shows", {}).items():
        _check_pattern(path, ["shows", name], pattern)
    terminal = any(act.get("pty") for action in ACTIONS for act in data.get(action, ()))
    for action in ACTIONS:
        for index, act in enumerate(data.get(action, ())):
            if len(act.keys() & _VERBS) != 1:
                raise files.problem(path, [action, index], f"expected exactly one of {', '.join(_VERBS)}")
            if "run" not in act and len(act) > 1:
                raise files.problem(path, [action, index], "`pty` and `background` go with `run`")
            if "type" in act and not terminal:
                raise files.problem(path, [action, index], "`type` needs a `run` with `pty = true` to type at")
            if "shown" in act:
                _check_pattern(path, [action, index, "shown"], act["shown"])


def _check_pattern(path: Path, place: list[str | int], pattern: str) -> None:
    try:
        if re.search(pattern, ""):
            raise files.problem(path, place, "this pattern matches even an empty screen")
    except re.error as error:
        raise files.problem(path, place, f"not a regular expression: {error}") from None
