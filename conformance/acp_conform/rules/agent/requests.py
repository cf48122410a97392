"""What the rules on single requests share."""

from collections.abc import Iterator

from ... import jsonrpc
from ...history import Call, History, Turn
from ...history.proofs import exchanges_of, interrupted
from ..base import Finding, needs_model, passed, unproven, violated
from .cancel import missed


def code_of(call: Call) -> str:
    code = call.answer and call.answer.code
    return f"error {code}" if type(code) is int else "an error"


def refused(call: Call) -> bool:
    return call.answer is not None and call.answer.error is not None


def judge_served(call: Call, what: str) -> Iterator[Finding]:
    """Whether a request that the agent had promised to serve succeeded. Silence is for `wire.response`."""
    if call.answer is None:
        if (lost := call.connection.lost) and lost > call.at:
            yield violated(f"The agent went away at {what}.", call.at, lost)
    elif call.answer.error is None:
        yield passed("", call.answer.at)
    elif call.answer.code == jsonrpc.AUTH_REQUIRED:
        yield unproven(f"The agent demands authentication for {what}; pass --auth-method.", call.answer.at)
    else:
        yield violated(f"The agent answered {what} with {code_of(call)}.", call.at, call.answer.at)


def judge_error(call: Call, what: str, code: int) -> Iterator[Finding]:
    if call.answer and call.answer.code == code:
        yield passed("", call.answer.at)
    elif call.answer:
        said = code_of(call) if refused(call) else "a result"
        yield violated(f"The agent answered {what} with {said}, not with error {code}.", call.at, call.answer.at)


def judge_taken(history: History, turn: Turn, what: str) -> Iterator[Finding]:
    """Whether the agent took up a prompt that is valid but unusual. With no model, it takes a control to accuse."""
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
