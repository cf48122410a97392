"""Plays the steps of a turn or a method's call. Each has a thread, so one that waits never keeps others waiting."""

import contextlib
import dataclasses
import itertools
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from acp_conform import jsonrpc
from acp_conform.trace import MARKER
from acp_conform.trace.records import MockEvent, MockNote, Probe

from ..filters import Json
from .script import NESTING, Script, Step, substitute
from .session import Session, marker
from .tracers import WORDS, Tracers
from .workspace import Workspace

LOOK = 0.05
"""How often a wait looks for a prompt to another process."""
SHOW_PAUSE = 0.2
"""After each kind of update, so that a screen shows it before it scrolls away."""
LONG_LINE = 1 << 16
OPTIONS = [
    {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
    {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
]


class Abandon(Exception):
    """The rest of the script is not to be played."""


class Request(NamedTuple):
    """What the client has called."""

    id: Any
    params: Json
    nth: int
    """Which call of its method it is, from 1."""
    text: str = ""
    """That of a prompt."""
    held: Json | None = None
    """The answer to a v2 prompt, if that is still to be sent."""


def _result_of(response: Json) -> Json:
    return response["result"] if isinstance(response.get("result"), dict) else {}


class Turn(threading.Thread):
    _ids = itertools.count()

    def __init__(self, session: Session, request: Request, steps: list[Step], script: Script, tracers: Tracers) -> None:
        super().__init__(daemon=True)
        self.session = session
        self._speaker = session
        """The session whose updates and requests are being played: this one, or a subagent's."""
        self._wire, self._id, self._steps = session.wire, request.id, steps
        self._script, self._tracers = script, tracers
        self._number = session.prompts
        self._seed = f"{session.prompts} {request.text}"
        self._cause = request
        self._mark = self._wire.mark()
        self._changed = threading.Condition()
        self._events: set[str] = set()
        self._asked: set[int | str] = set()
        self._answers: dict[int | str, Json] = {}
        self._offered: dict[int | str, Any] = {}
        """The options of each permission request."""
        self._tools: dict[str, str] = {}
        self._ended = False

    def tell(self, event: str) -> None:
        with self._changed:
            self._events.add(event)
            self._changed.notify()

    def cancel(self) -> None:
        if self.session.version >= 2 and not self._happened("cancel"):
            for id in list(self._asked):
                self._wire.send(method="$/cancel_request", params={"requestId": id})
        self.tell("cancel")

    def answered(self, response: Json) -> None:
        id = response["id"]
        with self._changed:
            if id in self._asked:
                self._answers[id] = response
            if self._asked == {id} and self.session.state == "requires_action":
                self.session.report("running")
            self._asked.discard(id)
            self._changed.notify()

    def run(self) -> None:
        try:
            self._play(self._steps)
        except Abandon:
            self._close_tools("completed")
        if not self._ended:
            self._end("cancelled" if self._happened("cancel") else "end_turn")
        if self._cause.held:
            self._wire.send(id=self._id, result=self._cause.held)

    def _play(self, steps: list[Step]) -> None:
        for name, fields in steps:
            getattr(self, f"_{name}")(**(fields if name in NESTING else substitute(fields, self._word)))

    def _word(self, name: str) -> Any:
        """A marker is the same for the same prompt in the same place, so a user's test can expect it."""
        if name in WORDS:
            return self._tracers.word(name)
        made = [id for answer in self._answers.values() if (id := _result_of(answer).get("terminalId"))]
        known = {"session": self._speaker.id, "cwd": self.session.cwd, "request_id": self._id}
        known |= {f"terminal{number}": id for number, id in enumerate(made, 1)}
        return known[name] if name in known else marker(f"{self._seed} {name}")

    def _happened(self, event: str | None) -> bool:
        if (
            event == "next_prompt"
            and event not in self._events
            and self._wire.called_since(self._mark, "session/prompt")
        ):
            self._events.add(event)
        return not self._asked if event == "answers" else event in self._events

    # The steps, in the order of `script.STEPS`.

    def _say(self, text: str, pad: int = 0, split: bool = False) -> None:
        if (markers := MARKER.findall(text)) and self._happened("next_prompt"):
            self._wire.note(MockNote("stale", markers=markers))  # the wire cannot tell which turn a chunk belongs to
        update = self.session.chunk("agent", text, f"agent-{self._word('message')[2:]}")
        self._speaker.said.append(update)
        if pad >= LONG_LINE:
            self._wire.note(MockNote("long-line", markers=markers))
        if split and not text.isascii():
            self._wire.note(MockNote("split", markers=markers))
        self._update(update | ({"_meta": {"padding": "x" * pad}} if pad else {}), split)

    def _burst(self, chunks: list[str]) -> None:
        updates = [self.session.chunk("agent", text, f"agent-{self._word('message')[2:]}") for text in chunks]
        self._speaker.said += updates
        params = [{"sessionId": self._speaker.id, "update": update} for update in updates]
        lines = [jsonrpc.encode({"jsonrpc": "2.0", "method": "session/update", "params": each}) for each in params]
        self._wire.write(b"".join(lines))  # in one write, so that they arrive in one read

    def _think(self, text: str) -> None:
        self._update(self.session.chunk("thought", text, f"thought-{self._word('message')[2:]}"))

    def _tool(
        self,
        id: str,
        title: str | None = None,
        status: str = "in_progress",
        announce: bool = True,
        path: str | None = None,
        terminal: str | None = None,
        fields: Json | None = None,
    ) -> None:
        v1 = self.session.version == 1
        status = "failed" if v1 and status == "cancelled" else status
        update: Json = {
            "sessionUpdate": "tool_call_update",
            "toolCallId": self._tool_id(id),
            "status": status,
        }
        update |= {"locations": [{"path": path}]} if path else {}
        update |= {"content": [{"type": "terminal", "terminalId": terminal}]} if terminal else {}
        if announce and id not in self._tools:
            update |= {"sessionUpdate": "tool_call" if v1 else "tool_call_update", "title": id, "kind": "execute"}
        self._tools[id] = status
        self._update(update | ({"title": title} if title else {}) | (fields or {}))

    def _tool_id(self, id: str) -> str:
        return f"{id}-{self._word('tools')[2:]}"

    def _close_tools(self, status: str) -> None:
        for id in [id for id, known in self._tools.items() if known in ("pending", "in_progress")]:
            self._tool(id, status=status)

    def _ask(self, title: str, options: list[Any] = OPTIONS, id: str | None = None, path: str = "") -> None:
        tool = f"ask{len(self._tools)}"
        self._tool(tool, title, "pending")
        call = {"toolCallId": self._tool_id(tool), "title": title, "kind": "execute", "status": "pending"}
        edit = {"kind": "edit", "locations": [{"path": path}], "rawInput": {"path": path}} if path else {}
        about: Json = {"toolCall": call | edit}
        if self.session.version >= 2:
            about = {"title": title, "subject": {"type": "tool_call", **about}}
            if not self._ended:
                self._speaker.report("requires_action")
        self._request("session/request_permission", {"sessionId": self._speaker.id, **about, "options": options}, id)

    def _request(self, method: str, params: Json | None = None, id: int | str | None = None) -> None:
        request = next(self._ids) if id is None else id
        self._asked.add(request)
        self._offered[request] = (params or {}).get("options")
        self._wire.send(id=request, method=method, params=params or {})

    def _notify(self, method: str, params: Json | None = None) -> None:
        self._wire.send(method=method, params=params or {})

    def _wait(self, event: str, seconds: float | None = None) -> None:
        patient = event == "cancel" and seconds is None
        seconds = self._script.settings["patience"] if patient else seconds
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self._wire.note(MockNote("waiting", until=event))
        with self._changed:
            while not self._happened(event) and (left := deadline - time.monotonic()) > 0:
                self._changed.wait(min(left, LOOK if event == "next_prompt" else 3600))
        if patient and not self._happened(event):
            raise Abandon

    def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def _repeat(
        self, steps: list[Step], times: float = math.inf, seconds: float = math.inf, until: str | None = None
    ) -> None:
        deadline = time.monotonic() + seconds
        while times > 0 and time.monotonic() < deadline and not self._happened(until):
            self._play(steps)
            times -= 1

    def _when(self, steps: list[Step], **wanted: Any) -> None:
        otherwise = wanted.pop("else", [])
        self._play(steps if all(itertools.starmap(self._holds, wanted.items())) else otherwise)

    def _holds(self, name: str, wanted: Any) -> bool:
        id, answer = next(reversed(self._answers.items()), ("", {}))
        result, session = _result_of(answer), self.session
        match name:
            case "offers":
                return session.offers(wanted)
            case "after":
                return bool(self._cause.nth > wanted)
            case "params" | "answer":
                from acp_conform.history.matching import mismatch  # only here, since a mock must start quickly

                found = result if name == "answer" else self._cause.params
                return not mismatch(substitute(wanted, self._word), found)
            case "chose":
                outcome = result["outcome"] if isinstance(result.get("outcome"), dict) else {}
                options = (each for each in self._offered.get(id) or () if isinstance(each, dict))
                kinds = [each.get("kind") for each in options if each.get("optionId") == outcome.get("optionId")]
                return str([*kinds, outcome.get("outcome")][0]).startswith(wanted)
            case "prompted":  # with no trace, nothing tells what an earlier process was sent
                return bool(wanted == (not self._wire.mark() or self._wire.called_since(0, "session/prompt")))
        facts = {"version": session.version, "restored": session.restored, "given": True, "nth": self._cause.nth}
        return bool(facts[name] == wanted)

    def _child(self, steps: list[Step], id: str = "$child") -> None:
        parent = self._speaker
        self._speaker = dataclasses.replace(parent, id=substitute(id, self._word), said=[], background=None)
        try:
            self._play(steps)
        finally:
            self._speaker = parent

    def _background(self, items: list[Any]) -> None:
        if self.session.version >= 2:
            self.session.background = [
                {"type": "tool_call", "toolCallId": self._tool_id(item)} if isinstance(item, str) else item
                for item in items
            ]
            self.session.snapshot()

    def _use(self, service: str) -> None:
        Workspace(self._speaker, self._call, self._script.settings).use(service)

    def _call(self, method: str, params: Json, probe: Probe | None, wait: float | None, expected: str | None) -> Json:
        id = next(self._ids)
        if probe:
            self._wire.note(MockNote("probe", probe=probe, id=id, expected=expected))
        self._request(method, {"sessionId": self._speaker.id, **params}, id)
        with self._changed:
            self._changed.wait_for(lambda: id in self._answers or self._happened("cancel"), wait)
        if self._happened("cancel"):
            raise Abandon
        return self._answers.get(id, {})

    def _note(self, event: MockEvent, markers: list[str] | None = None, about: str | None = None) -> None:
        """A user's script may name an event that no rule reads."""
        self._wire.note(MockNote(event, markers, about=about))

    def _exercises(self, rule: str, hint: str | None = None) -> None:
        self._wire.note(MockNote("exercises", id=rule, about=hint))

    def _end(self, reason: str, usage: Json | None = None) -> None:
        self._finish(({} if reason == "none" else {"stopReason": reason}) | ({} if usage is None else {"usage": usage}))

    def _finish(self, ending: Json) -> None:
        self._ended = True
        if self.session.version >= 2:
            if self._number == self.session.prompts:  # or else the session is still at work on a later prompt
                self.session.report("idle", **ending)
        elif "error" in ending:
            self._wire.send(id=self._id, error=ending["error"])
        else:
            self._wire.send(id=self._id, result=ending)

    def _fail(self, message: str, code: int = jsonrpc.INTERNAL_ERROR, style: str = "error") -> None:
        if style == "text":
            self._wire.note(MockNote("failure", markers=MARKER.findall(message)))
            self._say(message)
            self._end("end_turn")
        else:  # some clients show the message, and some the details
            self._error({"code": code, "message": message, "data": {"details": message}})

    def _result(self, result: Any) -> None:
        self._finish(result if isinstance(result, dict) else {})

    def _error(self, error: Json) -> None:
        self._finish({"stopReason": "error", "error": error})

    def _complain(self, text: str) -> None:
        self._wire.complain(text)

    def _walk(self, optional: Any) -> None:
        from acp_conform.protocol.samples import updates  # only here, since a mock must start quickly

        for number, (kind, samples) in enumerate(updates(optional, self.session.cwd)):
            self._note("ordinary", about=kind)
            for update in samples:
                self._update(update)
            self._sleep(SHOW_PAUSE)
            self._say(f" Then: {self._word(f'walk{number}')}. ")

    def _disconnect(self, how: int | str) -> None:
        if isinstance(how, int):
            self._wire.exit(how)
        self._wire.close()

    def _update(self, update: Json, split: bool = False) -> None:
        if self._ended:
            self._wire.note(MockNote("idle-update"))
        self._speaker.update(update, split)

    def _send(self, message: Any) -> None:
        self._wire.write(jsonrpc.encode(message))

    def _write(self, text: str) -> None:
        self._wire.write(text.encode(errors="surrogatepass"))


Answer = Callable[[Json | None], None]
"""Sends a response, given as `{"result": ...}` or `{"error": ...}`. With None, the mock's usual one."""


class MethodCall(Turn):
    """Plays the steps that a script has for one call of a method."""

    def __init__(
        self, session: Session, method: str, request: Request, script: Script, tracers: Tracers, answer: Answer
    ) -> None:
        super().__init__(session, request, script.methods[method], script, tracers)
        self._answering: list[Answer] = [answer]
        """Empty once the call has its answer, since the first one counts."""

    def run(self) -> None:
        with contextlib.suppress(Abandon):
            self._play(self._steps)
            self._respond(None)
        if self._answering:
            self._complain(text := "The script has a session/cancel here, which the client did not send.")
            self._fail(text)

    def _respond(self, response: Json | None) -> None:
        if self._answering:
            self._answering.pop()(response)

    def _result(self, result: Any) -> None:
        self._respond({"result": result})

    def _finish(self, ending: Json) -> None:
        self._respond({"error": ending["error"]} if "error" in ending else {"result": ending})

    def _request(self, method: str, params: Json | None = None, id: int | str | None = None) -> None:
        path, cwd = Path(str((params or {}).get("path"))), Path(self.session.cwd)
        is_inside = cwd.is_absolute() and path.is_absolute() and path.resolve().is_relative_to(cwd.resolve())
        if self._script.is_replay and method.startswith("fs/") and not is_inside:
            self._complain(f"The recording's {method} is left out, since its path is outside the workspace.")
        else:
            super()._request(method, params, id)
