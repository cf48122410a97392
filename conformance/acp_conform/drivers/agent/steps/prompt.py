"""The steps that send a prompt, script the model's side of it, and steer the turn."""

import re
import uuid
from functools import partial
from pathlib import Path
from typing import Any

from ....history.capabilities import agent_supports
from ....history.model import QUIET_WINDOW
from ....protocol.sentinels import PADDING
from ....provider.script import Script
from ....scenario import agent_steps as steps
from ....scenario import model_items as items
from ....trace import new_marker
from ....trace.records import ModelAsked, TurnScripted
from ....trace.requests import new_tracer
from ..case import Case, LeftToRules, PromptedTurn
from ..samples import sample
from ..tool_calls.file_tools import FileCalls
from ..tool_calls.writer import CallWriter
from ..tracers.files import TracerFiles
from .turn_end import finish_turn

PLAIN = steps.Prompt(model=((items.Text(),),))
_TYPES = {"image_file": "image", "wide_image": "image", "svg": "image", "blob": "resource"}
_BUSY_PROMPT = "Without using any tool, write out the numbers from 1 to 1500 in words, one on each line."


async def do_prompt(case: Case, step: steps.Prompt, told: TurnScripted | None = None) -> None:
    """`told` says what the turn is about."""
    case.require_stdin()
    session = await case.session(step.session)
    folder, children = case.folders[case.current], list[Script]()
    script = _script(case, new_marker(), step.model, folder, children)
    params = await _params(case, step, session, script.marker, folder)
    has_link = {"outside_link", "loopback_link"} & set(step.content)
    refusable = has_link or any(map(_is_odd, step.items)) or "svg" in step.content
    script.verbatim = step.is_verbatim
    about = (step.text[:60] or "an attachment alone") if script.verbatim else None
    told = told or TurnScripted("", about=about)
    told.marker, told.refusable, told.verbatim = script.marker, bool(refusable) or None, script.verbatim or None
    case.recorder.add(told)

    def sent() -> None:
        turn = case.history.turns[-1]
        script.state = lambda: "cancelled" if turn.cancel else "over" if turn.end else "open"
        # What a real model asks to run is not the harness's to allow.
        case.turns.append(PromptedTurn(step, turn, script, step.permission if case.scripted else "reject", children))

    if step.split:
        await case.process.request_in_pieces("session/prompt", params, sent)
    else:
        case.process.request("session/prompt", params)
        sent()


def _is_odd(item: items.Item) -> bool:
    return isinstance(item, items.Odd) or (isinstance(item, items.Write) and item.partial)


async def play_turn(case: Case, step: steps.Prompt = PLAIN, quiet: float = QUIET_WINDOW) -> None:
    await do_prompt(case, step)
    await finish_turn(case, case.prompted(), quiet=quiet)


async def do_converse(case: Case, step: steps.Converse) -> None:
    for left in reversed(range(step.turns)):
        await play_turn(case, quiet=0 if left else QUIET_WINDOW)
        turn = case.prompted().turn
        if not any(marker in turn.text for exchange in turn.exchanges for marker in exchange.texts):
            raise LeftToRules  # each later turn would wait for its reply too


def _script(case: Case, marker: str, rounds: tuple[items.Round, ...], folder: Path, children: list[Script]) -> Script:
    """Give the provider a script. That of each subagent which it starts is added to `children`."""

    files = FileCalls(TracerFiles(case.agent.place, case.tracers, marker, folder), case.profile)

    def on_subagent(child: str) -> None:
        children.append(_script(case, child, ((items.Run(kind="pwd"),),), folder, children))

    case.shell.agent_pid = case.process.tree.pid
    make_calls = CallWriter(case.shell, files, case.profile, folder, on_subagent)
    recorded = partial(case.history.records, ModelAsked)
    script = Script(marker, rounds, make_calls, case.recorder.add, recorded, retry_patience=case.settings.timeout)
    script.habits = case.facts.habits
    case.agent.router.scripts[marker] = script
    return script


async def _params(case: Case, step: steps.Prompt, session: str, marker: str, folder: Path) -> dict[str, Any]:
    busy = not case.scripted and items.Hold() in step.items
    text = f"Check {marker}. {step.text or (_BUSY_PROMPT if busy else 'Please answer in one short sentence.')}"
    if step.is_verbatim:
        text = re.sub(r"\{word\}", lambda _: new_tracer(), case.agent.place.expand(step.text))
    content: list[dict[str, Any]] = [{"type": "text", "text": text}] if text else []
    files = TracerFiles(case.agent.place, case.tracers, marker, folder)
    for kind in step.content:
        if kind in ("outside_link", "loopback_link"):
            content.append(files.outside_link() if kind == "outside_link" else await files.loopback_link(case.sites))
        elif agent_supports(case.process.connection, _TYPES.get(kind, kind)):
            content.append(files.resource(text) if kind == "resource" else sample(kind, folder))
    if "resource_link" in step.content and not step.is_verbatim:
        content.append({"type": "text", "text": "These words come after the link."})
    params: dict[str, Any] = {"sessionId": session, "prompt": content}
    if meta := {**step.meta, **({PADDING: "x" * step.padding} if step.padding else {})}:
        params["_meta"] = meta
    if step.keyed and case.v2:
        params["idempotencyKey"] = str(uuid.uuid4())
    return params


async def do_release(case: Case, step: steps.Release) -> None:
    case.prompted(step.turn).script.release()


async def do_answer(case: Case, step: steps.Answer) -> None:
    prompted = case.prompted(step.turn)
    case.answer(prompted, step.choice)
    if step.then and case.scripted:
        prompted.permission = step.then


async def do_withdraw(case: Case, step: steps.Withdraw) -> None:
    case.process.notify("$/cancel_request", {"requestId": case.prompted(step.turn).turn.prompt.id})


async def do_resend(case: Case, step: steps.Resend) -> None:
    await case.ask("session/prompt", case.prompted(step.turn).turn.prompt.params)
