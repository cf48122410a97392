"""Carries out the steps that scenario/agent_steps.py and agent_waits.py declare, one `@performs` function for each."""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from ....history.capabilities import supports
from ....scenario.agent_steps import AgentStep
from ..case import Case, Refused

_S = TypeVar("_S", bound=AgentStep)
Performer = Callable[[Case, _S], Awaitable[None]]
PERFORMERS: dict[type[AgentStep], Performer[Any]] = {}


def performs(step: type[_S]) -> Callable[[Performer[_S]], Performer[_S]]:
    return lambda function: PERFORMERS.setdefault(step, function)


async def perform(case: Case, step: AgentStep) -> None:
    if case.agent.process is None and not step.LAUNCHES:
        await case.start()
    if step.optional and not all(supports(case.process.initialize_result, need) for need in step.needs):
        return
    try:
        await PERFORMERS[type(step)](case, step)
    except Refused:
        if not step.optional:
            raise
    finally:
        if step.spoils:
            case.spoiled.add(step.spoils)


for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
