"""One scenario being played on an agent: the state that its steps share, and the answers to the agent's requests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ... import jsonrpc
from ...history import Call, Turn
from ...protocol import dig, tables
from ...protocol.sentinels import UNKNOWN_CODE, UNKNOWN_TAG
from ...provider.api import ModelRequest
from ...provider.script import Script
from ...scenario.agent_steps import Elicited, Offered, Permission, Prompt
from ...scenario.base import Spoils
from ...trace.records import Awaited, Offer
from ..deadlines import run_delays
from ..recorder import CaseStopped, Recorder
from . import approval, handshake
from .process import AgentProcess
from .services.dispatch import Services
from .subject import Agent
from .tool_calls.shell import Shell
from .tracers.watch import Tracers
from .tracers.web import Sites

MAIN = "main"
GRACE = 4.0
"""How long a request, a command or a child process may outlive what it belonged to."""
MID_TURN_WAIT = 1.0
_OPTION_KINDS = {
    "allow": ("allow_once", "allow_always"),
    "reject": ("reject_once", "reject_always"),
    "allow_always": ("allow_always", "allow_once"),
    "reject_always": ("reject_always", "reject_once"),
}
_ERRORS = {"error": jsonrpc.INTERNAL_ERROR, "unknown-error": UNKNOWN_CODE}


class NotApplicable(CaseStopped):
    def __init__(self, reason: str) -> None:
        super().__init__("not_applicable", reason)


class Inconclusive(CaseStopped):
    """The scenario should have been played and was not. It says why, and what the user can change."""

    def __init__(self, reason: str, advice: str = "", cause: str | None = None) -> None:
        super().__init__("inconclusive", f"{reason} {advice}".strip(), cause)


class LeftToRules(CaseStopped):
    """The trace already shows what the agent failed to do, so no skip is recorded and the rules give the verdict."""


class Refused(LeftToRules):
    """A session method did not succeed. If its step is optional, the scenario goes on."""


@dataclass(eq=False)
class PromptedTurn:
    step: Prompt
    turn: Turn
    script: Script
    permission: Permission
    children: list[Script] = field(default_factory=list)
    """The model's side of each task that it has given a subagent."""
    backoff: float = 0.0
    """How long the agent waits before a retry, if it was cancelled while it waited."""
    meanwhile: list[Call] = field(default_factory=list)
    """The requests about its session that were sent while it ran. An agent may answer them only after its end."""
    settled: bool = False
    """Whether it has ended, and the quiet window after it has been watched."""


