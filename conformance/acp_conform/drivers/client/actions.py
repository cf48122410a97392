"""The user's actions in a scenario. Each has the profile act, and then waits for the effect on the wire."""

from collections.abc import Awaitable

from ...history import Turn
from ...history.client.view import STOPS, choices_in, turned_away
from ...history.turns import markers_in, permission_subject
from ...protocol import dig
from ...trace import MARKER, new_marker
from ...trace.records import Action, UserAction
from ..recorder import CaseStopped
from .case import SELF_ANSWER, ClientCase, over

CANCEL_WAIT = 10.0


async def act(case: ClientCase, action: Action) -> None:
    if action == "prompt":
        await unless_refused(case, _prompt(case))
    elif action in ("allow", "reject"):
        await _answer(case, action)
    elif action == "accept":
        await _accept(case)
    elif action == "close":
        await _close(case)
    elif action == "delete":
        await do(case, action)
        calls, seconds = case.recorder.history.calls, case.user.show_wait
        if not await case.recorder.until(lambda: any(call.answer for call in calls("session/delete")), seconds):
            raise CaseStopped("not_applicable", "The profile's `delete` sent no session/delete.")
    elif action in ("choose_mode", "choose_model"):
        await _choose(case, action)
    else:
        await do(case, action)
        if action == "quit":
            started = case.programs.started
            await case.recorder.until(lambda: all(each.over for each in started), case.giving_up + case.user.show_wait)
        elif action in STOPS and case.turn and not case.turn.cancel:
            await _await_cancel(case, case.turn, action)


async def unless_refused(case: ClientCase, action: Awaitable[None]) -> None:
    """An action that fails after the agent offered an unsupported version, or asked for a login, is for the rules."""
    try:
        await action
    except CaseStopped:
        if turned_away(case.recorder.history):
            await case.user.look()
            raise CaseStopped(verdict=None) from None
        raise


async def do(case: ClientCase, action: Action, marker: str | None = None) -> None:
    case.mock.read()
    case.recorder.add(UserAction(action, marker))
    await case.user.do(action, marker and f"{marker} turn{case.prompts}" if action == "prompt" else marker)


async def _choose(case: ClientCase, action: Action) -> None:
    """The profile finds the choice as `{choice}`: the last of the modes or models that the session lists."""
    about = action.removeprefix("choose_")
    listed = [each for call in case.recorder.history.calls("session/new") for each in choices_in(call.result, about)]
    if not listed:
        raise CaseStopped("not_applicable", f"The mock lists no {about} to choose.")
    await do(case, action, listed[-1])
    await case.recorder.until(lambda: case.view.sent_choice(listed[-1]), case.user.show_wait)


async def _prompt(case: ClientCase) -> None:
    case.prompts, case.answered = case.prompts + 1, 0
    previous, marker, settings = case.turn, new_marker(), case.target.settings
    forced = previous and case.view.actions("replace", "force_stop", after=previous.prompt.at)
    seconds = settings.timeout if case.prompts > 1 else settings.startup_timeout
    if previous and ((not previous.end and not forced) or previous.connection.lost):
        seconds = max(case.giving_up, case.user.show_wait)  # a client may rightly hold this prompt back

    def arrived() -> Turn | None:
        return next((turn for turn in case.recorder.history.turns if marker in turn.prompt_text), None)

    await do(case, "prompt", marker)
    await case.user.expect(arrived, "prompt", seconds)
    case.turn = arrived()
    if not case.turn and case.prompts == 1:
        advice = "See why in the trace" if case.target.facts.can_prompt else "Check the profile's `prompt`"
        raise CaseStopped("inconclusive", f"The prompt never reached the agent. {advice}, or raise --startup-timeout.")


async def _await_cancel(case: ClientCase, turn: Turn, action: Action) -> None:
    was_live = case.view.stop_of(turn)
    seconds = min(CANCEL_WAIT, case.target.settings.timeout) if action == "cancel" else case.user.show_wait
    await case.recorder.until(lambda: turn.cancel or over(turn), seconds, "cancel")
    if action == "cancel" and was_live and not (turn.cancel or turn.end or turn.connection.lost):
        reason = "The stop sent no cancel, so what follows one could not be tested. Check the profile's `cancel`."
        raise CaseStopped("inconclusive", reason)


async def _answer(case: ClientCase, action: Action) -> None:
    """Answer the next permission request, unless the client does so by itself."""
    if not (turn := case.turn):
        return
    number, until = case.answered, case.recorder.until
    case.answered += 1
    await case.until(lambda: len(turn.permissions) > number or turn.end, "permission")
    if len(turn.permissions) <= number:
        raise CaseStopped("inconclusive", "No permission request came to be answered. Give the mock an `ask` step.")
    call = turn.permissions[number]
    if await until(lambda: call.answer, SELF_ANSWER):
        return
    if action not in case.target.profile.actions:
        if isinstance(call.id, str) and number:  # it answered the same question by itself under a numeric id
            await until(lambda: call.answer, case.user.show_wait, "answer")
            return
        raise CaseStopped("not_applicable", f"The client asks its user, and the profile has no `{action}` action.")
    await case.shown(markers_in(permission_subject(call)))
    await do(case, action)
    if not await until(lambda: call.answer, case.user.show_wait, "answer"):
        raise CaseStopped(
            "inconclusive", f"The profile's `{action}` did not answer the permission request. Check its keys."
        )


async def _accept(case: ClientCase) -> None:
    """Accept the open elicitation as it stands, unless the client has answered by itself."""
    if call := next((call for call in case.recorder.history.calls("elicitation/create") if not call.answer), None):
        await case.shown(MARKER.findall(str(dig(call.params, "message"))))
    if call and not call.answer:
        await do(case, "accept")
        await case.recorder.until(lambda: call.answer, case.user.show_wait, "answer")


async def _close(case: ClientCase) -> None:
    def over() -> object:
        asked = any(case.recorder.history.calls("session/close"))
        return asked or (case.turn and case.mock.is_gone(case.turn.connection.id))

    await do(case, "close")
    await case.until(over, "close")
    case.mock.read()
