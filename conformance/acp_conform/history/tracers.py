"""Tracers are words that the harness plants, in a file or a server's settings, say, and then watches for."""

from typing import NamedTuple

from .model import At, History, Note, Turn


class Tracer(NamedTuple):
    planted: Note
    sightings: list[Note]

    def seen(self, *places: str) -> Note | None:
        return next((note for note in self.sightings if note["where"] in places), None)


def tracers(history: History, *kinds: str) -> list[Tracer]:
    planted = (note for note in history.noted("tracer", event="planted") if note["what"] in kinds)
    return [Tracer(note, history.noted("tracer", event="seen", word=note["word"])) for note in planted]


def turn_of(history: History, tracer: Tracer) -> Turn | None:
    return next((turn for turn in history.turns if turn.marker and turn.marker == tracer.planted["turn"]), None)


def source_of(sighting: Note) -> At:
    """The line that holds the word, if it was seen in the trace itself."""
    return At(line, sighting.at.t) if type(line := sighting["line"]) is int else sighting.at
