"""Keeps the traces of real subjects in tests/real/, and their verdicts.

python -m tools.real_traces                    writes tests/real/verdicts.txt again
python -m tools.real_traces TARGET TRACE...    first strips these traces of a target of the matrix, and stores them
"""

import json
import sys
import textwrap
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from acp_conform.history import fold
from acp_conform.rules import judge
from acp_conform.trace import Line
from reports import targets

from .stripping import strip

FOLDER = Path(__file__).parent.parent / "tests" / "real"
VERDICTS = FOLDER / "verdicts.txt"


def read(path: Path) -> list[Line]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def stored() -> dict[str, Path]:
    """By a name such as `pi/session-load`."""
    return {f"{path.parent.name}/{path.stem}": path for path in sorted(FOLDER.glob("traces/*/*.jsonl"))}


def verdicts(lines: list[Line]) -> set[tuple[str, str, str]]:
    """The outcome, rule and cause of each finding."""
    return {(found.outcome, rule.id, found.cause) for rule, _, found in judge(fold(enumerate(lines, 1)))}


def store(target: str, path: Path) -> None:
    whole = read(path)
    stripped = strip(whole)
    if changed := verdicts(whole) ^ verdicts(stripped):
        sys.exit(f"{path} was not stored, as stripping it changes these verdicts: {sorted(changed)}")
    file = FOLDER / "traces" / target / path.name.removeprefix(f"{whole[0]['side']}-")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in stripped))


def _paragraph(name: str, path: Path) -> Iterator[str]:
    yield f"\n{name}"
    for outcome, found in groupby(sorted(verdicts(read(path)), reverse=True), lambda each: each[0]):
        named = sorted(f"{rule} {cause}".strip() for _, rule, cause in found)
        if outcome == "passed":
            yield textwrap.fill(" ".join(["  passed", *named]), 120, subsequent_indent="    ", break_on_hyphens=False)
        else:
            yield from (f"  {outcome} {each}" for each in named)


def verdicts_text() -> str:
    lines = (line for name, path in stored().items() for line in _paragraph(name, path))
    return "\n".join(["# Written by `python -m tools.real_traces`. Read each change before you commit it.", *lines, ""])


if __name__ == "__main__":
    if arguments := sys.argv[1:]:
        if arguments[0] not in targets.load().targets:
            sys.exit(f"reports/targets.toml has no target {arguments[0]!r}.\n\n{__doc__}")
        for each in arguments[1:]:
            store(arguments[0], Path(each))
    VERDICTS.write_text(verdicts_text(), encoding="utf-8")
