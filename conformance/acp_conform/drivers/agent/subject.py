"""A started agent with its provider and its scratch folders. It can serve one case or many."""

import contextlib
import itertools
from collections.abc import AsyncIterator, Sequence, Set

import anyio
import anyio.abc

from ...profiles import AgentProfile
from ...provider import http
from ...provider.routing import Router
from ...scenario.agent_steps import Offered
from ...trace.records import Closed, Record
from ..environment import Surroundings, surround
from ..process import background
from ..recorder import Recorder
from ..target import AgentTarget
from . import caches
from .process import AgentProcess, connect

PROVIDER_ENV = {
    "OPENAI_BASE_URL": "{provider_url}/v1",
    "OPENAI_API_KEY": "dummy",
    "ANTHROPIC_BASE_URL": "{provider_url}",
    "ANTHROPIC_API_KEY": "dummy",
    "GOOGLE_GEMINI_BASE_URL": "{provider_url}",
    "GEMINI_API_KEY": "dummy",
}


def provider_variables(profile: AgentProfile) -> dict[str, str]:
    """None, if the profile says where the provider is."""
    is_set = any("{provider_url}" in text for text in (*profile.env.values(), *profile.files.values()))
    return {} if is_set else dict(PROVIDER_ENV)


class Agent:
    place: Surroundings

    def __init__(self, target: AgentTarget, tasks: anyio.abc.TaskGroup) -> None:
        self.target = target
        self.process: AgentProcess | None = None
        self.recorder: Recorder | None = None
        self.offer: Set[Offered] = frozenset()
        """The client capabilities that the running process was offered."""
        self.router = Router(self._record, bool(target.facts.tools), target.facts.side_requests)
        self.tasks = tasks
        self._numbers = itertools.count(1)
        self._stop = anyio.Event()
        self._stopped = anyio.Event()

    def attach(self, recorder: Recorder) -> None:
        """Record into this trace from now on. A process that is already running brings its handshake along."""
        self.recorder = recorder
        if process := self.process:
            call = next(iter(process.connection.named("initialize")))  # in the trace that it is leaving
            process.recorder = recorder
            process.stderr.begin_trace()
            envelope = {"jsonrpc": "2.0", "id": call.id}
            asked, told = envelope | {"method": call.method, "params": call.params}, envelope | {"result": call.result}
            recorder.add({"from": "client", "conn": process.number, "message": asked})
            recorder.add({"from": "agent", "conn": process.number, "message": told})

    def detach(self) -> None:
        assert self.recorder
        self.recorder.close()
        self.router.scripts.clear()

    async def launch(self, offer: Sequence[Offered]) -> None:
        """Start a process, in place of any that is running. It has the same HOME as the one before."""
        await self.kill()
        self._stop, self._stopped = anyio.Event(), anyio.Event()
        self.process = await self.tasks.start(self._keep_process)
        self.offer = dict.fromkeys(offer).keys()  # a set that keeps its order

    async def kill(self) -> None:
        if self.process:
            if not self.process.closed:
                self.process.record(Closed(sender="client"))
            self._stop.set()
            await self._stopped.wait()
            self.process = None

    @property
    def redirect_url(self) -> str | None:
        """Where to point the providers that the agent lists. None if the user has said how it gets its model."""
        profile, settings = self.target.profile, self.target.settings
        texts = [*profile.command, *profile.env.values(), *profile.files.values(), *settings.env.values()]
        is_configured = settings.live or any("{provider_url}" in (text or "") for text in texts)
        return None if is_configured else self.place.values["provider_url"]

    async def _keep_process(self, *, task_status: anyio.abc.TaskStatus[AgentProcess]) -> None:
        """A task of its own holds the process, so that a case can end one and start another."""
        assert self.recorder
        argv = [self.place.expand(word) for word in self.target.profile.command]
        defaults = provider_variables(self.target.profile)
        if node_cache := caches.node_cache(self.place):
            defaults["NODE_COMPILE_CACHE"] = str(node_cache)
        env = self.place.environment(defaults)
        try:
            async with connect(argv, env, self.target.cwd, next(self._numbers), self.recorder) as process:
                task_status.started(process)
                await self._stop.wait()
        finally:
            self._stopped.set()

    def _record(self, record: Record) -> None:
        if self.recorder:
            self.recorder.add(record)


@contextlib.asynccontextmanager
async def prepare(target: AgentTarget) -> AsyncIterator[Agent]:
    """Start the provider and make the scratch folders. The process starts when a case first needs it."""
    with contextlib.ExitStack() as folders:
        async with background() as tasks:
            agent = Agent(target, tasks)
            async with http.listen(agent.router.handle, tasks) as url:
                agent.place = folders.enter_context(surround(target, provider_url=url))
                caches.restore(agent.place)
                yield agent
