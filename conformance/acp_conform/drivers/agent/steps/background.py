"""The steps for work that goes on beside a turn: a background command, and a subagent."""

from ....history import Turn
from ....history.model import QUIET_WINDOW
from ....scenario import agent_steps as steps
from ..case import GRACE, Case, NotApplicable

LINGER = 1.5
"""How long the command runs on after its turn, and how long the agent is watched once it has reported the end."""


async def do_finish_background(case: Case, _: steps.FinishBackground) -> None:
    """While this step lasts, whatever the agent asks its model gets a reply with a tracer in it."""
    turn, router = case.prompted().turn, case.agent.router
    command = next((command for command in turn.commands if command.kind == "background"), None)
    if command is None:
        raise NotApplicable("The agent's shell tool has no way to leave a command running.")
    await case.recorder.watch(LINGER)
    if not command.started or command.ended:
        raise NotApplicable("The agent did not keep the command running after its turn.")
    word = case.tracers.plant("follow-up", turn.marker)
    with router.answering(lambda *_: f"{word} follows from the command's end."):
        case.shell.finish_background()
        await case.until(lambda: followed_up(turn, word), GRACE)
        await case.recorder.watch(LINGER)


def followed_up(turn: Turn, word: str) -> bool:
    """Whether the agent has shown the word, and is idle again as far as it reports: version 1 reports no state."""
    states = turn.session.panels.updates("state_update")
    shown = any(word in update.text for update in (*turn.session.stray, *turn.updates))
    return shown and (not states or states[-1].state == "idle")


async def wait_for_subagent(case: Case, step: steps.Wait) -> None:
    def children() -> list[bool]:
        return [child.finished for each in case.turns if step.turn in (None, each.step.turn) for child in each.children]

    if not children():
        raise NotApplicable("The agent offers the model no tool that starts a subagent.")
    if not await case.until(lambda: all(children()), GRACE):
        case.spoiled.add("process")  # a subagent is still at work
    await case.recorder.watch(2 * QUIET_WINDOW)
