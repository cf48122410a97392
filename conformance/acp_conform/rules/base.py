"""What a rule is. A rule is a pure function that yields one finding for each time its situation arose."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict, TypeVar, Unpack

from ..history import At, History
from ..protocol import cause_word as cause_word
from ..trace import Side

Basis = Literal["must", "should", "practice"]
Severity = Literal["error", "warning", "off"]
Outcome = Literal["passed", "violated", "inconclusive", "not_applicable"]

SPEC = "https://agentclientprotocol.com/protocol"
CAUSE = re.compile(r"[A-Za-z0-9_./:$\[\]-]+")


_T = TypeVar("_T", bound=str)
Bases = Basis | tuple[Basis, Basis]
Sources = str | tuple[str, str]
"""One value, or one for v1 and one for v2."""


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    message: str = ""
    """One or two sentences, free of markers, ids and times."""
    evidence: tuple[int, ...] = ()
    """Trace lines. For a violation the last is the offending one."""
    cause: str = ""
    """Which of the rule's violations this is, such as `end_turn`: one bug has one cause, in every scenario and run.

    Users' baselines list it, so it never changes once it is released. It is one word that matches `CAUSE`.
    """
    minor: bool = False
    """A violation that is never more than a warning."""
    basis: Bases | None = None
    """That of the sentence which was broken, if it is not the rule's own. Likewise `source`."""
    source: Sources | None = None
    unstable: bool = False
    """Whether it rests only on the unstable schema or a draft."""
    since: int = 1
    """The catalogue from which this is found, or is as severe as it is. An older baseline only warns about it."""
    must_since: int = 1
    """The catalogue from which it counts as a broken MUST, and so fails under `--spec-only`."""


class Standing(TypedDict, total=False):
    """The fields of `Finding` that say what a violation rests on, and how hard it fails."""

    minor: bool
    basis: Bases
    source: Sources
    unstable: bool
    since: int
    must_since: int


class About(Standing):
    """With the cause, for a function that passes them all on to `violated`."""

    cause: str


class Grounds(NamedTuple):
    """What a finding rests on, in one version of the protocol."""

    basis: Basis
    url: str
    unstable: bool


def _lines(places: Iterable[At | None]) -> tuple[int, ...]:
    return tuple(place.line for place in places if place)


def passed(message: str = "", *evidence: At | None) -> Finding:
    """The situation arose, and the subject did right."""
    return Finding("passed", message, _lines(evidence))


def violated(message: str, *evidence: At | None, cause: str, **standing: Unpack[Standing]) -> Finding:
    """The trace proves a violation. Give the offending place last."""
    return Finding("violated", message, _lines(evidence), cause, **standing)


def unproven(message: str, *evidence: At | None, since: int = 1) -> Finding:
    """The trace cannot decide. Say why, and what to change."""
    return Finding("inconclusive", message, _lines(evidence), since=since)


def inapplicable(message: str) -> Finding:
    """The subject lacks an optional feature, or its profile cannot observe this."""
    return Finding("not_applicable", message)


def needs_model(history: History, message: str, *evidence: At | None, since: int = 1) -> Finding:
    """The trace cannot decide, as the scripted model could. With `--no-model` the user expects that."""
    return inapplicable(message) if history.observes.model == "none" else unproven(message, *evidence, since=since)


@dataclass(frozen=True)
class Rule:
    id: str
    sides: tuple[Side, ...]
    basis: Bases
    severity: Severity
    holds: str
    fix: str
    source: Sources
    check: Callable[[History, Side], Iterable[Finding]]
    unstable: bool = False
    since: int = 1
    """The catalogue version that added it."""
    needs: str = ""
    """What must happen for it to be judged, and what to change if a scenario promised that in vain.

    It completes "This needs ...". A rule that always yields something has no use for it.
    """
    partly_must: tuple[int, ...] = ()
    """The protocol versions in which one of its findings is a broken MUST, though its own basis is less."""

    def can_break_must(self, protocol: int) -> bool:
        return self.grounds(protocol).basis == "must" or protocol in self.partly_must

    def grounds(self, protocol: int, finding: Finding | None = None) -> Grounds:
        basis = _in_version(finding.basis if finding and finding.basis else self.basis, protocol)
        source = _in_version(finding.source if finding and finding.source else self.source, protocol)
        url = source if source.startswith("https://") else f"{SPEC}/{source.replace('v*/', f'v{protocol}/')}"
        return Grounds(basis, url, self.unstable or bool(finding and finding.unstable))


def _in_version(value: _T | tuple[_T, _T], protocol: int) -> _T:
    return value[protocol >= 2] if isinstance(value, tuple) else value


RULES: dict[str, Rule] = {}
_SIDES: dict[str, tuple[Side, ...]] = {"agent": ("agent",), "client": ("client",), "both": ("agent", "client")}


def rule(
    id: str,
    basis: Bases,
    severity: Severity,
    *,
    fix: str,
    source: Sources,
    needs: str = "",
    partly_must: tuple[int, ...] = (),
    unstable: bool = False,
    since: int = 1,
) -> Callable[[Callable[..., Iterable[Finding]]], Rule]:
    """Register a rule. Its docstring says when it holds; `source` is a page of the specification, in which
    `v*/` stands for the version that is judged.

    Its folder says whom it judges. The function takes the history and, in `both/`, also the side that is judged.
    """

    def register(function: Callable[..., Iterable[Finding]]) -> Rule:
        if id in RULES:
            raise ValueError(f"the rule {id} is declared twice, the second time in {function.__module__}")
        side = function.__module__.split(".")[2]
        holds = " ".join((function.__doc__ or "").split())
        check = function if side == "both" else lambda history, _: function(history)
        RULES[id] = Rule(
            id, _SIDES[side], basis, severity, holds, fix, source, check, unstable, since, needs, partly_must
        )
        return RULES[id]

    return register
