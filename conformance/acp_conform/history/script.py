"""Ties the harness's own records (provider, commands, waits) to the turn whose marker they carry."""

from typing import Any

from ..protocol import tables
from .model import Command, Exchange, Note, Turn


class ScriptTracker:
    def __init__(self) -> None:
        self._announced: str | None = None
        self._refusable = False
        self._turns: dict[str, Turn] = {}
        self._exchanges: dict[str, Exchange] = {}
        self._commands: dict[str, Command] = {}

    def attach(self, turn: Turn) -> None:
        """A `turn` record stands just before the prompt that it names."""
        if self._announced and self._announced in turn.prompt_text:
            turn.marker, self._announced = self._announced, None
            turn.refusable = self._refusable
            self._turns[turn.marker] = turn

    def note(self, note: Note) -> None:
        kind, turn = note["kind"], self._turns.get(str(note["turn"]))
        if kind == "turn":
            self._announced, self._refusable = str(note["marker"]), note["refusable"] is True
        elif kind == "command" and (command := self._commands.get(str(note["marker"]))):
            if note["event"] == "started":
                command.started = command.started or note.at
            elif note["event"] == "ended":
                command.ended = command.ended or note.at
        elif kind == "wait" and turn and note["met"] is False:
            turn.timeouts.append(note)
        elif kind == "provider" and turn:
            self._provider(note, turn)

    def _provider(self, note: Note, turn: Turn) -> None:
        event, exchange = note["event"], self._exchanges.get(str(note["request"]))
        if event == "gated":
            turn.gated = turn.gated or note.at
        elif event == "ungated":
            turn.ungated = turn.ungated or note.at
        elif event == "request":
            exchange = Exchange(note.at, tables(note["messages"]), note["usage"])
            self._exchanges[str(note["request"])] = exchange
            turn.exchanges.append(exchange)
        elif exchange is None:
            return
        elif event in ("text", "thought"):
            exchange.said += str(note["text"])
            exchange.texts += _strings(note["markers"])
        elif event == "call":
            exchange.calls.append(str(note["id"]))
            if isinstance(marker := note["marker"], str):
                command = Command(note.at, marker, str(note["run"]), str(note["id"]), whole=not note["cut"])
                self._commands[marker] = command
                turn.commands.append(command)
        elif event == "held":
            exchange.held, exchange.released = note.at, None
        elif event == "released":
            exchange.released = note.at
        elif event == "done":
            exchange.done = note
        elif event == "hangup":
            exchange.hangup = note.at


def _strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
