"""What a rule is. A rule is a pure function that yields one finding for each time its situation arose."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from ..history import At, History
from ..trace import Side

Basis = Literal["must", "should", "practice"]
Severity = Literal["error", "warning", "off"]
Outcome = Literal["passed", "violated", "inconclusive", "not_applicable"]

SPEC = "https://agentclientprotocol.com/protocol"


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    message: str = ""
    """One or two sentences, free of markers, ids and times, so that one cause reads the same in every scenario."""
    evidence: tuple[int, ...] = ()
    """Trace lines. For a violation the last is the offending one."""
    minor: bool = False
    """A violation that is never more than a warning."""


def _lines(places: Iterable[At | None]) -> tuple[int, ...]:
    return tuple(place.line for place in places if place)


def passed(message: str = "", *evidence: At | None) -> Finding:
    """The situation arose, and the subject did right."""
    return Finding("passed", message, _lines(evidence))


def violated(message: str, *evidence: At | None, minor: bool = False) -> Finding:
    """The trace proves a violation. Give the offending place last."""
    return Finding("violated", message, _lines(evidence), minor)


def unproven(message: str, *evidence: At | None) -> Finding:
    """The trace cannot decide. Say why, and what to change."""
    return Finding("inconclusive", message, _lines(evidence))


def inapplicable(message: str) -> Finding:
    """The subject lacks an optional feature, or its profile cannot observe this."""
    return Finding("not_applicable", message)


def needs_model(history: History, message: str, *evidence: At | None) -> Finding:
    """The trace cannot decide, as the scripted model could. With `--no-model` the user expects that."""
    return inapplicable(message) if history.observes.model == "none" else unproven(message, *evidence)


@dataclass(frozen=True)
class Rule:
    id: str
    sides: tuple[Side, ...]
    basis: Basis
    severity: Severity
    holds: str
    fix: str
    source: str
    check: Callable[[History, Side], Iterable[Finding]]
    basis_v2: Basis | None = None
    since: int = 1
    """The catalogue version that added it."""

    def basis_in(self, protocol: int) -> Basis:
        return self.basis_v2 if protocol >= 2 and self.basis_v2 else self.basis


RULES: dict[str, Rule] = {}
_SIDES: dict[str, tuple[Side, ...]] = {"agent": ("agent",), "client": ("client",), "both": ("agent", "client")}


def rule(
    id: str,
    basis: Basis,
    severity: Severity,
    *,
    fix: str,
    source: str,
    basis_v2: Basis | None = None,
    since: int = 1,
) -> Callable[[Callable[..., Iterable[Finding]]], Rule]:
    """Register a rule. Its docstring says when it holds; `source` is a page of the specification.

    Its folder says whom it judges. The function takes the history and, in `both/`, also the side that is judged.
    """

    def register(function: Callable[..., Iterable[Finding]]) -> Rule:
        if id in RULES:
            raise ValueError(f"the rule {id} is declared twice, the second time in {function.__module__}")
        side = function.__module__.split(".")[2]
        holds = " ".join((function.__doc__ or "").split())
        check = function if side == "both" else lambda history, _: function(history)
        url = source if source.startswith("https://") else f"{SPEC}/{source}"
        RULES[id] = Rule(id, _SIDES[side], basis, severity, holds, fix, url, check, basis_v2, since)
        return RULES[id]

    return register
