"""Plays the model's side of one turn: a round of the script for each request, in whatever dialect was asked."""

import itertools
import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

import anyio

from ..scenario import model_items as items
from ..trace import MARKER, new_marker, records
from ..trace.requests import new_tracer
from .api import Call, Dialect, Finish, Message, ModelRequest, Part, Stream, Text, Thought, Tool, Usage
from .http import Response
from .keeping import keep

MadeCall = tuple[Call, records.ModelCall]
"""A tool call, and what the trace says of it."""
MakeCall = Callable[[items.ToolCall, str], Sequence[MadeCall]]
"""Writes the calls for an item and a call id. There is none if the agent has no such tool."""

CLOSING: items.Round = (items.Text(),)
USUAL_CHUNKS = ("Herewith ", "follows", "\n\n", " $reply, part of the reply.\n")
"""Whitespace stands at their edges and alone. The marker comes last, so whoever has seen it has been sent them all."""
FAILURE_TEXT = "The scripted provider failed this request on purpose."
_STATUS_TEXT = {401: "Incorrect API key provided.", 429: "Too many requests. Please try again in 1s."}
_LASTING = items.HttpError | items.StreamError | items.Finish
_GIVE_UP = items.HttpError(status=400)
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
    unsent: list[records.ProviderRecord] = field(default_factory=list)
    """What a reply that is not streamed will put in the trace when it goes out."""
    done: bool = False


def _asked(reply: _Reply, marker: str) -> records.ModelAsked:
    def markers(text: str, most: int) -> list[str]:
        return [found[0] for found in itertools.islice(MARKER.finditer(text), most)]

    request, prompt = reply.request, ""
    quoted = records.Quoted([], [], markers(request.system, 20) or None)
    for message in request.messages[-40:]:
        (quoted.user if message.role == "user" else quoted.assistant).extend(markers(message.text, 4))
        if message.role == "user" and marker in message.text:
            prompt = message.text.partition(marker)[2][:200]
    tools = [{"calls": list(m.calls), "results": list(m.results)} for m in request.messages if m.calls or m.results]
    usage, non_ascii = reply.usage and asdict(reply.usage), None if prompt.isascii() else prompt
    return records.ModelAsked(reply.dialect.NAME, request.stream, tools, usage, quoted, non_ascii)


def _is_bad_request(item: items.Item) -> bool:
    return isinstance(item, items.HttpError) and item.status == 400


def _templates(text: str | tuple[str, ...]) -> tuple[str, ...]:
    """The chunks of a `text` item, with at least one `$word` among them."""
    if isinstance(text, str) and re.fullmatch(r"(\$\w+)?", text):
        return USUAL_CHUNKS
    chunks = (text,) if isinstance(text, str) else text
    return chunks if any(re.search(r"\$\w", chunk) for chunk in chunks) else (f"$reply {chunks[0]}", *chunks[1:])


