"""Cancels turns, waits for their end, and watches what the agent does just after.

A cancel races with the turn's own end, and an agent that answers `end_turn` may simply have finished first. Two
devices take the race out, so that a verdict is a proof:

- The **gate**. Just before the cancel is sent, the provider begins to hold back every reply of the turn. The turn then
  has no way to finish, so whatever ends it is the agent's answer to the cancel.
- The **barrier**. If the turn outlasts `--stop-wait`, the agent is either slow or ignoring the cancel. The harness
  sends a request for a method that no agent knows. Messages are read in order, so any answer to it, even an error,
  shows that the cancel has been read. Only then is the gate opened, to see how the agent ends the turn. With a real
  model there is no gate, so the barrier follows the cancel at once.

`history.proofs.cancel_proof` reads both from the trace.
"""

from ....history import Turn
from ....history.model import QUIET_WINDOW
from ....history.settings import strayed, works_on
from ....protocol.sentinels import BARRIER
from ....scenario import agent_steps as steps
from ....trace.records import Expected
from ....trace.requests import SIDE_TEXT
from ..case import GRACE, Case, LeftToRules, NotApplicable, PromptedTurn

BARRIER_WAIT = 2.0
ENDLESS_WAIT = 3.0
"""How long a turn is given when the warm-up's turn never ended either."""
LATE_RETRY = 4.0
"""How long an agent is watched that has answered `end_turn` to a failure which a retry would have overcome."""


def gate(case: Case, session: str) -> list[PromptedTurn]:
    """Leave the session's open turns no way to finish, and return them."""
    case.look()
    gated = case.open_turns(session)
    for prompted in gated:
        prompted.permission = "cancel"
        if case.scripted:
            prompted.script.gate()
    return gated


async def do_cancel(case: Case, step: steps.Cancel) -> None:
    """Cancel as the specification tells a client to: the notification, then `cancelled` for each permission."""
    session = await case.session(step.session)
    gated = gate(case, session)
    case.process.notify("session/cancel", {"sessionId": session})
    if not step.leave_permissions:
        for prompted in gated:
            case.answer(prompted, "cancel")
    if gated and not case.scripted:
        case.process.request(BARRIER, {})


async def wait_for_turn_end(case: Case, step: steps.Wait) -> None:
    await finish_turn(case, case.prompted(step.turn), step.seconds)


async def finish_turn(
    case: Case, prompted: PromptedTurn, seconds: float | None = None, quiet: float = QUIET_WINDOW
) -> None:
    if prompted.settled:
        return
    turn = prompted.turn
    await (_await_stop(case, prompted) if turn.cancel else _await_finish(case, prompted, seconds))
    if turn.end is None:
        if strayed(turn) and not case.process.gone:
            raise NotApplicable(
                "Under the chosen value the agent did not call the scripted provider. If that value belongs "
                "to another provider, name it in the profile's `skip_settings`."
            )
        if not turn.cancel and not case.process.gone and works_on(case.history, turn):
            raise NotApplicable("Under the chosen mode the agent works on. Name it in the profile's `skip_settings`.")
        if not turn.cancel and not case.process.gone and runs_command(turn) and any(e.failed for e in turn.exchanges):
            raise NotApplicable("After a provider failure the agent waits for its command.")
        raise LeftToRules
    prompted.settled = True
    if turn.cancel:
        await _after_cancel(case, prompted)
    else:
        # A command may keep the model's reply to itself, as a summary.
        late = case.grace if any(each.oddities for each in turn.exchanges) else case.settings.stop_wait
        patience = QUIET_WINDOW if turn.scripted.verbatim else late
        await case.until(lambda: not _reply_owed(case, turn), patience)
        if _retry_owed(prompted):
            await case.recorder.until(lambda: SIDE_TEXT in turn.text or case.process.gone, LATE_RETRY)
        await _watch_after(case, turn, quiet)
        prompted.script.stop_holding()
    for call in prompted.meanwhile:
        if not await case.process.answered(call, case.settings.timeout):
            raise LeftToRules


async def do_expect(case: Case, step: steps.Expect) -> None:
    """The expectations go into the trace first, so that a turn which never ends is judged too."""
    prompted = case.prompted(step.turn)
    for what, value in step.expectations.items():
        case.recorder.add(Expected(prompted.script.marker, what, list(value) if isinstance(value, tuple) else value))
    await finish_turn(case, prompted)


async def _await_finish(case: Case, prompted: PromptedTurn, patience: float | None) -> None:
    """`--timeout` starts afresh with each round of the script, so a long script cannot use it up. So it does with
    each retry, and is then doubled, as a back-off is. The provider puts an end to the retries."""
    turn, script = prompted.turn, prompted.script
    endless = not case.scripted and case.facts.finishes is False
    seconds = patience or (ENDLESS_WAIT if endless else case.settings.timeout)

    def progress() -> int:
        return min(len(turn.exchanges), len(script.rounds) + 1) + script.retries

    async def advances(before: int) -> bool:
        allowed = 2 * seconds if script.retries and not patience else seconds
        return await case.until(lambda: turn.end or progress() > before, allowed, "turn_end", turn.marker)

    while not turn.end and not case.process.gone and await advances(progress()):
        pass


async def _await_stop(case: Case, prompted: PromptedTurn) -> None:
    turn = prompted.turn
    assert turn.cancel
    left = case.settings.stop_wait - (case.recorder.now() - turn.cancel.at.t)
    if await case.until(lambda: turn.end, max(left, 0.0), "stop", turn.marker) or not case.scripted:
        return
    barrier = case.process.request(BARRIER, {})
    await case.until(lambda: barrier.answer or turn.end, BARRIER_WAIT)
    if not turn.end and not case.process.gone:
        prompted.script.stop_holding()
        await case.until(lambda: turn.end, case.grace)


async def _after_cancel(case: Case, prompted: PromptedTurn) -> None:
    turn, until = prompted.turn, case.recorder.until
    await _watch_after(case, turn, QUIET_WINDOW + min(prompted.backoff, GRACE))

    def open_requests() -> bool:
        return any(not (exchange.done or exchange.hangup) for exchange in turn.exchanges)

    await until(lambda: not open_requests() and not runs_command(turn), case.grace, "clean_up", turn=turn.marker)
    # A real provider would have answered by now, and the next turn must not wait on the harness.
    was_open = open_requests()
    prompted.script.stop_holding()
    if was_open:
        await case.recorder.watch(QUIET_WINDOW)


def runs_command(turn: Turn) -> bool:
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


def _retry_owed(prompted: PromptedTurn) -> bool:
    turn = prompted.turn
    rounds_left = 0 < len(turn.exchanges) < len(prompted.script.rounds)
    return bool(rounds_left and turn.exchanges[-1].failed and turn.end and turn.end.stop_reason == "end_turn")
