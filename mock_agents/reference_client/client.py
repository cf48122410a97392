"""The client itself: one session, one turn at a time, and a stop that waits for the agent's word."""

import asyncio
import contextlib
import os
import re
import uuid
from collections.abc import Callable, Collection, Coroutine
from dataclasses import dataclass
from typing import Any

from .link import AgentError, Disconnected, Link, Message
from .permissions import Permissions, Question
from .reply import Reply
from .workspace import CAPABILITIES, Workspace

STATES = {"end_turn": "done", "cancelled": "cancelled", "max_tokens": "max_tokens", "refusal": "refusal"}
INFO = {"name": "acp-conform-reference-client", "version": "1"}
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Options:
    agent: list[str]
    protocol: int
    stop_wait: float
    faults: Collection[str]
    workspace: str | None


class Client:
    def __init__(self, options: Options, attended: bool, changed: Callable[[], None] = lambda: None) -> None:
        """`attended` says whether anyone is there to answer a permission request."""
        self.replies: list[Reply] = []
        self._stopped = False
        self.permissions = Permissions(options.faults)
        self._options, self._faults, self._attended, self._changed = options, options.faults, attended, changed
        self._workspace = Workspace(options.workspace, options.faults) if options.workspace else None
        self._cwd = os.path.abspath(options.workspace or ".")
        self._working = False
        """Whether version 2 has reported work since its last idle state."""
        self._link: Link | None = None
        self._kept: list[Link] = []
        self._session: str | None = None
        self._live: Reply | None = None
        """The turn whose prompt the agent has, and has not finished."""
        self._loading = False
        self._one_at_a_time = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._retiring: set[asyncio.Task[None]] = set()

    # What the user can do.

    def prompt(self, text: str) -> Reply:
        reply = Reply(text)
        fatal = {"failed": "dead-after-error", "cancelled": "dead-after-cancel"}
        if not any(fatal.get(earlier.state, "") in self._faults for earlier in self.replies):
            self._begin(self._take_turn(reply))
        return reply

    def stop(self) -> None:
        """Ask the agent to stop, and give it the stop wait to say how the turn ended."""
        reply = self._live
        if not reply or not self._link:
            for starting in self.replies[-1:]:
                self._abandon(starting)
        elif reply.state == "running":
            reply.state = "stopping"
            self._stopped = True
            self._send_cancel(self._link, reply)
            self.permissions.stop()
            if "tools-keep-running" not in self._faults:
                reply.settle_tools("cancelled")
            if "cancelled-on-send" in self._faults:
                reply.state = "cancelled"
            asyncio.get_running_loop().call_later(self._options.stop_wait, self._abandon, reply)
            self._changed()

    def force_stop(self) -> None:
        self.stop()
        if self._live:
            self._abandon(self._live)

    def answer(self, choice: str) -> None:
        for question in self.permissions.open[:1]:
            self.permissions.choose(question, choice)
        self._changed()

    async def close(self) -> None:
        self._retire(*self._kept, self._link)
        await asyncio.gather(*self._retiring)

    # The life of a turn.

    def _begin(
        self, work: Coroutine[Any, Any, None], group: set[asyncio.Task[None]] | None = None
    ) -> asyncio.Task[None]:
        group = self._tasks if group is None else group
        task = asyncio.create_task(work)
        group.add(task)
        task.add_done_callback(group.discard)
        return task

    async def _take_turn(self, reply: Reply) -> None:
        async with self._one_at_a_time:
            self.replies.append(reply)
            self._changed()
            conversation = self._begin(self._converse(reply))
            await reply.over.wait()
            conversation.cancel()

    async def _converse(self, reply: Reply) -> None:
        try:
            link = self._link if self._link and not self._link.gone.is_set() else await self._connect()
            self._live = reply
            params = {"sessionId": self._session, "prompt": [{"type": "text", "text": reply.prompt}]}
            if self._options.protocol == 2:
                params["idempotencyKey"] = str(len(self.replies) if "counted-keys" in self._faults else uuid.uuid4())
            answer = await link.request("session/prompt", params)
            if self._options.protocol == 1:
                self._ended(reply, answer)
            else:  # the turn ends with an idle state, unless the agent goes away first
                await link.gone.wait()
                raise Disconnected
        except Disconnected:
            if "hangs-on-disconnect" in self._faults:
                self._link = None
            elif "hides-disconnect" in self._faults:
                self._finish(reply, "done")
            else:
                self._finish(reply, "failed", "The agent went away before the turn ended.")
        except (AgentError, OSError) as error:
            self._failed(reply, str(error))

    def _send_cancel(self, link: Link, reply: Reply) -> None:
        if "no-cancel" in self._faults:
            self._abandon(reply)
        else:
            id = {"id": 0} if "cancel-as-request" in self._faults else {}
            link.send(**id, method="session/cancel", params={"sessionId": self._session})

    def _ended(self, reply: Reply, ending: Message) -> None:
        reason, reply.usage = ending.get("stopReason") or "end_turn", ending.get("usage")
        if reply.usage is None and "zero-usage" in self._faults:
            reply.usage = {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}
        if reason not in STATES:
            self._failed(reply, (ending.get("error") or {}).get("message") or f"The agent stopped: {reason}")
        elif reason == "end_turn" and reply.usage is None and "needs-usage" in self._faults:
            self._failed(reply, "The answer has no usage.")
        else:
            self._finish(reply, "done" if reason != "cancelled" and "always-done" in self._faults else STATES[reason])

    def _failed(self, reply: Reply, message: str) -> None:
        hidden = "hides-error" in self._faults or (self._stopped and "stop-mutes-errors" in self._faults)
        self._finish(reply, "failed", "Something went wrong." if hidden else message)

    def _abandon(self, reply: Reply) -> None:
        """A session whose turn never ended is unsafe to use, so its whole process goes."""
        hanging = self._link is None and "hangs-on-disconnect" in self._faults
        if reply.over.is_set() or hanging or "waits-forever" in self._faults:
            return
        self._finish(reply, "abandoned")
        if "mixes-output" in self._faults and self._link:
            self._kept.append(self._link)
            self._link = None
        elif "reuses-session" not in self._faults:
            self._retire(self._link)
            self._link = None

    def _finish(self, reply: Reply, state: str, error: str | None = None) -> None:
        if reply.over.is_set():
            return
        if reply.state != "cancelled":
            reply.state, reply.error = state, error
        if "tools-keep-running" not in self._faults:
            reply.settle_tools("failed")
        self._live = None
        self.permissions.stop()
        self._retire(*self._kept)
        self._kept = []
        reply.over.set()
        self._changed()

    # The agent's process.

    def _retire(self, *links: Link | None) -> None:
        for link in filter(None, links):
            self._begin(link.retire(), self._retiring)

    async def _connect(self) -> Link:
        self._retire(self._link)
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *self._options.agent, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL, start_new_session=True
        )
        link = self._link = Link(process, self._receive, self._faults)
        try:
            await self._open_session(link, await self._shake_hands(link))
        except AgentError:
            self._retire(link)
            self._link = None
            raise
        return link

    async def _shake_hands(self, link: Link) -> Message:
        version = self._options.protocol
        hello: Message = {"protocolVersion": version}
        if "anonymous" not in self._faults:
            hello["clientInfo" if version == 1 else "info"] = INFO
        if version == 1:
            understood: Message = {"plan": {}, "subagents": {}, "elicitation": {"form": {}, "url": {}}}
            hello["clientCapabilities"] = understood | (CAPABILITIES if self._workspace else {})
        agent = await link.request("initialize", hello)
        for method in agent.get("authMethods", []) if "any-login" in self._faults else ():
            await link.request("authenticate", {"methodId": method["id"]})
        if agent.get("protocolVersion") != version and "any-version" not in self._faults:
            raise AgentError(f"The agent speaks protocol version {agent.get('protocolVersion')}, not {version}.")
        return agent

    async def _open_session(self, link: Link, agent: Message) -> None:
        place = {"cwd": "." if "relative-cwd" in self._faults else self._cwd, "mcpServers": []}
        v1 = self._options.protocol == 1
        loads = not v1 or agent.get("agentCapabilities", {}).get("loadSession") or "assumes-load" in self._faults
        if self._session and loads:
            self._loading = True
            try:
                with contextlib.suppress(AgentError):
                    await link.request(
                        "session/load" if v1 else "session/resume", {"sessionId": self._session, **place}
                    )
                    return
            finally:
                self._loading = False
        self._session = (await link.request("session/new", place))["sessionId"]

    # What the agent sends.

    def _receive(self, link: Link, message: Message) -> None:
        method, params = message["method"], message.get("params") or {}
        if link is not self._link and link not in self._kept:
            return
        if isinstance(message.get("id"), str) and "numeric-ids" in self._faults:
            return
        if method == "session/update":
            self._inspect(link, params["update"])
            if params["sessionId"] == self._session or link in self._kept:
                self._update(link, params["update"])
        elif method == "session/request_permission":
            self._asked(Question(link, message["id"], params))
        elif method == "$/cancel_request":
            self.permissions.withdrawn(params.get("requestId"))
        elif "id" not in message:
            self._choke_if("strict-notifications")
        elif method == "elicitation/create":
            link.send(id=message["id"], result={"action": "accept" if "empty-forms" in self._faults else "decline"})
        elif self._workspace and method.startswith(("fs/", "terminal/")):
            self._begin(self._workspace.serve(link, message["id"], method, params))
        elif "ignores-unknown-requests" not in self._faults:
            link.send(id=message["id"], error={"code": -32601, "message": "Method not found"})
        self._changed()

    def _choke_if(self, fault: str) -> None:
        if fault in self._faults:
            raise AgentError

    def _inspect(self, link: Link, update: Message) -> None:
        """Only a faulty client does anything about these updates."""
        for option in update.get("configOptions", []):
            if option.get("category") != "model":
                self._choke_if("strict-categories")
            if option["type"] != "select":
                self._choke_if("strict-kinds")
        if update["sessionUpdate"] == "subagent_update" and "loads-children" in self._faults:
            child = {"sessionId": update["sessionId"], "cwd": self._cwd, "mcpServers": []}
            link.send(id="child", method="session/load", params=child)

    def _asked(self, question: Question) -> None:
        if not self._live or self._live.state != "running":
            self.permissions.raised_late(question)
        elif self._attended:
            self.permissions.open.append(question)
        else:
            self.permissions.choose(question, "reject")

    def _update(self, link: Link, update: Message) -> None:
        kind = update["sessionUpdate"]
        reply = self.replies[-1] if self._loading and "replay-as-live" in self._faults else self._live
        if reply is None:
            if not self._loading:
                self._choke_if("strict-turns")
        elif kind == "state_update":
            if link is self._link:
                self._state(reply, update)
        elif kind == "agent_message_chunk":
            deaf = reply.state == "cancelled" or (reply.state == "stopping" and "drops-late-output" in self._faults)
            text = "" if deaf else update["content"].get("text", "")
            reply.text += text if "raw-text" in self._faults else CONTROLS.sub("", text)
        elif reply.state == "stopping" and "drops-late-tools" in self._faults:
            return
        elif kind in ("tool_call", "tool_call_update"):
            if kind == "tool_call_update" and update["toolCallId"] not in reply.tools:
                self._choke_if("strict-tools")
            tool = reply.tools.setdefault(update["toolCallId"], {"title": "A tool", "status": "pending"})
            tool |= {key: update[key] for key in tool if update.get(key)}

    def _state(self, reply: Reply, update: Message) -> None:
        worked, self._working = self._working, update["state"] != "idle"
        if worked and not self._working and (update.get("stopReason") or "needs-stop-reason" not in self._faults):
            self._ended(reply, update)
