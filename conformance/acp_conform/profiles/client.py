"""The keys that only a client's profile has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

KEYS: dict[str, Any] = {}


def check(path: Path, data: Mapping[str, Any]) -> None:
    """Refuse what the schema cannot."""
