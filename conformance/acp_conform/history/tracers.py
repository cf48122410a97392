"""Tracers are words that the harness plants, in a file or a server's settings, say, and then watches for."""

from collections.abc import Iterator
from typing import NamedTuple

from ..trace.records import TracerKind, TracerPlace, TracerPlanted, TracerSeen
from .model import History, Turn


class Tracer(NamedTuple):
    planted: TracerPlanted
    sightings: list[TracerSeen]
    turn: Turn | None
    """The turn that it was planted for."""

    def seen(self, place: TracerPlace) -> TracerSeen | None:
        return next((sighting for sighting in self.sightings if sighting.where == place), None)


def tracers(history: History, *kinds: TracerKind) -> Iterator[Tracer]:
    for planted in history.records(TracerPlanted):
        if planted.what in kinds:
            sightings = [sighting for sighting in history.records(TracerSeen) if sighting.word == planted.word]
            turn = next((turn for turn in history.turns if turn.marker and turn.marker == planted.turn), None)
            yield Tracer(planted, sightings, turn)
