"""Ties the harness's own records (provider, commands, waits) to the turn whose marker they carry."""

from ..trace import records
from .model import Command, Exchange, Turn


class ScriptTracker:
    def __init__(self) -> None:
        self._announced: str | None = None
        self._refusable = False
        self._turns: dict[str | None, Turn] = {}
        self._exchanges: dict[int | None, Exchange] = {}
        self._commands: dict[str, Command] = {}

    def attach(self, turn: Turn) -> None:
        """A `turn` record stands just before the prompt that it names."""
        if self._announced and self._announced in turn.prompt_text:
            turn.marker, self._announced = self._announced, None
            turn.refusable = self._refusable
            self._turns[turn.marker] = turn

    def take(self, record: records.Record) -> None:
        match record:
            case records.TurnScripted():
                self._announced, self._refusable = record.marker, bool(record.refusable)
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
            case records.ModelThought():
                exchange.said += record.text
            case records.ModelCall():
                exchange.calls.append(record.id)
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
