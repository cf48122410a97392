"""The rule on what a user's own scenario expects. It reads the expectations from the trace, so `check` agrees."""

from collections.abc import Callable

from ...history import At, End, History, Turn
from ...history.behaviour import behaviour, turn_names
from ...history.client.view import ClientView
from ...history.matching import mismatch
from ...protocol import dig
from ...trace import Side
from ...trace.records import Expected
from ...trace.records.base import as_json, cut, quote
from ...trace.requests import LEFT_OUT
from ..base import Finding, Findings, essential_rule, unproven, violated, violated_if
from ..client.evidence import blind
from ..evidence import missed


@essential_rule(
    "expect.met",
    source="v*/overview",
    needs="a scenario that reaches its `expect` step",
    fix="Mend the subject, or change the scenario's `expect` step.",
)
def met(history: History, side: Side) -> Findings:
    """A turn, or what a client sent and showed, is as the `expect` step of your own scenario says."""
    if side == "client":
        yield from (_of_client(history, each) for each in history.records(Expected) if not each.turn)
    for expected in history.records(Expected) if side == "agent" else ():
        turn = next((turn for turn in history.turns if turn.marker == expected.turn), None)
        if turn is None or expected.what not in (*_CHECKS, "transcript"):
            message = (
                f"The expectation `{expected.what:.40}` cannot be judged. Run the scenario again with this release."
            )
            yield unproven(message, expected.at)
        elif turn.end and expected.what == "transcript":
            yield _transcript(history, expected, turn, turn.end)
        elif turn.end:
            yield _CHECKS[expected.what](expected, turn, turn.end)
        elif lost := turn.connection.lost:
            yield violated("The agent went away before the turn had ended.", expected.at, lost, cause="no-end")
        elif miss := turn.timeout("turn_end") or turn.timeout("stop"):
            yield missed(miss, "The turn never ended.", expected.at, cause="no-end")


def _of_client(history: History, expected: Expected) -> Finding:
    if expected.what == "sent":
        problem = mismatch(expected.value, behaviour(history, steady=False, until=expected.at))
        return _verdict(expected, not problem, f"What the client sent is not as expected: {problem}.", expected.at)
    view, wanted = history.derived(ClientView), expected.what == "shown"
    wrong = [text for text in _words(expected) if bool((at := view.shown(text)) and at < expected.at) != wanted]
    message = f"The client {'never' if wanted else 'wrongly'} showed {_listed(wrong)}."
    return blind(view) or _verdict(expected, not wrong, message, expected.at)


def _verdict(expected: Expected, holds: bool, message: str, at: At) -> Finding:
    return violated_if(not holds, message, expected.at, at, cause=expected.what)


def _words(expected: Expected) -> list[str]:
    return [str(word) for word in (expected.value if isinstance(expected.value, list) else [expected.value])]


def _transcript(history: History, expected: Expected, turn: Turn, end: End) -> Finding:
    """The key `turn` stands for the step's own turn."""
    whole = behaviour(history, steady=False)
    problem = mismatch(expected.value, {"turn": whole.get(turn_names(history)[turn], {})} | whole)
    return _verdict(expected, not problem, f"The transcript is not as expected: {problem}.", end.at)


def _stop_reason(expected: Expected, turn: Turn, end: End) -> Finding:
    message = f"Expected the stop reason {expected.value}, but the turn ended with {end}."
    return _verdict(expected, end.stop_reason == expected.value, message, end.at)


def _error(expected: Expected, turn: Turn, end: End) -> Finding:
    wanted, failed = expected.value, end.failed
    if isinstance(wanted, bool):
        what, holds = "an error" if wanted else "no error", failed == wanted
    elif isinstance(wanted, int):
        what, holds = f"the error code {wanted}", dig(end.error, "code") == wanted
    else:
        what, holds = (
            f"an error that says {quote(wanted)}",
            end.error is not None and as_json(wanted)[1:-1] in as_json(end.error),
        )
    got = f"the error {cut(as_json(end.error), 200)}" if end.error is not None else end
    return _verdict(expected, holds, f"Expected {what}, but the turn ended with {got}.", end.at)


def _text(expected: Expected, turn: Turn, end: End) -> Finding:
    wanted = expected.what == "text"
    wrong = [word for word in _words(expected) if (word in turn.text) != wanted]
    message = (
        f"Expected the reply {'to' if wanted else 'not to'} hold {_listed(wrong)}, but it was {quote(turn.text, 200)}."
    )
    return _verdict(expected, not wrong, message, end.at)


def _tool_statuses(expected: Expected, turn: Turn, end: End) -> Finding:
    statuses = [tool.status_at(end.at)[1] for tool in turn.tools]
    message = (
        f"Expected the tool statuses {as_json(expected.value)}, but at the turn's end they were {as_json(statuses)}."
    )
    return _verdict(expected, statuses == expected.value, message, end.at)


def _sent(expected: Expected, turn: Turn, end: End) -> Finding:
    requests, wanted = [exchange.request for exchange in turn.exchanges], expected.what == "sent"
    if not requests:
        return _verdict(expected, False, "Expected a model request, but the turn made none.", end.at)
    texts = [request.sent.text if request.sent else LEFT_OUT for request in requests]
    absent = [word for word in _words(expected) if not any(word in text for text in texts)]
    wrong = absent if wanted else [word for word in _words(expected) if word not in absent]
    undecided = absent if wanted or not wrong else []
    if undecided and any(LEFT_OUT in text for text in texts):
        message = f"{_listed(undecided)} may be in a part of a long model request that the trace leaves out."
        return unproven(f"{message} Expect words from the start or the end of that text.", requests[-1].at)
    message = f"The model was {'never' if wanted else 'wrongly'} sent {_listed(wrong)}."
    return _verdict(expected, not wrong, message, requests[-1].at)


def _listed(words: list[str]) -> str:
    return " and ".join(map(quote, words))


_CHECKS: dict[str, Callable[[Expected, Turn, End], Finding]] = {
    "stop_reason": _stop_reason,
    "error": _error,
    "text": _text,
    "no_text": _text,
    "tool_statuses": _tool_statuses,
    "sent": _sent,
    "not_sent": _sent,
}
