"""The file that a fault is saved as: an ordinary scenario, whose last comment lets a later search recognize it."""

import json
import re
import zlib
from pathlib import Path
from typing import Any

import yaml

from .. import files, scenario
from ..errors import ConformError
from .pool import Symptom
from .rendering import render
from .space import Case, Space

_MOVES = "# moves: "
_REMARKS = re.compile(r"\A# Found by `acp-conform explore .*\n(# It may not be minimal\.\n)?")


def stem(symptom: Symptom, case: Case) -> str:
    """The same for the same fault in every run, so that a baseline can list it."""
    digest = zlib.crc32(f"{symptom.message} {case}".encode(errors="replace"))
    return f"{symptom.rule.replace('.', '-')}-{digest:08x}"


def save(path: Path, space: Space, rule: str, case: Case, protocol: int, remarks: list[str]) -> Path:
    """Returns where it went. If the user has edited the file of that name, or wrote it, a number is added."""
    stem, number = path.stem, 1
    while files.holds_data(path) and not _is_as_written(path, space):
        number += 1
        path = path.with_stem(f"{stem}+{number}")
    files.write_atomic(path, dumps(space, rule, case, protocol, remarks))
    return path


def _is_as_written(path: Path, space: Space) -> bool:
    try:
        case, data = case_in(path, space), files.load_yaml(path)
        text = _REMARKS.sub("", files.read_text(path))
        [rule], [protocol] = data["exercises"], data["protocols"]
        return case is not None and text == dumps(space, rule, case, protocol, [])
    except (ConformError, LookupError, TypeError, ValueError):
        return False


def dumps(space: Space, rule: str, case: Case, protocol: int, remarks: list[str]) -> str:
    body = render(space, case)
    head = {"format": scenario.FORMAT, "title": body.pop("title"), "exercises": [rule], "protocols": [protocol]}
    lines = [*(f"# {remark}" for remark in remarks), *_block(head | body, "")]
    return "\n".join([*lines, _MOVES + " ".join(case), ""])


def _block(data: dict[str, Any], indent: str) -> list[str]:
    """One step to a line."""
    lines = []
    for key, value in data.items():
        if key == "mock":
            lines += [f"{indent}{key}:", *_block(value, f"{indent}  ")]
        elif key == "steps":
            lines += [f"{indent}{key}:", *(f"{indent}  - {_step(step)}" for step in value)]
        elif key == "turns":
            lines += [f"{indent}{key}:"]
            for turn in value:
                lines += [f"{indent}  {' ' if at else '-'} - {_step(step)}" for at, step in enumerate(turn)]
        else:
            lines += [f"{indent}{key}: {_flow(value)}"]
    return lines


def _step(step: Any) -> str:
    return _flow(step)[1:-1] if isinstance(step, dict) else _flow(step)


def _flow(value: Any) -> str:
    plain = json.loads(json.dumps(value))  # or a value that is used twice would get an anchor
    text = yaml.safe_dump([plain], default_flow_style=True, sort_keys=False, allow_unicode=True, width=1_000_000)
    return text.strip()[1:-1]


def case_in(path: Path, space: Space) -> Case | None:
    """The case that a file was written from, unless it has been edited since."""
    case, data = tuple(files.read_text(path).rpartition(_MOVES)[2].partition("\n")[0].split()), files.load_yaml(path)
    is_same = all(data.get(key) == value for key, value in render(space, case).items() if key != "title")
    return case if is_same and space.tidy(case) == case else None
