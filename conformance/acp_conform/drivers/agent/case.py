"""One case on an agent: the harness as its client, with named sessions and turns."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import jsonrpc
from ...history import Call, Turn
from ...history.capabilities import agent_supports
from ...protocol import dig, tables
from ...protocol.sentinels import PADDING, UNKNOWN_CODE, UNKNOWN_TAG
from ...provider import api
from ...provider.script import Item, Script
from ...scenario.agent import LINKS
from ...trace import new_marker
from ..deadlines import run_delays
from ..recorder import CaseStopped, Recorder
from . import handshake
from .content import sample
from .file_tools import file_call
from .link import Link
from .lookout import Lookout
from .lures import Lures
from .other_tools import delegate_call, plan_call
from .services import Services
from .shell import Shell
from .sites import Sites
from .subject import Agent

BARRIER = "_acp_conform/barrier"
"""No agent knows this method. Its answer, even an error, proves that the agent has read all that came before."""
MAIN = "main"
_BUSY_PROMPT = "Without using any tool, write out the numbers from 1 to 1500 in words, one on each line."
_OPTION_KINDS = {"allow": ("allow_once", "allow_always"), "reject": ("reject_once", "reject_always")}
_ERRORS = {"error": jsonrpc.INTERNAL_ERROR, "unknown-error": UNKNOWN_CODE}


@dataclass(eq=False)
class Played:
    """A turn that the harness began."""

    step: Mapping[str, Any]
    turn: Turn
    script: Script
    permission: str
    backoff: float = 0.0
    """How long the agent waits before a retry, if it was cancelled while it waited."""
    settled: bool = False


class Case:
    def __init__(self, agent: Agent, recorder: Recorder) -> None:
        self.agent = agent
        self.recorder = recorder
        self.history = recorder.history
        self.settings = agent.target.settings
        self.facts = agent.target.facts
        self.scripted = self.facts.get("model", "scripted") == "scripted"
        self.sessions: dict[str, str] = {}
        self.former_sessions: dict[str, str] = {}
        """The sessions of processes that have been replaced."""
        self.turns: list[Played] = []
        self.children: list[Script] = []
        """The model's side of each task that it has given a subagent."""
        self.shell = Shell(self.facts.get("shell"), agent.target.profile.options, agent.place.workspace, recorder)
        self.folders: dict[str, Path] = {}
        self.current = MAIN
        """The session that was used last."""
        self.services = Services(agent)
        self.lookout = Lookout(recorder)
        self.sites = Sites(self.lookout, agent.tasks)
        self.elicitation = "decline"
        """How the agent's elicitations are answered."""
        self.mcp_log: Path | None = None
        self.reusable = True
        """False once the process has been given something that another case would not expect."""
        agent.attach(recorder)
        agent.router.on_request, recorder.poll = self._hear, self._look
        recorder.run_delays = lambda: run_delays(agent.link.tree) if agent.link else {}
        if agent.link:
            agent.link.on_request = self._serve

    @property
    def link(self) -> Link:
        assert self.agent.link
        return self.agent.link

    async def launch(self, offer: Collection[str] = ()) -> None:
        """Start a new process, in which no session is open yet."""
        self.former_sessions |= self.sessions
        self.sessions = {}
        await self.services.close()
        # What a real model asks to read or run is not the harness's to serve.
        self.services = Services(self.agent, offer if self.scripted else ())
        self.reusable = not offer
        (await self.agent.launch()).on_request = self._serve

    async def start(self, offer: Collection[str] = ()) -> None:
        await self.launch(offer)
        if self.services.capabilities:
            self.link.note("offer", names=list(offer))
        await self.agent.greet(self.services.capabilities)

    def require_stdin(self) -> None:
        if self.link.closed:
            raise CaseStopped("inconclusive", "The scenario goes on after it has closed the agent's stdin.")

    def folder(self, name: str | None) -> Path:
        """The workspace, or a folder in it."""
        folder = self.agent.place.workspace / (name or "")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    async def session(self, name: str | None) -> str:
        """The id of a named session, which is opened on first use. With no name, the one that was used last."""
        name = self.current = name or self.current
        if name not in self.sessions:
            await self.open(name, self.agent.place.workspace)
        return self.sessions[name]

    async def open(self, name: str, folder: Path, servers: Sequence[Any] = ()) -> None:
        self.require_stdin()
        self.current, self.folders[name] = name, folder
        try:
            self.sessions[name] = await handshake.new_session(self.link, self.agent.target, folder, servers)
        except handshake.NotReady:
            *earlier, last = self.link.connection.named("session/new")
            if (self.sessions or any(call.result for call in earlier)) and last.answer:
                raise CaseStopped("not_applicable", "The agent refuses a second session.") from None
            raise

    def played(self, name: str | None = None) -> Played:
        """A named turn, or the newest."""
        for played in reversed(self.turns):
            if name in (None, played.step.get("turn")):
                return played
        raise CaseStopped("inconclusive", "The scenario refers to a turn that it has not begun.")

    async def prompt(self, step: Mapping[str, Any]) -> Played:
        self.require_stdin()
        session = await self.session(step.get("session"))
        marker, rounds, folder = new_marker(), step.get("model", []), self.folders[self.current]
        lures = Lures(self.agent.place, self.lookout, marker, folder)

        def make_call(item: Item, id: str) -> tuple[api.Call, dict[str, Any]] | None:
            if "run" in item:
                return self.shell.call(marker, item, id, script.tools, folder)
            if "plan" in item:
                return plan_call(script.tools, id)
            if "delegate" in item:
                return self._delegate(script.tools, id, folder)
            if item.get("write") == "hook" and folder == self.agent.place.workspace:
                self.reusable = False  # later sessions would be in a repository
            return file_call(script.tools, item, id, folder, lures)

        def sent() -> None:
            turn = self.history.turns[-1]
            script.state = lambda: "cancelled" if turn.cancel else "over" if turn.end else "open"
            # What a real model asks to run is not the harness's to allow.
            self.turns.append(
                Played(step, turn, script, step.get("permission", "allow") if self.scripted else "reject")
            )

        script = self.agent.router.scripts[marker] = Script(marker, rounds, make_call, self.recorder.note)
        params = await self._prompt_params(step, session, marker, lures)
        refusable = {"refusable": True} if any(kind in LINKS for kind in step.get("content", ())) else {}
        self.recorder.note("turn", marker=marker, **refusable)
        if step.get("split"):
            await self.link.request_in_pieces("session/prompt", params, sent)
        else:
            self.link.request("session/prompt", params)
            sent()
        return self.turns[-1]

    def _delegate(self, tools: Sequence[api.Tool], id: str, folder: Path) -> tuple[api.Call, dict[str, Any]] | None:
        """The subagent's model runs a command that tells its folder."""
        marker, options = new_marker(), self.agent.target.profile.options
        call = delegate_call(tools, id, f"Check {marker}. Say where you are.", options.get("subagent_arguments", {}))
        if call is None:
            return None

        def make_call(item: Item, id: str) -> tuple[api.Call, dict[str, Any]] | None:
            return self.shell.call(marker, item, id, script.tools, folder)

        script = self.agent.router.scripts[marker] = Script(marker, [[{"run": "pwd"}]], make_call, self.recorder.note)
        self.children.append(script)
        return call, {"child": marker}

    async def _prompt_params(self, step: Mapping[str, Any], session: str, marker: str, lures: Lures) -> dict[str, Any]:
        busy = not self.scripted and any("hold" in item for items in step.get("model", ()) for item in items)
        text = step.get("text") or (_BUSY_PROMPT if busy else "Please answer in one short sentence.")
        content = [{"type": "text", "text": f"Check {marker}. {text}"}]
        for kind in step.get("content", ()):
            if kind in LINKS:
                content.append(await lures.link(kind, self.sites))
            elif agent_supports(self.link.connection, kind):
                embedded = kind == "resource"
                content.append(
                    lures.resource(content[0]["text"]) if embedded else sample(kind, self.folders[self.current])
                )
        params: dict[str, Any] = {"sessionId": session, "prompt": content}
        if meta := step.get("meta", {}) | ({PADDING: "x" * step["padding"]} if "padding" in step else {}):
            params["_meta"] = meta
        if step.get("keyed") and self.settings.protocol >= 2:
            params["idempotencyKey"] = str(uuid.uuid4())
        return params

    async def cancel(self, name: str | None, leave_permissions: bool = False) -> None:
        """Cancel as the specification tells a client to: the notification, then `cancelled` for each permission."""
        session = await self.session(name)
        live = self.gate(session)
        self.link.notify("session/cancel", {"sessionId": session})
        for played in () if leave_permissions else live:
            self.answer(played, "cancel")
        if live and not self.scripted:
            self.link.request(BARRIER, {})

    def gate(self, session: str) -> list[Played]:
        """Leave the session's open turns no way to finish, just before they are cancelled."""
        self._look()
        live = [played for played in self.turns if played.turn.session.id == session and not played.turn.end]
        for played in live:
            played.permission = "cancel"
            if self.scripted:
                played.script.gate()
        return live

    def permissions(self, played: Played) -> list[Call]:
        """The turn's permission requests. Those of a subagent go with the newest turn."""
        turn, own = played.turn, self.sessions.values()
        if not self.children or played is not self.turns[-1]:
            return turn.permissions
        later = (call for call in turn.connection.named("session/request_permission") if call.at > turn.prompt.at)
        return [call for call in later if call in turn.permissions or dig(call.params, "sessionId") not in own]

    def answer(self, played: Played, choice: str) -> None:
        for call in self.permissions(played):
            if call.answer is None and call.connection is self.link.connection:
                self._answer(call, choice)

    def _answer(self, call: Call, choice: str) -> None:
        if choice in _ERRORS:
            self.link.refuse(call, _ERRORS[choice], "The client failed this request on purpose.")
            return
        options = tables(dig(call.params, "options"))
        chosen = (option for kind in _OPTION_KINDS.get(choice, ()) for option in options if option.get("kind") == kind)
        option = next((option for option in chosen if isinstance(option.get("optionId"), str)), None)
        outcome = {"outcome": "selected", "optionId": option["optionId"]} if option else {"outcome": "cancelled"}
        self._look()
        self.link.respond(call, {"outcome": {"outcome": UNKNOWN_TAG} if choice == "unknown" else outcome})

    def _serve(self, call: Call) -> None:
        if call.method == "elicitation/create" and "elicitation" in self.services.capabilities:
            if self.elicitation == "error":
                self._answer(call, "error")
            else:
                self.link.respond(call, {"action": UNKNOWN_TAG if self.elicitation == "unknown" else self.elicitation})
            return
        if call.method != "session/request_permission":
            self.services.serve(self.link, call)
            return
        choice = next((played.permission for played in self.turns if call in self.permissions(played)), "reject")
        if choice != "hold":
            self._answer(call, choice)

    def _hear(self, request: api.ModelRequest) -> None:
        self._look()
        self.lookout.hear(request)

    def _look(self) -> None:
        self.lookout.look()
        if link := self.agent.link:
            self.shell.look(lambda: link.tree.members() + self.services.members())

    def unmet(self, reason: str) -> CaseStopped:
        """The case cannot make its point. With `--no-model` the user has said that this is expected."""
        return CaseStopped("not_applicable" if self.facts.get("model") == "none" else "inconclusive", reason)
