"""A profile says how to start and operate one subject. The built-in ones are the TOML files in this folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .. import files
from ..config import Settings
from ..errors import ConformError
from ..trace import Side
from . import agent, client

FORMAT = 1
FOLDER = Path(__file__).parent

_TEXTS = {"type": "array", "items": {"type": "string"}}
_TEXT_TABLE = {"type": "object", "additionalProperties": {"type": "string"}}
_COMMON = {
    "format": {},
    "side": {"enum": ["agent", "client"]},
    "description": {"type": "string"},
    "command": _TEXTS | {"minItems": 1},
    "recognize": _TEXTS,
    "env": _TEXT_TABLE,
    "files": _TEXT_TABLE,
}


@dataclass(frozen=True)
class Profile:
    name: str | None
    """None if the user gave only a command."""
    side: Side
    description: str = ""
    command: tuple[str, ...] = ()
    recognize: tuple[str, ...] = ()
    """Program and package names that mark a command as this subject's."""
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """Text to write before the start, by path. A relative path is under the scratch HOME."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The keys of its side: see `agent.KEYS` and `client.KEYS`."""


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}


def load(name: str) -> Profile:
    """Load a built-in profile by name, or a file."""
    path = built_in().get(name, Path(name))
    if not path.is_file():
        raise ConformError(f"there is no profile or file {name!r}{files.suggestion(name, built_in())}")
    data = files.load_toml(path)
    files.check_format(path, data, FORMAT)
    keys = client.KEYS if data.get("side") == "client" else agent.KEYS
    files.validate(path, data, files.table(**_COMMON, **keys))
    if data.get("side") == "client":
        client.check(path, data)
    return Profile(
        name=path.stem,
        side=data.get("side", "agent"),
        description=data.get("description", ""),
        command=tuple(data.get("command", ())),
        recognize=tuple(data.get("recognize", ())),
        env=data.get("env", {}),
        files=data.get("files", {}),
        options={key: value for key, value in data.items() if key in keys},
    )


def for_run(settings: Settings) -> Profile:
    """The profile that the settings name, with their command in place of its own."""
    profile = load(settings.profile) if settings.profile else Profile(None, "client" if settings.client else "agent")
    if settings.client and profile.side != "client":
        raise ConformError(f"--client was given, but the profile {profile.name} is for an agent")
    profile = replace(profile, command=settings.command or profile.command)
    if not profile.command and (profile.side == "agent" or not profile.options):
        raise ConformError("name the program to test, as in `acp-conform run ./my-agent`, or a --profile")
    return profile


def recognize(command: tuple[str, ...]) -> str | None:
    """The built-in profile for a command that is plainly one of the known subjects."""
    words = {part.rsplit("@", 1)[0] for word in command[:3] for part in word.split("/")[-1:]}
    return next((name for name in built_in() if words & set(load(name).recognize)), None)
