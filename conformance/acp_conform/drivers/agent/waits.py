"""What a scenario can wait for on the way to a turn's end. Each wait says why, if its event cannot come."""

from collections.abc import Awaitable, Callable
from itertools import pairwise

import anyio

from ...history import Exchange
from ..recorder import CaseStopped
from .case import Case, Played
from .endings import turn_end
from .shell import NO_TOOL, find_tool

SHOW_WAIT = 2.0
"""How long streamed text may take to reach the client. An agent that never shows it early still conforms."""
MIN_BACKOFF = 0.04
BACKOFF_ATTEMPTS = 3
WAITS_FOR_STREAM = "The agent starts a tool only once the model's stream has ended."


async def _reach(case: Case, played: Played, event: Callable[[], object], what: str) -> None:
    turn, seconds = played.turn, case.settings.timeout
    await case.recorder.until(lambda: event() or turn.end or case.link.gone, seconds, "turn_end", turn=turn.marker)
    if not event() or turn.end:
        how = "The turn ended" if turn.end else "The agent went away" if case.link.gone else "--timeout ran out"
        raise case.unmet(f"{how} before {what}.")


def _held(played: Played) -> Exchange | None:
    return next((e for e in played.turn.exchanges if e.held and not (e.released or e.hangup or e.done)), None)


async def _reply_at_rest(case: Case, played: Played) -> None:
    """A quick agent acts on a tool call before its reply has ended, and the next step must not race with that end."""
    exchanges = played.turn.exchanges
    await case.recorder.until(lambda: all(e.done or e.hangup for e in exchanges) or _held(played), SHOW_WAIT)


async def _fails(case: Case, exchange: Exchange) -> bool:
    """Whether a reply that was just released goes on to fail."""
    await case.recorder.until(lambda: exchange.done or exchange.hangup, SHOW_WAIT)
    return exchange.failed


async def _some_output(case: Case, played: Played) -> None:
    """With no provider to hold, the turn's first output is the best sign that it is under way."""
    turn = played.turn
    patience = case.settings.timeout if case.settings.live else SHOW_WAIT
    await case.recorder.until(lambda: turn.updates or turn.end or case.link.gone, patience)
    if turn.end:
        raise case.unmet("The turn ended by itself before it could be interrupted, as no provider held it open.")


async def model_request(case: Case, played: Played) -> None:
    if not case.scripted:
        await _some_output(case, played)
        return
    turn = played.turn
    ahead = [other.turn for other in case.turns if other is not played and _held(other) and not other.turn.end]
    if ahead:
        usual = max(other.exchanges[0].at.t - other.prompt.at.t for other in ahead)
        patience = min(case.settings.timeout, max(5.0, 5 * usual))
        await case.recorder.until(lambda: turn.exchanges or turn.end or case.link.gone, patience)
        if not turn.exchanges and not case.link.gone:
            raise CaseStopped("not_applicable", "The agent runs one turn at a time.")
    await _reach(case, played, lambda: turn.exchanges, "the agent called the model")


async def model_held(case: Case, played: Played) -> None:
    await model_request(case, played)
    if not case.scripted:
        return
    await _reach(case, played, lambda: _held(played), "the model reached its hold")
    if (exchange := _held(played)) and exchange.texts:
        turn = played.turn
        await case.recorder.until(lambda: exchange.texts[-1] in turn.text or turn.end, SHOW_WAIT)


async def command_running(case: Case, played: Played) -> None:
    turn = played.turn

    def running() -> bool:
        return any(command.running for command in turn.commands)

    def issued() -> Exchange | None:
        ids = {command.call_id for command in turn.commands if command.kind == "long"}
        return next((exchange for exchange in turn.exchanges if ids & set(exchange.calls)), None)

    if case.scripted and not case.facts.get("shell"):  # it may have one only now that its client has terminals
        await case.recorder.until(lambda: turn.exchanges or turn.end or case.link.gone, case.settings.timeout)
        if turn.exchanges and not find_tool(played.script.tools, case.agent.target.profile.options.get("shell_tool")):
            raise CaseStopped("not_applicable", NO_TOOL)
    await _reach(case, played, lambda: issued() or _held(played), "the model asked for the command")
    exchange = issued()
    patience = max(1.0, 3 * case.facts.get("tool_latency", 0.0))
    waits_for_stream = False
    if exchange is None or not await case.recorder.until(lambda: running() or exchange.done, patience):
        # A permission request shows that the agent has taken the call up, and only needs more time.
        waits_for_stream = exchange is None or not turn.permissions
        if waits_for_stream:
            held = _held(played)
            played.script.release()
            if held and await _fails(case, held):  # so the command will never start
                raise CaseStopped("not_applicable", WAITS_FOR_STREAM)

    def moved_on() -> bool:
        return issued() not in (None, turn.exchanges[-1])

    await _reach(case, played, lambda: running() or moved_on(), "the command was seen running")
    if not await case.recorder.until(running, patience):
        advice = "If it declines that command, set `long_command` in a profile to one that it will run."
        raise CaseStopped("inconclusive", f"The agent went on without running the long command. {advice}")
    if waits_for_stream:
        raise CaseStopped("not_applicable", WAITS_FOR_STREAM)
    await _reply_at_rest(case, played)


async def permission(case: Case, played: Played) -> None:
    turn = played.turn

    def asked() -> bool:
        return any(call.answer is None for call in case.permissions(played))

    def unasked() -> bool:
        return not turn.permissions and any(command.started for command in turn.commands)

    await _reach(case, played, lambda: asked() or unasked(), "the agent asked permission")
    if not asked():
        raise CaseStopped("not_applicable", "The agent ran the command without asking permission.")
    await _reply_at_rest(case, played)


async def backoff(case: Case, played: Played) -> None:
    """Wait until halfway between a failure and its retry. An earlier turn is the control that shows how long."""
    delays = [
        retry.at.t - failed.done.at.t
        for other in case.turns
        if other is not played
        for failed, retry in pairwise(other.turn.exchanges)
        if failed.done and failed.outcome == "http_error"
    ]
    if not delays:
        raise CaseStopped("not_applicable", "The agent does not retry a failed model request.")
    delay = min(delays)
    for _ in range(BACKOFF_ATTEMPTS):
        if delay < MIN_BACKOFF:
            raise CaseStopped("not_applicable", "The agent retries at once, so there is no back-off to cancel.")
        exchanges = played.turn.exchanges
        if await _pause_in_backoff(case, played, min(delay / 2, 1.0)):
            played.backoff = delay
            return
        # The control was slow for some other reason. Let this turn finish, and aim by its delay.
        delay = exchanges[1].at.t - exchanges[0].at.t
        played.script.stop_holding()
        await turn_end(case, played)
        played = await case.prompt(played.step)
    raise CaseStopped("inconclusive", "Each retry came before the cancel could be placed in its back-off.")


async def _pause_in_backoff(case: Case, played: Played, seconds: float) -> bool:
    """Wait for the failure and then this long. False if the retry came first."""
    exchanges = played.turn.exchanges
    await _reach(case, played, lambda: exchanges and exchanges[0].failed, "the model request failed")
    await anyio.sleep(seconds)
    return len(exchanges) == 1


WAITS: dict[str, Callable[[Case, Played], Awaitable[None]]] = {
    wait.__name__: wait for wait in (model_request, model_held, command_running, permission, backoff, turn_end)
}
