"""Chooses the screenshot that goes with a finding."""

from collections.abc import Sequence

from ...trace.records import Screen, UserAction
from ..model import History


def screenshot_for(history: History, evidence: Sequence[int]) -> Screen | None:
    """The last frame that the evidence cites, or else the one on show when the user next acted, or the trace ended.

    A display lags behind the wire, so what a message led to is seen only after it. None if that frame has no picture.
    """
    frames = history.records(Screen)
    if not (chosen := [frame for frame in frames if frame.at.line in evidence]):
        last = max(evidence, default=history.last.line)
        later = (action.at for action in history.records(UserAction) if action.at.line > last)
        until = next(later, history.last)
        chosen = [frame for frame in frames if frame.at <= until]
    return chosen[-1] if chosen and chosen[-1].png else None
