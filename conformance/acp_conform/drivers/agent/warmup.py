"""Starts the agent once, to refuse one that cannot be tested and to learn how it talks to its model."""

import contextlib
import json
from dataclasses import replace
from typing import Any, NamedTuple

import anyio
import psutil

from ... import jsonrpc
from ...history import Turn
from ...history.calls import answered_calls
from ...profiles import AgentProfile
from ...protocol import dig
from ...provider.api import Dialect, ModelRequest
from ...provider.routing import signature
from ...provider.script import USUAL_HABITS
from ...scenario import Scenario
from ...scenario.agent_steps import Prompt
from ...scenario.model_items import Run
from ...trace import new_marker
from ...trace.facts import Observed, RunSettings
from ...trace.records import CommandSeen, InvalidRequest, Limit, ModelCall
from ...trace.records.provider import Habit
from ..facts import AgentFacts
from ..recorder import CaseStopped, Recorder
from ..target import NotTestable, Target, WarmUp
from . import caches, handshake, inventory
from .case import Case
from .steps.prompt import do_prompt
from .steps.settings import mode_setting, other_values
from .steps.turn_end import ENDLESS_WAIT
from .subject import prepare, provider_variables
from .tool_calls.shell import Shell, find_tool
from .tracers.watch import whole_text

UNREACHED = (
    "The agent never called the scripted provider{seen}: it {trouble}. Point it there: it was given {given}, and "
    "`--env NAME={{provider_url}}/v1` or a profile sets anything else. If it speaks only its maker's API, put a "
    "bridge before it: see docs/reference/model.md. If it uses no model at all, pass --no-model."
)
CRASHED = "The agent {trouble} during its first turn, before any model request."
BROKEN_TURN = "In the warm-up's plain turn the agent {trouble}."
LIVE = "--live: the agent uses its real model and your own environment. This costs tokens."
NOT_RUN = (
    "The agent did not run a command that the model asked for with its tool {name!r}, so the checks on commands will "
    "be inconclusive. A profile can set `shell_tool` and `tool_arguments`.{told}"
)
TIDY = "The agent fails on real services' streams, so it gets tidy ones. agent/provider/habits says on what."
_TRIED = (Run(), Run(kind="pwd"))
BUSY_WAIT = 10.0
"""How long an agent that is already writing output may take to call the provider, and how long one that has its
model's reply may be silent before it counts as hung."""
LATE_TEXT_WAIT = 2.0
EXIT_WAIT = 2.0


class _Asked(NamedTuple):
    dialect: Dialect
    request: ModelRequest
    answer: str


async def warm_up(target: Target[AgentProfile, Any]) -> WarmUp[AgentFacts]:
    """If the streams of real services are too much for the agent, it is tried with tidy ones."""

    def worked(facts: AgentFacts) -> tuple[bool, int]:
        return facts.trouble is None, facts.commands_run if facts.shell else len(_TRIED)

    found = await _warm_up(target, USUAL_HABITS)
    if not found.facts.streams or worked(found.facts) == (True, len(_TRIED)):
        return found
    tidy = await _warm_up(target, ())
    return replace(tidy, notices=(TIDY, *tidy.notices)) if worked(tidy.facts) > worked(found.facts) else found


async def _warm_up(target: Target[AgentProfile, Any], habits: tuple[Habit, ...]) -> WarmUp[AgentFacts]:
    recorder = Recorder(Scenario("warm-up", "agent"), target.settings.protocol, RunSettings(), Observed())
    assumed = AgentFacts("live" if target.settings.live else "scripted", habits=habits)
    async with prepare(replace(target, facts=assumed)) as agent:
        case = Case(agent, recorder)
        try:
            await case.start()
            before_session = caches.list_entries(agent.place)
            await case.session()
            asked, turn = await _probe(case)
            trouble = await _diagnose(case, turn, asked)
            facts, notices = await _learn(case, turn, asked, trouble)
        except handshake.NotReady as problem:
            raise NotTestable(f"{problem}{target.network.advice}", _trace(recorder)) from None
        except CaseStopped:
            reason = limit.reason if (limit := recorder.history.first(Limit)) else "it stopped"
            raise NotTestable(f"the agent cannot be tested: {reason}", _trace(recorder)) from None
        result = case.process.initialize_result
        info = dig(result, "agentInfo") or dig(result, "info")
        name, version = (value if isinstance(value := dig(info, key), str) else None for key in ("name", "version"))
        last_words = _said(turn) + handshake.last_words(case.process)
        unreached = facts.model == "unreached"
        listed, setting = turn.session.panels.commands, mode_setting(case, turn.session.id)
        modes = tuple(other_values(case, setting)) if setting else ()
        facts = replace(facts, initialize_result=result, processes=target.profile.processes, trouble=trouble)
        facts = replace(facts, commands=tuple(listed.value if listed else ()), modes=modes, habits=habits)
        found = WarmUp(
            facts,
            name,
            version,
            tuple(notices),
            _cpu_seconds(case),
            turn_worked=trouble is None,
            unplayed=tuple(inventory.unplayed(replace(target, facts=facts))),
            dead_end=_why_unreached(case, turn, trouble) + last_words + target.network.advice if unreached else None,
            trace=_trace(recorder),
            last_words=last_words,
        )
        await _keep_caches(case, before_session)
        return found


