"""Ties the harness's own records (provider, commands, waits) to the turn whose marker they carry."""

from typing import Any

from ..trace import records
from ..trace.requests import SentMessage, SentRequest
from .model import Command, Exchange, Turn


class RequestParts:
    """Puts each stored model request together again. Give it every request of a trace, in order."""

    def __init__(self) -> None:
        self._parts: dict[str, Any] = {}

    def whole(self, stored: records.StoredRequest) -> SentRequest | None:
        """None if the trace lacks one of its parts."""
        for id, part in stored.parts.items():
            self._parts[id] = SentMessage.from_json(part) if isinstance(part, dict) else part
        instructions, tools = self._parts.get(stored.instructions), self._parts.get(stored.tools)
        messages = [part for id in stored.messages if isinstance(part := self._parts.get(id), SentMessage)]
        if not isinstance(instructions, str) or not isinstance(tools, list) or len(messages) < len(stored.messages):
            return None
        return SentRequest(stored.model, instructions, [name for name in tools if isinstance(name, str)], messages)


class ScriptTracker:
    def __init__(self) -> None:
        self._announced: records.TurnScripted | None = None
        self._requests = RequestParts()
        self._turns: dict[str | None, Turn] = {}
        self._exchanges: dict[int | None, Exchange] = {}
        self._commands: dict[str, Command] = {}

    def attach(self, turn: Turn) -> None:
        """A `turn` record stands just before the prompt that it names."""
        if (told := self._announced) and told.marker and (told.verbatim or told.marker in turn.prompt_text):
            turn.marker, turn.scripted, self._announced = told.marker, told, None
            self._turns[turn.marker] = turn

    def take(self, record: records.Record) -> None:
        if isinstance(record, records.ModelAsked) and record.stored:
            record.sent = self._requests.whole(record.stored)
        match record:
            case records.TurnScripted():
                self._announced = record
            case records.CommandSeen() if command := self._commands.get(record.marker):
                if record.event == "started":
                    command.started = command.started or record.at
                elif record.event == "ended":
                    command.ended = command.ended or record.at
            case records.Wait(missed=True) if turn := self._turns.get(record.turn):
                turn.timeouts.append(record)
            case records.ProviderRecord() if turn := self._turns.get(record.turn):
                self._provider(record, turn)

    def _provider(self, record: records.ProviderRecord, turn: Turn) -> None:
        match record:
            case records.Gated():
                turn.gated = turn.gated or record.at
            case records.Ungated():
                turn.ungated = turn.ungated or record.at
            case records.ModelAsked():
                self._exchanges[record.request] = Exchange(record)
                turn.exchanges.append(self._exchanges[record.request])
            case _ if exchange := self._exchanges.get(record.request):
                self._reply(record, turn, exchange)

    def _reply(self, record: records.ProviderRecord, turn: Turn, exchange: Exchange) -> None:
        match record:
            case records.ModelText():
                exchange.said += record.text
                exchange.texts += record.markers
                exchange.parts.append(record)
            case records.ModelThought():
                exchange.said += record.text
                exchange.parts.append(record)
            case records.OddReply():
                exchange.oddities.append(record)
            case records.HabitShown():
                exchange.habit = record
            case records.ModelCall():
                exchange.parts.append(record)
                turn.session.conversation.call_ids[record.id] += 1
                if record.marker is not None:
                    command = Command(record.at, record.marker, record.run, record.id, whole=not record.cut)
                    self._commands[record.marker] = command
                    turn.commands.append(command)
            case records.ReplyHeld():
                exchange.held, exchange.released = record.at, None
            case records.ReplyReleased():
                exchange.released = record.at
            case records.ReplyDone():
                exchange.done = record
            case records.Hangup():
                exchange.hangup = record.at
