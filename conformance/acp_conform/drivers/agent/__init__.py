"""Drives an agent: the harness is its client on one side and its model provider on the other."""

import contextlib
from collections.abc import AsyncIterator

from ...scenario import Scenario
from ...trace.facts import Observed, RunSettings
from ..recorder import CaseStopped, Recorder
from ..target import AgentTarget
from .case import Case
from .endings import turn_end
from .handshake import NotReady
from .steps import check_needs, perform
from .subject import Agent, prepare
from .warmup import warm_up

__all__ = ["start", "warm_up"]

_SETTINGS = ("stop_wait", "timeout", "error_style")
_OBSERVED = ("model", "dialect", "streams", "tools", "asks_permission", "processes", "finishes")


class AgentSubject:
    def __init__(self, agent: Agent, reuse: bool) -> None:
        self.reusable = False
        self._agent = agent
        self._reuse = reuse

    async def play(self, scenario: Scenario) -> Recorder:
        try:
            check_needs(scenario, self._agent.target)
        except CaseStopped as stop:  # a process that is running has no part in this trace
            recorder = self._recorder(scenario)
            recorder.stopped(stop)
            recorder.close()
            return recorder
        case = await self.begin(scenario)
        await self.advance(case, scenario)
        return await self.end(case)

    async def begin(self, scenario: Scenario) -> Case:
        """Open a case's trace. A caller that makes its steps up as it goes uses this, `advance` and `end`."""
        return Case(self._agent, self._recorder(scenario))

    def _recorder(self, scenario: Scenario) -> Recorder:
        target = self._agent.target
        settings = {name: getattr(target.settings, name) for name in _SETTINGS}
        observes = {name: target.facts[name] for name in _OBSERVED if name in target.facts}
        return Recorder(scenario, target.settings.protocol, RunSettings(**settings), Observed(**observes))

    async def advance(self, case: Case, scenario: Scenario) -> bool:
        """Carry out the scenario's steps. False if the case cannot go on."""
        try:
            check_needs(scenario, self._agent.target)
            await perform(case, scenario)
        except NotReady as problem:
            case.recorder.stopped(CaseStopped("inconclusive", f"The scenario could not begin: {problem}"))
            return False
        except CaseStopped as stop:
            case.recorder.stopped(stop)
            return False
        return True

    async def end(self, case: Case) -> Recorder:
        case.recorder.poll()
        case.lookout.search_trace()
        recorder = case.recorder
        if self._reuse and _was_cut_short(case):
            recorder = recorder.closed_copy()
            await _wind_down(case)
        self._agent.detach()
        await case.services.close()
        await case.sites.close()
        self.reusable = self._reuse and _at_rest(case)
        if not self.reusable:
            await self._agent.kill()
        return recorder


def _was_cut_short(case: Case) -> bool:
    """Whether a turn was left unfinished only because the scenario turned out not to apply."""
    if not case.reusable or all(played.settled for played in case.turns) or case.link.gone or case.link.closed:
        return False
    return bool(case.history.noted("skip", verdict="not_applicable"))


async def _wind_down(case: Case) -> None:
    """Bring the turns to their end, which is quicker than starting another process."""
    with contextlib.suppress(CaseStopped):
        for name, id in case.sessions.items():
            if any(played.turn.session.id == id and not played.turn.end for played in case.turns):
                await case.cancel(name)
        for played in case.turns:
            await turn_end(case, played)


def _at_rest(case: Case) -> bool:
    """Whether nothing of this case is left in the process to disturb the next."""
    link = case.agent.link
    if not case.reusable or link is None or link.gone or link.closed or case.shell.running or case.recorder.over_limit:
        return False
    unanswered = any(call.is_request and not call.answer for call in link.connection.calls)
    return not unanswered and all(played.settled for played in case.turns)


@contextlib.asynccontextmanager
async def start(target: AgentTarget, reuse: bool = False) -> AsyncIterator[AgentSubject]:
    async with prepare(target) as agent:
        yield AgentSubject(agent, reuse)