class Case:
    def __init__(self, agent: Agent, recorder: Recorder) -> None:
        self.agent = agent
        self.recorder = recorder
        self.history = recorder.history
        self.settings, self.profile, self.facts = agent.target.settings, agent.target.profile, agent.target.facts
        self.v2 = self.settings.protocol >= 2
        self.scripted = self.facts.model == "scripted"
        self.grace = min(self.settings.stop_wait, GRACE)
        self.sessions: dict[str, str] = {}
        self.former_sessions: dict[str, str] = {}
        """The sessions that have been closed or deleted, or whose process has been replaced."""
        self.folders: dict[str, Path] = {}
        self.current = MAIN
        """The session that was used last."""
        self.turns: list[PromptedTurn] = []
        self.shell = Shell(self.facts.shell, self.profile, recorder)
        self.services = Services(agent)
        self.tracers = Tracers(recorder)
        self.sites = Sites(self.tracers, agent.tasks)
        self.elicitation: Elicited = "decline"
        """How the agent's elicitations are answered."""
        self.mcp_log: Path | None = None
        self.spoiled: set[Spoils] = set()
        agent.attach(recorder)
        agent.router.on_request, recorder.poll = self._hear, self.look
        recorder.run_delays = lambda: run_delays(agent.process.tree) if agent.process else {}
        if agent.process:
            self._take_process()

    @property
    def process(self) -> AgentProcess:
        assert self.agent.process
        return self.agent.process

    async def launch(self, offer: Sequence[Offered] = ()) -> None:
        """Start a new process, in which no session is open yet."""
        self.former_sessions |= self.sessions
        self.sessions = {}
        self.spoiled.discard("process")
        await self.services.close()
        await self.agent.launch(offer)
        self._take_process()

    def _take_process(self) -> None:
        # What a real model asks to read or run is not the harness's to serve.
        self.services = Services(self.agent, self.agent.offer if self.scripted else ())
        self.process.on_request = self._serve
        if self.services.capabilities:
            self.process.record(Offer(list(self.agent.offer)))

    async def start(self, offer: Sequence[Offered] = (), omit_capabilities: bool = False, nulls: bool = False) -> None:
        await self.launch(offer)
        self.process.spelling = "sparse" if omit_capabilities else "nulls" if nulls else "usual"
        if omit_capabilities:
            self.process.record(Offer([]))
        capabilities = None if omit_capabilities else self.services.capabilities
        await handshake.initialize(self.process, self.agent.target, self.agent.redirect_url, capabilities)

    async def until(
        self, condition: Callable[[], object], seconds: float, awaited: Awaited | None = None, turn: str | None = None
    ) -> bool:
        """Like `Recorder.until`, but it also returns, with True, as soon as the agent is gone."""
        return await self.recorder.until(lambda: condition() or self.process.gone, seconds, awaited, turn=turn)

    def require_stdin(self) -> None:
        if self.process.closed:
            raise Inconclusive("The scenario goes on after it has closed the agent's stdin.", "Put `restart` between.")

    async def ask(self, method: str, params: Any) -> Call:
        """Send a request that the agent must answer. The case ends if it does not. During a turn of the session that it
        names, the answer is owed only once that turn has ended."""
        self.require_stdin()
        if running := self.open_turns(dig(params, "sessionId")):
            running[-1].meanwhile.append(call := await self.try_asking(method, params, MID_TURN_WAIT))
            return call
        call = self.process.request(method, params)
        if not await self.process.answered(call, self.settings.timeout):
            raise LeftToRules
        return call

    async def try_asking(self, method: str, params: Any, seconds: float) -> Call:
        """Send a request whose response is not owed in this time, so that no miss is recorded."""
        self.require_stdin()
        call = self.process.request(method, params)
        await self.until(lambda: call.answer, seconds)
        return call

    def folder(self, name: str | None = None) -> Path:
        """The workspace, or a folder in it."""
        folder = self.agent.place.workspace / (name or "")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    async def session(self, name: str | None = None) -> str:
        """The id of a named session, which is opened on first use. With no name, the one that was used last."""
        name = self.current = name or self.current
        if name not in self.sessions:
            await self.open(name, self.agent.place.workspace)
        return self.sessions[name]

    async def open(self, name: str, folder: Path, servers: Sequence[Any] = (), roots: Sequence[Path] = ()) -> None:
        self.require_stdin()
        self.current, self.folders[name] = name, folder
        try:
            self.sessions[name] = await handshake.new_session(self.process, self.agent.target, folder, servers, roots)
        except handshake.NotReady:
            *earlier, last = self.process.connection.named("session/new")
            if (self.sessions or any(call.result for call in earlier)) and last.answer:
                raise NotApplicable("The agent refuses a second session.") from None
            raise

    def known(self, name: str | None) -> tuple[str, str]:
        """The name and the id of a session, or of the current one, though it may have been closed or deleted."""
        name = name or self.current
        if not (id := self.sessions.get(name) or self.former_sessions.get(name)):
            reason = f"The scenario refers to a session, {name}, that it has not opened."
            raise Inconclusive(reason, f"Put `session: {name}` first.")
        return name, id

    def prompted(self, name: str | None = None) -> PromptedTurn:
        """A named turn, or the newest."""
        for prompted in reversed(self.turns):
            if name in (None, prompted.step.turn):
                return prompted
        raise Inconclusive("The scenario refers to a turn that it has not begun.", "Send that prompt first.")

    def open_turns(self, session: str) -> list[PromptedTurn]:
        return [each for each in self.turns if each.turn.session.id == session and not each.turn.end]

    def permissions(self, prompted: PromptedTurn) -> list[Call]:
        """The turn's permission requests. Those of a subagent go with the newest turn."""
        turn, own = prompted.turn, self.sessions.values()
        if prompted is not self.turns[-1] or not any(each.children for each in self.turns):
            return turn.permissions
        later = (call for call in turn.connection.named("session/request_permission") if call.at > turn.prompt.at)
        return [call for call in later if call in turn.permissions or dig(call.params, "sessionId") not in own]

    def answer(self, prompted: PromptedTurn, choice: Permission) -> None:
        for call in self.permissions(prompted):
            if call.answer is None and call.connection is self.process.connection:
                self._answer(call, choice)

    def _answer(self, call: Call, choice: Permission) -> None:
        if choice in _ERRORS:
            self.process.refuse(call, _ERRORS[choice], "The client failed this request on purpose.")
            return
        options = tables(dig(call.params, "options"))
        chosen = (option for kind in _OPTION_KINDS.get(choice, ()) for option in options if option.get("kind") == kind)
        option = next((option for option in chosen if isinstance(option.get("optionId"), str)), None)
        outcome = {"outcome": "selected", "optionId": option["optionId"]} if option else {"outcome": "cancelled"}
        self.look()
        self.process.respond(call, {"outcome": {"outcome": UNKNOWN_TAG} if choice == "unknown" else outcome})

    def _serve(self, call: Call) -> None:
        if call.method == "session/request_permission":
            choice = next((each.permission for each in self.turns if call in self.permissions(each)), None)
            if choice in ("allow", "allow_always", "hold") and not approval.may_allow(self.history, call):
                choice = "reject"
            if choice != "hold":
                self._answer(call, choice or "reject")
        elif call.method != "elicitation/create" or "elicitation" not in self.services.capabilities:
            self.services.serve(self.process, call)
        elif self.elicitation == "error":
            self._answer(call, "error")
        else:
            self.process.respond(call, {"action": UNKNOWN_TAG if self.elicitation == "unknown" else self.elicitation})

    def _hear(self, request: ModelRequest) -> None:
        self.look()
        self.tracers.hear(request)

    def look(self) -> None:
        """Record what has happened in the watched files and in the process table."""
        self.tracers.look()
        if process := self.agent.process:
            self.shell.look(lambda: process.tree.members() + self.services.members())

    def unmet(self, reason: str, advice: str) -> CaseStopped:
        """The case cannot make its point. With `--no-model` the user has said that this is expected."""
        return NotApplicable(reason) if self.facts.model == "none" else Inconclusive(reason, advice)
