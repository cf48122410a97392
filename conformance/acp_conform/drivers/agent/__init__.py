"""Drives an agent: the harness is its client on one side and its model provider on the other."""

import contextlib
from collections.abc import AsyncIterator, Sequence

from ...scenario import Scenario
from ...scenario.agent_steps import AgentStep, Cancel
from ...trace.facts import RunSettings
from ...trace.records import Skip
from ..recorder import CaseStopped, Recorder
from ..target import AgentTarget
from .case import Case, Inconclusive
from .handshake import NotReady
from .needs import unmet_need
from .steps import perform
from .steps.turn_end import do_cancel, finish_turn
from .subject import Agent, prepare
from .warmup import warm_up

__all__ = ["start", "warm_up"]

_START_ADVICE = (
    "\nIt did begin in the warm-up. If the machine is overloaded, lower --workers or raise --startup-timeout."
)


class AgentSubject:
    def __init__(self, agent: Agent, reuse: bool) -> None:
        self._reusable = False
        """Whether the last case left a process running that is fit for another."""
        self._agent = agent
        self._reuse = reuse

    def serves(self, scenario: Scenario) -> bool:
        """Whether the running process can play this scenario. If not, a new subject should: its HOME may be spoiled."""
        return self._reusable and (
            scenario.offer == self._agent.offer or bool(unmet_need(scenario, self._agent.target))
        )

    async def play(self, scenario: Scenario) -> Recorder:
        if stop := unmet_need(scenario, self._agent.target):
            recorder = self._recorder(scenario)  # not attached, so that a running process leaves nothing in it
            recorder.stopped(stop)
            recorder.close()
            return recorder
        steps = scenario.steps_of(AgentStep)
        if not self.serves(scenario):
            await self._agent.kill()
        else:
            self._agent.place.empty_workspace()
            del steps[: bool(scenario.offer)]  # the running process was started with this very offer
        case = await self.begin(scenario)
        await _perform_all(case, steps)
        return await self.end(case)

    async def begin(self, scenario: Scenario) -> Case:
        """Open a case's trace. A caller that makes its steps up as it goes uses this, `advance` and `end`."""
        return Case(self._agent, self._recorder(scenario))

    async def advance(self, case: Case, scenario: Scenario) -> bool:
        """Carry out the scenario's steps in an open case. False if the case cannot go on."""
        if stop := unmet_need(scenario, self._agent.target):
            case.recorder.stopped(stop)
            return False
        return await _perform_all(case, scenario.steps_of(AgentStep))

    async def end(self, case: Case) -> Recorder:
        case.recorder.poll()
        if process := self._agent.process:
            process.stderr.flush()
        case.tracers.search_trace()
        recorder = case.recorder
        if self._reuse and _was_cut_short(case):
            recorder = recorder.closed_copy()
            await _wind_down(case)
        self._agent.detach()
        await case.services.close()
        await case.sites.close()
        self._reusable = self._reuse and _at_rest(case)
        if not self._reusable:
            await self._agent.kill()
        return recorder

    def _recorder(self, scenario: Scenario) -> Recorder:
        settings = self._agent.target.settings
        run = RunSettings(stop_wait=settings.stop_wait, timeout=settings.timeout, error_style=settings.error_style)
        return Recorder(scenario, settings.protocol, run, self._agent.target.facts.observed)


async def _perform_all(case: Case, steps: Sequence[AgentStep]) -> bool:
    try:
        for step in steps:
            await perform(case, step)
    except NotReady as problem:
        case.spoiled.add("process")
        case.recorder.stopped(Inconclusive(f"The scenario could not begin: {problem}", _START_ADVICE))
        return False
    except CaseStopped as stop:
        case.recorder.stopped(stop)
        return False
    return True


def _is_usable(case: Case) -> bool:
    process = case.agent.process
    return process is not None and not (case.spoiled or process.gone or process.closed)


def _was_cut_short(case: Case) -> bool:
    """Whether a turn was left unfinished only because the scenario turned out not to apply."""
    skipped = any(skip.verdict == "not_applicable" for skip in case.history.records(Skip))
    return skipped and _is_usable(case) and not all(prompted.settled for prompted in case.turns)


async def _wind_down(case: Case) -> None:
    """Bring the turns to their end, which is quicker than starting another process."""
    with contextlib.suppress(CaseStopped):
        for name, id in case.sessions.items():
            if case.open_turns(id):
                await do_cancel(case, Cancel(session=name))
        for prompted in case.turns:
            await finish_turn(case, prompted)


def _at_rest(case: Case) -> bool:
    """Whether nothing of this case is left in the process to disturb the next."""
    if not _is_usable(case) or case.shell.running or case.services.open or case.recorder.over_limit:
        return False
    unanswered = any(call.is_request and not call.answer for call in case.process.connection.calls)
    return not unanswered and all(each.settled for each in case.turns) and all(turn.end for turn in case.history.turns)


@contextlib.asynccontextmanager
async def start(target: AgentTarget, reuse: bool = False) -> AsyncIterator[AgentSubject]:
    async with prepare(target) as agent:
        yield AgentSubject(agent, reuse)
