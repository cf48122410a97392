"""Decides what each request to the provider is: part of a turn, a side request, or no model request at all.

Agents also ask their model for titles, summaries and suggestions. Those quote the prompt and come at any time,
so requests are told apart by what they hold and never by counting.
"""

import contextlib
import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from ..trace import MARKER, new_marker
from ..trace.records import InvalidRequest, Record, Refusable, SideRequest
from ..trace.requests import SIDE_TEXT
from . import dialects, strictness
from .api import BadRequest, Dialect, Habits, ModelRequest, Store, Text, Usage
from .http import Request, Response
from .script import Script

SIDE_USAGE = Usage(1, 1)
Signature = tuple[str, str]


def signature(request: ModelRequest) -> Signature:
    """How the instructions and the last message begin, which is the same for all requests of one purpose."""
    last = request.messages[-1].text if request.messages else ""
    return MARKER.split(request.system)[0][:80], MARKER.split(last)[0][:40]


@dataclass
class Router:
    record: Callable[[Record], None]
    """Writes to the trace of the case that is running."""
    turns_have_tools: bool = False
    side_signatures: Collection[Signature] = ()
    scripts: dict[str, Script] = field(default_factory=dict)
    on_request: Callable[[ModelRequest], None] = lambda _: None
    _store: Store = field(default_factory=dict)
    _fixed_reply: Callable[[Dialect, ModelRequest], str] | None = None

    @contextlib.contextmanager
    def answering(self, reply: Callable[[Dialect, ModelRequest], str]) -> Iterator[None]:
        """Inside the block, every request that quotes a prompt gets this text, and no script is played."""
        self._fixed_reply = reply
        try:
            yield
        finally:
            self._fixed_reply = None

    async def handle(self, http: Request, response: Response) -> None:
        dialect = dialects.guess(http.path, http.headers)
        try:
            if http.problem:
                raise BadRequest(http.problem)
            if http.method != "POST" or not dialects.for_completion(http.path):
                await self._auxiliary(http, response, dialect)
                return
            request = dialect.parse(http.path, body := json.loads(http.body), self._store)
        except (BadRequest, ValueError, RecursionError) as error:
            await self._invalid(http, response, dialect, 400, str(error)[:200])
            return
        for cause, why in strictness.objections(dialect, body, request).items():
            self.record(Refusable(cause, why))
        self.on_request(request)
        script = self.script_of(request)
        if script and self._fixed_reply and not request.structured:
            await _reply(dialect, request, response, self._fixed_reply(dialect, request), script.habits)
            return
        if script is None:
            why = "it quotes no prompt"
        elif not (why := self.why_side(request, script)):
            await script.answer(dialect, request, response)
            return
        self.record(SideRequest(why))
        await _reply(dialect, request, response, json.dumps({"title": SIDE_TEXT}) if request.structured else SIDE_TEXT)

    async def _auxiliary(self, http: Request, response: Response, dialect: Dialect) -> None:
        is_json = http.body and "json" in http.headers.get("content-type", "")
        given = json.loads(http.body) if is_json else None
        if (body := dialect.auxiliary(http.method, http.path, given, self._store)) is None:
            await self._invalid(http, response, dialect, 404, "there is no such endpoint")
            return
        self.record(SideRequest("not a completion", http.path[:200]))
        await response.json(200, body)

    def script_of(self, request: ModelRequest) -> Script | None:
        """The script of the newest prompt in the conversation."""
        quoted = {marker for message in request.messages for marker in MARKER.findall(message.text)}
        newest_first = reversed(self.scripts.values())
        return next((s for s in newest_first if s.marker in quoted or (s.verbatim and s.state() != "over")), None)

    def why_side(self, request: ModelRequest, script: Script) -> str:
        """Empty if the request is part of the script's turn."""
        if request.structured:
            return "it asks for structured output"
        if self.turns_have_tools and not request.tools:
            return "it offers no tools"
        if script.tools and request.tools and {t.name for t in script.tools}.isdisjoint(t.name for t in request.tools):
            return "it offers none of the turn's tools"
        if signature(request) in self.side_signatures:
            return "it begins like a side request of the warm-up"
        if script.finished or script.state() == "over":
            return "the turn has had its last reply"
        last = request.messages[-1]
        if script.state() == "cancelled" and last.role == "user" and not last.results:
            # A retry or a follow-up ends with the prompt or with tool results. This one asks something else.
            recent = request.since_last_reply
            if not any(message.results or script.marker in message.text for message in recent):
                return "it asks something new after the cancel"
        return ""

    async def _invalid(self, http: Request, response: Response, dialect: Dialect, status: int, why: str) -> None:
        self.record(InvalidRequest(http.method[:20], http.path[:200], why))
        await response.json(status, dialect.error(status, why))


async def _reply(dialect: Dialect, request: ModelRequest, response: Response, text: str, habits: Habits = ()) -> None:
    encoder = dialect.Encoder(request, new_marker()[2:], SIDE_USAGE, habits)
    if not request.stream:
        await response.json(200, encoder.whole([Text(text)], "stop"))
        return
    await response.begin(200, "text/event-stream")
    await response.write(encoder.start() + encoder.part(Text(text)) + encoder.finish("stop"))
    await response.end()
