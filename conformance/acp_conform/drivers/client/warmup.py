"""Plays the two control scenarios, and reads from them what the profile can do and see."""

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
from ...protocol import dig
from ..target import ClientTarget, WarmUp
from .case import play
from .manual import Manual, manual_of

PLAIN, STOPPED = "client/plain", "client/cooperative"


async def warm_up(target: ClientTarget) -> WarmUp[Any]:
    manual = manual_of(target)
    before = os.times()
    plain = await _play(target, PLAIN)
    cpu_seconds = sum(os.times()[:4]) - sum(before[:4])  # the harness's own share is drawing the client's screen
    _require_testable(plain, manual, target.settings.protocol)
    facts: dict[str, Any] = _plain_facts(plain)
    if facts["prompt"] and "cancel" in manual.actions:
        facts |= _stop_facts(await _play(target, STOPPED))
    hello = next(plain.calls("initialize"), None)
    if hello:
        offered = dig(hello.params, "clientCapabilities") or dig(hello.params, "capabilities")
        facts["offers"] = [*_offers(offered), *["subagents"] * (plain.protocol >= 2)]
    info = hello and (dig(hello.params, "clientInfo") or dig(hello.params, "info"))
    name, version = (value if isinstance(value := dig(info, key), str) else None for key in ("name", "version"))
    return WarmUp(facts, name, version, tuple(_notices(facts, manual, plain)), cpu_seconds)


async def _play(target: ClientTarget, id: str) -> History:
    [control] = scenario.load(scenario.built_in("client")[id], id)
    return (await play(replace(target, facts={}), control)).history


def _require_testable(history: History, manual: Manual, protocol: int) -> None:
    for note in history.noted("limit"):
        raise ConformError(f"the client cannot be tested: {note['reason']}")
    if not history.noted("mock", event="started"):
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
    if manual.status and history.turns and not ClientView(history).statuses:
        for note in history.noted("status")[-1:]:
            raise ConformError(f"the profile's status command does not work: {note['problem']}")


def _why(history: History) -> str:
    """How the client's last command ended, and its last words."""
    exits = history.noted("process", event="exited", **{"from": "client"})
    started = history.noted("process", event="started")
    if exits and len(exits) == len(started):
        fate = f": it exited with code {exits[-1]['code']}"
    else:
        fate = ": it was still running when the wait ran out (--startup-timeout)"
    screens = [note["text"] for note in history.noted("screen")[-1:]]
    said = ESCAPES.sub("", "".join(screens or [note["text"] for note in history.noted("output")]))
    lines = [f"\n  {line[:200]}" for line in said.strip().splitlines()[-10:]]
    return fate + (f". It showed:{''.join(lines)}" if lines else ".")


def _offers(capabilities: Any, depth: int = 3) -> Iterator[str]:
    """The names of the capabilities that are on, such as `elicitation` and `elicitation.form`."""
    for name, value in capabilities.items() if depth and isinstance(capabilities, dict) else ():
        if is_on(value) and name != "_meta":
            yield name
            yield from (f"{name}.{inner}" for inner in _offers(value, depth - 1))


def _plain_facts(history: History) -> dict[str, bool]:
    view, turns = ClientView(history), history.turns
    first = turns[0] if turns else None
    look = view.settled(first, first.end.at) if first and first.end else None
    if not first or not first.end or not look:
        return {"prompt": bool(first), "text": False, "live": False}
    busy = view.patterns.get("busy")
    return {
        "prompt": True,
        "again": len(turns) > 1,
        "keeps_agent": len(turns) > 1 and turns[1].connection is first.connection,
        "text": any(view.shown(marker) for _, marker in view.said(first)),
        "title": bool(view.drawn(str(view.agent_info(first).get("title")))),
        "clean": not view.says("error", first.prompt.at, look.at),
        "idles": not (busy and any(busy.search(one.text_at(look.at)) for one in view.surfaces if one.redrawn)),
        "returns": not view.waiting_command(first, look.at),
    }


def _stop_facts(history: History) -> dict[str, bool]:
    view = ClientView(history)
    if not history.turns or not (stop := view.stop_of(turn := history.turns[0])):
        return {"stop": False}
    shown = [view.shown(marker) for _, marker in view.said(turn)]
    return {
        "stop": turn.cancel is not None,
        "live": any(at and at < stop.at for at in shown),
        "cancelled": view.says("cancelled", stop.at, view.end_of(turn)) is not None,
    }


def _notices(facts: dict[str, bool], manual: Manual, plain: History) -> Iterator[str]:
    if not facts["prompt"]:
        yield f"The client started the agent, but sent it no prompt{_why(plain)}"
    elif not manual.shows and not manual.status:
        yield "The client's state is not observed. A profile with [shows] patterns or a status command tests more."
    if facts.get("idles") is False:
        yield "shows.busy still matched after a finished turn, so it is not used."
    if facts.get("clean") is False:
        yield "The client showed an error after an ordinary turn. Check shows.error, or the status."
