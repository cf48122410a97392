"""What every mock does, whatever its script: the handshake, sessions, and the choice of a turn for each prompt."""

import os
import re
from collections.abc import Callable
from typing import Any

from acp_conform import __version__, jsonrpc

from .script import Script, Step
from .turn import Session, Turn
from .wire import Wire

TURN_WORD = re.compile(r"\bturn([1-9][0-9]{0,3})\b")
PLAIN_REPLY = [Step("say", {"text": "Here is the answer: $answer."})]
MODELS = ("mock-small", "mock-large")

Params = dict[str, Any]


class Refusal(Exception):
    """Its arguments are a JSON-RPC error's code and message."""


class MockAgent:
    def __init__(self, script: Script, wire: Wire) -> None:
        self._script, self._wire = script, wire
        self._sessions: dict[str, Session] = {}
        self._turns: list[Turn] = []
        self._methods: dict[str, Callable[[Params], Params]] = {
            "initialize": self._initialize,
            "authenticate": lambda _: {},
            "session/new": self._new,
            "session/load": self._load,
            "session/set_config_option": self._configure,
        }

    def serve(self) -> None:
        """Answer until the end of input."""
        for record in self._wire.incoming():
            message: Any = record.get("message")
            if "message" not in record:
                self._wire.send(id=None, error={"code": -32700, "message": "Parse error"})
            elif problem := jsonrpc.envelope_problem(message):
                self._wire.send(id=None, error={"code": jsonrpc.INVALID_REQUEST, "message": problem})
            else:
                self._receive(message)

    def _receive(self, message: dict[str, Any]) -> None:
        self._turns = [turn for turn in self._turns if turn.is_alive()]
        params = message["params"] if isinstance(message.get("params"), dict) else {}
        if "method" not in message:
            for turn in self._turns:
                turn.answered(message["id"])
        elif "id" in message:
            try:
                self._request(message["id"], message["method"], params)
            except Refusal as refusal:
                self._wire.send(id=message["id"], error={"code": refusal.args[0], "message": refusal.args[1]})
        elif message["method"] == "session/cancel":
            for turn in self._turns:
                if turn.session.id == params.get("sessionId"):
                    turn.tell("cancel")

    def _request(self, id: Any, method: str, params: Params) -> None:
        if method == "session/prompt":
            self._prompt(id, params)
        elif method in self._methods:
            self._wire.send(id=id, result=self._methods[method](params))
        else:
            raise Refusal(jsonrpc.METHOD_NOT_FOUND, "Method not found")

    def _initialize(self, _: Params) -> Params:
        return {
            "protocolVersion": 1,
            "agentCapabilities": {"loadSession": True},
            "authMethods": [],
            "agentInfo": {"name": "acp-conform-mock", "version": __version__},
        }

    def _new(self, _: Params) -> Params:
        session = Session(f"mock-{os.urandom(4).hex()}")
        self._sessions[session.id] = session
        return {"sessionId": session.id, **_options(session)}

    def _load(self, params: Params) -> Params:
        """Any id loads, since an earlier process may have made it. Only this process's own turns are replayed."""
        if isinstance(id := params.get("sessionId"), str):
            self._sessions.setdefault(id, Session(id))
        session = self._session(params)
        for update in list(session.said):
            self._wire.send(method="session/update", params={"sessionId": id, "update": update})
        return _options(session)

    def _configure(self, params: Params) -> Params:
        session = self._session(params)
        if params.get("configId") != "model" or params.get("value") not in MODELS:
            raise Refusal(jsonrpc.INVALID_PARAMS, f"The only option is model: {' or '.join(MODELS)}")
        session.model = params["value"]
        return _options(session)

    def _session(self, params: Params) -> Session:
        id = params.get("sessionId")
        if not isinstance(id, str):
            raise Refusal(jsonrpc.INVALID_PARAMS, "sessionId is missing")
        if id not in self._sessions:
            raise Refusal(jsonrpc.RESOURCE_NOT_FOUND, "No such session")
        return self._sessions[id]

    def _prompt(self, id: Any, params: Params) -> None:
        session, blocks = self._session(params), params.get("prompt")
        if not isinstance(blocks, list):
            raise Refusal(jsonrpc.INVALID_PARAMS, "prompt is not a list")
        text = " ".join(str(block.get("text", "")) for block in blocks if isinstance(block, dict))
        session.prompts += 1
        session.said.append({"sessionUpdate": "user_message_chunk", "content": {"type": "text", "text": text}})
        number = int([session.prompts, *TURN_WORD.findall(text)][-1])  # the last: a client may quote earlier prompts
        steps = self._script.turns[number - 1] if number <= len(self._script.turns) else PLAIN_REPLY
        for earlier in self._turns:
            earlier.tell("next_prompt")
        turn = Turn(self._wire, session, id, text, steps, self._script.settings["patience"])
        self._turns.append(turn)
        turn.start()


def _options(session: Session) -> Params:
    choices = [{"value": model, "name": model} for model in MODELS]
    model = {"id": "model", "name": "Model", "category": "model", "type": "select", "options": choices}
    return {"configOptions": [model | {"currentValue": session.model}]}