async def _keep_caches(case: Case, before_session: caches.Listing) -> None:
    """An agent that has caches is let exit normally: only then does Node write its own, and are lock files removed."""
    node_cache = caches.node_cache(case.agent.place)
    if node_cache and (before_session or node_cache.exists()):
        case.process.close_stdin()
        await case.recorder.until(case.process.tree.exited.is_set, EXIT_WAIT)
    await case.agent.kill()
    caches.keep(case.agent.place, before_session)


def _said(turn: Turn) -> str:
    """An agent often explains its failure in the prompt's error, or as its reply."""
    error = turn.end and turn.end.error
    words = json.dumps(error, ensure_ascii=False) if error else turn.text.strip()
    return f"\nIt said: {words[:1000]}" if words else ""


def _trace(recorder: Recorder) -> tuple[str, ...]:
    recorder.close()
    return tuple(recorder.lines)


async def _diagnose(case: Case, turn: Turn, asked: list[_Asked]) -> str | None:
    """`AgentFacts.trouble`: None if the turn worked."""
    if turn.end is None:
        if case.process.gone:
            return await handshake.how_gone(case.process)
        if case.recorder.starved:
            return "had not answered the prompt when the wait ran out, on a machine that was too busy"
        return "never ended the turn, though the model had answered" if asked else "left the prompt unanswered"
    if turn.end.error is not None:
        return f"answered the prompt with error {dig(turn.end.error, 'code')!r:.20}"
    if turn.end.stop_reason != "end_turn":
        return f"ended the turn with {turn.end}"
    if case.settings.live or case.settings.no_model:
        return None if turn.text.strip() else "ended the turn with no text"
    if not asked:
        return "ended the turn without a model request"
    return None if _shows_reply(turn, asked) else "ended the turn without showing the model's reply"


def _shows_reply(turn: Turn, asked: list[_Asked]) -> bool:
    return any(entry.answer in turn.text for entry in asked)


def _why_unreached(case: Case, turn: Turn, trouble: str | None) -> str:
    if turn.end is None and case.process.gone:
        return CRASHED.format(trouble=trouble)
    refused = case.history.records(InvalidRequest)
    if refused:
        last = refused[-1]
        seen = f" with a request that it serves (it sent {last.method} {last.path}: {last.why})"
    else:
        seen = ""
    usual = "OPENAI_BASE_URL, ANTHROPIC_BASE_URL and GOOGLE_GEMINI_BASE_URL"
    given = usual if provider_variables(case.profile) else "only what its profile sets"
    return UNREACHED.format(seen=seen, trouble=trouble, given=given)


