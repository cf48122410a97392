"""Carries out the steps that scenario/agent_steps.py and agent_waits.py declare, one `@performs` function for each."""

import importlib
import pkgutil

from ....history.capabilities import supports
from ....scenario.agent_steps import AgentStep
from ..case import Case, Refused
from ..needs import is_optional
from .registry import PERFORMERS

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")


async def perform(case: Case, step: AgentStep) -> None:
    if case.agent.process is None and not step.LAUNCHES:
        await case.start()
    if is_optional(step) and not all(supports(case.process.initialize_result, need) for need in step.needs):
        return
    try:
        await PERFORMERS[type(step)](case, step)
    except Refused:
        if not is_optional(step):
            raise
    finally:
        if step.spoils:
            case.spoiled.add(step.spoils)
