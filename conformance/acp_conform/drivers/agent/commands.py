"""The step that runs one of the agent's own slash commands."""

from ...history.model import QUIET_WINDOW
from ...history.sessions import commands_of
from ..recorder import CaseStopped
from .case import Case

LIST_WAIT = 2.0
NAMES = {
    "local": ("status", "context", "about", "help", "session", "stats", "cost"),
    "compact": ("compact", "compress"),
}
"""What a command does is told only in words, so none is run but these, whose names say that they are harmless."""


async def run(case: Case, purpose: str) -> None:
    case.require_stdin()
    id = await case.session(None)
    sessions, recorder = case.link.connection.sessions, case.recorder

    def listed() -> list[str]:
        return [name for name in NAMES[purpose] if id in sessions and name in commands_of(sessions[id])]

    if not await recorder.until(listed, LIST_WAIT):
        raise CaseStopped("not_applicable", f"The agent lists none of the commands {', '.join(NAMES[purpose])}.")
    case.link.request("session/prompt", {"sessionId": id, "prompt": [{"type": "text", "text": f"/{listed()[0]}"}]})
    turn = case.history.turns[-1]
    await recorder.until(lambda: turn.end or case.link.gone, case.settings.timeout)
    if turn.end is None:
        case.reusable = False
        raise case.unmet("The agent's command did not come to an end.")
    await recorder.watch(QUIET_WINDOW)