async def _learn(case: Case, turn: Turn, asked: list[_Asked], trouble: str | None) -> tuple[AgentFacts, list[str]]:
    notices = [BROKEN_TURN.format(trouble=trouble) + case.agent.target.network.advice] if trouble else []
    if case.settings.live:
        return AgentFacts("live"), [LIVE, *notices]
    if case.settings.no_model:
        return AgentFacts("none", finishes=turn.end is not None), notices
    if not asked:
        if turn.prompt.answer and turn.prompt.answer.code == jsonrpc.AUTH_REQUIRED:
            raise handshake.NotReady(handshake.why_refused(case.process, turn.prompt))
        return AgentFacts("unreached", finishes=turn.end is not None), []
    # The turn's own request is the one whose answer the client was shown.
    main = max(asked, key=lambda entry: (entry.answer in turn.text, len(entry.request.tools)))
    sides = {signature(entry.request) for entry in asked if entry.answer not in turn.text} - {signature(main.request)}
    cut_short = turn.end is None and (case.process.gone or case.recorder.starved)
    facts = AgentFacts(
        finishes=None if cut_short else turn.end is not None,
        speaks=_shows_reply(turn, asked) if turn.end and turn.end.stop_reason == "end_turn" else None,
        dialect=main.dialect.NAME,
        streams=main.request.stream,
        usage_optional=main.dialect.USAGE_OPTIONAL,
        tools=bool(main.request.tools),
        offered=main.request.tools,
        honours_cwd=str(case.agent.place.workspace) in whole_text(main.request),
        side_requests=tuple(sorted(sides)),
        shell=find_tool(main.request.tools, case.profile.shell_tool),
    )
    if not facts.shell or not turn.end or case.process.gone:
        return facts, notices
    case.agent.router.turns_have_tools, case.agent.router.side_signatures = True, sides
    tried = await _try_command(case, facts)
    if tried.tool_latency is None and case.process.gone:
        notices.append(
            f"The agent {await handshake.how_gone(case.process)} when the model called {facts.shell.name!r}."
        )
    elif tried.tool_latency is None:
        told = (f" It told the model: {each.result!r:.300}" for each in answered_calls(case.history) if each.result)
        notices.append(NOT_RUN.format(name=facts.shell.name, told=next(told, "")))
    return tried, notices


async def _probe(case: Case) -> tuple[list[_Asked], Turn]:
    """Prompt once, and answer every model request with a text of its own."""
    asked: list[_Asked] = []

    def probe(dialect: Dialect, request: ModelRequest) -> str:
        asked.append(_Asked(dialect, request, new_marker()))
        case.recorder.wake()
        return f"{asked[-1].answer} is the answer.\n"

    timeout = min(case.settings.timeout, ENDLESS_WAIT) if case.settings.no_model else case.settings.timeout
    with case.agent.router.answering(probe):
        await do_prompt(case, Prompt(permission="reject"))
        turn = case.prompted().turn
        if case.settings.live:
            await case.until(lambda: turn.end, timeout)
        elif await case.until(lambda: turn.end or asked or turn.updates, timeout):
            await case.until(lambda: turn.end or asked, min(timeout, BUSY_WAIT))
        if asked:
            await _await_end(case, turn, asked, timeout)
        if turn.end and turn.end.error is None and (asked or not case.scripted or case.settings.no_model):
            late = min(case.settings.stop_wait, LATE_TEXT_WAIT)
            await case.until(lambda: _shows_reply(turn, asked) if asked else turn.text, late)
    return asked, turn


async def _await_end(case: Case, turn: Turn, asked: list[_Asked], timeout: float) -> None:
    """Wait for the turn's end. An agent that has had its reply, and then does nothing at all, gets only `BUSY_WAIT`."""
    deadline = anyio.current_time() + timeout

    def activity() -> int:
        return len(asked) + len(turn.updates)

    while not (turn.end or case.process.gone) and anyio.current_time() < deadline:
        # So far there may have been only side requests, which seldom offer tools.
        answered = _shows_reply(turn, asked) or any(entry.request.tools for entry in asked)
        seconds, before = min(timeout, BUSY_WAIT) if answered else timeout, activity()
        if not await case.until(lambda: turn.end or activity() > before, seconds):  # noqa: B023
            return


async def _try_command(case: Case, facts: AgentFacts) -> AgentFacts:
    case.shell = Shell(facts.shell, case.profile, case.recorder)
    await do_prompt(case, Prompt(model=(_TRIED,)))
    turn = case.prompted().turn
    await case.until(lambda: turn.end or len(case.history.records(CommandSeen)) == len(_TRIED), case.settings.timeout)
    case.look()
    latencies = [command.started.t - command.at.t for command in turn.commands if command.started]
    asks = bool(turn.permissions) if turn.permissions or latencies else None
    facts = replace(facts, asks_permission=asks, tool_latency=min(latencies, default=None), commands_run=len(latencies))
    folders = [seen.cwd for seen in case.history.records(CommandSeen) if seen.cwd]
    if not folders or case.history.records(ModelCall)[-1].told_folder:
        return facts
    return replace(facts, honours_cwd=folders == [str(case.agent.place.workspace)])


def _cpu_seconds(case: Case) -> float:
    total = 0.0
    for process in case.process.tree.members():
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total