class Script:
    def __init__(
        self,
        marker: str,
        rounds: Sequence[items.Round],
        make_call: MakeCall,
        record: Callable[[records.Record], None],
        recorded: Callable[[], Sequence[records.ModelAsked]] = tuple,
        retry_patience: float = math.inf,
    ) -> None:
        """`recorded` gives the requests that the trace holds so far, of any turn. `retry_patience` seconds after the
        agent's first retry, a lasting failure becomes an HTTP 400, which is not worth another try."""
        self.marker = marker
        self.rounds = rounds
        self.finished = False
        """Whether the final reply has gone out."""
        self.retries = 0
        """How often the agent has retried a lasting failure, up to the request that ran out of patience."""
        self.gated = False
        self.verbatim = False
        """Whether its prompt lacks the marker, so that it takes every request that comes while its turn is open."""
        self.state: Callable[[], Literal["open", "cancelled", "over"]] = lambda: "open"
        """That of its turn."""
        self.tools: Sequence[Tool] = ()
        """What the newest request offers the model."""
        self.last_output = ""
        """What tools returned in the newest message of the newest request."""
        self._make_call = make_call
        self._record = record
        self._recorded = recorded
        self._played = 0
        self._too_long: tuple[Message, ...] = ()
        """The conversation that overflowed."""
        self._retry_patience = retry_patience
        self._first_retry = 0.0
        self._gave_up = False
        self._holding = True
        self._released = anyio.Event()

    def gate(self) -> None:
        """Hold back every reply from now on, so that the turn has no way to finish."""
        if not self.gated:
            self.gated = True
            self._log(records.Gated())

    def release(self) -> None:
        """Let the held replies go on."""
        if self.gated:
            self.gated = False
            self._log(records.Ungated())
        self._released.set()
        self._released = anyio.Event()

    def stop_holding(self) -> None:
        """Release, and pass over the holds that are still to come."""
        self._holding = False
        self.release()

    async def answer(self, dialect: Dialect, request: ModelRequest, response: Response) -> None:
        round = self._next_round(request)
        number = next(_numbers)
        # No two replies have the same figures, and no sum of some is the sum of others.
        scale = 2 ** min(self._played - 1, 4)
        place = len(self._recorded()) + 1  # in the scenario, so that the figures depend on nothing else
        usage = Usage(1000 * scale + place % 90, 100 * scale + place % 9, cached=64, reasoning=16)
        silent = not request.wants_usage or (dialect.USAGE_OPTIONAL and items.NoUsage() in round)
        reply = _Reply(number, dialect, request, response, None if silent else usage)
        self.tools = request.tools
        self.last_output = request.messages[-1].output if request.messages else ""
        asked = _asked(reply, self.marker)
        asked.round, asked.rounds, asked.stored = self._played, len(self.rounds), keep(request, self._recorded())
        self._log(asked, reply)
        try:
            if self._retried_too_long(round):
                await self._play(reply, (_GIVE_UP,))
            else:
                await self._play(reply, round)
        finally:
            if not reply.done:
                self._log(records.Hangup(), reply)

    def _next_round(self, request: ModelRequest) -> items.Round:
        """The last round's failure stays in force, as it would at a real provider; a cut happens once."""
        if self._too_long and request.messages[: len(self._too_long)] == self._too_long:
            return (items.Overflow(),)
        self._played += 1
        if self._played <= len(self.rounds):
            return self.rounds[self._played - 1]
        last = self.rounds[-1] if self.rounds else CLOSING
        if not any(isinstance(item, _LASTING) for item in last):
            return CLOSING
        return tuple(item for item in last if isinstance(item, items.Text | _LASTING))

    def _next_round_calls(self) -> bool:
        following = self.rounds[self._played] if self._played < len(self.rounds) else ()
        return any(isinstance(item, items.ToolCall) for item in following)

    def _retried_too_long(self, round: items.Round) -> bool:
        """Some agents retry for minutes, or for ever, and the scenario's later steps are still to be played."""
        lasting = any(isinstance(item, items.HttpError | items.StreamError) for item in round)
        if not lasting or self._played <= len(self.rounds) or any(_is_bad_request(item) for item in round):
            return False
        if not self._gave_up:
            self.retries += 1
            self._first_retry = self._first_retry or time.monotonic()
            self._gave_up = self.retries > 1 and time.monotonic() - self._first_retry >= self._retry_patience
        return self._gave_up

    async def _play(self, reply: _Reply, round: items.Round) -> None:
        finish: Finish = "stop"
        for item in round:
            if self.gated or (isinstance(item, items.Hold) and self._holding):
                await self._hold(reply)
            match item:
                case items.Text():
                    await self._say(reply, item)
                case items.Thought():
                    chunks = [item.text] if item.text else ["Pondering ", f"over {new_tracer()}", " awhile."]
                    await self._send(reply, list(map(Thought, chunks)), records.ModelThought("".join(chunks)))
                case items.ToolCall():
                    if await self._call(reply, item):
                        finish = "tool_calls"
                    elif round == (item,) and self._next_round_calls():  # text would end the turn before that round
                        return await self._play(reply, self._next_round(reply.request))
                    else:
                        await self._say(reply, items.Text())
                case items.Finish():
                    finish = item.reason
                case items.HttpError():
                    return await self._refuse(reply, item)
                case items.Overflow():
                    self._too_long = reply.request.messages
                    self._log(records.OddReply("overflow"), reply)
                    self._done(reply, records.ReplyDone("http_error", status=400))
                    return await reply.response.json(400, reply.dialect.overflow())
                case items.Empty():
                    self._log(records.OddReply("empty"), reply)
                case items.Stall():
                    self._log(records.OddReply("stall"), reply)
                    await self._hold(reply)
                case items.StreamError():
                    return await self._fail_inside(reply)
                case items.Cut():
                    return await self._cut(reply, item)
        if self.gated:
            await self._hold(reply)
        # An agent may ask again after an empty reply, and that request is still the turn's.
        return await self._finish(reply, finish, last=finish == "stop" and items.Empty() not in round)

    async def _hold(self, reply: _Reply) -> None:
        self._log(records.ReplyHeld(), reply)
        await self._released.wait()
        self._log(records.ReplyReleased(), reply)

    async def _say(self, reply: _Reply, item: items.Text) -> None:
        markers: list[str] = []

        def mark(_: re.Match[str]) -> str:
            markers.append(new_marker())
            return markers[-1]

        chunks = [re.sub(r"\$\w+", mark, template) for template in _templates(item.text) * item.repeat]
        await self._send(reply, [Text(chunk) for chunk in chunks], records.ModelText(markers, "".join(chunks)))

    async def _call(self, reply: _Reply, item: items.ToolCall) -> bool:
        """False if the agent offers no tool for it."""
        made = self._make_call(item, item.id or f"call_{new_marker()[2:]}")
        if not made:
            return False
        for call, record in made:
            record.cut = item.partial
            record.arguments = (
                call.raw if call.raw and reply.dialect.carries_raw(reply.request, call) else call.arguments
            )
            if item.ODD:
                oddity: records.Oddity = "malformed" if isinstance(item, items.Malformed) else "unknown-tool"
                self._log(records.OddReply(oddity, call.id), reply)
            if item.partial:
                self._log(record, reply)
                if reply.request.stream:
                    await reply.response.write((await self._open(reply)).partial_call(call))
                break
            await self._send(reply, [call], record)
        return True

    async def _open(self, reply: _Reply) -> Stream:
        if reply.stream is None:
            reply.stream = reply.dialect.stream(reply.request, str(reply.number), reply.usage)
            await reply.response.begin(200, "text/event-stream")
            await reply.response.write(reply.stream.start())
        return reply.stream

    async def _send(self, reply: _Reply, parts: Sequence[Part], record: records.ProviderRecord) -> None:
        if not reply.request.stream:
            whole = "".join(part.text for part in parts if not isinstance(part, Call))
            reply.parts += parts if isinstance(parts[0], Call) else [type(parts[0])(whole)]
            reply.unsent.append(record)
            return
        stream = await self._open(reply)
        self._log(record, reply)
        for part in parts:
            await reply.response.write(stream.part(part))

    async def _finish(self, reply: _Reply, finish: Finish, last: bool) -> None:
        stream = await self._open(reply) if reply.request.stream else None
        for record in reply.unsent:
            self._log(record, reply)
        self.finished = last
        self._done(reply, records.ReplyDone(finish, reply.usage and asdict(reply.usage)))
        if stream:
            await reply.response.write(stream.finish(finish))
            await reply.response.end()
        else:
            body = reply.dialect.whole(reply.request, str(reply.number), reply.parts, finish, reply.usage)
            await reply.response.json(200, body)

    async def _refuse(self, reply: _Reply, item: items.HttpError) -> None:
        status = item.status
        self._done(reply, records.ReplyDone("http_error", status=status, ends_retries=item is _GIVE_UP or None))
        body = reply.dialect.error(status, item.message or _STATUS_TEXT.get(status, FAILURE_TEXT))
        await reply.response.json(status, body, [("Retry-After", "1")] if status == 429 else [])

    async def _fail_inside(self, reply: _Reply) -> None:
        if not reply.request.stream:
            await self._refuse(reply, items.HttpError(status=400))
            return
        stream = await self._open(reply)
        await self._pause_before_failing(reply)
        self._done(reply, records.ReplyDone("stream_error"))
        await reply.response.write(stream.error(FAILURE_TEXT))
        await reply.response.end()

    async def _cut(self, reply: _Reply, item: items.Cut) -> None:
        if reply.request.stream:
            await self._open(reply)
        else:
            await reply.response.begin(200, "application/json")
            await reply.response.write(b'{"id": "')
        await self._pause_before_failing(reply)
        self._done(reply, records.ReplyDone(item.how))
        if item.how == "ended":
            await reply.response.end()

    async def _pause_before_failing(self, reply: _Reply) -> None:
        await anyio.sleep(_FAILURE_GAP)
        if self.gated:
            await self._hold(reply)

    def _done(self, reply: _Reply, record: records.ReplyDone) -> None:
        """The record comes before the bytes, so that nothing the agent does about them can precede it."""
        reply.done = True
        self._log(record, reply)

    def _log(self, record: records.ProviderRecord, reply: _Reply | None = None) -> None:
        record.turn, record.request = self.marker, reply.number if reply else None
        self._record(record)
