"""Reads and writes a baseline. See docs/ci.md.

Format 1 has a line for each scenario and rule, and names no cause. It is read as entries whose cause is `*`. Format 3
added the section `[exercised]`.
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .. import files
from ..errors import ConformError
from . import scenario_patterns
from .model import CATALOGUE
from .scenario_patterns import ScenarioSet

FORMAT = 3
SECTIONS = ("fail", "inconclusive", "flaky", "exercised")
ANY_CAUSE = "*"
WIDTH = 108

_INTRODUCTION = [
    "# Known findings of acp-conform: protocol version, judged side, rule and cause, and the scenarios that show it.",
    "# --update-baseline rewrites the entries and keeps comments. A [flaky] entry may come and go.",
]
_FORMAT_1_INTRODUCTION = [
    "# Known findings of acp-conform: scenario, protocol version, judged side, rule.",
    "# --update-baseline rewrites the entries and keeps comments. A [flaky] entry may have any verdict.",
]
_SETTING = re.compile(r"(format|catalogue) *= *([0-9]{1,6})")
_ENTRY = re.compile(r"v([0-9]{1,3})\s+(agent|client)\s+(\S+)(?:\s+(\S+))?(?:\s+(in\s.+))?")
_SCENARIOS = re.compile(r"(in|except)\s+(.+)")
_FORMAT_1_ENTRY = re.compile(r"(\S.*?)\s+v([0-9]{1,3})\s+(agent|client)\s+(\S+)")


class Entry(NamedTuple):
    section: str
    protocol: int
    side: str
    rule: str
    cause: str

    @property
    def line(self) -> str:
        return f"v{self.protocol}  {self.side}  {self.rule}  {self.cause}".rstrip()

    @property
    def label(self) -> str:
        return self.rule if self.cause in ("", ANY_CAUSE) else f"{self.rule} [{self.cause}]"


@dataclass
class Comments:
    above: list[str] = field(default_factory=list)
    beside: str = ""

    def around(self, line: str) -> list[str]:
        return [*self.above, f"{line}  {self.beside}".rstrip()]

    def add(self, other: "Comments") -> None:
        self.above += other.above
        self.beside = f"{self.beside} {other.beside}".strip()


@dataclass
class Baseline:
    catalogue: int
    entries: dict[Entry, ScenarioSet] = field(default_factory=dict)
    comments: dict[Entry | str, Comments] = field(default_factory=dict)
    """By entry, section or setting."""
    closing: list[str] = field(default_factory=list)
    format: int = FORMAT

    @property
    def findings(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.section != "exercised"]


def new() -> Baseline:
    return Baseline(CATALOGUE, comments={"format": Comments(list(_INTRODUCTION))})


def load(path: Path) -> Baseline:
    baseline, settings, section = Baseline(0), dict[str, int](), None
    owner: Entry | str = ""
    places: dict[Entry, str] = {}
    for number, text in enumerate(files.read_text(path).split("\n"), 1):
        line, hash, comment = text.strip().partition("#")
        if not (line := line.strip()):
            baseline.closing += [hash + comment] if hash else []
            continue
        place, name = f"{path}:{number}", line.strip("[]")
        if setting := _SETTING.fullmatch(line):
            owner, settings[setting[1]] = setting[1], int(setting[2])
            files.check_format(path, settings, FORMAT)
            if settings.get("catalogue") == 0:
                raise ConformError(f"{place}: there is no catalogue 0, under which nothing could fail; the first is 1")
        elif len(settings) < 2:
            missing = "catalogue" if "format" in settings else "format"
            raise ConformError(f"{place}: expected `{missing} = NUMBER`, with which a baseline begins")
        elif line == f"[{name}]":
            if name not in SECTIONS:
                raise ConformError(f"{place}: there is no section {line}{files.suggestion(name, SECTIONS)}")
            owner = section = name
        elif section is None:
            raise ConformError(f"{place}: expected a section: [fail], [inconclusive], [flaky] or [exercised]")
        elif settings["format"] == 1:
            owner = _read_format_1_line(baseline, place, line, section)
        else:
            owner = _read_line(baseline, place, line, section, owner)
            places.setdefault(owner, place)
        baseline.comments.setdefault(owner, Comments()).add(Comments(baseline.closing, hash + comment))
        baseline.closing = []
    if len(settings) < 2:
        raise ConformError(
            f"{path}:1: expected `format = {FORMAT}` and `catalogue = NUMBER`; to start again, delete it"
        )
    for entry, place in places.items():
        if not baseline.entries[entry].included:
            raise ConformError(f"{place}: this entry needs a line below it such as `in agent/cancel/*`")
    baseline.catalogue, baseline.format = settings["catalogue"], settings["format"]
    return baseline


def _read_line(baseline: Baseline, place: str, line: str, section: str, above: Entry | str) -> Entry:
    if match := _ENTRY.fullmatch(line):
        entry = Entry(section, int(match[1]), match[2], match[3], match[4] or "")
        if entry in baseline.entries:
            raise ConformError(f"{place}: this cause is already listed under [{section}]")
        if section == "exercised" and entry.cause:
            raise ConformError(f"{place}: an entry under [exercised] names no cause")
        baseline.entries[entry] = ScenarioSet()
        return _read_line(baseline, place, match[5], section, entry) if match[5] else entry
    if not (match := _SCENARIOS.fullmatch(line)) or not isinstance(above, Entry):
        raise ConformError(f"{place}: expected an entry such as `v1  agent  stop.cancelled  end_turn`, then `in ...`")
    listed = baseline.entries[above]
    try:
        patterns = [pattern for word in match[2].split() for pattern in scenario_patterns.patterns_in(word)]
    except ValueError as error:
        raise ConformError(f"{place}: expected scenarios such as agent/turn/{{plain,tool}}, found {error}") from None
    (listed.included if match[1] == "in" else listed.excepted).update(patterns)
    return above


def _read_format_1_line(baseline: Baseline, place: str, line: str, section: str) -> Entry:
    if not (match := _FORMAT_1_ENTRY.fullmatch(line)):
        raise ConformError(f"{place}: expected an entry such as `agent/cancel/mid-stream  v1  agent  stop.cancelled`")
    name, entry = scenario_patterns.unescape(match[1]), Entry(section, int(match[2]), match[3], match[4], ANY_CAUSE)
    for other in SECTIONS:
        if name in baseline.entries.get(entry._replace(section=other), ()):
            raise ConformError(f"{place}: this check is already listed, under [{other}]")
    baseline.entries.setdefault(entry, ScenarioSet()).included.add(name)
    return entry


def dumps(baseline: Baseline) -> str:
    def commented(owner: Entry | str, line: str) -> list[str]:
        return baseline.comments.get(owner, Comments()).around(line)

    introduction = dict(zip(_FORMAT_1_INTRODUCTION, _INTRODUCTION, strict=True))
    lines = [introduction.get(line, line) for line in commented("format", f"format = {FORMAT}")]
    lines += commented("catalogue", f"catalogue = {baseline.catalogue}")
    for section in SECTIONS:
        entries = sorted(entry for entry in baseline.entries if entry.section == section)
        if entries or section != "exercised" or baseline.comments.get(section, Comments()) != Comments():
            lines += ["", *commented(section, f"[{section}]")]
        for entry in entries:
            head, scenarios = entry.line, list(_scenario_lines(baseline.entries[entry]))
            if section == "exercised" and scenarios:  # there are many, so most take one line
                head = f"{head}  {scenarios.pop(0).strip()}"
            lines += [*commented(entry, head), *scenarios]
    return "\n".join([*lines, *([""] if baseline.closing else []), *baseline.closing, ""])


def _scenario_lines(listed: ScenarioSet) -> Iterator[str]:
    for verb, patterns in (("in", listed.included), ("except", listed.excepted)):
        text = " ".join(scenario_patterns.words(patterns, WIDTH))
        for line in textwrap.wrap(text, WIDTH, break_long_words=False, break_on_hyphens=False):
            yield f"    {verb} {line}"
