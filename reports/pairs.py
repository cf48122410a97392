"""Reads regressions.toml: pairs of releases, one with a reported bug and one with its fix."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acp_conform import files
from acp_conform.results.model import Check

from . import targets
from .targets import INSTALL, TEXT, Target, named, texts

FORMAT = 1
FILE = Path(__file__).with_name("regressions.toml")


@dataclass(frozen=True)
class Finding:
    rule: str
    cause: str | None = None
    """None for any cause."""

    def __str__(self) -> str:
        return f"{self.rule} ({self.cause})" if self.cause else self.rule

    def matches(self, check: Check) -> bool:
        return check.outcome == "violated" and check.rule == self.rule and self.cause in (None, check.cause)


@dataclass(frozen=True)
class Pair:
    name: str
    product: str
    buggy: Target
    fixed: Target
    report: str
    symptom: str
    scenarios: tuple[str, ...]
    """The ids of those that bring the bug's trigger about. A known miss may have none."""
    finding: Finding | None
    """None for a known miss."""
    repeat: int
    first_try: bool | None
    """Whether the catalogue told it apart when it first met it. None if the bug was known to the rules' authors."""
    not_reproduced: str | None
    """Why the reported bug does not show on the pinned release, if it does not."""


_RELEASE = INSTALL | {"properties": INSTALL["properties"] | {"options": texts("")}}
_PAIR = files.table(
    ["product", "buggy", "fixed", "report", "symptom"],
    **dict.fromkeys(("product", "profile", "buggy", "fixed", "symptom", "not_reproduced"), TEXT),
    report={"type": "string", "pattern": "^https://"},
    scenarios=texts(r"^(agent|client)/[\w/.-]+$"),
    finding=files.table(["rule"], rule=TEXT, cause=TEXT),
    repeat={"type": "integer", "minimum": 1},
    first_try={"type": "boolean"},
)


def load(path: Path = FILE) -> dict[str, Pair]:
    data = files.load_toml(path)
    files.check_format(path, data, FORMAT)
    files.validate(path, data, files.table(["release", "pair"], format={}, release=named(_RELEASE), pair=named(_PAIR)))
    return {name: _pair(path, name, entry, data["release"]) for name, entry in data["pair"].items()}


def _pair(path: Path, name: str, entry: Mapping[str, Any], releases: Mapping[str, Any]) -> Pair:
    profile = targets.profile_at(path, entry.get("profile", entry["product"]))

    def target(key: str) -> Target:
        if (wanted := entry[key]) not in releases:
            raise files.problem(path, ["pair", name, key], f"unknown{files.suggestion(wanted, releases)}")
        release = releases[wanted]
        install = targets.install_at(path, "release", wanted, release) if release.keys() - {"options"} else None
        label = wanted if Path(profile).stem == entry["product"] else f"{wanted}.{Path(profile).stem}"
        return Target(label, profile, install, tuple(release.get("options", ())), latest=False)

    if "finding" in entry and not entry.get("scenarios"):
        raise files.problem(path, ["pair", name], "a `finding` needs the `scenarios` that draw it")
    if "not_reproduced" in entry and "scenarios" in entry:
        raise files.problem(path, ["pair", name], "a pair that is `not_reproduced` has no `scenarios`")
    return Pair(
        name,
        entry["product"],
        target("buggy"),
        target("fixed"),
        entry["report"],
        entry["symptom"],
        tuple(entry.get("scenarios", ())),
        Finding(**entry["finding"]) if "finding" in entry else None,
        entry.get("repeat", 1),
        entry.get("first_try"),
        entry.get("not_reproduced"),
    )
