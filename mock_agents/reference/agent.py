"""The methods that the reference agent serves."""

import asyncio
import os
import subprocess
from collections.abc import Awaitable, Callable
from typing import Any

from ..reference_client.link import in_background
from . import choices, commands, handshake, store
from .faults import fault
from .peer import Json, Peer, RpcError
from .session import Session, restored
from .turn import Turn


class Agent:
    def __init__(self) -> None:
        self.peer = Peer()
        self.sessions: dict[str, Session] = {}
        self.turns: dict[Turn, asyncio.Task[None]] = {}
        self._cancel_pending = False
        self._closed: set[str] = set()
        self._methods: dict[str, Callable[[Json], Json | Awaitable[Json]]] = {
            "initialize": lambda params: handshake.initialize(self.peer, params),
            "authenticate": handshake.authenticate,
            "auth/login": handshake.authenticate,
            "auth/status": lambda _: {"state": "not_required"},
            "logout": lambda _: {},
            "auth/logout": lambda _: {},
            "session/new": self._new_session,
            "session/load": lambda params: self._restore(params, replay=True),
            "session/resume": lambda params: self._restore(params, replay=params.get("replayFrom") is not None),
            "session/fork": self._fork,
            "_reference/version": lambda _: handshake.INFO,
            "session/list": store.page,
            "session/set_title": store.set_title,
            "session/delete": store.delete,
            "session/set_mode": lambda params: choices.set_mode(self._session(params), params),
            "session/set_config_option": lambda params: choices.set_option(self._session(params), params),
        }

    async def serve(self) -> None:
        if fault("log-to-stdout"):
            self.peer.write("Listening on stdio")
        async for call in self.peer.calls():
            try:
                await self._dispatch(call)
            except (RpcError, KeyError, TypeError, AttributeError) as error:
                refusal = error if isinstance(error, RpcError) else RpcError(-32602, f"Invalid params: {error}")
                if "id" in call:
                    self.peer.send(id=call["id"], error=refusal.body)
        await self._shut_down()

    async def _dispatch(self, call: Json) -> None:
        method, params = call["method"], call.get("params") or {}
        if "id" not in call:
            if method == "session/cancel":
                self._cancel(self._session(params))
            elif method == "$/cancel_request":
                for turn in [turn for turn in self.turns if turn.request_id == params["requestId"]]:
                    turn.withdraw()
            elif fault("exit-on-notification"):
                os._exit(1)
        elif method != "initialize" and not self.peer.initialized:
            if not fault("ignore-early-request"):
                raise RpcError(-32600, "Send initialize first.")
        elif method == "session/prompt":
            self._prompt(call["id"], params)
        elif method == "session/close":
            self._close(call["id"], self._session(params))
        elif method in self._methods:
            result = self._methods[method](params)
            id = call["id"] % 2**32 if isinstance(call["id"], int) and fault("narrow-ids") else call["id"]
            self.peer.send(id=id, result=result if isinstance(result, dict) else await result)
        else:
            raise RpcError(-32601, "Method not found")

    def _session(self, params: Json) -> Session:
        if fault("invent-sessions"):
            self.sessions.setdefault(params["sessionId"], Session(self.peer, os.getcwd(), params["sessionId"]))
        if params["sessionId"] not in self.sessions:
            raise RpcError(-32002, "There is no such session.")
        return self.sessions[params["sessionId"]]

    async def _new_session(self, params: Json) -> Json:
        if fault("obscure-missing-cwd") and not os.path.isdir(params["cwd"]):
            raise RpcError(-32603, "The engine failed to start.")
        session = Session(self.peer, params["cwd"])
        for other in self.sessions.values():
            session.id = other.id if fault("one-session-id") else session.id
            session.messages = other.messages if fault("one-conversation") else session.messages
        await self._activate(session, params)
        if not fault("store-at-first-turn"):
            session.save()
        asyncio.get_running_loop().call_soon(commands.advertise, session)
        return {"sessionId": session.id} | choices.describe(session)

    async def _activate(self, session: Session, params: Json) -> None:
        session.instructions = _instructions(params.get("systemPrompt"))
        directories = params.get("additionalDirectories") or []
        if not all(map(os.path.isabs, directories)):
            raise RpcError(-32602, "Each of additionalDirectories must be an absolute path.")
        session.directories = directories
        await session.stop_servers()
        if params.get("mcpServers") and not fault("ignore-mcp"):
            from . import mcp  # Only now, since its HTTP client is slow to import.

            for server in params["mcpServers"]:
                await mcp.connect(session, server)
        self.sessions[session.id] = session
        self.peer.newest_session = session.id

    async def _restore(self, params: Json, replay: bool) -> Json:
        if params["sessionId"] in self._closed and fault("no-load-after-close"):
            raise RpcError(-32603, "The session is registered twice.")
        session = self.sessions.get(params["sessionId"]) or restored(self.peer, params["sessionId"])
        await self._activate(session, params)
        session.catch_up(replay)
        return {"sessionId": session.id} | choices.describe(session)  # not required, but some agents repeat it

    async def _fork(self, params: Json) -> Json:
        parent, session = self._session(params), Session(self.peer, params["cwd"])
        session.messages, session.transcript = list(parent.messages), list(parent.transcript)
        await self._activate(session, params)
        return {"sessionId": session.id} | choices.describe(session)

    def _close(self, id: Any, session: Session) -> None:
        async def answer() -> None:
            async with session.busy:
                await session.stop_servers()
                self.peer.send(id=id, result={})

        del self.sessions[session.id]
        self._closed.add(session.id)
        if not fault("close-keeps-turn"):
            self._cancel(session)
        in_background(answer())

    def _prompt(self, id: Any, params: Json) -> None:
        session, prompt = self._session(params), list(params["prompt"])
        key = params.get("idempotencyKey") if self.peer.version >= 2 else None
        accepted = ("text",) if fault("text-only") else handshake.CONTENT
        if any(block["type"] not in accepted for block in prompt) and not fault("accept-any-content"):
            raise RpcError(-32602, "That type of content is not supported.")
        if key is not None and not (isinstance(key, str) and 1 <= len(key) <= 255):
            raise RpcError(-32602, "That is not an idempotency key.")
        if session.busy.locked() and fault("refuse-when-busy"):
            raise RpcError(-32603, "A turn is already running.")
        if key in session.keys and not fault("ignore-idempotency-key"):
            self.peer.send(id=id, result={"messageId": session.keys[key]})
            return
        turn = Turn(session, id, prompt, key)
        if self._cancel_pending:
            self._cancel_pending = False
            turn.cancel()
        self.turns[turn] = in_background(self._play(turn))

    async def _play(self, turn: Turn) -> None:
        await turn.play()
        del self.turns[turn]
        if turn.failed and fault("failure-spreads"):
            for other in self.turns:
                if other.session is not turn.session:
                    other.cancel()

    def _cancel(self, session: Session) -> None:
        if fault("shared-cancel-flag"):
            self.peer.on_chunk = self._take_cancel_flag
            return
        turns = [turn for turn in self.turns if turn.session is session or fault("cancel-all-sessions")]
        self._cancel_pending = not turns and fault("sticky-cancel")
        for turn in turns:
            orphaned = fault("model-change-loses-turn") and turn.model != choices.current(turn.session, "model")
            if not orphaned:
                turn.cancel()

    def _take_cancel_flag(self, session_id: str) -> None:
        self.peer.on_chunk = lambda _: None
        for turn in self.turns:
            if turn.session.id == session_id:
                turn.cancel()

    async def _shut_down(self) -> None:
        if fault("leave-child"):
            subprocess.Popen(["sleep", "600"])
        if fault("ignore-eof"):
            await asyncio.Event().wait()
        for turn in self.turns:
            turn.cancel()
        if self.turns:
            await asyncio.wait(self.turns.values(), timeout=1)
        for session in self.sessions.values():
            await session.stop_servers()


def _instructions(prompt: Json | None) -> str:
    if prompt is None:
        return ""
    supported = prompt["mode"] == "append" and all(block["type"] == "text" for block in prompt["content"])
    if fault("refuse-system-prompt") or not (supported or fault("any-system-prompt")):
        raise RpcError(-32602, "That system prompt is not supported.")
    return "" if fault("drop-system-prompt") else "".join(f"\n{block.get('text')}" for block in prompt["content"])
