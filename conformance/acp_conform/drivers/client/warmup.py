"""The warm-up: plays two control scenarios, and reads from them what the profile can do and see."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ... import scenario
from ...errors import ConformError
from ...history import History
from ...history.capabilities import is_on
from ...history.client.display import ESCAPES
from ...history.client.view import ClientView
from ...profiles import ClientProfile
from ...protocol import dig
from ...trace.facts import ClientFacts
from ...trace.records import Limit, Output, ProcessExited, ProcessStarted, Screen, Status
from ..target import Target, WarmUp
from .steps import play

PLAIN, STOPPED = "client/plain", "client/cooperative"


async def warm_up(target: Target[ClientProfile, object]) -> WarmUp[ClientFacts]:
    profile = target.profile.completed()
    before = os.times()
    plain = await _play(target, PLAIN)
    cpu_seconds = sum(os.times()[:4]) - sum(before[:4])  # the harness's own share is drawing the client's screen
    _require_testable(plain, profile, target.settings.protocol)
    facts = _plain_facts(plain)
    if facts.can_prompt and profile.cancel:
        facts = _with_stop_facts(facts, await _play(target, STOPPED))
    hello = next(plain.calls("initialize"), None)
    if hello:
        offered = dig(hello.params, "clientCapabilities") or dig(hello.params, "capabilities")
        facts.offers = [*_offers(offered), *["subagents"] * (plain.protocol >= 2)]
    info = hello and (dig(hello.params, "clientInfo") or dig(hello.params, "info"))
    name, version = (value if isinstance(value := dig(info, key), str) else None for key in ("name", "version"))
    return WarmUp(facts, name, version, tuple(_notices(facts, profile, plain)), cpu_seconds)


async def _play(target: Target[ClientProfile, object], id: str) -> History:
    [control] = scenario.load(scenario.built_in("client")[id], id)
    return (await play(target.knowing(ClientFacts()), control)).history


def _require_testable(history: History, profile: ClientProfile, protocol: int) -> None:
    view = ClientView(history)
    if limit := history.first(Limit):
        raise ConformError(f"the client cannot be tested: {limit.reason}")
    if not view.mock("started"):
        raise ConformError(
            f"the client never started the agent{_why(history)}\n"
            "Its command or profile must hand it {agent}, the path of the agent's executable."
        )
    for hello in history.calls("initialize"):
        asked = dig(hello.params, "protocolVersion")
        if type(asked) is int and asked < protocol:
            raise ConformError(f"the client speaks protocol version {asked}, not {protocol}")
        if type(asked) is int and asked > protocol and not history.turns:
            raise ConformError(f"the client asks for protocol version {asked}, and stops at {protocol}; see --protocol")
    if profile.status and history.turns and not view.statuses and (attempts := history.records(Status)):
        raise ConformError(f"the profile's status command does not work: {attempts[-1].problem}")


def _why(history: History) -> str:
    """How the client's last command ended, and its last words."""
    exits = [exit for exit in history.records(ProcessExited) if exit.sender == "client"]
    if exits and len(exits) == len(history.records(ProcessStarted)):
        fate = f": it exited with code {exits[-1].code}"
    else:
        fate = ": it was still running when the wait ran out (--startup-timeout)"
    pieces = [each.text for each in history.records(Screen)[-1:]] or [each.text for each in history.records(Output)]
    said = ESCAPES.sub("", "".join(filter(None, pieces)))
    lines = [f"\n  {line[:200]}" for line in said.strip().splitlines()[-10:]]
    return fate + (f". It showed:{''.join(lines)}" if lines else ".")


def _offers(capabilities: Any, depth: int = 3) -> Iterator[str]:
    """The names of the capabilities that are on, such as `elicitation` and `elicitation.form`."""
    if not depth or not isinstance(capabilities, dict):
        return
    for name, value in capabilities.items():
        if is_on(value) and name != "_meta":
            yield name
            yield from (f"{name}.{inner}" for inner in _offers(value, depth - 1))


def _plain_facts(history: History) -> ClientFacts:
    view, turns = ClientView(history), history.turns
    first = turns[0] if turns else None
    look = view.settled(first, first.end.at) if first and first.end else None
    if not first or not look:
        return ClientFacts(can_prompt=bool(first), shows_text=False, shows_live=False)
    busy = view.patterns.get("busy")
    return ClientFacts(
        can_prompt=True,
        can_prompt_again=len(turns) > 1,
        keeps_agent=len(turns) > 1 and turns[1].connection is first.connection,
        shows_text=any(view.shown(marker) for _, marker in view.said(first)),
        shows_title=bool(view.drawn(str(view.agent_info(first).get("title")))),
        shows_no_error=not view.says("error", first.prompt.at, look.at),
        busy_clears=not (busy and any(busy.search(screen.text_at(look.at)) for screen in view.screens)),
        command_returns=not view.waiting_command(first, look.at),
    )


def _with_stop_facts(facts: ClientFacts, history: History) -> ClientFacts:
    view = ClientView(history)
    if not history.turns or not (stop := view.stop_of(turn := history.turns[0])):
        return replace(facts, can_stop=False)
    shown = [view.shown(marker) for _, marker in view.said(turn)]
    return replace(
        facts,
        can_stop=turn.cancel is not None,
        shows_live=any(at and at < stop.at for at in shown),
        says_cancelled=view.says("cancelled", stop.at, view.end_of(turn)) is not None,
    )


def _notices(facts: ClientFacts, profile: ClientProfile, plain: History) -> Iterator[str]:
    if not facts.can_prompt:
        yield f"The client started the agent, but sent it no prompt{_why(plain)}"
    elif not profile.shows and not profile.status:
        yield "The client's state is not observed. A profile with [shows] patterns or a status command tests more."
    if facts.busy_clears is False:
        yield "shows.busy still matched after a finished turn, so it is not used."
    if facts.shows_no_error is False:
        yield "The client showed an error after an ordinary turn. Check shows.error, or the status."
