"""The step that runs one of the agent's own slash commands."""

from ....history.model import QUIET_WINDOW
from ....scenario import agent_steps as steps
from ..case import Case, NotApplicable
from .registry import performs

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
    case.process.request("session/prompt", {"sessionId": id, "prompt": [{"type": "text", "text": f"/{listed()[0]}"}]})
    turn = case.history.turns[-1]
    await case.until(lambda: turn.end, case.settings.timeout)
    if turn.end is None:
        case.spoiled.add("process")
        raise case.unmet("The agent's command did not come to an end.", "If it is only slow, raise --timeout.")
    await recorder.watch(QUIET_WINDOW)
