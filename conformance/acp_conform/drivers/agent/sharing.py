"""An agent that serves many cases, among them those that begin by offering it the same client capabilities."""

import contextlib
from collections.abc import AsyncIterator, Collection

from ...scenario import Scenario
from ...scenario.client import steps_of
from ..recorder import Recorder
from ..target import AgentTarget
from . import AgentSubject
from .case import Case
from .services import Services
from .subject import Agent, prepare

Offer = frozenset[str]
NOTHING: Offer = frozenset()


def offer_of(scenario: Scenario) -> Offer | None:
    """What a running process must have been offered to serve this scenario. None if only a new one will do."""
    steps = steps_of(scenario.body, scenario.variant)
    names = [name for name, _ in steps]
    if names[:1] not in (["start"], ["initialize"]):
        return NOTHING
    if {"start", "restart", "initialize", "take_offer"} & set(names[1:]):
        return None
    return frozenset(steps[0][1].get("offer", ())) or None


def fails_services(scenario: Scenario) -> bool:
    """An agent may stop using a client whose services have failed, so no other case can follow this one."""
    return ("serve", "errors") in steps_of(scenario.body, scenario.variant)


class _OfferingCase(Case):
    async def start(self, offer: Collection[str] = ()) -> None:
        if self.agent.link is None:
            await super().start(offer)
        else:
            self.services = Services(self.agent, offer if self.scripted else ())
            if self.services.capabilities:
                self.link.note("offer", names=list(offer))
        self.reusable = True


class SharedAgent(AgentSubject):
    """Give it a further scenario only if it `serves` that scenario's offer."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent, reuse=True)
        self._offer = NOTHING
        self._spoils = False

    def serves(self, offer: Offer | None) -> bool:
        return self.reusable and offer == self._offer

    async def begin(self, scenario: Scenario) -> Case:
        self._offer = offer_of(scenario) or NOTHING
        self._spoils = bool(self._offer) and fails_services(scenario)
        return (_OfferingCase if self._offer else Case)(self._agent, self._recorder(scenario))

    async def end(self, case: Case) -> Recorder:
        if self._spoils or case.services.open:  # the next case would give its own terminal the same id
            case.reusable = False
        return await super().end(case)


@contextlib.asynccontextmanager
async def share(target: AgentTarget) -> AsyncIterator[SharedAgent]:
    async with prepare(target) as agent:
        yield SharedAgent(agent)
