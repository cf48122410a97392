"""One conversation in its three views: what was said, what the model is sent, and what a reload shows."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..protocol import dig, tables
from ..trace import MARKER
from ..trace.records import ModelCall, ModelText, ModelThought, OddReply, SideRequest
from ..trace.requests import SIDE_TEXT, SentRequest
from .capabilities import agent_supports
from .differences import Passage
from .model import At, Call, Exchange, History, Session, Turn
from .panels import KeptUpdate
from .proofs import interrupted
from .sessions import finished_before
from .transcript import Role, Transcript, Update, text_of


class Reply(NamedTuple):
    """A passage of the model's."""

    role: Role
    text: str
    at: At
    exchange: Exchange
    owed: bool
    """False if the agent may have discarded it: it failed, was refused or cut short, or had a bad call."""

    @property
    def passage(self) -> Passage:
        return Passage(self.role, self.text, self.at)


def _replies(turn: Turn) -> list[Reply]:
    found, whole = [], bool(turn.end and not interrupted(turn))
    for exchange in turn.exchanges:
        final = exchange is turn.exchanges[-1] and exchange.outcome in ("stop", "max_tokens")
        owed = whole and not exchange.oddities and (final or exchange.outcome == "tool_calls")
        for kind, group in groupby(exchange.parts, key=type):
            run = [part for part in group if not isinstance(part, ModelCall)]
            if (text := "".join(part.text for part in run)).strip():
                role: Role = "thought" if kind is ModelThought else "message"
                found.append(Reply(role, text, run[0].at, exchange, owed))
    return found


def replies(turn: Turn, role: Role | None = None) -> list[Reply]:
    """The model's text and reasoning, or one of the two."""
    return [reply for reply in turn.derived(_replies) if role in (None, reply.role)]


class Author(NamedTuple):
    turn: Turn
    exchange: Exchange
    at: At


def _authors(history: History) -> dict[str, Author]:
    parts = ((turn, each, part) for turn in history.turns for each in turn.exchanges for part in each.parts)
    texts = ((turn, each, part) for turn, each, part in parts if isinstance(part, ModelText))
    return {marker: Author(turn, each, part.at) for turn, each, part in texts for marker in part.markers}


def authors(history: History, text: str) -> list[Author]:
    """The scripted replies that a text quotes."""
    known = history.derived(_authors)
    return [known[marker] for marker in MARKER.findall(text) if marker in known]


def prompt_of(turn: Turn) -> Passage:
    """Its blocks are apart, since an agent may put a link or an image between two."""
    blocks = tables(dig(turn.prompt.params, "prompt"))
    return Passage("user", " ".join(filter(None, map(text_of, blocks))), turn.prompt.at)


def as_transcript(sent: SentRequest, at: At) -> Transcript:
    """A model request's words. All are on one trace line, so their places count the messages where the time would be.
    The instructions may quote the conversation, and stand as reasoning, which no law expects the model to be sent."""
    updates = [Update(at._replace(t=-1), "thought", sent.instructions)]
    for index, message in enumerate(sent.messages):
        role: Role = "user" if message.role == "user" else "message"
        updates.append(Update(at._replace(t=index), role, f"{message.text}\n"))
    return Transcript(updates)


def may_have_compacted(history: History, earlier: Turn, later: Turn, exchange: Exchange) -> bool:
    """Whether, by a later turn's request, the agent has said so or had a reason: a slash command, an overflow, or a
    flood of output."""
    if exchange.request.sent and any(SIDE_TEXT in message.text for message in exchange.request.sent.messages):
        return True
    conversation = later.session.conversation
    signs = [
        *(update.at for session in conversation.sessions for update in session.panels.updates("compaction_update")),
        *(turn.prompt.at for turn in conversation.turns if turn.prompt_text.startswith("/")),
        *(command.at for turn in conversation.turns for command in turn.commands if command.kind == "flood"),
        *(odd.at for odd in history.records(OddReply) if odd.what == "overflow"),
        *(side.at for side in history.records(SideRequest) if "/compact" in (side.path or "")),
    ]
    return any(earlier.prompt.at < at < exchange.at for at in signs)


class Restore(NamedTuple):
    """An answered `session/load` or `session/resume`."""

    session: Session
    call: Call
    answered: At
    earlier: list[Turn]
    """The turns that had ended normally before it."""

    @property
    def replays(self) -> bool:
        return self.call.method == "session/load" or dig(self.call.params, "replayFrom") is not None

    @property
    def in_time(self) -> list[Update]:
        return self.session.replays[self.call]

    @property
    def late(self) -> list[Update]:
        """What came after the answer, until the session is restored again."""
        until = next((call.at for call in self.session.replays if call.at > self.answered), None)
        return [each for each in self.session.stray if self.answered < each.at and (not until or each.at < until)]

    @property
    def ends(self) -> list[KeptUpdate]:
        """v2's `replay_complete`."""
        return [end for end in self.session.panels.updates("replay_complete") if self.call.open_at(end.at)]

    @property
    def markers(self) -> set[str]:
        """Those of each earlier prompt, and of each reply that the client was shown."""
        replied = (
            marker
            for turn in self.earlier
            for each in turn.exchanges
            for marker in each.texts[:4]
            if marker in turn.text
        )
        return {*(str(turn.marker) for turn in self.earlier), *replied}

    @property
    def next_turn(self) -> Turn | None:
        turns = self.session.turns
        index = bisect_right(turns, self.answered, key=lambda turn: turn.prompt.at)
        return turns[index] if index < len(turns) else None

    @property
    def next_request(self) -> Exchange | None:
        turn = self.next_turn
        return turn.exchanges[0] if turn and turn.exchanges else None

    @property
    def remembered(self) -> list[str]:
        """The markers of the conversation in the first model request after it."""
        request = self.next_request
        return request.quoted.user + request.quoted.assistant if request else []


def restores(history: History) -> Iterator[Restore]:
    """Those that the agent has advertised."""
    for session in history.sessions():
        for call in session.replays:
            if call.answer and agent_supports(call.connection, call.method.removeprefix("session/")):
                yield Restore(session, call, call.answer.at, list(finished_before(history, session.id, call.at)))
