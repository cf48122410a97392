"""What a scenario can wait for on the way to a turn's end. Each wait says why, if its event cannot come,
but for the last five: those record the miss for a rule, and the case goes on.
"""

from collections.abc import Callable
from itertools import pairwise

import anyio

from ....history import Exchange
from ....history.proofs import told
from ....scenario import agent_steps as steps
from ..case import Case, Inconclusive, NotApplicable, PromptedTurn
from ..tool_calls.shell import NO_TOOL, find_tool
from .prompt import do_prompt
from .turn_end import finish_turn, runs_command

SHOW_WAIT = 2.0
"""How long streamed text may take to reach the client. An agent that never shows it early still conforms."""
MIN_BACKOFF = 0.04
BACKOFF_ATTEMPTS = 3
WAITS_FOR_STREAM = "The agent starts a tool only once the model's stream has ended."


async def _reach(case: Case, prompted: PromptedTurn, event: Callable[[], object], what: str) -> None:
    turn, seconds = prompted.turn, case.settings.timeout
    await case.until(lambda: event() or turn.end, seconds, "turn_end", turn=turn.marker)
    if not event() or turn.end:
        if turn.end:
            advice = "Its last messages in the trace may say why; check that the profile lets it get that far."
            raise case.unmet(f"The turn ended with {turn.end} before {what}.", advice)
        if case.process.gone:
            raise case.unmet(f"The agent went away before {what}.", "Mend that exit first; the trace has its stderr.")
        raise case.unmet(f"{seconds:g} s went by before {what}.", "If the agent is only slow, raise --timeout.")


def _held(prompted: PromptedTurn) -> Exchange | None:
    return next((e for e in prompted.turn.exchanges if e.held and not (e.released or e.hangup or e.done)), None)


async def _reply_at_rest(case: Case, prompted: PromptedTurn) -> None:
    """A quick agent acts on a tool call before its reply has ended, and the next step must not race with that end."""
    exchanges = prompted.turn.exchanges
    await case.recorder.until(lambda: all(e.done or e.hangup for e in exchanges) or _held(prompted), SHOW_WAIT)


async def _fails(case: Case, exchange: Exchange) -> bool:
    """Whether a reply that was just released goes on to fail."""
    await case.recorder.until(lambda: exchange.done or exchange.hangup, SHOW_WAIT)
    return exchange.failed


async def _some_output(case: Case, prompted: PromptedTurn) -> None:
    """With no provider to hold, the turn's first output is the best sign that it is under way."""
    turn = prompted.turn
    patience = case.settings.timeout if case.settings.live else SHOW_WAIT
    await case.until(lambda: turn.updates or turn.end, patience)
    if turn.end:
        raise case.unmet(
            "The turn ended by itself before it could be interrupted, as no provider held it open.",
            "Let the agent use the scripted provider.",
        )


async def wait_for_model_request(case: Case, step: steps.Wait) -> None:
    prompted = case.prompted(step.turn)
    if not case.scripted:
        await _some_output(case, prompted)
        return
    turn = prompted.turn
    ahead = [other.turn for other in case.turns if other is not prompted and _held(other) and not other.turn.end]
    if ahead:
        usual = max(other.exchanges[0].at.t - other.prompt.at.t for other in ahead)
        patience = min(case.settings.timeout, max(5.0, 5 * usual))
        await case.until(lambda: turn.exchanges or turn.end, patience)
        if not turn.exchanges and not case.process.gone:
            raise NotApplicable("The agent runs one turn at a time.")
    await _reach(case, prompted, lambda: turn.exchanges, "the agent called the model")


async def wait_for_model_held(case: Case, step: steps.Wait) -> None:
    prompted = case.prompted(step.turn)
    await wait_for_model_request(case, step)
    if not case.scripted:
        return
    await _reach(case, prompted, lambda: _held(prompted), "the model reached its hold")
    if (exchange := _held(prompted)) and exchange.texts:
        turn = prompted.turn
        await case.recorder.until(lambda: exchange.texts[-1] in turn.text or turn.end, SHOW_WAIT)


