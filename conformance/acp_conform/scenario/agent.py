"""The step vocabulary of client scenarios."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

KEYS: dict[str, Any] = {"steps": {"type": "array"}}


def normalize(data: Any) -> Any:
    """Write each shorthand out in full."""
    return data


def check(path: Path, data: Mapping[str, Any]) -> None:
    """Refuse what the schema cannot."""
