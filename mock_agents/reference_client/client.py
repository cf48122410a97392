"""The client itself: one session, one turn at a time, and a stop that waits for the agent's word."""

import asyncio
import contextlib
import uuid
from collections.abc import Callable

from . import careless, opening
from .link import Disconnected, Link, LinkError, Message, in_background
from .opening import Options
from .questions import Forms, Permissions, Question
from .reply import CONTROLS, Reply
from .state import SessionState
from .workspace import Workspace

STATES = {"end_turn": "done", "cancelled": "cancelled", "max_tokens": "max_tokens", "refusal": "refusal"}
NOT_FOUND = -32002
CLOSE_WAIT = 3.0


class Client:
    def __init__(self, options: Options, attended: bool, changed: Callable[[], None] = lambda: None) -> None:
        """`attended` says whether anyone is there to answer a permission request."""
        self.replies: list[Reply] = []
        self._stopped = False
        self.permissions, self.forms = Permissions(options.faults), Forms(options.faults, attended)
        self.session_state = SessionState(options.faults)
        self._options, self._faults, self._attended, self._changed = options, options.faults, attended, changed
        self.workspace = Workspace(options.workspace, options.faults, changed) if options.workspace else None
        self._link: Link | None = None
        self._kept: list[Link] = []
        self._session: str | None = None
        self._live: Reply | None = None
        """The turn whose prompt the agent has, and has not finished."""
        self._opening = False
        self._closes = False
        """Whether the agent serves session/close."""
        self._one_at_a_time = asyncio.Lock()
        self._retiring: list[asyncio.Task[None]] = []

    # What the user can do.

    def prompt(self, text: str) -> Reply:
        reply = Reply(text, str(len(self.replies) if "counted-keys" in self._faults else uuid.uuid4()))
        fatal = {"failed": "dead-after-error", "cancelled": "dead-after-cancel"}
        if not any(fatal.get(earlier.state, "") in self._faults for earlier in self.replies):
            in_background(self._take_turn(reply))
        return reply

    def stop(self) -> None:
        """Ask the agent to stop, and give it the stop wait to say how the turn ended."""
        reply = self._live
        if not reply or not self._link:
            if self.replies:  # the last is still starting
                self._abandon(self.replies[-1])
        elif reply.state == "running":
            reply.state = "stopping"
            self._stopped = True
            self._send_cancel(self._link, reply)
            self.permissions.stop(self._session)
            self.forms.stop()
            if "tools-keep-running" not in self._faults:
                spared = None if "cancels-background" in self._faults else self.session_state.background
                reply.tools.settle("cancelled", spared or ())
            if "cancelled-on-send" in self._faults:
                reply.state = "cancelled"
            elif "idle-on-send" in self._faults:
                reply.state = "done"
            asyncio.get_running_loop().call_later(self._options.stop_wait, self._abandon, reply)
            self._changed()

    def force_stop(self) -> None:
        self.stop()
        if self._live:
            self._abandon(self._live)

    def answer(self, choice: str) -> None:
        if self.permissions.open:
            self.permissions.choose(self.permissions.open[0], choice)
        self._changed()

    def delete(self) -> None:
        if self._link and self.replies:
            in_background(self._delete(self._link, self.replies[-1]))

    async def _delete(self, link: Link, last: Reply) -> None:
        try:
            await link.request("session/delete", {"sessionId": self._session})
        except LinkError as error:
            if error.code != NOT_FOUND or "strict-delete" in self._faults:
                last.state, last.error = "failed", str(error)
        self._changed()

    def close_session(self) -> None:
        if self._link and not self._live:
            in_background(self._close_session(self._link, self._session))
            self._link = self._session = None

    async def _close_session(self, link: Link, session: str | None) -> None:
        if self._closes and "closes-silently" not in self._faults:
            with contextlib.suppress(LinkError, Disconnected, TimeoutError):
                await asyncio.wait_for(link.request("session/close", {"sessionId": session}), CLOSE_WAIT)
        self._retire(link)

    async def close(self) -> None:
        self._retire(*self._kept, self._link)
        await asyncio.gather(*self._retiring)

    # The life of a turn.

    async def _take_turn(self, reply: Reply) -> None:
        async with self._one_at_a_time:
            self.replies.append(reply)
            self._changed()
            conversation = in_background(self._converse(reply))
            await reply.over.wait()
            conversation.cancel()

    async def _converse(self, reply: Reply) -> None:
        try:
            link, answer = await self._submit(reply, retry=self._options.protocol == 2)
            if self._options.protocol == 1:
                self._ended(reply, answer)
            else:  # the turn ends with an idle state, unless the agent goes away first
                self.session_state.own.add(answer["messageId"])
                await link.gone.wait()
                raise Disconnected
        except Disconnected:
            if "hangs-on-disconnect" in self._faults:
                self._link = None
            elif "hides-disconnect" in self._faults:
                self._finish(reply, "done")
            else:
                self._finish(reply, "failed", "The agent went away before the turn ended.")
        except (LinkError, OSError) as error:
            self._failed(reply, str(error))

    async def _submit(self, reply: Reply, retry: bool) -> tuple[Link, Message]:
        link = self._link if self._link and not self._link.gone.is_set() else await self._connect()
        self._live = reply
        unsent = [old for old in self.replies if old.state == "cancelled" and "resends-cancelled" in self._faults]
        blocks = [{"type": "text", "text": each.prompt} for each in (*unsent, reply)]
        params: Message = {"sessionId": self._session, "prompt": blocks}
        if self._options.protocol == 2:
            params["idempotencyKey"] = str(uuid.uuid4()) if "new-key-on-retry" in self._faults else reply.key
        self.session_state.awaits_own = True
        try:
            return link, await link.request("session/prompt", params)
        except Disconnected:
            if not retry or reply.state != "running":
                raise
        if "forgets-pending" in self._faults:
            await (await self._connect()).gone.wait()
        return await self._submit(reply, retry=False)

    def _send_cancel(self, link: Link, reply: Reply) -> None:
        if "no-cancel" in self._faults:
            self._abandon(reply)
        else:
            id = {"id": 0} if "cancel-as-request" in self._faults else {}
            link.send(**id, method="session/cancel", params={"sessionId": self._session})
            for child in [id for id, known in self.session_state.children.items() if known.cancellable]:
                link.send(method="session/cancel", params={"sessionId": child})

    def _ended(self, reply: Reply, ending: Message) -> None:
        reason, reply.usage = ending.get("stopReason") or "end_turn", ending.get("usage")
        if reason not in STATES:
            self._failed(reply, (ending.get("error") or {}).get("message") or f"The agent stopped: {reason}")
        else:
            self._finish(reply, STATES[reason])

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
        unreported = self._options.protocol == 2 and state == "done" and self.session_state.background is None
        if "abandons-background" in self._faults:
            reply.tools.settle("failed")
        elif {"tools-keep-running", "announced-as-running"}.isdisjoint(self._faults) and not unreported:
            reply.tools.settle("failed", self.session_state.background or ())
        self._live = None
        self.permissions.stop(self._session)
        self.forms.stop()
        self._retire(*self._kept)
        self._kept = []
        reply.over.set()
        self._changed()

    # The agent's process.

    def _retire(self, *links: Link | None) -> None:
        for link in filter(None, links):
            self._retiring.append(in_background(link.retire()))

    async def _connect(self) -> Link:
        self._retire(self._link)
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *self._options.agent, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL, start_new_session=True
        )
        link = self._link = Link(process, self._receive, self._faults)
        self._opening, self.session_state.working, self.session_state.background = True, False, None
        self.session_state.children.clear()
        try:
            agent = await opening.shake_hands(link, self._options)
            info = agent.get("agentInfo") or agent.get("info") or {}
            name = "" if "title-only" in self._faults else info.get("name", "")
            self.session_state.agent = str(info.get("title") or name)
            if not (self._session and await opening.restore(link, self._options, agent, self._session)):
                self._session = (await opening.new_session(link, self._options, agent))["sessionId"]
                if "needs-empty-load" in self._faults:
                    await link.request("session/load", {"sessionId": self._session, **self._options.place})
            offered = agent.get("agentCapabilities", {}).get("sessionCapabilities", {})
            self._closes = agent["protocolVersion"] == 2 or offered.get("close") is not None
        except LinkError:
            self._retire(link)
            self._link = None
            raise
        finally:
            self._opening = False
        if "opens-idle" in self._faults:
            await asyncio.sleep(0.2)  # so that it also forgets the state that follows the response
            self.session_state.working = False
        return link

    # What the agent sends.

    def _receive(self, link: Link, message: Message) -> None:
        method, params = message["method"], message.get("params") or {}
        if link is not self._link and link not in self._kept:
            return
        if method == "session/update":
            careless.act_on(params["update"], self._faults)
            careless.inspect(link, params["update"], self._options)
            if child := self.session_state.children.get(params["sessionId"]):
                self.session_state.update_child(child, params["update"])
            elif params["sessionId"] == self._session or self._opening or link in self._kept:
                self._update(link, params["update"])
        elif method == "session/request_permission":
            question = Question(link, message["id"], params)
            if not self._live or self._live.state != "running":
                self.permissions.raised_late(question)
            elif self._attended:
                self.permissions.open.append(question)
            else:
                self.permissions.choose(question, "reject")
        elif method == "$/cancel_request":
            self.permissions.withdrawn(params.get("requestId"))
        elif "id" not in message:
            careless.choke_if("strict-notifications", self._faults)
        elif method == "elicitation/create":
            self.forms.asked(Question(link, message["id"], params))
        elif self.workspace and method.startswith(("fs/", "terminal/")):
            in_background(self.workspace.serve(link, message["id"], method, params))
        else:
            link.send(id=message["id"], error={"code": -32601, "message": "Method not found"})
        self._changed()

    def _update(self, link: Link, update: Message) -> None:
        kind, worked = update["sessionUpdate"], self.session_state.working
        if link is self._link:
            self.session_state.update(update, replayed=self._opening)
        stopped = kind == "subagent_update" and (update.get("state") or {}).get("stopReason") == "cancelled"
        if stopped and "leaves-child-requests" not in self._faults:
            self.permissions.stop(update["sessionId"])
        reply = self.replies[-1] if self._opening and "replay-as-live" in self._faults else self._live
        if self._opening and "replay-as-live" not in self._faults:
            return
        if reply is None:
            careless.choke_if("strict-turns", self._faults)
            follows = link is self._link and self.replies and self.replies[-1].state == "done"
            if follows and kind == "agent_message_chunk" and "drops-idle-text" not in self._faults:
                self.replies[-1].add(CONTROLS.sub("", update["content"].get("text", "")), self._faults)
        elif kind == "state_update":
            if worked and not self.session_state.working:
                self._ended(reply, update)
        elif kind == "agent_message_chunk":
            deaf = reply.state == "cancelled" or (reply.state == "stopping" and "drops-late-output" in self._faults)
            text = "" if deaf else update["content"].get("text", "")
            reply.add(text if "raw-text" in self._faults else CONTROLS.sub("", text), self._faults)
        elif kind == "agent_thought_chunk":
            reply.thought += CONTROLS.sub("", update["content"].get("text", ""))
        elif reply.state == "stopping" and "drops-late-tools" in self._faults:
            return
        elif kind in ("tool_call", "tool_call_update"):
            if kind == "tool_call_update" and update["toolCallId"] not in reply.tools.calls:
                careless.choke_if("strict-tools", self._faults)
            if "announced-as-running" in self._faults and update["toolCallId"] not in reply.tools.calls:
                update = update | {"status": "in_progress"}
            reply.tools.update(update)
