"""The keys that every profile has."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ..declared import TEXT, TEXTS, key
from ..trace import Side

_TEXT_TABLE = {"type": "object", "additionalProperties": TEXT}


@dataclass(frozen=True)
class Profile:
    side: ClassVar[Side]

    name: str | None = None
    """None if the user gave only a command."""
    description: str = key(TEXT, "")
    command: tuple[str, ...] = key({**TEXTS, "minItems": 1}, ())
    recognize: tuple[str, ...] = key(TEXTS, ())
    """Program and package names that mark a command as this subject's."""
    env: Mapping[str, str] = key(_TEXT_TABLE, {})
    files: Mapping[str, str] = key(_TEXT_TABLE, {})
    """Text to write before the start, by path. A relative path is under the scratch HOME."""

    @property
    def can_start(self) -> bool:
        """Whether it says which program to run."""
        return bool(self.command)

    def check(self, path: Path) -> None:
        """Refuse what the schema cannot."""
