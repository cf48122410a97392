"""Plays the model's side of one turn: a round of the script for each request, in whatever dialect was asked."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import anyio

from ..trace import MARKER, new_marker
from .api import Call, Dialect, Finish, ModelRequest, Part, Stream, Text, Thought, Tool, Usage
from .http import Response

Item = Mapping[str, Any]
MakeCall = Callable[[Item, str], tuple[Call, dict[str, Any]] | None]
"""Turns an item and a call id into a tool call and what the trace should say of it; None if there is no such tool."""

CLOSING: Sequence[Item] = ({"text": ""},)
FAILURE_TEXT = "The scripted provider failed this request on purpose."
_STATUS_TEXT = {401: "Incorrect API key provided.", 429: "Too many requests. Please try again in 1s."}
_LASTING = ("http_error", "stream_error", "finish")
_CALLS = {"run", "read", "write", "plan", "delegate"}
_FAILURE_GAP = 0.2
"""When a failure arrives in one read with the data before it, SDKs lose one or the other."""
_numbers = itertools.count(1)


@dataclass
class _Reply:
    number: int
    dialect: Dialect
    request: ModelRequest
    response: Response
    usage: Usage | None
    stream: Stream | None = None
    parts: list[Part] = field(default_factory=list)
    unsent: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """What a reply that is not streamed will put in the trace when it goes out."""
    done: bool = False


def _heard(request: ModelRequest, marker: str) -> dict[str, Any]:
    """The first markers of the instructions and the newest messages, and how the prompt goes on if it is not ASCII."""
    quoted: dict[str, list[str]] = {"user": [], "assistant": []}
    if instructed := [found[0] for found in itertools.islice(MARKER.finditer(request.system), 20)]:
        quoted["system"] = instructed
    prompt = ""
    for message in request.messages[-40:]:
        quoted[message.role] += [found[0] for found in itertools.islice(MARKER.finditer(message.text), 4)]
        if message.role == "user" and marker in message.text:
            prompt = message.text.partition(marker)[2][:200]
    return {"quoted": quoted} | ({} if prompt.isascii() else {"prompt": prompt})


class Script:
    def __init__(
        self, marker: str, rounds: Sequence[Sequence[Item]], make_call: MakeCall, note: Callable[..., None]
    ) -> None:
        self.marker = marker
        self.rounds = rounds
        self.finished = False
        """Whether the final reply has gone out."""
        self.gated = False
        self.state: Callable[[], str] = lambda: "open"
        """Whether its turn is open, cancelled or over."""
        self.tools: Sequence[Tool] = ()
        """What the newest request offers the model."""
        self._make_call = make_call
        self._note = note
        self._played = 0
        self._holding = True
        self._released = anyio.Event()

    def gate(self) -> None:
        """Hold back every reply from now on, so that the turn has no way to finish."""
        if not self.gated:
            self.gated = True
            self._log("gated")

    def release(self) -> None:
        """Let the held replies go on."""
        if self.gated:
            self.gated = False
            self._log("ungated")
        self._released.set()
        self._released = anyio.Event()

    def stop_holding(self) -> None:
        """Release, and pass over the holds that are still to come."""
        self._holding = False
        self.release()

    async def answer(self, dialect: Dialect, request: ModelRequest, response: Response) -> None:
        items = self._next_round()
        number = next(_numbers)
        # No two replies have the same figures, and no sum of some is the sum of others.
        scale = 2 ** min(self._played - 1, 4)
        usage = Usage(1000 * scale + number % 90, 100 * scale + number % 9, cached=64, reasoning=16)
        silent = not request.wants_usage or (dialect.USAGE_OPTIONAL and any("no_usage" in item for item in items))
        reply = _Reply(number, dialect, request, response, None if silent else usage)
        tools = [{"calls": m.calls, "results": m.results} for m in request.messages if m.calls or m.results]
        messages = [{key: list(ids) for key, ids in entry.items()} for entry in tools]
        figures = reply.usage and asdict(reply.usage)
        self.tools = request.tools
        about = {"messages": messages, "usage": figures, **_heard(request, self.marker)}
        self._log("request", reply, dialect=dialect.NAME, stream=request.stream, **about)
        try:
            await self._play(reply, items)
        finally:
            if not reply.done:
                self._log("hangup", reply)

    def _next_round(self) -> Sequence[Item]:
        """The last round's failure stays in force, as it would at a real provider; a cut happens once."""
        self._played += 1
        if self._played <= len(self.rounds):
            return self.rounds[self._played - 1]
        last = self.rounds[-1] if self.rounds else CLOSING
        lasting = any(key in item for item in last for key in _LASTING)
        return [item for item in last if item.keys() & {"text", *_LASTING}] if lasting else CLOSING

    async def _play(self, reply: _Reply, items: Sequence[Item]) -> None:
        finish: Finish = "stop"
        for item in items:
            if self.gated or ("hold" in item and self._holding):
                await self._hold(reply)
            if "text" in item:
                await self._say(reply, item)
            elif "thought" in item:
                text = item["thought"] or "Working out the next step."
                await self._send(reply, [Thought(text)], "thought", text=text)
            elif item.keys() & _CALLS:
                finish = "tool_calls" if await self._call(reply, item) else finish
            elif "finish" in item:
                finish = item["finish"]
            elif "http_error" in item:
                await self._refuse(reply, item["http_error"])
                return
            elif "stream_error" in item:
                await self._fail_inside(reply)
                return
            elif "cut" in item:
                await self._cut(reply, item["cut"])
                return
        if self.gated:
            await self._hold(reply)
        await self._finish(reply, finish)

    async def _hold(self, reply: _Reply) -> None:
        self._log("held", reply)
        await self._released.wait()
        self._log("released", reply)

    async def _say(self, reply: _Reply, item: Item) -> None:
        markers: list[str] = []

        def mark(_: re.Match[str]) -> str:
            markers.append(new_marker())
            return markers[-1]

        text = item["text"] or "$reply"
        template = f"{text} is part of the reply.\n" if re.fullmatch(r"\$\w+", text) else text
        template = template if re.search(r"\$\w", template) else f"$reply {template}"
        chunks = [re.sub(r"\$\w+", mark, template) for _ in range(item.get("repeat", 1))]
        await self._send(reply, [Text(chunk) for chunk in chunks], "text", markers=markers, text="".join(chunks))

    async def _call(self, reply: _Reply, item: Item) -> bool:
        """False if the agent offers no tool for it, in which case the model only talks."""
        made = self._make_call(item, item.get("id") or f"call_{new_marker()[2:]}")
        if made is None:
            await self._say(reply, {"text": ""})
            return False
        call, about = made
        partial = bool(item.get("partial"))
        about |= {"id": call.id, "name": call.name, "cut": partial}
        if not partial:
            await self._send(reply, [call], "call", **about)
            return True
        self._log("call", reply, **about)
        if reply.request.stream:
            await reply.response.write((await self._open(reply)).partial_call(call))
        return True

    async def _open(self, reply: _Reply) -> Stream:
        if reply.stream is None:
            reply.stream = reply.dialect.stream(reply.request, str(reply.number), reply.usage)
            await reply.response.begin(200, "text/event-stream")
            await reply.response.write(reply.stream.start())
        return reply.stream

    async def _send(self, reply: _Reply, parts: Sequence[Part], event: str, **about: Any) -> None:
        if not reply.request.stream:
            reply.parts += parts
            reply.unsent.append((event, about))
            return
        stream = await self._open(reply)
        self._log(event, reply, **about)
        for part in parts:
            await reply.response.write(stream.part(part))

    async def _finish(self, reply: _Reply, finish: Finish) -> None:
        stream = await self._open(reply) if reply.request.stream else None
        for event, about in reply.unsent:
            self._log(event, reply, **about)
        self.finished = finish == "stop"
        self._done(reply, finish, usage=reply.usage and asdict(reply.usage))
        if stream:
            await reply.response.write(stream.finish(finish))
            await reply.response.end()
        else:
            body = reply.dialect.whole(reply.request, str(reply.number), reply.parts, finish, reply.usage)
            await reply.response.json(200, body)

    async def _refuse(self, reply: _Reply, status: int) -> None:
        self._done(reply, "http_error", status=status)
        body = reply.dialect.error(status, _STATUS_TEXT.get(status, FAILURE_TEXT))
        await reply.response.json(status, body, [("Retry-After", "1")] if status == 429 else [])

    async def _fail_inside(self, reply: _Reply) -> None:
        if not reply.request.stream:
            await self._refuse(reply, 400)
            return
        stream = await self._open(reply)
        await self._pause_before_failing(reply)
        self._done(reply, "stream_error")
        await reply.response.write(stream.error(FAILURE_TEXT))
        await reply.response.end()

    async def _cut(self, reply: _Reply, how: str) -> None:
        if reply.request.stream:
            await self._open(reply)
        else:
            await reply.response.begin(200, "application/json")
            await reply.response.write(b'{"id": "')
        await self._pause_before_failing(reply)
        self._done(reply, how)
        if how == "ended":
            await reply.response.end()

    async def _pause_before_failing(self, reply: _Reply) -> None:
        await anyio.sleep(_FAILURE_GAP)
        if self.gated:
            await self._hold(reply)

    def _done(self, reply: _Reply, outcome: str, **about: Any) -> None:
        """The record comes before the bytes, so that nothing the agent does about them can precede it."""
        reply.done = True
        self._log("done", reply, outcome=outcome, **about)

    def _log(self, event: str, reply: _Reply | None = None, **about: Any) -> None:
        request = {"request": reply.number} if reply else {}
        self._note("provider", event=event, turn=self.marker, **request, **about)
