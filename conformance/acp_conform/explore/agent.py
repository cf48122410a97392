"""What to try on an agent: the points of the sweep, and the cases of the search."""

from collections.abc import Hashable
from dataclasses import replace

from hypothesis import strategies as st

from ..drivers.target import AgentTarget
from ..errors import ConformError
from ..history import History
from .agent_steps import render
from .agent_turns import ABILITIES, LIMITS, Turn, needs, tidy
from .cases import Case
from .generate import weighted
from .space import Point

__all__ = ["ABILITIES", "needs", "render", "tidy"]

TURN = Turn
MAIN_RULE = "stop.cancelled"
MAX_TURNS = 5

_KINDS = {"cancel_twice": "cancel", "dropped": "finish", "ended": "finish"} | dict.fromkeys(
    (*LIMITS, "no_usage"), "finish"
)
"""Endings that mostly come to the same as another."""

_OPENING = ("thought", "text")
_FIRST_ROUND = (*_OPENING, "ok", "ok", "next")
_BOUNDARIES = {
    "after-prompt": Turn(pause="prompt"),
    "before-first-byte": Turn(),
    "in-backoff": Turn(pause="backoff"),
    "in-retry": Turn(("retry",)),
    "after-reasoning": Turn(("thought",)),
    "after-text": Turn(_OPENING),
    "inside-first-call": Turn(_OPENING, "arguments"),
    "after-first-call": Turn((*_OPENING, "ok")),
    "inside-second-call": Turn((*_OPENING, "ok"), "arguments"),
    "after-second-call": Turn((*_OPENING, "ok", "ok")),
    "at-first-permission": Turn(_OPENING, "permission", queued=True),
    "as-first-is-allowed": Turn(_OPENING, "allowed", queued=True),
    "in-first-command": Turn(_OPENING, "command", queued=True),
    "in-command-while-streaming": Turn(_OPENING, "command", streaming=True),
    "at-second-permission": Turn((*_OPENING, "ok"), "permission"),
    "as-second-is-allowed": Turn((*_OPENING, "ok"), "allowed"),
    "in-second-command": Turn((*_OPENING, "ok"), "command"),
    "before-second-round": Turn(_FIRST_ROUND),
    "after-second-reasoning": Turn((*_FIRST_ROUND, "thought")),
    "after-second-text": Turn((*_FIRST_ROUND, *_OPENING)),
}
"""Every event boundary of one rich turn, as the part of that turn which comes before it."""
_PROOFS = {
    "cancel-in-backoff": "retries",
    "cancel-in-first-command": "long_commands",
    "cancel-in-command-while-streaming": "eager",
    "cancel-at-second-permission": "asks_in_turn",
    "failure-in-first-command": "leaves_commands",
}


def points() -> list[Point]:
    turns: dict[Turn, str] = {}
    for name, turn in _BOUNDARIES.items():
        turns[replace(turn, ending="cancel")] = f"cancel-{name}"
    turns[Turn((*_FIRST_ROUND, "thought"), idle_cancel=True)] = "cancel-after-end"
    turns[Turn(("ok", "next"), ending="cancel", rejects=True)] = "cancel-after-rejection"
    for name, turn in _BOUNDARIES.items():
        [failing] = tidy((replace(turn, ending="error"),))
        if failing.pause == turn.pause:  # or else no request is open there to fail
            turns.setdefault(failing, f"failure-{name}")
    proofs = _PROOFS | {"cancel-after-rejection": "goes_on"}
    beside = Point("cancel-beside-another-session", (Turn(spans=1), Turn(ending="cancel", session=1)), "concurrent")
    return [*(Point(name, (turn, Turn()), proofs.get(name)) for turn, name in turns.items()), beside]


def abilities(target: AgentTarget) -> set[str]:
    facts = target.facts
    if facts.model != "scripted":
        why = {"none": "--no-model was given", "live": "--live was given", "unreached": "the agent never called it"}
        raise ConformError(f"explore steers a turn through the scripted model, and {why[facts.model]}")
    shown = {
        "streams": facts.streams,
        "tools": facts.tool_latency is not None,
        "asks": facts.asks_permission,
        "processes": facts.processes,
        "usage_optional": facts.usage_optional,
    }
    return {name for name, able in shown.items() if able}


def cases(abilities: frozenset[str]) -> st.SearchStrategy[Case]:
    seldom = st.sampled_from([False, False, False, False, True])
    turns = st.builds(
        Turn,
        output=st.lists(weighted(text=3, thought=3, ok=3, fail=1, next=2, retry=1), max_size=4).map(tuple),
        pause=weighted(model=10, permission=3, command=2, prompt=2, arguments=1, allowed=1, backoff=1),
        ending=weighted(
            cancel=7, finish=6, error=6, cancel_twice=2, dropped=1, ended=1, max_tokens=1, refusal=1, no_usage=1
        ),
        queued=seldom,
        streaming=seldom,
        rejects=seldom,
        session=st.sampled_from([0, 0, 1] if "concurrent" in abilities else [0]),
        spans=st.sampled_from([0, 1, 1, 2]),
        idle_cancel=seldom,
    )

    def fit(turn: Turn) -> Turn:
        """The turn, or as much of it as this agent can play."""
        bare = Turn(ending=turn.ending, session=turn.session, spans=turn.spans, idle_cancel=turn.idle_cancel)
        words = tuple(word for word in turn.output if word in _OPENING)
        options = (turn, replace(turn, rejects=False, streaming=False), replace(bare, output=words), bare)
        other = Turn(session=turn.session + 1)  # so that tidying keeps the span
        fitting = (option for option in options if needs(tidy((option, other))[:1]) - {"concurrent"} <= abilities)
        return next(fitting, replace(bare, ending="finish"))

    def finish(drawn: list[Turn]) -> Case:
        """Many faults show only in the next turn."""
        return tidy((*map(fit, drawn), Turn(session=drawn[-1].session)))

    return st.lists(turns, min_size=2, max_size=MAX_TURNS - 1).map(finish)


def features(case: Case) -> set[Hashable]:
    """Where each ending strikes, and which endings follow or overlap each other."""
    found: set[Hashable] = set()
    for index, turn in enumerate(case[:-1]):
        kind = _KINDS.get(turn.ending, turn.ending)
        found |= {(kind, turn.pause, turn.rounds[-1][-1:] == ["thought"], turn.streaming), (turn.ending, turn.rejects)}
        for distance, later in enumerate(case[index + 1 : -1]):
            how = "during" if distance < turn.spans else "after" if later.session == turn.session else "apart"
            found.add((kind, how, _KINDS.get(later.ending, later.ending)))
            found |= {("idle", how, later.pause)} if turn.idle_cancel else set()
    return found


def join(first: Case, second: Case) -> Case:
    """In the same sessions, since whether the agent takes more than one may be unknown."""
    return tidy((*first, *second))


def unfinished(history: History) -> str | None:
    return None if all(turn.end for turn in history.turns) else "A turn did not end."
