"""What each model request still holds of its conversation, across turns, restores and processes.

Only what the harness knows is followed: the prompts, the model's own words and calls, and each result as it was first
sent. What an agent adds, such as reminders, may come and go. A part that has changed is reported once, at the first
request that shows it.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from ..trace.records import ModelCall
from ..trace.requests import LEFT_OUT, SentCall, SentRequest
from .calls import name_of
from .conversation import as_transcript, prompt_of, replies
from .differences import Passage, find, key_words, out_of_order, sightings, squeeze
from .model import At, Exchange, History, Turn
from .proofs import interrupted

Part = Literal["prompt", "reply", "remark", "call", "result"]
"""A remark is what the model said before a tool call."""


class Change(NamedTuple):
    turn: Turn
    """The one that the part belongs to."""
    part: Part
    how: str
    """`lost`, `altered` or `misattributed`."""
    at: At


class Recall(NamedTuple):
    """One model request, against all that came before it."""

    turn: Turn
    exchange: Exchange
    earlier: list[Turn]
    """The finished turns that the request before it had not lost."""
    changes: list[Change]
    in_order: bool

    def follows_restore(self, turn: Turn) -> bool:
        """Whether the session was loaded or resumed between that turn and this request, which is the first since."""
        before = [
            other for other in self.turn.session.turns if other.prompt.at < self.turn.prompt.at and other.exchanges
        ]
        since = max([turn.prompt.at, *(other.prompt.at for other in before)])
        first = self.exchange is self.turn.exchanges[0]
        return first and any(since < call.at < self.turn.prompt.at for call in self.turn.session.replays)


def is_finished(turn: Turn) -> bool:
    """Whether it ended normally with the model's reply. An agent may forget any other."""
    last = turn.exchanges[-1] if turn.exchanges else None
    ended = turn.end and turn.end.stop_reason == "end_turn" and not interrupted(turn)
    return bool(ended and last and last.outcome == "stop" and last.texts and last.texts[-1] in turn.text)


def recalls(history: History) -> list[Recall]:
    found: list[Recall] = []
    for conversation in history.conversations:
        memory, finished = _Memory(), list[Turn]()
        for turn in conversation.turns:
            found += (
                memory.recall(finished, turn, each, sent) for each in turn.exchanges if (sent := each.request.sent)
            )
            finished += [turn] if is_finished(turn) else []
    return found


class _Memory:
    def __init__(self) -> None:
        self._settled: set[Turn | Change] = set()
        """What has been reported, or was never sent whole."""
        self._results: dict[At, str] = {}

    def recall(self, finished: list[Turn], turn: Turn, exchange: Exchange, sent: SentRequest) -> Recall:
        earlier = [each for each in finished if each not in self._settled]
        is_owed = turn.open_at(exchange.at) and not (turn.overlapped or turn.scripted.verbatim)
        turns = [*earlier, turn] if is_owed else earlier
        owed = {passage: (each, part) for each in turns for passage, part in _passages(each, exchange)}
        found = sightings(list(owed), as_transcript(sent, exchange.at))
        changes = [Change(*owed[one], seen.how, one.at) for one, seen in found.items() if seen.how not in _PRESENT]
        gone = {change.turn for change in changes if (change.part, change.how) == ("prompt", "lost")}
        changes = [change for change in changes if change.turn not in gone or change.part == "prompt"]
        changes += (change for each in turns if each not in gone for change in self._calls(each, exchange, sent))
        changes = [change for change in changes if change not in self._settled]
        self._settled |= {*changes, *(gone - {turn})}
        if all(message.role == "user" for message in sent.messages):  # it retells the conversation in one text
            changes = [change for change in changes if change.how != "misattributed"]
        # How a prompt first reaches the model is for content.prompt.
        changes = [change for change in changes if change.turn is not turn or exchange is not turn.exchanges[0]]
        return Recall(turn, exchange, earlier, changes, not out_of_order(found))

    def _calls(self, turn: Turn, now: Exchange, sent: SentRequest) -> Iterator[Change]:
        rounds = [each for each in turn.exchanges if each.at < now.at and each.outcome == "tool_calls"]
        held = [call for message in sent.messages for call in message.calls] if rounds else []
        results = [result for message in sent.messages for result in message.results] if rounds else []
        ids = turn.session.conversation.call_ids
        for call in (call for each in rounds if not (each.oddities or each.habit or turn.cancel) for call in each.made):
            name, is_unique = name_of(call), ids[call.id] == 1
            own = [one for one in held if one.id == call.id and is_unique]
            own = own or [
                one for one in held if name and name in one.arguments and (call.marker or one.name == call.name)
            ]
            if not own:
                # An agent may retell a call in words, and one under a new id can be told only by its marker.
                if (name and name not in sent.text) or not held:
                    yield Change(turn, "call", "lost", call.at)
            elif not any(_is_same_call(call, one) for one in own):
                yield Change(turn, "call", "altered", call.at)
            elif len(own) == 1 and len(texts := [each.text for each in results if each.id == own[0].id]) == 1:
                first = self._results.setdefault(call.at, texts[0])
                if key_words(call.returns) & key_words(first) - key_words(texts[0]) or (first and not texts[0]):
                    yield Change(turn, "result", "altered", call.at)


_PRESENT = ("whole", "doubled")
"""A prompt may be quoted, as in a reminder of the task, so content.history has its own test for doubling."""


def _passages(turn: Turn, now: Exchange) -> Iterator[tuple[Passage, Part]]:
    yield prompt_of(turn), "prompt"
    for reply in replies(turn, "message"):
        if reply.owed and reply.exchange.at < now.at and (reply.exchange.made or not turn.open_at(now.at)):
            yield reply.passage, "remark" if reply.exchange.made else "reply"


def _is_same_call(call: ModelCall, sent: SentCall) -> bool:
    """An agent may add defaults, rename fields and drop empty ones. Each text of the model's must still be there."""
    arguments: Any = sent.arguments
    with suppress(ValueError, RecursionError):
        arguments = json.loads(arguments)
    held = "\n".join(_texts(arguments))
    whole = LEFT_OUT in held or all(squeeze(text) in squeeze(held) for text in _texts(call.arguments))
    return whole and bool(find(call.name.rpartition(".")[2].lower(), sent.name.lower()))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
