"""Starts the agent once, to refuse one that cannot be tested and to learn how it talks to its model."""

import contextlib
from dataclasses import replace
from typing import Any, NamedTuple

import psutil

from ... import jsonrpc
from ...errors import ConformError
from ...history import Turn
from ...history.model import QUIET_WINDOW
from ...protocol import dig
from ...provider.api import Dialect, ModelRequest
from ...provider.routing import signature
from ...scenario import Scenario
from ...trace import new_marker
from ...trace.facts import Observed, RunSettings
from ..recorder import CaseStopped, Recorder
from ..target import AgentTarget, WarmUp
from . import handshake
from .case import Case
from .endings import ENDLESS_WAIT
from .shell import Shell, find_tool
from .subject import prepare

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


async def warm_up(target: AgentTarget) -> WarmUp[Any]:
    recorder = Recorder(Scenario("warm-up", "agent"), target.settings.protocol, RunSettings(), Observed())
    async with prepare(replace(target, facts={})) as agent:
        case = Case(agent, recorder)
        try:
            await case.start()
            await case.session(None)
            facts, notices = await _learn(case)
        except handshake.NotReady as problem:
            raise ConformError(str(problem)) from None
        except CaseStopped:
            reason = next((note["reason"] for note in recorder.history.noted("limit")), "it stopped")
            raise ConformError(f"the agent cannot be tested: {reason}") from None
        greeting = handshake.greeting_of(case.link)
        info = dig(greeting, "agentInfo") or dig(greeting, "info")
        name, version = (value if isinstance(value := dig(info, key), str) else None for key in ("name", "version"))
        facts |= {"greeting": greeting, "processes": target.profile.options.get("processes", True)}
        return WarmUp(facts, name, version, tuple(notices), _cpu_seconds(case))


async def _learn(case: Case) -> tuple[dict[str, Any], list[str]]:
    if case.settings.live:
        return {"model": "live"}, [LIVE]
    asked, turn = await _probe(case)
    if case.settings.no_model:
        return {"model": "none", "finishes": turn.end is not None}, []
    if not asked:
        if turn.prompt.answer and turn.prompt.answer.code == jsonrpc.AUTH_REQUIRED:
            raise handshake.NotReady(handshake.why_refused(case.link, turn.prompt))
        invalid = case.history.noted("provider", event="invalid")
        seen = (
            f" with a request that it serves (it sent {invalid[-1]['method']} {invalid[-1]['path']})" if invalid else ""
        )
        return {"model": "unreached", "finishes": turn.end is not None}, [UNREACHED.format(seen=seen)]
    # The turn's own request is the one whose answer the client was shown.
    main = max(asked, key=lambda entry: (entry.answer in turn.text, len(entry.request.tools)))
    sides = {signature(entry.request) for entry in asked if entry.answer not in turn.text} - {signature(main.request)}
    facts = {
        "model": "scripted",
        "dialect": main.dialect.NAME,
        "streams": main.request.stream,
        "usage_optional": main.dialect.USAGE_OPTIONAL,
        "tools": bool(main.request.tools),
        "side_requests": sorted(sides),
        "shell": find_tool(main.request.tools, case.agent.target.profile.options.get("shell_tool")),
    }
    if not facts["shell"] or not turn.end or case.link.gone:
        return facts, []
    case.agent.router.turns_have_tools, case.agent.router.side_signatures = True, sides
    facts |= await _try_command(case, facts["shell"])
    return facts, [] if "tool_latency" in facts else [NOT_RUN.format(name=dig(facts, "shell", "name"))]


async def _probe(case: Case) -> tuple[list[_Asked], Turn]:
    """Prompt once, and answer every model request with a text of its own."""
    asked: list[_Asked] = []

    def probe(dialect: Dialect, request: ModelRequest) -> str:
        asked.append(_Asked(dialect, request, new_marker()))
        case.recorder.wake()
        return f"{asked[-1].answer} is the answer.\n"

    case.agent.router.probe = probe
    turn, until = (await case.prompt({"permission": "reject"})).turn, case.recorder.until
    timeout = min(case.settings.timeout, ENDLESS_WAIT) if case.settings.no_model else case.settings.timeout

    def over() -> object:
        return turn.end or case.link.gone

    if await until(lambda: over() or asked or turn.updates, timeout):
        await until(lambda: over() or asked, min(timeout, BUSY_WAIT))
    if asked:
        await until(over, timeout)
        await until(lambda: any(entry.answer in turn.text for entry in asked), QUIET_WINDOW)
    case.agent.router.probe = None
    return asked, turn


async def _try_command(case: Case, tool: Any) -> dict[str, Any]:
    case.shell = Shell(tool, case.agent.target.profile.options, case.agent.place.workspace, case.recorder)
    turn = (await case.prompt({"model": [[{"run": "ok"}]]})).turn

    def started() -> bool:
        return any(command.started for command in turn.commands)

    await case.recorder.until(lambda: started() or turn.end or case.link.gone, case.settings.timeout)
    case.recorder.poll()
    facts: dict[str, Any] = {"asks_permission": bool(turn.permissions)} if turn.permissions or started() else {}
    for command in turn.commands:
        if command.started:
            facts["tool_latency"] = command.started.t - command.at.t
    return facts


def _cpu_seconds(case: Case) -> float:
    total = 0.0
    for process in case.link.tree.members():
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total
