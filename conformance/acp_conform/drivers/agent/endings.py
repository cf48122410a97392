"""Waits for the end of a turn or of the process, and watches what the agent does just after."""

from ...history import Turn
from ...history.model import QUIET_WINDOW
from ..process import argv_of
from ..recorder import CaseStopped
from .case import BARRIER, Case, Played

GRACE = 4.0
"""How long a request, a command or a child process may outlive what it belonged to."""
BARRIER_WAIT = 2.0
ENDLESS_WAIT = 3.0
"""How long a turn is given when the warm-up's turn never ended either."""


async def turn_end(case: Case, played: Played) -> None:
    if played.settled:
        return
    turn = played.turn
    await (_await_stop if turn.cancel else _await_finish)(case, played)
    if turn.end is None:
        if not turn.cancel and not case.link.gone and _running(turn) and any(e.failed for e in turn.exchanges):
            raise CaseStopped("not_applicable", "After a provider failure the agent waits for its command.")
        raise CaseStopped
    played.settled = True
    if turn.cancel:
        await _after_cancel(case, played)
    else:
        await case.recorder.until(lambda: not _reply_owed(case, turn) or case.link.gone, case.settings.stop_wait)
        await _watch_after(case, turn, QUIET_WINDOW)
        played.script.stop_holding()


async def _await_finish(case: Case, played: Played) -> None:
    """`--timeout` starts afresh with each round of the script, so a long script cannot use it up."""
    turn = played.turn
    seconds = case.settings.timeout if case.facts.get("finishes", True) or case.scripted else ENDLESS_WAIT

    def progress() -> int:
        return min(len(turn.exchanges), len(played.script.rounds) + 1)

    async def advances(before: int) -> bool:
        def moved() -> object:
            return turn.end or case.link.gone or progress() > before

        return await case.recorder.until(moved, seconds, "turn_end", turn=turn.marker)

    while not turn.end and not case.link.gone and await advances(progress()):
        pass


async def _await_stop(case: Case, played: Played) -> None:
    turn, recorder = played.turn, case.recorder
    assert turn.cancel

    def over() -> object:
        return turn.end or case.link.gone

    left = case.settings.stop_wait - (recorder.now() - turn.cancel.at.t)
    if await recorder.until(over, max(left, 0.0), "stop", turn=turn.marker) or not case.scripted:
        return
    # Slow or wrong? Prove that the agent has read the cancel, and only then let the turn finish.
    barrier = case.link.request(BARRIER, {})
    await recorder.until(lambda: barrier.answer or over(), BARRIER_WAIT)
    if not over():
        played.script.stop_holding()
        await recorder.until(over, min(case.settings.stop_wait, GRACE))


async def _after_cancel(case: Case, played: Played) -> None:
    turn, recorder = played.turn, case.recorder
    await _watch_after(case, turn, QUIET_WINDOW + min(played.backoff, GRACE))

    def requests() -> bool:
        return any(not (exchange.done or exchange.hangup) for exchange in turn.exchanges)

    grace = min(case.settings.stop_wait, GRACE)
    await recorder.until(lambda: not requests() and not _running(turn), grace, "clean_up", turn=turn.marker)
    # A real provider would have answered by now, and the next turn must not wait on the harness.
    was_open = requests()
    played.script.stop_holding()
    if was_open:
        await recorder.watch(QUIET_WINDOW)


def _running(turn: Turn) -> bool:
    return any(command.running for command in turn.commands)


async def _watch_after(case: Case, turn: Turn, seconds: float) -> None:
    assert turn.end
    await case.recorder.watch(max(0.0, turn.end.at.t + seconds - case.recorder.now()))


def _reply_owed(case: Case, turn: Turn) -> bool:
    """Whether the turn has ended normally with the model's last reply not yet shown."""
    if not case.scripted or not turn.exchanges or not turn.end or turn.end.stop_reason != "end_turn":
        return False
    last = turn.exchanges[-1]
    # Where prompts overlap, nothing on the wire says whose text is whose.
    shown = "".join(other.text for other in turn.session.turns) if turn.overlapped else turn.text
    return last.outcome == "stop" and any(marker not in shown for marker in last.texts[-1:])


async def process_exit(case: Case) -> None:
    link, recorder = case.link, case.recorder
    if not await recorder.until(link.tree.exited.is_set, case.settings.stop_wait, "exit", conn=link.number):
        return
    await recorder.until(lambda: not link.tree.members(), GRACE, "children", conn=link.number)
    link.note("process", event="survivors", processes=[" ".join(argv_of(p))[:200] for p in link.tree.members()])
