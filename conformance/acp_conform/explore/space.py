"""What can be played against a side: a table of moves, each with its precondition on the state of a session.

A case is a list of the moves' names, with `+` before those of a second session. Any list makes sense once it is
`tidy`, which drops each move whose precondition fails. So a case is shrunk by deleting moves.

The tables are agent.yaml and client.yaml. In a step, `$s` stands for the session's name where there are two.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from hypothesis import strategies as st

from .. import files
from ..trace import Side

Case = tuple[str, ...]
SECOND = "+"


@dataclass(frozen=True)
class Move:
    name: str = ""
    when: Sequence[str] = ()
    """The states in which it can be made. Several moves of one name differ in this."""
    then: str | None = None
    steps: Sequence[Any] = ()
    script: Sequence[Any] = ()
    """What it adds to the model's or the mock's side of the open turn. `next` begins a round, or a mock's turn."""
    prompt: Mapping[str, Any] = field(default_factory=dict)
    """What it adds to the open turn's prompt."""
    needs: Sequence[str] = ()
    alone: bool = False
    """Whether the other session must have no turn open."""
    weight: int = 1
    says: str = ""
    simpler: str | None = None
    """The move that does nearly the same with less."""


class Point(NamedTuple):
    """One case of the sweep."""

    name: str
    case: Case
    proves: str | None
    """The ability that the subject has if this case runs to its end."""


class Made(NamedTuple):
    session: str
    state: str
    move: Move


class Space:
    def __init__(self, side: Side) -> None:
        table = files.load_yaml(Path(__file__).with_name(f"{side}.yaml"))
        self.side, self.main_rule, self.most_moves = side, table["main_rule"], table["most_moves"]
        self.abilities: dict[str, str] = table["abilities"]
        """What a case may need of the subject, and the words for its absence."""
        self.moves = [Move(**move) for move in table["moves"]]
        self.points = [
            Point(name, (*case.split(),), table["proves"].get(name)) for name, case in table["sweep"].items()
        ]
        self.epilogue = Move(**table["epilogue"])
        """A plain turn after each case, since many faults show only then."""
        self._rest: dict[str, str] = table["rest"]
        """For each state with an open turn, a move that leads towards its end."""
        self._drafting = table.get("drafting", ())
        """The states in which nothing holds a turn, so that the other session has to wait."""
        self._exclusive = table.get("exclusive", ())
        """Those at a tool. An agent may keep one queue for the commands of all its sessions."""
        self._simpler = {move.name: move.simpler for move in self.moves if move.simpler}

    def legal(self, states: Mapping[str, str], session: str) -> Iterator[Move]:
        other = states.get("" if session else SECOND)
        for move in self.moves if other not in self._drafting else ():
            clashes = ("tools" in move.needs and other in self._exclusive) or (move.alone and other in self._rest)
            if states.get(session, "none") in move.when and not clashes:
                yield move

    def walk(self, case: Case, to_rest: bool = False) -> list[Made]:
        """The moves that can be made, and with `to_rest` those that then end each open turn."""
        states: dict[str, str] = {}
        made: list[Made] = []

        def make(session: str, name: str) -> bool:
            if move := next((move for move in self.legal(states, session) if move.name == name), None):
                made.append(Made(session, states.get(session, "none"), move))
                states[session] = move.then or made[-1].state
            return move is not None

        for word in case:
            make(SECOND * word.startswith(SECOND), word.removeprefix(SECOND))
        while to_rest and any(make(each, self._rest.get(states[each], "")) for each in reversed(states)):
            pass
        return made

    def tidy(self, case: Case) -> Case:
        made = self.walk(case)
        return tuple(SECOND * (each.session != made[0].session) + each.move.name for each in made)

    def join(self, first: Case, second: Case) -> Case:
        """One case for two that a process served in a row."""
        return self.tidy((*(each.session + each.move.name for each in self.walk(first, to_rest=True)), *second))

    def needs(self, case: Case) -> set[str]:
        made = self.walk(case, to_rest=True)
        return {need for each in made for need in each.move.needs} | {"concurrent" for each in made if each.session}

    def cases(self, abilities: frozenset[str]) -> st.SearchStrategy[Case]:
        """Tidy ones that need no more than this."""

        @st.composite
        def draw_case(draw: st.DrawFn) -> Case:
            states: dict[str, str] = {}
            words: list[str] = []
            sessions = ["", "", SECOND] if "concurrent" in abilities else [""]
            for _ in range(draw(st.integers(self.most_moves // 3, self.most_moves))):
                moves = ((session, move) for session in sessions for move in self.legal(states, session))
                if able := [one for one in moves if abilities.issuperset(one[1].needs) for _ in range(one[1].weight)]:
                    session, move = draw(st.sampled_from(able))
                    states[session] = move.then or states[session]
                    words.append(session + move.name)
            return self.tidy(tuple(words))

        return draw_case()

    def features(self, case: Case) -> set[Hashable]:
        """Which move meets which state, and which endings follow or overlap each other."""
        made = self.walk(case, to_rest=True)
        endings = [each for each in made if each.move.then == "idle"]
        pairs = {
            (one.move.name, other.move.name, one.session == other.session) for one, other in combinations(endings, 2)
        }
        return {*((each.state, each.move.name) for each in made), *pairs}

    def reductions(self, case: Case) -> Iterator[Case]:
        """The cases that are one cut away. They may need tidying."""
        for start, end in combinations(range(len(case) + 1), 2):
            yield case[:start] + case[end:]
        yield from (tuple(word for word in case if word.startswith(SECOND) == second) for second in (False, True))
        yield tuple(word.removeprefix(SECOND) for word in case)
        for at, word in enumerate(case):
            yield from ((*case[:at], simpler, *case[at + 1 :]) for simpler in self._simpler_words(word))

    def smaller(self, case: Case) -> list[Case]:
        """Its tidied reductions, the smallest first."""
        cuts = dict.fromkeys(map(self.tidy, self.reductions(case)))
        return sorted((cut for cut in cuts if cut and self.size(cut) < self.size(case)), key=self.size)

    def _simpler_words(self, word: str) -> list[str]:
        simpler = self._simpler.get(word.removeprefix(SECOND))
        return [simpler := SECOND * word.startswith(SECOND) + simpler, *self._simpler_words(simpler)] if simpler else []

    def size(self, case: Case) -> int:
        return sum(3 + word.startswith(SECOND) + len(self._simpler_words(word)) for word in case)

    def contains(self, case: Case, part: Case) -> bool:
        """Whether cuts could turn the case into the part. If both break a rule alike, nothing suggests two causes."""

        def holds(words: Iterator[str]) -> bool:
            return all(any(wanted in (word, *self._simpler_words(word)) for word in words) for wanted in part)

        swapped = (word.removeprefix(SECOND) if word.startswith(SECOND) else SECOND + word for word in case)
        return holds(iter(case)) or holds(swapped)
