"""Rules on how a provider's failure reaches the client."""

from collections.abc import Iterator
from typing import Literal

from ...history import End, History, Note, Turn
from ...history.proofs import failure_of, interrupted
from ..base import Finding, inapplicable, passed, rule, unproven, violated
from .turn import follows_failure, judge_completion

_SOURCE = "v1/overview#error-handling"
_RECOVERED = "The agent got past the failure by asking the model again."
Style = Literal["error", "end-turn", "stop-reason"]
_STYLES: dict[Style, str] = {
    "error": "a JSON-RPC error",
    "end-turn": "a message and end_turn",
    "stop-reason": "the error stop reason",
}


def _failures(history: History) -> Iterator[tuple[Turn, Note]]:
    for turn in history.turns:
        if (exchange := failure_of(turn)) and exchange.done:
            yield turn, exchange.done


def _recoveries(history: History) -> Iterator[Finding]:
    for turn in history.turns:
        if turn.end and not failure_of(turn) and not interrupted(turn) and any(e.failed for e in turn.exchanges):
            yield inapplicable(_RECOVERED)


def _style(turn: Turn, end: End) -> Style | None:
    """How the failure was reported; None if it was not."""
    if end.stop_reason == "error":
        return "stop-reason"
    if end.error is not None:
        return "error"
    return "end-turn" if _told(turn) else None


def _told(turn: Turn) -> bool:
    """Whether, after the first failure, the client got words that were the agent's own and not the model's."""
    since = next(exchange.done.at for exchange in turn.exchanges if exchange.failed and exchange.done)
    words = "".join(update.text for update in turn.updates if update.at > since and update.kind != "user")
    words, said = "".join(words.split()), ["".join(exchange.said.split()) for exchange in turn.exchanges]
    for reply in filter(None, said):
        words = words.replace(reply, "")
    notice = turn.session.latest.get("notice")
    return bool(words and words not in "".join(said)) or (notice is not None and notice.at > since)


@rule(
    "error.visible",
    "agent",
    "practice",
    "error",
    source=_SOURCE,
    fix="Pass the provider's message on: answer the prompt with an error, or send it as text before end_turn.",
)
def visible(history: History) -> Iterator[Finding]:
    """A provider failure that ends the turn reaches the client, as an error or as text. A silent `end_turn` fails."""
    for turn, failure in _failures(history):
        end, lost = turn.end, turn.connection.lost
        if (end and _style(turn, end)) or (lost and _told(turn)):
            yield passed("", failure.at)
        elif end:
            yield violated(
                f"The provider failed, but the agent answered with {end} and said nothing.", failure.at, end.at
            )
        elif lost:
            yield violated("The provider failed, and the agent went away without a word.", failure.at, lost)
        elif miss := turn.timeout("turn_end"):
            # After one plain 400 there is nothing to wait for. Otherwise it may be in a long back-off.
            if failure["status"] == 400 and sum(e.failed for e in turn.exchanges) == 1 and not miss["starved"]:
                yield violated("The provider failed, and the turn never ended.", failure.at, miss.at)
            else:
                yield unproven(
                    "The agent may still have been retrying. Lower its retries, or raise --timeout.", miss.at
                )
    yield from _recoveries(history)


@rule(
    "error.recoverable",
    "agent",
    "practice",
    "error",
    source=_SOURCE,
    fix="Let a provider's failure end only its turn: clear the session's busy state, and keep the process alive.",
)
def recoverable(history: History) -> Iterator[Finding]:
    """After a provider failure has ended a turn, the next prompt on the same session works."""
    for turn, failure in _failures(history):
        if turn.end is None and (lost := turn.connection.lost):
            yield violated("The provider failed, and the agent went away, taking its sessions along.", failure.at, lost)
    for turn in history.turns:
        if follows_failure(turn):
            yield from judge_completion(history, turn, "After a provider failure, the next turn")
    yield from _recoveries(history)


@rule(
    "error.style",
    "agent",
    "practice",
    "error",
    source=_SOURCE,
    fix="Report the failure in the style that --error-style names. In v2, go idle with the error stop reason.",
)
def style(history: History) -> Iterator[Finding]:
    """A provider failure has the style that the user chose: `end_turn` with a message, or an error. v1 is silent and
    agents are split, so the default accepts either and reports which. v2 expects the `error` stop reason."""
    for turn, failure in _failures(history):
        if turn.end is None:
            continue
        found = _style(turn, turn.end)
        wanted = "stop-reason" if turn.connection.version >= 2 else history.header.settings.error_style
        expected = next((words for name, words in _STYLES.items() if name == wanted), None)
        if found is None:
            yield inapplicable("The failure was not reported at all, which error.visible judges.")
        elif expected and found != wanted:
            message = f"The agent reports a provider failure with {_STYLES[found]}, not with {expected}."
            yield violated(message, failure.at, turn.end.at)
        else:
            yield passed(f"The agent reports a provider failure with {_STYLES[found]}.", turn.end.at)
    yield from _recoveries(history)
