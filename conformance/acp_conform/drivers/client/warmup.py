"""The warm-up: plays two control scenarios, and reads from them what the profile can do and see.

If a control goes wrong, it tells the author of the profile why, and saves its trace and its last screenshot.
"""

import base64
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ... import files, scenario
from ...errors import ConformError
from ...history import History
from ...history.capabilities import is_on
from ...history.client.display import ESCAPES, WIRE_ECHO, outputs
from ...history.client.view import SET_UP, ClientView, refused_set_up
from ...profiles import ClientProfile
from ...protocol import dig
from ...trace.facts import ClientFacts
from ...trace.folder import reserve
from ...trace.records import Limit, Output, ProcessExited, ProcessStarted, Screen, Skip, Status
from ..recorder import Recorder
from ..secrets import masker_for
from ..target import AnyTarget, Target, WarmUp
from .steps import Client

PLAIN, STOPPED = "client/plain", "client/cooperative"
SCREEN_LINES, OUTPUT_LINES, WIDTH = 50, 10, 200


async def warm_up(target: Target[ClientProfile, Any]) -> WarmUp[ClientFacts]:
    profile = target.profile.completed()
    before = os.times()
    control = await _play(target, PLAIN)
    cpu_seconds = sum(os.times()[:4]) - sum(before[:4])  # the harness's own share is drawing the client's screen
    in_log = profile.may_show_in_log and _shows_only_in_log(control.history)
    if in_log:
        target = replace(target, profile=profile.showing_logs())
        control = await _play(target, PLAIN)
    plain = control.history
    if reason := _why_untestable(plain, profile, target.settings.protocol):
        raise ConformError(reason)
    if not ClientView(plain).mock("started"):
        raise ConformError(
            f"the client never started the agent{_fate_of(plain)}{_explain(control, target)}\n"
            f"Its command or profile must hand it {{agent}}, the path of the agent's executable.{target.network.advice}"
        )
    facts = replace(_plain_facts(plain), shows_in_log=in_log or None)
    notices = list(_notices(facts, profile))
    if refused := refused_set_up(plain):
        raise ConformError(f"the mock refused {refused.method}, and the client then sent no prompt. {SET_UP}")
    if not facts.can_prompt:
        details = f"{_fate_of(plain)}{_explain(control, target)}{target.network.advice}"
        notices.append(f"The client started the agent, but sent it no prompt{details}")
    elif plain.first(Skip):
        notices.append(f"The control {PLAIN} did not finish.{_explain(control, target)}")
    elif not facts.shows_text and not profile.no_display:
        notices.append(f"The agent's reply was not seen on the client's display.{_explain(control, target)}")
    if facts.can_prompt and profile.cancel:
        stopped = await _play(target, STOPPED)
        facts = _with_stop_facts(facts, stopped.history)
        if not facts.can_stop or stopped.history.first(Skip):
            notices.append(f"The control {STOPPED} did not finish.{_explain(stopped, target)}")
    hello = next(plain.calls("initialize"), None)
    if hello:
        offered = dig(hello.params, "clientCapabilities") or dig(hello.params, "capabilities")
        facts.offers = [*_offers(offered), *["subagents"] * (plain.protocol >= 2)]
    info = hello and (dig(hello.params, "clientInfo") or dig(hello.params, "info"))
    name, version = (value if isinstance(value := dig(info, key), str) else None for key in ("name", "version"))
    turn_worked = any(turn.end for turn in plain.turns) and bool(facts.shows_text or profile.no_display)
    return WarmUp(facts, name, version, tuple(notices), cpu_seconds, turn_worked=turn_worked)


async def _play(target: Target[ClientProfile, Any], id: str) -> Recorder:
    [control] = scenario.load(scenario.built_in("client")[id], id)
    return await Client(replace(target, facts=ClientFacts())).play(control)


def _why_untestable(history: History, profile: ClientProfile, protocol: int) -> str | None:
    view = ClientView(history)
    if limit := history.first(Limit):
        return f"the client cannot be tested: {limit.reason}"
    for hello in history.calls("initialize"):
        asked = dig(hello.params, "protocolVersion")
        if type(asked) is int and asked < protocol:
            return f"the client speaks protocol version {asked}, not {protocol}"
        if type(asked) is int and asked > protocol and not history.turns:
            return f"the client asks for protocol version {asked}, and stops at {protocol}; see --protocol"
    if profile.status and history.turns and not view.statuses and (attempts := history.records(Status)):
        return f"the profile's status command does not work: {attempts[-1].problem}"
    return None


def _shows_only_in_log(history: History) -> bool:
    view = ClientView(history)
    said = [marker for turn in history.turns for _, marker in view.said(turn)]
    logs = "".join(output.text or "" for output in outputs(history, logs=True))
    log = "\n".join(line for line in logs.split("\n") if not WIRE_ECHO.search(line))
    return not any(map(view.shown, said)) and any(marker in log for marker in said)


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


def _notices(facts: ClientFacts, profile: ClientProfile) -> Iterator[str]:
    if facts.shows_in_log:
        yield "The reply was seen only in a background program's output. Say so with `visible = true` on its entry."
    if facts.can_prompt and not profile.shows and not profile.status:
        yield "The client's state is not observed. A profile with [shows] patterns or a status command tests more."
    if facts.busy_clears is False:
        yield "shows.busy still matched after a finished turn, so it is not used."
    if facts.shows_no_error is False:
        yield "The client showed an error after an ordinary turn. Check shows.error, or the status."


def _fate_of(history: History) -> str:
    """How the client's last command ended, as the end of a sentence."""
    exits = [exit for exit in history.records(ProcessExited) if exit.sender == "client"]
    if exits and len(exits) == len(history.records(ProcessStarted)):
        return f": it exited with code {exits[-1].code}."
    if history.missed_waits("the profile") or history.missed_waits("prompt"):
        return ": it was still running when the wait ran out (--startup-timeout)."
    return "."


def _explain(control: Recorder, target: AnyTarget) -> str:
    """Lines that name the entry that failed, quote the client, and say where the files are."""
    history, settings = control.history, target.settings
    mask = masker_for(settings, target.environ, target.profile, target.cwd).knowing(history)
    lines = [skip.reason for skip in history.records(Skip)]
    frame = next(reversed(history.records(Screen)), None)
    lines += _quoted("Its last screen:", (frame and frame.text) or "", SCREEN_LINES)
    lines += _quoted("It printed:", "".join(output.text or "" for output in history.records(Output)), OUTPUT_LINES)
    stem = f"control-{str(history.header.scenario).removeprefix('client/')}"
    trace = settings.traces / reserve(target.cwd / settings.traces, stem, replace=True, screenshot=True).name
    files.write_atomic(target.cwd / trace, mask.lines(control.lines))
    lines.append(f"Trace: {trace}")
    if frame and frame.png and not mask.finds(frame.text or ""):
        (target.cwd / trace.with_suffix(".png")).write_bytes(base64.b64decode(frame.png))
        lines.append(f"Screenshot: {trace.with_suffix('.png')}")
    return mask.message("".join(f"\n{line}" for line in lines))


def _quoted(heading: str, text: str, count: int) -> list[str]:
    lines = ESCAPES.sub("", text).strip().splitlines()[-count:]
    return [heading, *(f"  {line[:WIDTH]}" for line in lines)] if lines else []
