"""Rules on turns that nothing interrupts."""

from collections.abc import Iterator

from ...history import History, Turn
from ...history.proofs import exchanges_of, failure_of, interrupted, was_refused
from ...trace import MARKER
from ..base import Finding, inapplicable, needs_model, passed, rule, unproven, violated
from .cancel import missed


@rule(
    "turn.flushed",
    "agent",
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
    "agent",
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


def follows_failure(turn: Turn) -> bool:
    index = turn.session.turns.index(turn) if turn.marker else 0
    return index > 0 and failure_of(turn.session.turns[index - 1]) is not None


def judge_completion(history: History, turn: Turn, subject: str) -> Iterator[Finding]:
    """Whether an undisturbed turn came out whole. `subject` begins each message."""
    if turn.marker is None or interrupted(turn):
        return
    end, began, exchanges = turn.end, turn.prompt.at, exchanges_of(turn)
    last = exchanges[-1] if exchanges else None
    if last and (last.failed or last.outcome in ("max_tokens", "refusal")):
        return
    if end is None:
        yield from _judge_unfinished(history, turn, subject)
    elif not history.scripted:
        worked = end.stop_reason == "end_turn" and turn.text and history.observes.model != "unreached"
        yield passed("", end.at) if worked else needs_model(history, "Nothing shows what the turn should have said.")
    elif foreign := _foreign_marker(history, turn):
        at = next((update.at for update in turn.updates if foreign in update.text), end.at)
        yield violated(f"{subject} showed text from another turn's reply.", began, at)
    elif last and last.outcome == "tool_calls" and (end.error is None or was_refused(turn)):
        yield inapplicable("The agent ended the turn after its tool calls, without asking the model again.")
    elif end.stop_reason == "cancelled":
        yield inapplicable("The turn ended with cancelled, which stop.spurious-cancel judges.")
    elif not last and any(other.open_at(began) for other in history.turns if other.connection is turn.connection):
        yield inapplicable("The agent runs one turn at a time.")
    elif end.error is not None or end.stop_reason == "error":
        yield violated(f"{subject} ended with an error.", began, end.at)
    elif last is None:
        yield violated(f"{subject} ended before the agent had called the model.", began, end.at)
    elif not last.done or [m for m in MARKER.findall(turn.text) if m in last.texts][: len(last.texts)] != last.texts:
        yield violated(f"{subject} ended without the model's whole reply, in order.", (last.done or last).at, end.at)
    else:
        yield passed("", end.at)


def _judge_unfinished(history: History, turn: Turn, subject: str) -> Iterator[Finding]:
    miss, lost = turn.timeout("turn_end"), turn.connection.lost
    if lost:
        yield violated(f"{subject} never ended: the agent went away.", turn.prompt.at, lost)
    elif miss is None:
        return
    elif not history.scripted and history.observes.finishes:
        yield unproven(
            "The turn did not end in time, though the warm-up's did. If it is only slow, raise --timeout.", miss.at
        )
    elif not history.scripted:
        yield needs_model(history, "The turn did not end in time, but it may have been waiting for a model.", miss.at)
    elif (
        any(exchange.held and not exchange.released and exchange.open_at(miss.at) for exchange in turn.exchanges)
        or any(command.running_at(miss.at) for command in turn.commands)
        or any(call.open_at(miss.at) for call in turn.connection.calls if call.sender == "agent")
    ):
        yield unproven("The turn could not end, as the scenario was still holding it.", miss.at)
    else:
        yield missed(miss, f"{subject} never ended.", turn.prompt.at)


def _foreign_marker(history: History, turn: Turn) -> str | None:
    shown = set(MARKER.findall(turn.text))
    others = (exchange for other in history.turns if other is not turn for exchange in other.exchanges)
    return next((marker for exchange in others for marker in exchange.texts if marker in shown), None)
