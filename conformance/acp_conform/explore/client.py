"""What to try on a client: the points of the sweep, and the cases of the search."""

from collections.abc import Hashable
from dataclasses import replace

from hypothesis import strategies as st

from ..drivers.target import ClientTarget
from ..errors import ConformError
from ..history import History
from .cases import Case
from .client_steps import render
from .client_turns import ABILITIES, ANSWERED, Turn, needs, tidy
from .generate import weighted
from .space import Point

__all__ = ["ABILITIES", "needs", "render", "tidy"]

TURN = Turn
MAIN_RULE = "client.cancel-sent"
MAX_TURNS = 3

_RICH_TURN = {
    "reasoning": "thought",
    "text": "text",
    "first-call": "tool",
    "second-call": "tool",
    "permission": "allowed",
    "first-result": "done",
    "second-result": "done",
    "second-text": "text",
}
"""Its events, each under the name of the boundary that follows it."""
_LATE = {"a-permission-request": Turn(late=("ask",)), "a-whole-answer": Turn(ending="overrun")}


def points() -> list[Point]:
    words = tuple(_RICH_TURN.values())
    boundaries = {f"after-{name}": words[:index] for index, name in enumerate(["prompt", *_RICH_TURN])}
    asking = {"at-permission": (*words[: words.index("allowed")], "ask")}
    turns = {f"cancel-{name}": Turn(output, "cancel") for name, output in (boundaries | asking).items()}
    for name, output in {"after-second-call": boundaries["after-second-call"], **asking}.items():
        turns |= {f"cancel-{name}-then-{late}": replace(t, output=output, stop="cancel") for late, t in _LATE.items()}
    turns |= {f"failure-{name}": Turn(output, ending="error") for name, output in boundaries.items()}
    turns["cancel-after-rejection"] = Turn(("rejected",), "cancel")
    proofs = {"cancel-after-permission": "allow", "cancel-after-rejection": "reject"}
    return [Point(name, (turn, Turn()), proofs.get(name)) for name, turn in turns.items()]


def abilities(target: ClientTarget) -> set[str]:
    facts, profile = target.facts, target.profile.completed()
    if not facts.can_prompt:
        raise ConformError("there is nothing to explore: in the control, the profile's prompt never reached the agent")
    shown = {
        "cancel": facts.can_stop,
        "again": facts.can_prompt_again and not profile.takes_one_prompt,
        "replace": profile.replace,
        "force_stop": profile.force_stop,
    }
    return {name for name, able in shown.items() if able}


def cases(abilities: frozenset[str]) -> st.SearchStrategy[Case]:
    def able(**weights: int) -> st.SearchStrategy[str]:
        lacking = ABILITIES.keys() - abilities
        return weighted(**{word: n for word, n in weights.items() if ANSWERED.get(word, word) not in lacking})

    output = st.lists(able(text=3, thought=1, tool=3, done=2, ask=3, allowed=1, rejected=1), max_size=4).map(tuple)
    stopped = st.builds(
        Turn,
        output=output,
        stop=able(cancel=12, none=1, replace=1, force_stop=1),
        late=st.lists(weighted(ask=4, text=3, done=2, pause=2, thought=1), max_size=3).map(tuple),
        ending=weighted(finish=6, overrun=4, disconnect=1, ignore=1),
    )
    endings = weighted(error=4, finish=2, error_text=2, max_tokens=1, refusal=1, disconnect=1)
    turns = stopped | st.builds(Turn, output=output, ending=endings)
    most = MAX_TURNS if "again" in abilities else 1
    drawn = st.lists(turns, min_size=min(2, most), max_size=most).map(lambda turns: tidy(tuple(turns)))
    return drawn.filter(lambda case: needs(case) <= abilities)


def features(case: Case) -> set[Hashable]:
    """What meets each stop from either side, and which turns follow each other."""
    found: set[Hashable] = set()
    for index, turn in enumerate(case):
        found |= {(turn.stop, turn.ending), *((word, late) for word in turn.output[-1:] for late in turn.late)}
        for later in case[index + 1 :]:
            found |= {(turn.stop, "then", later.stop, later.ending), (turn.stop, turn.ending, "then", later.stop)}
    return found


def join(first: Case, second: Case) -> None:
    """A client never serves two cases."""


def unfinished(history: History) -> str | None:
    return None if history.turns else "No prompt reached the agent."
