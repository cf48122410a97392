"""What every mock does, whatever its script: the handshake, sessions, and the choice of a turn for each prompt."""

import os
import re
import threading
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from acp_conform import __version__, jsonrpc
from acp_conform.trace import MARKER
from acp_conform.trace.records import MockNote

from .script import Script, Step, substitute
from .session import MODELS, Session, marker
from .tracers import Tracers
from .turn import MethodCall, Request, Turn
from .wire import Wire

TURN_WORD = re.compile(r"\bturn([1-9][0-9]{0,3})\b")
PLAIN_REPLY = [Step("say", {"text": "Here is the answer: $answer."})]
OPENING = ("session/new", "session/load", "session/resume")
LOGIN = "mock-login"
OWN_WORK = 3.0
"""How long a session that was opened at work stays so, since a client may hold its prompt back until then."""

Params = dict[str, Any]


class Refusal(Exception):
    """Its arguments are a JSON-RPC error's code and message."""


def _text_of(prompt: Any) -> str:
    blocks = prompt if isinstance(prompt, list) else ()
    return " ".join(str(block.get("text", "")) for block in blocks if isinstance(block, dict))


class MockAgent:
    def __init__(self, script: Script, wire: Wire) -> None:
        self._script, self._wire = script, wire
        self._sessions: dict[str, Session] = {}
        self._turns: list[Turn] = []
        self._tracers = Tracers(wire, script.settings["outside"])
        self._prompting = threading.Lock()
        self._calls: Counter[str] = Counter()
        self._version = 1
        self._capabilities: Any = None
        self._logged_in = not script.login
        self._methods: dict[str, Callable[[Params], Params]] = {
            "initialize": self._initialize,
            "authenticate": self._log_in,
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
                turn.answered(message)
            return
        method = message["method"]
        self._calls[method] += 1
        if method == "session/cancel" and "id" not in message:
            self._cancel(params)
        if method in self._script.methods:
            self._play(message, method, params)
        elif "id" in message:
            if self._script.is_replay:
                self._wire.complain(f"The client departs from the recording, which has no {method}.")
            self._answer_as_usual(message["id"], method, params)

    def _answer_as_usual(self, id: Any, method: str, params: Params) -> None:
        try:
            self._request(id, method, params)
        except Refusal as refusal:
            self._wire.send(id=id, error={"code": refusal.args[0], "message": refusal.args[1]})

    def _play(self, message: Params, method: str, params: Params) -> None:
        """Play the script's steps for a method. Their result is laid over the mock's own; a null takes a key out."""
        id = str(params.get("sessionId", f"mock-{os.urandom(4).hex()}"))
        session = self._sessions.get(id) or self._make_session(id, params)
        text = _text_of(params.get("prompt"))
        nth = int([self._calls[method], *TURN_WORD.findall(text)][-1])

        def answer(response: Params | None) -> None:
            if "id" not in message:
                return
            if response is None:
                self._answer_as_usual(message["id"], method, params)
                return
            opens = method in OPENING and isinstance(response.get("result"), dict)
            if opens or (method == "initialize" and isinstance(response.get("result"), dict)):
                own = session.options() | self._modes() if opens else self._initialize(params)
                own |= {"sessionId": id} if method == "session/new" else {}
                response = {"result": {k: v for k, v in (own | response["result"]).items() if v is not None}}
            if opens:
                session.id = str(response["result"].get("sessionId", id))
                self._sessions[session.id] = session
            self._wire.send(id=message["id"], **response)
            if opens:
                self._greet(session)

        request = Request(message.get("id"), params, nth, text)
        self._turns.append(call := MethodCall(session, method, request, self._script, self._tracers, answer))
        call.start()

    def _cancel(self, params: Params) -> Params:
        for turn in self._turns:
            if turn.session.id == params.get("sessionId"):
                turn.cancel()
        return {}

    def _request(self, id: Any, method: str, params: Params) -> None:
        if method in self._script.refuses:
            raise Refusal(self._script.refuses[method], "The mock refuses this on purpose")
        if method in OPENING and not self._has_login():
            raise Refusal(jsonrpc.AUTH_REQUIRED, "Authentication required")
        if method == "session/prompt":
            with self._prompting:
                self._prompt(id, params)
        elif method in self._methods:
            result = self._methods[method](params)
            self._wire.send(id=id, result=result)
            if method in OPENING:
                self._greet(self._sessions[result.get("sessionId") or params["sessionId"]])
        else:
            raise Refusal(jsonrpc.METHOD_NOT_FOUND, "Method not found")

    def _initialize(self, params: Params) -> Params:
        asked, newest = params.get("protocolVersion"), self._script.settings["protocol"]
        self._version = asked if type(asked) is int and 1 <= asked <= newest else newest
        self._capabilities = params.get("clientCapabilities" if self._version == 1 else "capabilities")
        info = {"name": "acp-conform-mock", "version": __version__}
        info |= {"title": self._script.title} if self._script.title else {}
        answer: Params
        if self._version == 1:
            answer = {"agentCapabilities": {"loadSession": True}, "authMethods": [], "agentInfo": info}
            match self._script.initialize:
                case {"agentCapabilities": {"sessionCapabilities": {"close": {}}}}:
                    self._methods["session/close"] = self._cancel
        else:
            answer = {"capabilities": {"session": {}}, "info": info}
            self._methods |= {"session/resume": self._resume, "session/close": self._cancel, "session/list": self._list}
        if self._script.login:
            self._wire.note(MockNote("needs-login"))
            method = {"id": LOGIN} if self._version == 1 else {"type": "agent", "methodId": LOGIN}
            answer["authMethods"] = [method | {"name": substitute(self._script.login, marker)}]
            self._methods |= {"auth/login": self._log_in, "auth/logout": lambda _: {}} if self._version >= 2 else {}
        if self._script.is_replay and self._version == 1:  # the recorded agent may advertise these
            self._methods |= {"session/resume": partial(self._load, replaying=False), "session/close": self._cancel}
            self._methods |= {"session/list": self._list, "session/set_model": lambda _: {}}
        if (self._script.modes or self._script.is_replay) and self._version == 1:
            self._methods["session/set_mode"] = lambda _: {}
        return {"protocolVersion": self._version, **answer, **self._script.initialize}

    def _log_in(self, params: Params) -> Params:
        if self._script.login and params.get("methodId") != LOGIN:
            raise Refusal(jsonrpc.INVALID_PARAMS, f"The only login method is {LOGIN}")
        self._logged_in = True
        return {}

    def _has_login(self) -> bool:
        """A login outlives its process, as a real agent's stored credentials do."""
        return self._logged_in or any(self._wire.called_since(0, way) for way in ("authenticate", "auth/login"))

    def _modes(self) -> Params:
        if not (modes := self._script.modes) or self._version >= 2:
            return {}
        return {"modes": {"currentModeId": modes[0], "availableModes": [{"id": id, "name": id} for id in modes]}}

    def _make_session(self, id: str, params: Params) -> Session:
        return Session(self._wire, id, str(params.get("cwd")), self._version, self._capabilities)

    def _new(self, params: Params) -> Params:
        session = self._make_session(f"mock-{os.urandom(4).hex()}", params)
        self._sessions[session.id] = session
        if self._script.at_work == "new" and session.version >= 2:
            self._set_to_work(session)
        return {"sessionId": session.id, **session.options(), **self._modes()}

    def _set_to_work(self, session: Session) -> None:
        def finish() -> None:
            with self._prompting:
                if not session.prompts:
                    session.report("idle", stopReason="end_turn")

        session.report("running")
        threading.Timer(OWN_WORK, finish).start()

    def _greet(self, session: Session) -> None:
        if session.state != "idle" and not session.restored and not session.prompts:
            session.snapshot()  # the state of a new session that is not idle has to follow the response
        for update in self._script.greeting:
            self._wire.note(MockNote("idle-update"))
            session.update(substitute(update, lambda name: marker(f"{session.id} {name}")))

    def _load(self, params: Params, replaying: bool = True) -> Params:
        """Any id loads, since an earlier process may have made it. This one knows only its own turns."""
        if isinstance(id := params.get("sessionId"), str) and id not in self._sessions:
            session = self._sessions[id] = self._make_session(id, params)
            session.restored = True
            text, history = substitute([self._script.replay, self._script.history], lambda name: marker(f"{id} {name}"))
            if text:
                session.said += [session.chunk("user", "An earlier question.", "old-1")]
                session.said += [session.chunk("agent", text, "old-2")]
            session.said += history
        session = self._session(params)
        if replaying:
            said = list(session.said)
            answers = [update for update in said if update["sessionUpdate"] == "agent_message_chunk"]
            self._wire.note(MockNote("replay", markers=MARKER.findall(str([update["content"] for update in answers]))))
            for update in said:
                session.update(update)
        return session.options() | self._modes()

    def _resume(self, params: Params) -> Params:
        answer, session = self._load(params, replaying=bool(params.get("replayFrom"))), self._session(params)
        if self._script.at_work == "resumed" and not session.prompts:
            self._set_to_work(session)
        else:
            session.snapshot()
        return answer

    def _list(self, params: Params) -> Params:
        sessions = [session for session in self._sessions.values() if params.get("cwd") in (None, session.cwd)]
        return {"sessions": [{"sessionId": session.id, "cwd": session.cwd} for session in sessions]}

    def _configure(self, params: Params) -> Params:
        session = self._session(params)
        if params.get("configId") != "model" or params.get("value") not in MODELS:
            raise Refusal(jsonrpc.INVALID_PARAMS, f"The only option is model: {' or '.join(MODELS)}")
        session.model = params["value"]
        return session.options()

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
        text = _text_of(blocks)
        session.prompts += 1
        message = f"user-{os.urandom(4).hex()}"
        session.said.append(session.chunk("user", text, message))
        held = None
        if session.version >= 2:
            if other := self._script.interjection:
                other = substitute(other, lambda name: marker(f"{message} {name}"))
                self._wire.note(MockNote("interjection", markers=MARKER.findall(other)))
                session.update(session.chunk("user", other, f"other-{message}"))
            if session.prompts == 1 and session.state == "running":
                self._wire.note(MockNote("at-work"))
            if self._script.answers_last:
                held = {"messageId": message}
            else:
                self._wire.send(id=id, result={"messageId": message})
            session.update(session.said[-1])
            session.report("running")
        number = int([session.prompts, *TURN_WORD.findall(text)][-1])  # the last: a client may quote earlier prompts
        steps = self._script.turns[number - 1] if number <= len(self._script.turns) else PLAIN_REPLY
        for earlier in self._turns:
            earlier.tell("next_prompt")
        turn = Turn(session, Request(id, params, number, text, held), steps, self._script, self._tracers)
        self._turns.append(turn)
        turn.start()
