"""Gives each saved trace a name that no file of the user's has, and keeps the trace out of `git status`.

The folder's .gitignore lists itself and the very files that were saved, so it hides nothing that a user puts there. A
folder that already holds a user's files gets none.
"""

import contextlib
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import files
from ..errors import ConformError

MAX_HEADER = 1024 * 1024
_IGNORE_FILE = ".gitignore"
_IGNORE_HEADING = "# The traces that acp-conform saved here."


def reserve(folder: Path, stem: str, replace: bool = False, screenshot: bool = False) -> Path:
    """Create the trace's file, adding a number if its name is taken. With `screenshot`, its .png is free too.

    With `replace`, a trace that a run saved under that name gives way.
    """
    suffixes = (".jsonl", ".png") if screenshot else (".jsonl",)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with files.locked(folder):
            for number in itertools.count(1):
                paths = [folder / f"{stem}{f'+{number}' if number > 1 else ''}{suffix}" for suffix in suffixes]
                if (replace and _was_saved(paths[0])) or not any(each.exists() or each.is_symlink() for each in paths):
                    break
            _ignore(folder, [each.name for each in paths])
            paths[0].touch()
    except OSError as error:
        raise ConformError(f"{folder}: cannot be written: {error.strerror}") from None
    return paths[0]


def header_of(path: Path) -> Any:
    if not path.is_file():
        return None
    with contextlib.suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
        return json.loads(file.readline(MAX_HEADER))
    return None


def _was_saved(path: Path) -> bool:
    """Whether a run saved it. A recording, which names no scenario, is the user's."""
    header = header_of(path)
    return not path.is_symlink() and isinstance(header, dict) and {"kind", "tool", "scenario"} <= header.keys()


def _ignore(folder: Path, names: Sequence[str]) -> None:
    path = folder / _IGNORE_FILE
    if path.exists():
        lines = path.read_text("utf-8", "replace").splitlines()
    elif _holds_only_traces(folder):
        lines = [_IGNORE_HEADING, f"/{_IGNORE_FILE}", *(f"/{each.name}" for each in sorted(folder.iterdir()))]
    else:
        return
    if lines[:1] == [_IGNORE_HEADING]:
        lines += [f"/{name}" for name in names if f"/{name}" not in lines]
        files.write_atomic(path, [f"{line}\n" for line in lines])


def _holds_only_traces(folder: Path) -> bool:
    """It is new, or an earlier release filled it. The start folder is the user's even while it is empty."""
    traces = (path.with_suffix(".jsonl") if path.suffix == ".png" else path for path in folder.iterdir())
    return not folder.samefile(".") and all(map(_was_saved, traces))
