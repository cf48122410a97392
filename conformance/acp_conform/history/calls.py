"""Follows each of the model's tool calls to the tool call that the client saw, and to the result that the model got."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from ..trace import MARKER
from ..trace.records import ModelCall
from ..trace.requests import SentRequest
from .differences import key_words
from .model import At, Call, Command, Exchange, History, Turn
from .proofs import was_refused
from .services import failed_services
from .transcript import Tool
from .turns import markers_in, permission_outcome, permission_subject

_A = TypeVar("_A", bound=Hashable)
_KINDS = {"read": ("read", "other", ""), "write": ("edit", "other", ""), "edit": ("edit", "other", "")}
_TELLING_ID = 8
"""A shorter id, such as `call_0`, may equal one of the agent's own by chance."""


def pair(wanted: Iterable[_A], tools: Iterable[Tool], tests: Sequence[Callable[[_A, Tool], object]]) -> dict[_A, Tool]:
    """The surest test comes first. Of what is still unpaired, each pairs only two that fit nothing but each other."""
    left, free = list(wanted), list(tools)
    paired: dict[_A, Tool] = {}
    for fits in tests:
        fitting = {one: [tool for tool in free if fits(one, tool)] for one in left}
        claims = Counter(tool for found in fitting.values() for tool in found)
        paired |= {one: found[0] for one, found in fitting.items() if len(found) == 1 and claims[found[0]] == 1}
        taken = set(paired.values())
        left, free = [one for one in left if one not in paired], [tool for tool in free if tool not in taken]
    return paired


def name_of(call: ModelCall) -> str | None:
    """The marker that tells a call from the others: that of its command, its file or its task."""
    return call.marker or call.child or next(iter(MARKER.findall(call.path or "")[-1:]), None)


def words_of(call: ModelCall) -> set[str]:
    """The markers and tracers of all that it takes and gives."""
    return key_words(call.arguments, call.marker, call.path, call.before, call.after, call.returns, call.stderr)


def named_in(tool: Tool) -> set[str]:
    """The markers and tracers in what a tool call says that it is about."""
    return tool.markers | key_words(tool.paths)


def _shown_as(turn: Turn) -> dict[At, Tool]:
    calls = {call.at: call for exchange in turn.exchanges for call in exchange.made}
    until = {call.at: then.at for one, then in pairwise(turn.exchanges) for call in one.made}
    names = {name for call in calls.values() if (name := name_of(call))}
    named = {tool: named_in(tool) & names for tool in turn.tools}

    def in_round(at: At, tool: Tool) -> bool:
        return at < tool.at and (at not in until or tool.at < until[at])

    def same_id(at: At, tool: Tool) -> bool:
        return tool.id.endswith(calls[at].id)

    def may_be(at: At, tool: Tool) -> bool:
        kinds = ("execute",) if calls[at].marker else _KINDS.get(calls[at].file or "", (tool.kind,))
        return in_round(at, tool) and not named[tool] and tool.kind in kinds

    tests: list[Callable[[At, Tool], object]] = [
        lambda at, tool: same_id(at, tool) and len(calls[at].id) >= _TELLING_ID and len(named[tool]) < 2,
        lambda at, tool: in_round(at, tool) and named[tool] == {name_of(calls[at])},
        lambda at, tool: named[tool] == {name_of(calls[at])} and (calls[at].marker or at < tool.at),
        lambda at, tool: same_id(at, tool) and not named[tool],
        lambda at, tool: in_round(at, tool) and not named[tool] and words_of(calls[at]) & key_words(tool.updates),
        lambda at, tool: may_be(at, tool) and calls[at].name in str(tool.updates),
        lambda at, tool: may_be(at, tool) and name_of(calls[at]),
        may_be,
    ]
    return pair(calls, turn.tools, tests)


def tool_of(turn: Turn, call: ModelCall | Command) -> Tool | None:
    """The one tool call that shows the model's call to the client, if it can be told."""
    return turn.derived(_shown_as).get(call.at)


def unmatched_tools(turn: Turn, call: ModelCall) -> list[Tool]:
    """Those that may show a call which has no match. If there is none, the call was not shown."""
    taken, name = set(turn.derived(_shown_as).values()), name_of(call)
    return [tool for tool in turn.tools if (tool.at > call.at and tool not in taken) or name in named_in(tool)]


