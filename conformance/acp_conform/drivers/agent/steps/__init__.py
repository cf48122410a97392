"""Carries out the steps that scenario/agent_steps.py and agent_waits.py declare, one `@performs` function for each."""

import importlib
import pkgutil

from ....scenario.agent_steps import AgentStep
from ..case import Case
from .registry import PERFORMERS

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")


async def perform(case: Case, step: AgentStep) -> None:
    if case.agent.process is None and not step.LAUNCHES:
        await case.start()
    try:
        await PERFORMERS[type(step)](case, step)
    finally:
        if step.spoils:
            case.spoiled.add(step.spoils)
