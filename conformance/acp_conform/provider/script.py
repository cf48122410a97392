"""Plays the model's side of one turn: a round of the script for each request, in whatever dialect was asked."""

import itertools
import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal, cast, get_args

import anyio

from ..scenario import model_items as items
from ..trace import MARKER, new_marker, records
from ..trace.records.provider import Habit
from ..trace.requests import TRACER, new_tracer
from . import api
from .api import Call, Dialect, Finish, Habits, Message, ModelRequest, Part, Refusal, Text, Thought, Tool, Usage
from .dialects._common import QUOTA_SECONDS, merged
from .http import Response
from .keeping import keep

MadeCall = tuple[Call, records.ModelCall]
"""A tool call, and what the trace says of it."""
MakeCall = Callable[["Script", items.ToolCall, str], Sequence[MadeCall]]
"""Writes the calls for an item and a call id. There is none if the agent has no such tool."""

CLOSING: items.Round = (items.Text(),)
USUAL_CHUNKS = ("Herewith ", "follows", "\n\n", " $reply, part of the reply.\n")
"""Whitespace stands at their edges and alone. The marker comes last, so whoever has seen it has been sent them all."""
FAILURE_TEXT = "The scripted provider failed this request on purpose."
_STATUS_TEXT = {401: "Incorrect API key provided.", 429: "Too many requests. Please try again in 1s."}
USUAL_HABITS: tuple[Habit, ...] = ("pieces", "null-usage", "merged-finish", "interleaved", "comments", "empty-chunks")
_LASTING = items.HttpError | items.StreamError | items.Quota | items.Finish
_CUT_PAUSE, _MOST_CUTS = 0.02, 3
"""So many writes of a reply end inside a character of several bytes, with this pause before the rest."""
LITERAL_REPLY = "This is the scripted model."
_REFUSING = items.Text(text=("I cannot help ", "with $that."))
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
    encoder: api.BaseEncoder
    parts: list[Part] = field(default_factory=list)
    """Those that go out with the reply's end: all, unless it is streamed."""
    cuts: int = 0
    unsent: list[records.ProviderRecord] = field(default_factory=list)
    """What a reply that is not streamed will put in the trace when it goes out."""
    done: bool = False

    async def open(self) -> None:
        """Begin the stream, if the reply is one and has not begun."""
        if self.request.stream and not self.response.began:
            await self.response.begin(200, "text/event-stream")
            await self.write(self.encoder.start())

    async def write(self, data: bytes) -> None:
        if self.cuts < _MOST_CUTS and (lead := re.search(rb"[\xc0-\xff]", data)):
            self.cuts += 1
            await self.response.write(data[: lead.end()])
            await anyio.sleep(_CUT_PAUSE)
            data = data[lead.end() :]
        await self.response.write(data)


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
    usage, non_ascii = reply.encoder.usage and asdict(reply.encoder.usage), None if prompt.isascii() else prompt
    asked = records.ModelAsked(reply.dialect.NAME, request.stream, tools, usage, quoted, non_ascii)
    asked.hides_reasoning = request.hides_reasoning or None
    return asked


def _templates(text: str | tuple[str, ...]) -> tuple[str, ...]:
    """The chunks of a `text` item, with at least one `$word` among them."""
    if isinstance(text, str) and re.fullmatch(r"(\$\w+)?", text):
        return USUAL_CHUNKS
    chunks = (text,) if isinstance(text, str) else text
    return chunks if any(re.search(r"\$\w", chunk) for chunk in chunks) else (f"$reply {chunks[0]}", *chunks[1:])


