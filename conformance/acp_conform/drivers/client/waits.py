"""What a client scenario can wait for, and `settle`, which waits for the display."""

import contextlib
from functools import partial
from typing import assert_never

from ...history import Call, Turn
from ...history.client.view import ANSWER_WAIT, closed_at, unconfirmed
from ...history.model import QUIET_WINDOW
from ...scenario.client_steps import Event
from ...trace.records import Settled
from ..recorder import CaseStopped
from .actions import act, do
from .case import SELF_ANSWER, ClientCase, over

NEED_CONSENT = ("fs/write_text_file", "terminal/create")


async def wait(case: ClientCase, turn: Turn, event: Event) -> None:
    connection, until = turn.connection, case.recorder.until
    match event:
        case Event.OUTPUT:
            await _output(case, turn)
        case Event.END:
            if not await case.until(lambda: over(turn), "end"):
                raise CaseStopped(
                    "inconclusive", "The turn did not end. Check what the mock waits for, or raise --timeout."
                )
        case Event.GONE:
            await case.until(lambda: case.mock.is_gone(connection.id), "gone")
        case Event.IDLE_UPDATE:
            await case.until(lambda: case.view.mock("idle-update") or closed_at(connection), "idle_update")
        case Event.PERMISSION:
            await case.until(lambda: turn.permissions or over(turn), "permission")
        case Event.OPEN_PERMISSION:
            await wait(case, turn, Event.PERMISSION)
            await _output(case, turn)
            if await until(lambda: all(call.answer for call in turn.permissions), SELF_ANSWER):
                reason = "The client answers permission requests at once, so none is ever pending."
                raise CaseStopped("not_applicable", reason)
        case Event.ANSWERS:
            asked = [call for call in connection.calls if call.sender == "agent" and call.is_request]
            await until(lambda: all(c.answer for c in asked) or closed_at(connection), ANSWER_WAIT + 0.1, "answers")
        case Event.STOP_WAIT:
            await case.looking(lambda: over(turn), case.giving_up)
        case Event.SERVICES:
            await _services(case, turn)
        case Event.ALLOWED:
            while await case.until(lambda: turn.permissions[case.answered :] or over(turn), "end") and not over(turn):
                await act(case, "allow")
        case Event.RETIRED:
            await _retired(case)
        case _:
            assert_never(event)


async def _output(case: ClientCase, turn: Turn) -> None:
    def paused() -> object:
        return case.view.mock("waiting", turn) or over(turn)

    if not await case.until(lambda: turn.updates or paused(), "output"):
        raise CaseStopped("inconclusive", "The mock sent no output. Begin its turn with a `say` step.")
    await case.recorder.until(paused, SELF_ANSWER)
    await case.shown([marker for _, marker in case.view.said(turn)][:1])
    await case.looking(lambda: False, QUIET_WINDOW)


async def _services(case: ClientCase, turn: Turn) -> None:
    def pending() -> list[Call]:
        return [call for method in NEED_CONSENT for call in turn.connection.named(method) if not call.answer]

    while await case.until(lambda: pending() or over(turn)) and not over(turn):
        await _consent(case, turn, pending()[0])


async def _consent(case: ClientCase, turn: Turn, call: Call) -> None:
    def served() -> object:
        return call.answer or over(turn)

    if not await case.recorder.until(served, ANSWER_WAIT) and case.target.profile.allow:
        with contextlib.suppress(CaseStopped):  # the action is written for permission requests, and may not fit
            await do(case, "allow")
    if not await case.recorder.until(served, case.user.show_wait):
        raise CaseStopped("not_applicable", f"The client left {call.method} open, and the profile could not allow it.")


async def _retired(case: ClientCase) -> None:
    turns, until = case.recorder.history.turns, case.recorder.until
    if case.view.actions("quit") or case.target.profile.takes_one_prompt:
        await until(lambda: all(closed_at(turn.connection) for turn in turns), case.user.show_wait)

    for turn in turns:
        replaced = unconfirmed(turn, turns[-1].prompt.at) and turns[-1].connection is not turn.connection
        if not turn.end and (replaced or turn.connection.closed.get("client")):
            conn = turn.connection.id
            await until(partial(case.mock.is_gone, conn), case.giving_up + case.user.show_wait, "exit", conn=conn)


async def settle(case: ClientCase, turn: Turn) -> None:
    """Give the client the time to show all that it has been sent. Only after this can a rule say "never shown"."""
    seconds = case.user.show_wait + (case.giving_up if turn.cancel and not turn.end else 0)
    await case.looking(lambda: case.programs.gone or _has_shown_all(case, turn), seconds)
    starved = case.recorder.starved
    if case.target.profile.unfold and turn.end and not case.programs.gone:
        await do(case, "unfold")
    await case.recorder.until(lambda: case.programs.gone, QUIET_WINDOW)
    await case.user.look()
    case.mock.read()
    case.recorder.add(Settled(starved))


def _has_shown_all(case: ClientCase, turn: Turn) -> bool:
    """Whether `settle` may end early. It may not while a rule would still miss something on the display.

    This decides nothing about right and wrong: a wrong False costs only time. A wrong True would accuse a client that
    was about to show something, so each rule that reads the final display needs its condition here.
    """
    view, now, ended = case.view, case.recorder.history.last, over(turn)
    if not turn.end and (resent := view.resent(turn)):  # the client retried, so its display follows the retry
        return bool(over(resent)) and _has_shown_all(case, resent)
    if ended is None or (not turn.end and view.says("error", ended, now)):
        return True  # the turn is still open, or its loss has been reported: nothing more is due
    if view.busy(turn, ended, now) or (case.target.profile.status and not view.status(ended, now)):
        return False
    if case.is_warm_up and view.waiting_command(turn, now):
        return False  # the warm-up is finding out whether the prompt's command returns
    if not turn.end:
        word = "error" if turn.connection.lost else None
        if word and not view.can_tell(word) and view.frozen(turn, ended, now):
            return False  # with no pattern for an error, any change of the screen will do
    else:
        word = "cancelled" if case.is_warm_up and turn.cancel else None
        if turn.end.stop_reason in ("max_tokens", "refusal"):
            word = turn.end.stop_reason
        said = [marker for at, marker in view.said(turn) if not turn.cancel or at > turn.cancel.at]
        if case.target.facts.keeps_agent:
            said += [marker for _, marker in view.said_afterwards(turn)]
        if case.target.facts.shows_text is not False and not all(map(view.shown, view.failure(turn) or said)):
            return False
        if turn.cancel and view.running_tool(turn, ended, now):
            return False
    return not (word and view.can_tell(word) and not view.says(word, turn.prompt.at, now))
