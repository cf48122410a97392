"""Carries out the steps that scenario/agent_steps.py declares.

Each has one function in these modules, which is found by its name: `do_cancel` for the step `cancel`, and
`wait_for_turn_end` for the step `wait: turn_end`.
"""

from ....history.capabilities import supports
from ....scenario.agent_steps import AgentStep, Wait
from ..case import Case, Refused
from . import advertised, background, handshake, mcp, prompt, sessions, settings, turn_end, waits, wire

PERFORMERS = {
    name: function
    for module in (advertised, background, handshake, mcp, prompt, sessions, settings, turn_end, waits, wire)
    for name, function in vars(module).items()
    if name.startswith(("do_", "wait_for_"))
}


async def perform(case: Case, step: AgentStep) -> None:
    if case.agent.process is None and not step.LAUNCHES:
        await case.start()
    if step.optional and not all(supports(case.process.initialize_result, need) for need in step.needs):
        return
    try:
        await PERFORMERS[f"wait_for_{step.event}" if isinstance(step, Wait) else f"do_{step.NAME}"](case, step)
    except Refused:
        if not step.optional:
            raise
    finally:
        if step.spoils:
            case.spoiled.add(step.spoils)
