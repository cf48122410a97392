"""The steps for work that goes on beside a turn: a background command, and a subagent."""

from ...history.model import QUIET_WINDOW
from ...history.updates import kept_updates
from ..recorder import CaseStopped
from .case import Case
from .endings import GRACE

LIST_WAIT = 1.5
"""How long the command runs on after its turn, and how long the agent is watched once it has reported the end."""


async def finish_background(case: Case, _: object) -> None:
    """End the turn's background command, and give the model a marked reply for whatever the agent then asks it."""
    turn, recorder, router = case.played().turn, case.recorder, case.agent.router
    command = next((command for command in turn.commands if command.kind == "background"), None)
    if command is None:
        raise CaseStopped("not_applicable", "The agent's shell tool has no way to leave a command running.")
    case.reusable = False
    await recorder.watch(LIST_WAIT)
    if not command.started or command.ended:
        raise CaseStopped("not_applicable", "The agent did not keep the command running after its turn.")
    word = case.lookout.plant("follow-up", turn=turn.marker)
    router.probe = lambda *_: f"{word} follows from the command's end."
    case.shell.finish_background()

    def followed_up() -> bool:
        session = turn.session
        shown = any(word in update.text for update in (*session.stray, *turn.updates))
        return shown and kept_updates(session, "state_update")[-1]["state"] == "idle"

    await recorder.until(lambda: followed_up() or case.link.gone, GRACE)
    await recorder.watch(LIST_WAIT)


async def subagent(case: Case) -> None:
    """A subagent may outlast the turn that began it."""
    if not case.children:
        raise CaseStopped("not_applicable", "The agent offers the model no tool that starts a subagent.")
    done = await case.recorder.until(lambda: all(child.finished for child in case.children) or case.link.gone, GRACE)
    case.reusable = case.reusable and done
    await case.recorder.watch(2 * QUIET_WINDOW)
