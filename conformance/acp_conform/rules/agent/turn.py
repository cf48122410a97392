"""Rules on turns that nothing interrupts."""

from collections.abc import Iterator

from ...history import History
from ...trace import MARKER
from ..base import Finding, needs_model, passed, rule, violated
from .helpers.turns import follows_failure, judge_completion


@rule(
    "turn.flushed",
    "practice",
    "warning",
    source="v1/prompt-turn#4-check-for-completion",
    fix="Wait until the reply's last update is written before you end the turn.",
)
def flushed(history: History) -> Iterator[Finding]:
    """The reply's own text does not trail the end of the turn."""
    for turn in history.turns:
        end = turn.end
        if end is None or turn.cancel:
            continue
        late = [update for update in turn.updates if update.kind == "message" and update.at > end.at]
        in_time = "".join(update.text for update in turn.updates if update.kind == "message" and update.at < end.at)
        shown, early = set(MARKER.findall(turn.text)), set(MARKER.findall(in_time))
        reply = {marker for exchange in turn.exchanges for marker in exchange.texts} & shown
        tail = "".join(update.text for update in late).strip()
        if reply - early or (tail and any(tail in exchange.said for exchange in turn.exchanges)):
            yield violated("Part of the reply came after the end of its turn.", end.at, late[0].at)
        elif reply:
            yield passed("", end.at)
        elif tail and not turn.exchanges:
            message = "Text came after the end of a turn, and nothing shows whether it is part of the reply."
            yield needs_model(history, message, end.at, late[0].at)
        elif in_time and history.observes.model in ("none", "live"):
            yield passed("", end.at)


@rule(
    "turn.completes",
    "practice",
    "error",
    source="v1/prompt-turn#4-check-for-completion",
    fix="Start each turn from a clean state, pass on the model's whole reply, and end the turn when the model is done.",
)
def completes(history: History) -> Iterator[Finding]:
    """A turn that is neither cancelled nor faulted ends, and carries its own reply and no other turn's."""
    for turn in history.turns:
        if not follows_failure(turn):
            yield from judge_completion(history, turn, "A turn that nothing had interrupted")
