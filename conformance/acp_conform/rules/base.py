"""What a rule is. A rule is a pure function that yields one finding for each time its situation arose.

Of all that it yields, each violated cause is reported. With none, the first of these decides: an inconclusive, a
pass, a not-applicable, and the rule's `otherwise`. A scenario that did not promise the rule reports only a pass.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, TypedDict, TypeVar, Unpack

from ..history import At, History
from ..history.client.view import ClientView
from ..protocol import cause_word as cause_word
from ..trace import Side

Basis = Literal["must", "should", "practice"]
Severity = Literal["error", "warning", "off"]
Harm = Literal["unsafe", "broken", "misleading", "other", "cosmetic"]
"""What the subject's user would suffer, worst first. It decides how findings are shown, never a verdict.

`unsafe`: something is done or disclosed that the user did not allow, or work is damaged. `broken`: the session hangs
or is lost. `misleading`: the user or the model is told something untrue, or is not told. `cosmetic`: all works.
"""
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
    An inconclusive may name one too, by which catalogue.toml dates it.
    """
    minor: bool = False
    """A violation that is never more than a warning."""
    basis: Bases | None = None
    """That of the sentence which was broken, if it is not the rule's own. Likewise `source`."""
    source: Sources | None = None
    unstable: bool = False
    """Whether it rests only on the unstable schema or a draft."""


class Standing(TypedDict, total=False):
    """The fields of `Finding` that say what a violation rests on, and how hard it fails."""

    minor: bool
    basis: Bases
    source: Sources
    unstable: bool


Findings = Iterator[Finding]
"""What a rule yields."""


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


def violated_if(wrong: object, message: str, *evidence: At | None, cause: str, **standing: Unpack[Standing]) -> Finding:
    """A violation or else a pass."""
    return violated(message, *evidence, cause=cause, **standing) if wrong else passed("", *evidence)


def discouraged(message: str, *evidence: At | None, cause: str, source: Sources | None = None) -> Finding:
    """A broken SHOULD, which only warns, in a rule that is otherwise about a MUST."""
    return Finding("violated", message, _lines(evidence), cause, minor=True, basis="should", source=source)


def unproven(message: str, *evidence: At | None, cause: str = "") -> Finding:
    """The trace cannot decide. Say why, and what to change."""
    return Finding("inconclusive", message, _lines(evidence), cause)


def inapplicable(message: str) -> Finding:
    """The subject lacks an optional feature, or its profile cannot observe this."""
    return Finding("not_applicable", message)


def needs_model(history: History, message: str, *evidence: At | None) -> Finding:
    """The trace cannot decide, as the scripted model could. With `--no-model` the user expects that."""
    return inapplicable(message) if history.observes.model == "none" else unproven(message, *evidence)


RULES: dict[str, "Rule"] = {}
_SIDES: dict[str, tuple[Side, ...]] = {"agent": ("agent",), "client": ("client",), "both": ("agent", "client")}


@dataclass(frozen=True)
class Declaration:
    """What stands above a rule's function. Applied to that function, it registers the rule.

    The function's docstring says when the rule holds, and its folder says whom it judges. In `agent/` it takes the
    history, in `client/` its `ClientView`, and in `both/` the history and the side that is judged.
    """

    id: str
    basis: Bases
    severity: Severity | None = None
    """Unless this says otherwise, a rule whose basis is "must" is an error, and any other a warning."""
    _: KW_ONLY
    fix: str
    source: Sources
    """A page of the specification, in which `v*/` stands for the version that is judged."""
    unstable: bool = False
    needs: str = ""
    """What must happen for it to be judged, and what to change if a scenario promised that in vain.

    It completes "This needs ...". A rule that always yields something has no use for it.
    """
    partly_must: tuple[int, ...] = ()
    """The protocol versions in which one of its findings is a broken MUST, though its own basis is less."""
    otherwise: str = ""
    """Why it is not applicable if it yields nothing."""
    only_v2: bool = False
    """Whether it is not applicable to a trace of v1."""
    of_one_message: bool = False
    """Whether each violation lies within one message, so that no line which a log has lost can excuse it."""
    harm: Harm = "other"
    blocks: bool = False
    """Whether its failure means that a turn or request never took place, which leaves others nothing to judge."""
    follows_crash: bool = False
    """Whether a crash also breaks it later on. Any other finding after one is taken for a bug of its own."""
    explains_control: bool = False
    """Whether it says why a client's warm-up failed, so that its scenarios are played even then."""

    def __call__(self, function: Callable[..., Iterable[Finding]]) -> "Rule":
        if self.id in RULES:
            raise ValueError(f"the rule {self.id} is declared twice, the second time in {function.__module__}")
        severity = self.severity or ("error" if self.basis == "must" else "warning")
        declared = vars(replace(self, severity=severity))
        side = function.__module__.split(".")[2]
        holds = " ".join((function.__doc__ or "").split())
        check = {
            "agent": lambda history, _: function(history),
            "client": lambda history, _: function(history.derived(ClientView)),
        }.get(side, function)
        file = function.__module__.replace(".", "/") + ".py"
        RULES[self.id] = Rule(**declared, sides=_SIDES[side], holds=holds, check=check, file=file)
        return RULES[self.id]


rule = Declaration
essential_rule = partial(rule, basis="practice", severity="error")
"""For what the specification does not demand, but users cannot do without."""
v2_must = partial(rule, basis="must", only_v2=True)


@dataclass(frozen=True, kw_only=True)
class Rule(Declaration):
    severity: Severity
    sides: tuple[Side, ...]
    holds: str
    check: Callable[[History, Side], Iterable[Finding]]
    file: str
    """Where its code is, inside the package."""

    def can_break_must(self, protocol: int) -> bool:
        return self.grounds(protocol).basis == "must" or protocol in self.partly_must

    def grounds(self, protocol: int, finding: Finding | None = None) -> Grounds:
        basis = _in_version(finding.basis if finding and finding.basis else self.basis, protocol)
        source = _in_version(finding.source if finding and finding.source else self.source, protocol)
        url = source if source.startswith("https://") else f"{SPEC}/{source.replace('v*/', f'v{protocol}/')}"
        return Grounds(basis, url, self.unstable or bool(finding and finding.unstable))


def _in_version(value: _T | tuple[_T, _T], protocol: int) -> _T:
    return value[protocol >= 2] if isinstance(value, tuple) else value
