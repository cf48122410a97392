"""Dates a finding by catalogue.toml, so that no rule needs to know its own history."""

import tomllib
from fnmatch import fnmatchcase
from importlib.resources import files

from ..history import History, Turn
from ..history.client.display import outputs
from ..trace.records import ReplyDone, Status
from .base import Finding

ADDED: dict[str, dict[str, list[str]]] = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text())
CATALOGUE = max(map(int, ADDED))
"""The version of the catalogue. It is never less than the `since` of a built-in scenario."""


def _retried_for(turn: Turn) -> float:
    failures = [exchange.at.t for exchange in turn.exchanges if exchange.failed]
    return failures[-1] - failures[0] if len(failures) > 2 else 0


def _places(history: History) -> set[str]:
    """What the third word of an entry may name."""
    traits = {
        "recording": history.header.scenario is None,
        "agent-lost": any(connection.lost for connection in history.connections.values()),
        "retries-ended": any(done.ends_retries for done in history.records(ReplyDone)),
        "retried-long": any(_retried_for(turn) > 10 for turn in history.marked_turns),
        "log-or-status": history.first(Status) or outputs(history, logs=True),
    }
    return {history.header.scenario or "", f"v{history.protocol}", *(name for name, holds in traits.items() if holds)}


def found_since(rule: str, finding: Finding, history: History, as_must: bool = False) -> int:
    """The first catalogue that had this finding or, with `as_must`, that took it for a broken MUST."""
    if finding.outcome not in ("violated", "inconclusive"):
        return 1
    cause = finding.cause if finding.outcome == "violated" else f"inconclusive:{finding.cause}".rstrip(":")

    def matches(rules: str, causes: str = "*", where: str = "") -> bool:
        if not (fnmatchcase(rule, rules) and fnmatchcase(cause, causes)):
            return False
        return not where or any(fnmatchcase(place, where) for place in _places(history))

    lists = ("new_or_wider", "now_must") if as_must and finding.outcome == "violated" else ("new_or_wider",)
    entries = ((int(version), entry) for version, added in ADDED.items() for name in lists for entry in added[name])
    return max((version for version, entry in entries if matches(*entry.split())), default=1)


def mended_after(catalogue: int, rule: str, cause: str) -> bool:
    """Whether a later catalogue than this one may have withdrawn the finding."""
    later = (added for version, added in ADDED.items() if int(version) > catalogue)
    patterns = (entry for added in later for entry in added.get("mended", ()))
    return any(fnmatchcase(f"{rule} {cause}", pattern) for pattern in patterns)