class Answered(NamedTuple):
    """A whole call, after which the agent asked the model again in the same turn."""

    turn: Turn
    call: ModelCall
    command: Command | None
    next: Exchange
    sent: SentRequest
    """The request of `next`."""

    @property
    def result(self) -> str | None:
        """What the model got for it. None if the agent has renamed it, or may have since the model repeats its ids."""
        ids = self.turn.session.conversation.call_ids
        found = [each.text for message in self.sent.messages for each in message.results if each.id == self.call.id]
        return found[0] if len(found) == 1 and len(ids) == ids.total() else None

    @property
    def has_clashing_id(self) -> bool:
        """Whether the model has so far given another call the same id, or one that this id continues or begins."""
        exchanges = (each for turn in self.turn.session.turns for each in turn.exchanges if each.at < self.next.at)
        ids = [id for exchange in exchanges for id in exchange.calls]
        return sum(id.startswith(self.call.id) or self.call.id.startswith(id) for id in ids) > 1

    @property
    def news(self) -> str:
        """All that follows the model's last message: the results of its calls, and whatever the agent adds."""
        texts = []
        for message in reversed(self.sent.messages):
            if message.role == "assistant":
                break
            texts += [message.text, *(result.text for result in message.results)]
        return "\n".join(texts)

    @property
    def tool(self) -> Tool | None:
        """One tool call may stand for several of the model's, if it names them all."""
        if tool := tool_of(self.turn, self.call):
            return tool
        naming = [tool for tool in self.turn.tools if self.call.at < tool.at and name_of(self.call) in named_in(tool)]
        return naming[0] if len(naming) == 1 and not self.has_clashing_id else None

    @property
    def is_odd(self) -> bool:
        """Whether the script made it malformed or unknown, or tried a habit on it; or a mode has withdrawn its tool."""
        own = next(each for each in self.turn.exchanges if self.call in each.made)
        first = next((each.request.sent for turn in self.turn.session.turns for each in turn.exchanges), None)
        was_offered = self.command or (first and self.call.name in first.tools)
        is_withdrawn = bool(was_offered) and self.call.name not in self.sent.tools
        return bool(own.habit) or is_withdrawn or any(odd.call == self.call.id for odd in own.oddities)


def answered_calls(history: History) -> Iterator[Answered]:
    """Those that nothing on the client's side stood in the way of: no cancel, no refusal, no failed request."""
    for turn in history.turns:
        if len(turn.exchanges) < 2 or was_refused(turn) or failed_services(turn):
            continue
        if any(permission_outcome(call) != "allowed" for call in turn.permissions):
            continue
        commands = {command.at: command for command in turn.commands}
        for exchange, following in pairwise(turn.exchanges):
            sent, in_time = following.request.sent, not turn.cancel or following.at < turn.cancel.at
            if exchange.outcome == "tool_calls" and sent and in_time and turn.open_at(following.at):
                for call in exchange.made:
                    yield Answered(turn, call, commands.get(call.at), following, sent)


def is_about(turn: Turn, call: Call, command: Command) -> bool:
    """Whether a permission request is for this command: by its marker, or else by the model's id for the call."""
    subject = permission_subject(call)
    id = subject.get("toolCallId")
    tools = [tool for tool in turn.tools if tool.id == id]
    named = set(markers_in(subject)) or set(markers_in(call.params if isinstance(call.params, dict) else {}))
    named = (named or (tools[0].markers if len(tools) == 1 else set())) & {other.marker for other in turn.commands}
    if named:
        return command.marker in named
    same_id = [other for other in turn.commands if other.call_id == id]
    return call.at > command.at and (same_id or turn.commands) == [command]


def requests_for(turn: Turn, command: Command) -> list[Call]:
    return [call for call in turn.permissions if is_about(turn, call, command)]


def refusal_of(turn: Turn, command: Command) -> At | None:
    """Where the client refused this command, unless it also allowed it.

    A `cancelled` answer stops the whole turn, so it also covers the commands that had not yet been asked about.
    """
    own = requests_for(turn, command)
    if any(permission_outcome(call) not in ("rejected", "cancelled", None) for call in own):
        return None
    for call in own or turn.permissions:
        covers = own or (permission_outcome(call) == "cancelled" and _waited(turn, command, call))
        if call.answer and covers:
            return call.answer.at
    return None


def _waited(turn: Turn, command: Command, call: Call) -> bool:
    """Whether the command had not begun by the answer, in a turn where none like it ran without being asked about."""
    assert call.answer
    asked = [other for other in turn.commands if other.kind == command.kind and is_about(turn, call, other)]
    return bool(asked) and (command.started is None or command.started > call.answer.at)
