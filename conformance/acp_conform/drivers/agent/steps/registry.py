"""Ties each type of step to the function that carries it out."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from ....scenario.agent_steps import AgentStep
from ..case import Case

_S = TypeVar("_S", bound=AgentStep)
Performer = Callable[[Case, _S], Awaitable[None]]
PERFORMERS: dict[type[AgentStep], Performer[Any]] = {}


def performs(step: type[_S]) -> Callable[[Performer[_S]], Performer[_S]]:
    return lambda function: PERFORMERS.setdefault(step, function)
