"""Plays the steps of one turn. Each turn has a thread, so a script that waits never keeps the mock from answering."""

import itertools
import math
import threading
import time
import zlib
from dataclasses import dataclass, field
from typing import Any

from acp_conform import jsonrpc
from acp_conform.trace import MARKER

from .script import Step, substitute
from .wire import Wire

LOOK = 0.05
"""How often a wait looks for a prompt to another process."""
OPTIONS = [
    {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
    {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
]


@dataclass
class Session:
    id: str
    prompts: int = 0
    model: str = "mock-small"
    said: list[dict[str, Any]] = field(default_factory=list)
    """The conversation's text, for `session/load`."""


class Abandon(Exception):
    """The rest of the script is not to be played."""


class Turn(threading.Thread):
    _ids = itertools.count(9001)

    def __init__(self, wire: Wire, session: Session, id: Any, prompt: str, steps: list[Step], patience: float) -> None:
        super().__init__(daemon=True)
        self.session = session
        self._wire, self._id, self._steps, self._patience = wire, id, steps, patience
        self._seed = f"{session.prompts} {prompt}"
        self._mark = wire.mark()
        self._changed = threading.Condition()
        self._events: set[str] = set()
        self._asked: set[int] = set()
        self._tools: dict[str, str] = {}
        self._ended = False

    def tell(self, event: str) -> None:
        with self._changed:
            self._events.add(event)
            self._changed.notify()

    def answered(self, id: Any) -> None:
        with self._changed:
            self._asked.discard(id)
            self._changed.notify()

    def run(self) -> None:
        try:
            self._play(self._steps)
        except Abandon:
            self._close_tools("completed")
        if not self._ended:
            self._end("cancelled" if self._happened("cancel") else "end_turn")

    def _play(self, steps: list[Step]) -> None:
        for name, fields in steps:
            getattr(self, f"_{name}")(**(fields if name == "repeat" else substitute(fields, self._word)))

    def _word(self, name: str) -> str:
        """A marker is the same for the same prompt in the same place, so a user's test can expect it."""
        if name == "session":
            return self.session.id
        return f"mk{zlib.crc32(f'{self._seed} {name}'.encode(errors='replace')):08x}"

    def _happened(self, event: str | None) -> bool:
        if event == "next_prompt" and event not in self._events and self._wire.prompted_since(self._mark):
            self._events.add(event)
        return not self._asked if event == "answers" else event in self._events

    # The steps, in the order of `script.STEPS`.

    def _say(self, text: str) -> None:
        if (markers := MARKER.findall(text)) and self._happened("next_prompt"):
            self._wire.note("stale", markers=markers)  # the wire cannot tell which turn a chunk belongs to
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        self.session.said.append(update)
        self._update(update)

    def _think(self, text: str) -> None:
        self._update({"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": text}})

    def _tool(self, id: str, title: str | None = None, status: str = "in_progress") -> None:
        update = {"sessionUpdate": "tool_call_update", "toolCallId": self._tool_id(id), "status": status}
        if id not in self._tools:
            update |= {"sessionUpdate": "tool_call", "title": id, "kind": "execute"}
        self._tools[id] = status
        self._update(update | ({"title": title} if title else {}))

    def _tool_id(self, id: str) -> str:
        return f"{id}-{self._word('tools')[2:]}"

    def _close_tools(self, status: str) -> None:
        for id in [id for id, known in self._tools.items() if known in ("pending", "in_progress")]:
            self._tool(id, status=status)

    def _ask(self, title: str, options: list[Any] = OPTIONS) -> None:
        id = next(self._ids)
        self._tool(f"ask{id}", title, "pending")
        self._asked.add(id)
        call = {"toolCallId": self._tool_id(f"ask{id}"), "title": title, "kind": "execute", "status": "pending"}
        params = {"sessionId": self.session.id, "toolCall": call, "options": options}
        self._wire.send(id=id, method="session/request_permission", params=params)

    def _wait(self, event: str, seconds: float | None = None) -> None:
        patient = event == "cancel" and seconds is None
        deadline = time.monotonic() + (self._patience if patient else math.inf if seconds is None else seconds)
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

    def _end(self, reason: str, usage: dict[str, Any] | None = None) -> None:
        self._ended = True
        self._wire.send(id=self._id, result={"stopReason": reason} | ({} if usage is None else {"usage": usage}))

    def _fail(self, message: str, code: int = jsonrpc.INTERNAL_ERROR, style: str = "error") -> None:
        if style == "text":
            self._wire.note("failure", markers=MARKER.findall(message))
            self._say(message)
            self._end("end_turn")
        else:  # some clients show the message, and some the details
            self._ended = True
            self._wire.send(id=self._id, error={"code": code, "message": message, "data": {"details": message}})

    def _disconnect(self, how: int | str) -> None:
        if isinstance(how, int):
            self._wire.exit(how)
        self._wire.close()

    def _update(self, update: dict[str, Any]) -> None:
        self._wire.send(method="session/update", params={"sessionId": self.session.id, "update": update})

    def _send(self, message: Any) -> None:
        self._wire.write(jsonrpc.encode(message))

    def _write(self, text: str) -> None:
        self._wire.write(text.encode(errors="surrogatepass"))
