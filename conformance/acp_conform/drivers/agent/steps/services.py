"""The steps that concern the files and terminals which the harness serves."""

from ....scenario import agent_steps as steps
from ....scenario import agent_waits as waits
from ..case import Case, NotApplicable
from .registry import performs


@performs(steps.Serve)
async def serve(case: Case, step: steps.Serve) -> None:
    case.services.failing = step.how == "errors"


@performs(steps.Uses)
async def uses(case: Case, step: steps.Uses) -> None:
    if not any(call.method.startswith(f"{step.service}/") for call in case.process.connection.calls):
        what = "file system" if step.service == "fs" else "terminals"
        raise NotApplicable(f"The agent did not use the client's {what}.")


@performs(waits.TerminalsReleased)
async def terminals_released(case: Case, _: waits.TerminalsReleased) -> None:
    await case.until(lambda: not case.services.open, case.grace, "terminals_released")
