"""The methods that the reference agent serves."""

import asyncio
import os
import subprocess
from collections.abc import Callable
from typing import Any

from .peer import Json, Peer, RpcError
from .session import Session
from .switches import fault
from .turn import Turn, in_background

INFO = {"name": "reference-agent", "version": "1"}


class Agent:
    def __init__(self) -> None:
        self.peer = Peer()
        self.sessions: dict[str, Session] = {}
        self.turns: dict[Turn, asyncio.Task[None]] = {}
        self._cancel_pending = False
        self._methods: dict[str, Callable[[Json], Json]] = {
            "initialize": self._initialize,
            "session/new": self._new_session,
        }

    async def serve(self) -> None:
        if fault("log-to-stdout"):
            self.peer.write("Listening on stdio")
        async for call in self.peer.calls():
            try:
                self._dispatch(call)
            except RpcError as error:
                self._refuse(call, error)
            except (KeyError, TypeError, AttributeError) as error:
                self._refuse(call, RpcError(-32602, f"Invalid params: {error}"))
        await self._shut_down()

    def _refuse(self, call: Json, error: RpcError) -> None:
        if "id" in call:
            self.peer.send(id=call["id"], error=error.body)

    def _dispatch(self, call: Json) -> None:
        method, params = call["method"], call.get("params") or {}
        if "id" not in call:
            if method == "session/cancel":
                self._cancel(self._session(params))
        elif method == "session/prompt":
            self._prompt(call["id"], params)
        elif method in self._methods:
            result = self._methods[method](params)
            for _ in range(2 if method == "session/new" and fault("double-response") else 1):
                self.peer.send(id=call["id"], result=result)
        else:
            raise RpcError(-32601, "Method not found")

    def _session(self, params: Json) -> Session:
        if params["sessionId"] not in self.sessions:
            raise RpcError(-32002, "There is no such session.")
        return self.sessions[params["sessionId"]]

    def _initialize(self, params: Json) -> Json:
        self.peer.version = 1 if params["protocolVersion"] == 1 else 2
        if self.peer.version >= 2:
            return {"protocolVersion": 2, "info": INFO, "capabilities": {"session": {}}}
        return {"protocolVersion": 1, "agentInfo": INFO, "agentCapabilities": {}}

    def _new_session(self, params: Json) -> Json:
        session = Session(self.peer, params["cwd"])
        self.sessions[session.id] = session
        if fault("unknown-method"):
            self.peer.send(method="agent/ready", params={})
        return {"sessionId": session.id}

    def _prompt(self, id: Any, params: Json) -> None:
        turn = Turn(self._session(params), id, list(params["prompt"]))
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
        if fault("exit-on-cancel"):
            os._exit(1)
        if fault("answer-notification"):
            self.peer.send(id=None, result={})
        turns = [turn for turn in self.turns if turn.session is session or fault("cancel-all-sessions")]
        self._cancel_pending = not turns and fault("sticky-cancel")
        for turn in [] if fault("ignore-cancel") else turns:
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
