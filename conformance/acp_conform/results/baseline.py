"""A baseline lists the findings that are already known, so that a build hears only about change. See docs/ci.md."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .. import files
from ..errors import ConformError
from ..rules import RULES
from .model import CATALOGUE, Check, Key, Run, ScenarioResult, Standing

FORMAT = 1
SECTIONS = ("fail", "inconclusive", "flaky")

_INTRODUCTION = [
    "# Known findings of acp-conform: scenario, protocol version, judged side, rule.",
    "# --update-baseline rewrites the entries and keeps comments. A [flaky] entry may have any verdict.",
]
_SETTING = re.compile(r"(format|catalogue) *= *([0-9]{1,6})")
_ENTRY = re.compile(r"(\S.*?)\s+v([0-9]{1,3})\s+(agent|client)\s+(\S+)")
_ESCAPED = re.compile(r"[#%\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|^\s|\s$")


@dataclass
class Comments:
    above: list[str] = field(default_factory=list)
    beside: str = ""

    def around(self, line: str) -> list[str]:
        return [*self.above, f"{line}  {self.beside}".rstrip()]


@dataclass
class Baseline:
    catalogue: int
    entries: dict[Key, str] = field(default_factory=dict)
    """Each listed check's section."""
    comments: dict[Key | str, Comments] = field(default_factory=dict)
    """By entry, section or setting."""
    closing: list[str] = field(default_factory=list)


def new() -> Baseline:
    return Baseline(CATALOGUE, comments={"format": Comments(list(_INTRODUCTION))})


def load(path: Path) -> Baseline:
    baseline, settings, section = Baseline(0), dict[str, int](), None
    for number, text in enumerate(files.read_text(path).split("\n"), 1):
        line, hash, comment = text.strip().partition("#")
        if not (line := line.strip()):
            baseline.closing += [hash + comment] if hash else []
            continue
        place, name = f"{path}:{number}", line.strip("[]")
        owner: Key | str = name
        if setting := _SETTING.fullmatch(line):
            owner, settings[setting[1]] = setting[1], int(setting[2])
            files.check_format(path, settings, FORMAT)
        elif len(settings) < 2:
            missing = "catalogue" if "format" in settings else "format"
            raise ConformError(f"{place}: expected `{missing} = NUMBER`, with which a baseline begins")
        elif line == f"[{name}]":
            if name not in SECTIONS:
                raise ConformError(f"{place}: there is no section {line}{files.suggestion(name, SECTIONS)}")
            section = name
        elif section is None:
            raise ConformError(f"{place}: expected a section: [fail], [inconclusive] or [flaky]")
        else:
            owner = _entry(place, line, settings["catalogue"])
            if owner in baseline.entries:
                raise ConformError(f"{place}: this check is already listed, under [{baseline.entries[owner]}]")
            baseline.entries[owner] = section
        comments = baseline.comments.setdefault(owner, Comments())
        comments.above += baseline.closing
        comments.beside, baseline.closing = f"{comments.beside} {hash}{comment}".strip(), []
    if len(settings) < 2:
        raise ConformError(
            f"{path}:1: expected `format = {FORMAT}` and `catalogue = NUMBER`; to start again, delete it"
        )
    baseline.catalogue = settings["catalogue"]
    return baseline


def _entry(place: str, line: str, catalogue: int) -> Key:
    if not (entry := _ENTRY.fullmatch(line)):
        raise ConformError(f"{place}: expected an entry such as `agent/cancel/mid-stream  v1  agent  stop.cancelled`")
    if entry[4] not in RULES and catalogue <= CATALOGUE:
        raise ConformError(f"{place}: there is no rule {entry[4]!r}{files.suggestion(entry[4], RULES)}")
    scenario = re.sub(r"%([0-9A-F]{4})", lambda match: chr(int(match[1], 16)), entry[1])
    return Key(scenario, int(entry[2]), entry[3], entry[4])


def _line(key: Key) -> str:
    scenario = _ESCAPED.sub(lambda match: f"%{ord(match[0]):04X}", key.scenario)
    return f"{scenario:<44}  v{key.protocol}  {key.side}  {key.rule}"


def dumps(baseline: Baseline) -> str:
    def commented(owner: Key | str, line: str) -> list[str]:
        return baseline.comments.get(owner, Comments()).around(line)

    lines = [*commented("format", f"format = {FORMAT}"), *commented("catalogue", f"catalogue = {baseline.catalogue}")]
    for section in SECTIONS:
        lines += ["", *commented(section, f"[{section}]")]
        for key in sorted(key for key, listed in baseline.entries.items() if listed == section):
            lines += commented(key, _line(key))
    return "\n".join([*lines, *([""] if baseline.closing else []), *baseline.closing, ""])


def apply(baseline: Baseline, run: Run) -> None:
    """Mark each check with what the baseline says of it."""
    for result, check in run.checks():
        check.baseline = _standing(baseline, result, check)


def _standing(baseline: Baseline, result: ScenarioResult, check: Check) -> Standing | None:
    section = baseline.entries.get(result.key(check))
    if section == "flaky":
        return "flaky"
    if section is None:
        since = max(result.since, RULES[check.rule].since if check.rule in RULES else 1)
        return "later" if check.is_finding and since > baseline.catalogue else None
    if check.outcome == ("violated" if section == "fail" else "inconclusive"):
        return "known"
    if section == "inconclusive" and "inconclusive" in check.repeats:
        return None
    return "stale" if check.outcome == "passed" or (check.outcome, check.severity) == ("violated", "warning") else None


def unseen(baseline: Baseline, run: Run) -> Iterator[Key]:
    """The entries whose scenario ran without their rule arising. That proves no fix, so they are not stale."""
    ran = {(result.name, result.protocol) for result in run.results}
    judged = {result.key(check) for result, check in run.checks() if check.outcome != "not_applicable"}
    return (
        key for key, section in baseline.entries.items() if key[:2] in ran and key not in judged and section != "flaky"
    )


def update(baseline: Baseline, run: Run) -> None:
    """List what this run found. What it did not judge, and what is listed as flaky, stays as it is."""
    for result, check in run.checks():
        key = result.key(check)
        listed = baseline.entries.get(key)
        if listed == "flaky":
            continue
        if section := _section(check, listed):
            baseline.entries[key] = section
        elif listed:
            del baseline.entries[key]
            comments = baseline.comments.pop(key, Comments())
            if comments != Comments():
                baseline.closing += comments.around(f"# no longer listed: {' '.join(_line(key).split())}")
    if not run.selection and (run.shard is None or run.shard[1] == 1):
        # After part of the catalogue, newer checks in the rest of it must go on being only warnings.
        baseline.catalogue = max(baseline.catalogue, run.catalogue)


def _section(check: Check, listed: str | None) -> str | None:
    violated = check.outcome == "violated" and (check.severity == "error" or listed == "fail")
    if not violated and "inconclusive" not in (check.outcome, *check.repeats):
        return None
    if check.times < len(check.repeats):
        return "flaky"
    return "fail" if violated else "inconclusive"
