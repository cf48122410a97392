"""Follows each of the model's tool calls to the result that the model got, and to the tool call that the client saw."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from ....history import At, Command, Exchange, History, Tool, Turn
from ....history.commands import tool_of
from ....history.proofs import was_refused
from ....history.services import failed_services
from ....history.turns import permission_outcome, permission_subject
from ....protocol import tables
from ....trace.records import ModelCall
from ....trace.requests import SentRequest
from .matching import by_request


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
        ids = [id for turn in self.turn.session.turns for exchange in turn.exchanges for id in exchange.calls]
        found = [each.text for message in self.sent.messages for each in message.results if each.id == self.call.id]
        return found[0] if len(found) == 1 and len(set(ids)) == len(ids) else None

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
        if self.command:
            return tool_of(self.turn, self.command)
        tools = [tool for tool in self.turn.tools if self.call.at < tool.at]
        found = [tool for tool in tools if tool.id.endswith(self.call.id)]
        if not found:
            name = PurePath(self.call.path).name if self.call.path else self.call.name
            found = [tool for tool in tools if tool.at < self.next.at and name in str(tool.updates)]
            wanted = {"read": "read", "write": "edit", "edit": "edit"}.get(self.call.file or "")
            found = [tool for tool in found if {tool.kind, wanted} != {"read", "edit"}]
        return found[0] if len(found) == 1 else None


def answered_calls(history: History) -> Iterator[Answered]:
    """Those that nothing on the client's side stood in the way of: no cancel, no refusal, no failed request."""
    calls = by_request(history, ModelCall)
    for turn in history.turns:
        if len(turn.exchanges) < 2 or was_refused(turn) or failed_services(turn):
            continue
        if any(permission_outcome(call) != "allowed" for call in turn.permissions):
            continue
        commands = {command.at: command for command in turn.commands}
        for exchange, following in zip(turn.exchanges, turn.exchanges[1:], strict=False):
            sent, in_time = following.request.sent, not turn.cancel or following.at < turn.cancel.at
            if exchange.outcome == "tool_calls" and sent and in_time and turn.open_at(following.at):
                for call in calls.get(exchange.request.request, ()):
                    yield Answered(turn, call, commands.get(call.at), following, sent)


class Display(NamedTuple):
    """A tool call as it stands after its last update."""

    at: At
    content: list[dict[str, Any]]
    replaced: list[dict[str, Any]]
    """The content that later updates have taken the place of."""
    fields: dict[str, Any]


def display_of(turn: Turn, tool: Tool) -> Display:
    """The tool call in a permission request is an update too, unless a later call has taken over its id."""
    reused = min((other.at for other in turn.tools if other.id == tool.id and other.at > tool.at), default=None)
    asked = [(call.at, permission_subject(call)) for call in turn.permissions if reused is None or call.at < reused]
    updates = [*tool.updates, *((at, subject) for at, subject in asked if subject.get("toolCallId") == tool.id)]
    content: list[dict[str, Any]] = []
    replaced: list[dict[str, Any]] = []
    fields: dict[str, Any] = {}
    for _, update in sorted(updates, key=lambda entry: entry[0]):
        given = update.get("content")
        if update.get("sessionUpdate") == "tool_call_content_chunk":
            content += tables([given])
        elif isinstance(given, list):
            replaced += content
            content = list(tables(given))
        fields |= {key: value for key, value in update.items() if value is not None}
    return Display(tool.updates[-1][0], content, replaced, fields)
