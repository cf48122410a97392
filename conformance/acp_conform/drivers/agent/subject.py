"""A started agent with its provider and its scratch folders. It can serve one case or many."""

import contextlib
import itertools
from collections.abc import AsyncIterator
from typing import Any

import anyio
import anyio.abc

from ...provider import http
from ...provider.routing import Router
from ...trace import Line
from ..environment import Surroundings, surround
from ..process import background
from ..recorder import Recorder
from ..target import AgentTarget
from .handshake import greet
from .link import Link, connect

PROVIDER_ENV = {
    "OPENAI_BASE_URL": "{provider_url}/v1",
    "OPENAI_API_KEY": "dummy",
    "ANTHROPIC_BASE_URL": "{provider_url}",
    "ANTHROPIC_API_KEY": "dummy",
    "GOOGLE_GEMINI_BASE_URL": "{provider_url}",
    "GEMINI_API_KEY": "dummy",
}


class Agent:
    place: Surroundings

    def __init__(self, target: AgentTarget, tasks: anyio.abc.TaskGroup) -> None:
        self.target = target
        self.link: Link | None = None
        self.recorder: Recorder | None = None
        facts = target.facts
        self.router = Router(self._note, facts.get("tools", False), [tuple(s) for s in facts.get("side_requests", ())])
        self.tasks = tasks
        self._numbers = itertools.count(1)
        self._greeting: list[Line] = []
        self._stop = anyio.Event()
        self._stopped = anyio.Event()

    def attach(self, recorder: Recorder) -> None:
        """Line into this trace from now on. A process that is already running brings its handshake along."""
        self.recorder = recorder
        if self.link:
            self.link.recorder = recorder
            for record in self._greeting:
                recorder.add(record)

    def detach(self) -> None:
        assert self.recorder
        self.recorder.close()
        self.router.scripts.clear()

    async def launch(self) -> Link:
        """Start a process, in place of any that is running. It has the same HOME as the one before."""
        await self.kill()
        self._stop, self._stopped = anyio.Event(), anyio.Event()
        outcome = await self.tasks.start(self._keep_process, self._stop, self._stopped)
        if isinstance(outcome, Exception):
            raise outcome
        assert isinstance(outcome, Link)
        self.link = outcome
        return outcome

    async def greet(self, capabilities: dict[str, Any] | None = None) -> None:
        assert self.link
        await greet(
            self.link, self.target, None if self._configured else self.place.values["provider_url"], capabilities
        )
        self._greeting = []
        for call in self.link.connection.named("initialize"):
            envelope = {"jsonrpc": "2.0", "id": call.id}
            asked, told = envelope | {"method": call.method, "params": call.params}, envelope | {"result": call.result}
            self._greeting += [
                {"from": sender, "conn": self.link.number, "message": message}
                for sender, message in (("client", asked), ("agent", told))
            ]

    async def kill(self) -> None:
        if self.link:
            if not self.link.closed:
                self.link.note("closed", **{"from": "client"})
            self._stop.set()
            await self._stopped.wait()
            self.link = None

    @property
    def _configured(self) -> bool:
        """Whether the user has said how the agent gets its model."""
        profile, settings = self.target.profile, self.target.settings
        texts = [*profile.command, *profile.env.values(), *profile.files.values(), *settings.env.values()]
        return settings.live or any("{provider_url}" in (text or "") for text in texts)

    async def _keep_process(
        self, stop: anyio.Event, stopped: anyio.Event, *, task_status: anyio.abc.TaskStatus[Link | Exception]
    ) -> None:
        """A task of its own holds the process, so that a case can end one and start another."""
        assert self.recorder
        profile = self.target.profile
        sets_provider = any("{provider_url}" in text for text in (*profile.env.values(), *profile.files.values()))
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(stopped.set)
            try:
                argv = [self.place.expand(word) for word in profile.command]
                env = self.place.environment(None if sets_provider else PROVIDER_ENV)
                process = connect(argv, env, self.target.cwd, next(self._numbers), self.recorder)
                task_status.started(await stack.enter_async_context(process))
            except Exception as error:
                task_status.started(error)
                return
            await stop.wait()

    def _note(self, kind: str, **fields: Any) -> None:
        if self.recorder:
            self.recorder.note(kind, **fields)


@contextlib.asynccontextmanager
async def prepare(target: AgentTarget) -> AsyncIterator[Agent]:
    """Start the provider and make the scratch folders. The process starts when a case first needs it."""
    with contextlib.ExitStack() as folders:
        async with background() as tasks:
            agent = Agent(target, tasks)
            async with http.listen(agent.router.handle, tasks) as url:
                agent.place = folders.enter_context(surround(target, provider_url=url))
                yield agent