async def wait_for_command_running(case: Case, step: steps.Wait) -> None:
    prompted = case.prompted(step.turn)
    turn = prompted.turn

    def issued() -> Exchange | None:
        ids = {command.call_id for command in turn.commands if command.kind == "long"}
        return next((exchange for exchange in turn.exchanges if ids & set(exchange.calls)), None)

    if case.scripted and not case.facts.shell:  # it may have one only now that its client has terminals
        await case.until(lambda: turn.exchanges or turn.end, case.settings.timeout)
        if turn.exchanges and not find_tool(prompted.script.tools, case.profile.shell_tool):
            raise NotApplicable(NO_TOOL)
    await _reach(case, prompted, lambda: issued() or _held(prompted), "the model asked for the command")
    exchange = issued()
    patience = max(1.0, 3 * (case.facts.tool_latency or 0.0))
    waits_for_stream = False
    if exchange is None or not await case.recorder.until(lambda: runs_command(turn) or exchange.done, patience):
        # A permission request shows that the agent has taken the call up, and only needs more time.
        waits_for_stream = exchange is None or not turn.permissions
        if waits_for_stream:
            held = _held(prompted)
            prompted.script.release()
            if held and await _fails(case, held):  # so the command will never start
                raise NotApplicable(WAITS_FOR_STREAM)
    what = "the command was seen running"
    await _reach(case, prompted, lambda: runs_command(turn) or issued() not in (None, turn.exchanges[-1]), what)
    if not await case.recorder.until(lambda: runs_command(turn), patience):
        advice = "If it declines that command, set `long_command` in a profile to one that it will run."
        raise Inconclusive("The agent went on without running the long command.", advice)
    if waits_for_stream:
        raise NotApplicable(WAITS_FOR_STREAM)
    await _reply_at_rest(case, prompted)


async def wait_for_permission(case: Case, step: steps.Wait) -> None:
    prompted = case.prompted(step.turn)
    turn = prompted.turn

    def asked() -> bool:
        return any(call.answer is None for call in case.permissions(prompted))

    def unasked() -> bool:
        return not turn.permissions and any(command.started for command in turn.commands)

    await _reach(case, prompted, lambda: asked() or unasked(), "the agent asked permission")
    if not asked():
        raise NotApplicable("The agent ran the command without asking permission.")
    await _reply_at_rest(case, prompted)


async def wait_for_backoff(case: Case, step: steps.Wait) -> None:
    """Wait until halfway between a failure and its retry. An earlier turn is the control that shows how long."""
    prompted = case.prompted(step.turn)
    delays = [
        retry.at.t - failed.done.at.t
        for other in case.turns
        if other is not prompted
        for failed, retry in pairwise(other.turn.exchanges)
        if failed.done and failed.outcome == "http_error"
    ]
    if not delays:
        raise NotApplicable("The agent does not retry a failed model request.")
    delay = min(delays)
    for _ in range(BACKOFF_ATTEMPTS):
        if delay < MIN_BACKOFF:
            raise NotApplicable("The agent retries at once, so there is no back-off to cancel.")
        exchanges = prompted.turn.exchanges
        if await _pause_in_backoff(case, prompted, min(delay / 2, 1.0)):
            prompted.backoff = delay
            return
        # The control was slow for some other reason. Let this turn finish, and aim by its delay.
        delay = exchanges[1].at.t - exchanges[0].at.t
        prompted.script.stop_holding()
        await finish_turn(case, prompted)
        await do_prompt(case, prompted.step)
        prompted = case.prompted()
    raise Inconclusive(
        "Each retry came before the cancel could be placed in its back-off.",
        "Lower --workers, or give the agent a longer delay between retries.",
    )


async def _pause_in_backoff(case: Case, prompted: PromptedTurn, seconds: float) -> bool:
    """Wait for the failure and then this long. False if the retry came first."""
    exchanges = prompted.turn.exchanges
    await _reach(case, prompted, lambda: exchanges and exchanges[0].failed, "the model request failed")
    await anyio.sleep(seconds)
    return len(exchanges) == 1


async def wait_for_told(case: Case, step: steps.Wait) -> None:
    turn = case.prompted(step.turn).turn

    def knows() -> bool:
        return bool(turn.end or (turn.exchanges and told(turn, turn.exchanges[0].at)))

    await case.until(knows, case.settings.timeout, "told", turn.marker)


async def wait_for_accepted(case: Case, step: steps.Wait) -> None:
    """v2 answers a prompt when it is inserted, however long its work is held."""
    turn = case.prompted(step.turn).turn
    await case.until(lambda: turn.prompt.answer, case.settings.stop_wait, "accepted", turn.marker)


async def wait_for_requires_action(case: Case, step: steps.Wait) -> None:
    turn = case.prompted(step.turn).turn

    def reported() -> bool:
        states = turn.session.panels.updates("state_update")
        return any(update.state == "requires_action" and update.at > turn.prompt.at for update in states)

    await case.until(reported, case.grace, "requires_action")


async def wait_for_withdrawal(case: Case, step: steps.Wait) -> None:
    permissions = case.prompted(step.turn).turn.permissions
    await case.until(lambda: all(call.withdrawn or call.answer for call in permissions), case.grace, "withdrawal")


async def wait_for_terminals_released(case: Case, _: steps.Wait) -> None:
    await case.until(lambda: not case.services.open, case.grace, "terminals_released")
