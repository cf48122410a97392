"""Starts the agent once, to refuse one that cannot be tested and to learn how it talks to its model."""

import contextlib
from dataclasses import replace
from typing import NamedTuple

import psutil

from ... import jsonrpc
from ...errors import ConformError
from ...history import Turn
from ...history.model import QUIET_WINDOW
from ...profiles import AgentProfile
from ...protocol import dig
from ...provider.api import Dialect, ModelRequest
from ...provider.routing import signature
from ...scenario import Scenario
from ...scenario.agent_steps import Prompt
from ...scenario.model_items import Run
from ...trace import new_marker
from ...trace.facts import Observed, RunSettings
from ...trace.records import InvalidRequest, Limit
from ..facts import AgentFacts
from ..recorder import CaseStopped, Recorder
from ..target import Target, WarmUp
from . import handshake
from .case import Case
from .steps.prompt import prompt
from .steps.turn_end import ENDLESS_WAIT
from .subject import prepare
from .tool_calls.shell import Shell, find_tool

UNREACHED = (
    "The agent never called the scripted provider{seen}, so most scenarios are inconclusive. Either point it there: it "
    "was given OPENAI_BASE_URL, ANTHROPIC_BASE_URL and GOOGLE_GEMINI_BASE_URL, and `--env NAME={{provider_url}}/v1` "
    "or a profile sets anything else. Or pass --no-model, which makes those scenarios not applicable."
)
LIVE = "--live: the agent uses its real model and your own environment. This costs tokens."
NOT_RUN = (
    "The agent did not run a command that the model asked for with its tool {name!r}, so the checks on commands will "
    "be inconclusive. A profile can set `shell_tool` and `tool_arguments`."
)
BUSY_WAIT = 10.0
"""How long an agent that is already writing output may take to call the provider."""


class _Asked(NamedTuple):
    dialect: Dialect
    request: ModelRequest
    answer: str


async def warm_up(target: Target[AgentProfile, object]) -> WarmUp[AgentFacts]:
    recorder = Recorder(Scenario("warm-up", "agent"), target.settings.protocol, RunSettings(), Observed())
    async with prepare(target.knowing(AgentFacts())) as agent:
        case = Case(agent, recorder)
        try:
            await case.start()
            await case.session()
            facts, notices = await _learn(case)
        except handshake.NotReady as problem:
            raise ConformError(str(problem)) from None
        except CaseStopped:
            reason = limit.reason if (limit := recorder.history.first(Limit)) else "it stopped"
            raise ConformError(f"the agent cannot be tested: {reason}") from None
        result = case.process.initialize_result
        info = dig(result, "agentInfo") or dig(result, "info")
        name, version = (value if isinstance(value := dig(info, key), str) else None for key in ("name", "version"))
        facts = replace(facts, initialize_result=result, processes=target.profile.processes)
        return WarmUp(facts, name, version, tuple(notices), _cpu_seconds(case))


async def _learn(case: Case) -> tuple[AgentFacts, list[str]]:
    if case.settings.live:
        return AgentFacts("live"), [LIVE]
    asked, turn = await _probe(case)
    if case.settings.no_model:
        return AgentFacts("none", finishes=turn.end is not None), []
    if not asked:
        if turn.prompt.answer and turn.prompt.answer.code == jsonrpc.AUTH_REQUIRED:
            raise handshake.NotReady(handshake.why_refused(case.process, turn.prompt))
        sent = [f"{request.method} {request.path}" for request in case.history.records(InvalidRequest)]
        seen = f" with a request that it serves (it sent {sent[-1]})" if sent else ""
        return AgentFacts("unreached", finishes=turn.end is not None), [UNREACHED.format(seen=seen)]
    # The turn's own request is the one whose answer the client was shown.
    main = max(asked, key=lambda entry: (entry.answer in turn.text, len(entry.request.tools)))
    sides = {signature(entry.request) for entry in asked if entry.answer not in turn.text} - {signature(main.request)}
    facts = AgentFacts(
        dialect=main.dialect.NAME,
        streams=main.request.stream,
        usage_optional=main.dialect.USAGE_OPTIONAL,
        tools=bool(main.request.tools),
        side_requests=tuple(sorted(sides)),
        shell=find_tool(main.request.tools, case.profile.shell_tool),
    )
    if not facts.shell or not turn.end or case.process.gone:
        return facts, []
    case.agent.router.turns_have_tools, case.agent.router.side_signatures = True, sides
    tried = await _try_command(case, facts)
    return tried, [NOT_RUN.format(name=facts.shell.name)] if tried.tool_latency is None else []


async def _probe(case: Case) -> tuple[list[_Asked], Turn]:
    """Prompt once, and answer every model request with a text of its own."""
    asked: list[_Asked] = []

    def probe(dialect: Dialect, request: ModelRequest) -> str:
        asked.append(_Asked(dialect, request, new_marker()))
        case.recorder.wake()
        return f"{asked[-1].answer} is the answer.\n"

    timeout = min(case.settings.timeout, ENDLESS_WAIT) if case.settings.no_model else case.settings.timeout
    with case.agent.router.answering(probe):
        await prompt(case, Prompt(permission="reject"))
        turn = case.prompted().turn
        if await case.until(lambda: turn.end or asked or turn.updates, timeout):
            await case.until(lambda: turn.end or asked, min(timeout, BUSY_WAIT))
        if asked:
            await case.until(lambda: turn.end, timeout)
            await case.recorder.until(lambda: any(entry.answer in turn.text for entry in asked), QUIET_WINDOW)
    return asked, turn


async def _try_command(case: Case, facts: AgentFacts) -> AgentFacts:
    case.shell = Shell(facts.shell, case.profile, case.recorder)
    await prompt(case, Prompt(model=((Run(),),)))
    turn = case.prompted().turn
    await case.until(lambda: turn.end or any(command.started for command in turn.commands), case.settings.timeout)
    case.look()
    latency = next((command.started.t - command.at.t for command in turn.commands if command.started), None)
    asks = bool(turn.permissions) if turn.permissions or latency is not None else None
    return replace(facts, asks_permission=asks, tool_latency=latency)


def _cpu_seconds(case: Case) -> float:
    total = 0.0
    for process in case.process.tree.members():
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total
