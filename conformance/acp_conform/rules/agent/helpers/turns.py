"""Judges whether a turn was taken up, and whether it came out whole."""

from collections.abc import Iterator

from ....history import History, Turn
from ....history.proofs import exchanges_of, failure_of, interrupted, was_refused
from ....trace import MARKER
from ...base import Finding, inapplicable, needs_model, passed, unproven, violated
from ...evidence import missed


def v2_turns(history: History) -> Iterator[Turn]:
    return (turn for turn in history.turns if turn.connection.version >= 2)


def only_v2(history: History) -> Iterator[Finding]:
    if history.protocol < 2:
        yield inapplicable("This rule is for v2.")


def judge_taken(history: History, turn: Turn, what: str) -> Iterator[Finding]:
    """Whether the agent took up a prompt that is valid but unusual.

    With no scripted model, the agent is accused only if it finished some other prompt.
    """
    end, lost, miss = turn.end, turn.connection.lost, turn.timeout("turn_end")
    if turn.marker is None or interrupted(turn):
        return
    if exchanges_of(turn) or (not history.scripted and end and end.stop_reason == "end_turn"):
        yield passed("", turn.prompt.at)
    elif not history.scripted and not _works_otherwise(history, turn):
        yield needs_model(history, "The agent finishes no prompt without a model.")
    elif end:
        how = "without calling the model" if end.stop_reason == "end_turn" else f"with {end}"
        yield violated(f"The agent answered {what} {how}.", turn.prompt.at, end.at)
    elif lost:
        yield violated(f"The agent went away at {what}.", turn.prompt.at, lost)
    elif miss and history.scripted:
        yield missed(miss, f"The agent never took up {what}.", turn.prompt.at)


def _works_otherwise(history: History, turn: Turn) -> bool:
    return any(other.end and other.end.stop_reason == "end_turn" for other in history.turns if other is not turn)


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
        message = "The turn did not end in time, though the warm-up's did. If it is only slow, raise --timeout."
        yield unproven(message, miss.at)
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
