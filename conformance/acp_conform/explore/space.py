"""What the explorer needs to know of a side: `agent` and `client` each provide it."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from hypothesis.strategies import SearchStrategy

from ..drivers.target import AnyTarget
from ..history import History
from .cases import Case, Outline


class Point(NamedTuple):
    """One case of the sweep."""

    name: str
    case: Case
    proves: str | None = None
    """The ability that the subject has if this case runs to its end."""


class Space(Protocol):
    @property
    def TURN(self) -> type[Outline]: ...

    @property
    def MAIN_RULE(self) -> str:
        """The rule that is left undecided when the sweep falls short."""

    @property
    def ABILITIES(self) -> Mapping[str, str]:
        """What a case may need of the subject, and the words for its absence."""

    def abilities(self, target: AnyTarget) -> set[str]:
        """Those that the warm-up or the profile shows. Raises `ConformError` if there is nothing to explore."""

    def needs(self, case: Case) -> set[str]: ...

    def points(self) -> Sequence[Point]: ...

    def cases(self, abilities: frozenset[str]) -> SearchStrategy[Case]:
        """Tidy cases that need no more than this."""

    def features(self, case: Case) -> set[Hashable]:
        """The situations in a case. The search favours those that it has seldom met."""

    def tidy(self, case: Case) -> Case:
        """The nearest case in which the harness behaves as a conforming peer, and no field is idle."""

    def join(self, first: Case, second: Case) -> Case | None:
        """One case for two that a process served in a row, if the side has such a thing."""

    def render(self, case: Case) -> dict[str, Any]:
        """The keys of its scenario, with a title."""

    def unfinished(self, history: History) -> str | None:
        """Why a case did not run to its end, where the driver left that for the rules to explain."""
