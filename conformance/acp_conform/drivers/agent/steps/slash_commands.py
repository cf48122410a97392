"""The step that runs one of the agent's own slash commands."""

from ....scenario import agent_steps as steps
from ..case import Case, NotApplicable
from .prompt import prompt
from .registry import performs
from .turn_end import finish_turn

LIST_WAIT = 2.0
NAMES = {
    "local": ("status", "context", "about", "help", "session", "stats", "cost"),
    "compact": ("compact", "compress"),
}
"""The protocol does not say what a command does, so only those with a plainly harmless name are run."""


@performs(steps.Command)
async def command(case: Case, step: steps.Command) -> None:
    case.require_stdin()
    id = await case.session()
    sessions, recorder = case.process.connection.sessions, case.recorder

    def listed() -> list[str]:
        return [name for name in NAMES[step.purpose] if id in sessions and name in sessions[id].panels.command_names]

    if not await recorder.until(listed, LIST_WAIT):
        raise NotApplicable(f"The agent lists none of the commands {', '.join(NAMES[step.purpose])}.")
    await prompt(case, steps.Prompt(text=f"/{listed()[0]}"))
    await finish_turn(case, case.prompted())