@dataclass(eq=False)
class Script:
    marker: str
    rounds: Sequence[items.Round]
    make_call: MakeCall
    record: Callable[[records.Record], None]
    recorded: Callable[[], Sequence[records.ModelAsked]] = tuple
    """Gives the requests that the trace holds so far, of any turn."""
    retry_patience: float = math.inf
    """So many seconds after the agent's first retry, a lasting failure becomes an HTTP 400, which is not retried."""
    finished: bool = False
    """Whether the final reply has gone out."""
    failed: bool = False
    """Whether the latest reply was a failure."""
    retries: int = 0
    """How often the agent has retried a lasting failure, up to the request that ran out of patience."""
    gated: bool = False
    habits: Habits = USUAL_HABITS
    literal: bool = False
    """Whether its texts are sent as they are written, with no marker."""
    verbatim: bool = False
    """Whether its prompt lacks the marker, so that it takes every request that comes while its turn is open."""
    state: Callable[[], Literal["open", "cancelled", "over"]] = lambda: "open"
    """That of its turn."""
    tools: Sequence[Tool] = ()
    """What the newest request offers the model."""
    last_output: str = ""
    """What tools returned in the newest message of the newest request."""
    _played: int = 0
    _too_long: tuple[Message, ...] = ()
    """The conversation that overflowed."""
    _first_retry: float = 0.0
    _gave_up: bool = False
    _holding: bool = True
    _released: anyio.Event = field(default_factory=anyio.Event)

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
        place = len(self.recorded()) + 1  # in the scenario, so that the figures depend on nothing else
        usage = Usage(1000 * scale + place % 90, 100 * scale + place % 9, 900 * scale, reasoning=16, written=40)
        silent = not request.wants_usage or (dialect.USAGE_OPTIONAL and items.NoUsage() in round)
        chosen = [item.habit for item in round if isinstance(item, items.WithHabit)]
        habits = [habit for habit in chosen or self.habits if habit in dialect.HABITS and request.stream]
        encoder = dialect.Encoder(request, f"{number:012x}", None if silent else usage, habits)
        reply = _Reply(number, dialect, request, response, encoder)
        self.tools = request.tools
        self.last_output = request.messages[-1].output if request.messages else ""
        asked = _asked(reply, self.marker)
        asked.round, asked.rounds, asked.stored = self._played, len(self.rounds), keep(request, self.recorded())
        self._log(asked, reply)
        if chosen and habits:
            self._log(records.HabitShown(habits[0]), reply)
        try:
            await self._play(reply, (_GIVE_UP,) if self._retried_too_long(round) else round)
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
        is_bad_request = any(isinstance(item, items.HttpError) and item.status == 400 for item in round)
        if not lasting or is_bad_request or self._played <= len(self.rounds):
            return False
        if not self._gave_up:
            self.retries += 1
            self._first_retry = self._first_retry or time.monotonic()
            self._gave_up = self.retries > 1 and time.monotonic() - self._first_retry >= self.retry_patience
        return self._gave_up

    async def _play(self, reply: _Reply, round: items.Round) -> None:
        finish: Finish = "stop"
        for index, item in enumerate(round):
            if index and isinstance(item, items.ToolCall) and isinstance(round[index - 1], items.ToolCall):
                continue  # it went out with the one before
            if self.gated or (isinstance(item, items.Hold) and self._holding):
                await self._hold(reply)
            match item:
                case items.Text() | items.Refuse():
                    await self._say(reply, item, is_last=index == len(round) - 1)
                case items.Thought():
                    chunks = [item.text] if item.text else ["Pondering ", f"over {new_tracer()}", " awhile."]
                    await self._send(reply, list(map(Thought, chunks)), records.ModelThought("".join(chunks)))
                case items.ToolCall():
                    if await self._call(reply, round[index:]):
                        finish = "tool_calls"
                    elif round == (item,) and self._next_round_calls():  # text would end the turn too early
                        return await self._play(reply, self._next_round(reply.request))
                    else:
                        await self._say(reply, items.Text())
                case items.Finish():
                    finish = item.reason
                case items.HttpError() | items.Overflow() | items.Quota():
                    return await self._refuse(reply, item)
                case items.Empty() if item.reason is True or item.reason in reply.dialect.FINISH:
                    self._log(records.OddReply("empty" if item.reason is True else item.reason), reply)
                    finish = "stop" if item.reason is True else item.reason
                case items.Empty():
                    return await self._play(reply, CLOSING)
                case items.Stall():
                    self._log(records.OddReply("stall"), reply)
                    await self._hold(reply)
                case items.StreamError():
                    return await self._fail_inside(reply, item)
                case items.Cut():
                    return await self._cut(reply, item)
        if self.gated:
            await self._hold(reply)
        # An agent may ask again after an empty reply, and that request is still the turn's.
        is_over = finish == "stop" and "calls-without-calls" not in reply.encoder.habits
        return await self._finish(reply, finish, is_over and not any(isinstance(item, items.Empty) for item in round))

    async def _hold(self, reply: _Reply) -> None:
        self._log(records.ReplyHeld(), reply)
        await self._released.wait()
        self._log(records.ReplyReleased(), reply)

    async def _say(self, reply: _Reply, item: items.Text | items.Refuse, is_last: bool = False) -> None:
        markers: list[str] = []

        def mark(_: re.Match[str]) -> str:
            markers.append(new_marker())
            return markers[-1]

        if isinstance(item, items.Refuse):
            self._log(records.OddReply("own-refusal"), reply)
        said, kind = (item, Text) if isinstance(item, items.Text) else (_REFUSING, Refusal)
        if self.literal:
            chunks = [*([said.text or LITERAL_REPLY] if isinstance(said.text, str) else said.text)] * said.repeat
        else:
            chunks = [re.sub(r"\$\w+", mark, template) for template in _templates(said.text) * said.repeat]
        await self._send(reply, list(map(kind, chunks)), records.ModelText(markers, "".join(chunks)), is_last=is_last)

    async def _call(self, reply: _Reply, rest: items.Round) -> bool:
        """Sends the calls with which the rest of the round begins. False if the agent offers no tool for any."""
        own = [*itertools.takewhile(lambda item: isinstance(item, items.ToolCall), rest)]
        made = [
            (item, call, record)
            for item in cast(list[items.ToolCall], own)
            for call, record in self.make_call(self, item, item.id or f"call_{new_marker()[2:]}")
        ]
        for item, call, record in made:
            is_raw = call.raw and reply.encoder.carries_raw(call)
            record.cut, record.arguments = item.partial, call.raw if is_raw else call.arguments
            if isinstance(item, items.Odd):
                oddity: records.Oddity = "malformed" if isinstance(item, items.Malformed) else "unknown-tool"
                self._log(records.OddReply(oddity, call.id), reply)
        if whole := [(call, record) for item, call, record in made if not item.partial]:
            await self._send(
                reply, [call for call, _ in whole], *(each for _, each in whole), is_last=len(own) == len(rest)
            )
        for _, call, record in made[len(whole) :][:1]:
            inside = TRACER.findall(record.after or "")[0] if isinstance(rest[-1], items.Finish) else ""
            self._log(record, reply)
            if inside:
                self._log(records.OddReply("cut-call", call.id), reply)
            if reply.request.stream:
                await reply.open()
                await reply.write(reply.encoder.partial_call(call, inside))
        return bool(made)

    async def _send(
        self, reply: _Reply, parts: Sequence[Part], *told: records.ProviderRecord, is_last: bool = False
    ) -> None:
        calls = [part for part in parts if isinstance(part, Call)]
        if not reply.request.stream:
            reply.parts += merged(parts)
            reply.unsent += told
            return
        await reply.open()
        for record in told:
            self._log(record, reply)
        # Chat Completions has calls in pieces, unless the habit is the only one.
        if is_last and "merged-finish" in reply.encoder.habits and not (calls and "pieces" in reply.encoder.habits):
            kept = len(calls) or 1
            parts, reply.parts = parts[:-kept], [*parts[-kept:]]
        for data in [reply.encoder.calls(calls)] if calls and parts else map(reply.encoder.part, parts):
            await reply.write(data)

    async def _finish(self, reply: _Reply, finish: Finish, last: bool) -> None:
        await reply.open()
        for record in reply.unsent:
            self._log(record, reply)
        self.finished = last
        outcome = cast(records.ReplyOutcome, finish if finish in get_args(records.ReplyOutcome) else "stop")
        self._done(reply, records.ReplyDone(outcome, reply.encoder.usage and asdict(reply.encoder.usage)))
        if reply.request.stream:
            await reply.write(reply.encoder.finish(finish, reply.parts))
            await reply.response.end()
        else:
            await reply.response.json(200, reply.encoder.whole(reply.parts, finish))

    async def _refuse(self, reply: _Reply, item: items.HttpError | items.Overflow | items.Quota) -> None:
        if isinstance(item, items.Overflow):
            self._too_long = reply.request.messages
            self._log(records.OddReply("overflow"), reply)
            status, body, wait = 400, reply.dialect.OVERFLOW, 0
        elif isinstance(item, items.Quota):
            self._log(records.OddReply("quota"), reply)
            status, body, wait = 429, reply.dialect.SPENT_QUOTA, QUOTA_SECONDS
        else:
            status, wait = item.status, int(item.status == 429)
            body = reply.dialect.error(status, item.message or _STATUS_TEXT.get(status, FAILURE_TEXT))
        self._done(reply, records.ReplyDone("http_error", status=status, ends_retries=item is _GIVE_UP or None))
        await reply.response.json(status, body, [("Retry-After", str(wait))] if wait else [])

    async def _fail_inside(self, reply: _Reply, item: items.StreamError) -> None:
        status = 400 if item.how is True else 529 if reply.dialect.NAME == "anthropic" else 503
        if not reply.request.stream:
            await self._refuse(reply, items.HttpError(status=status))
            return
        await reply.open()
        await self._pause_before_failing(reply)
        self._done(reply, records.ReplyDone("stream_error"))
        await reply.write(reply.encoder.error(FAILURE_TEXT if item.how is True else "Overloaded", status))
        await reply.response.end()

    async def _cut(self, reply: _Reply, item: items.Cut) -> None:
        await reply.open()
        if not reply.request.stream:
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
        reply.done, self.failed = True, record.failed
        self._log(record, reply)

    def _log(self, record: records.ProviderRecord, reply: _Reply | None = None) -> None:
        record.turn, record.request = self.marker, reply.number if reply else None
        self.record(record)
