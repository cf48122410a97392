"""The provider's token counts, on their way to the client's gauge of the context window."""

from bisect import bisect_left
from itertools import accumulate, zip_longest

from ....history import Exchange, History
from ....history.panels import last_before
from ....history.transcript import Shown
from ....protocol import dig
from ....trace.records import ModelAsked, SideRequest
from ...base import Finding, Findings, inapplicable, passed, violated
from . import law

_RECENT = 50
"""How many of the newest requests a figure is compared with."""


def _tokens(exchange: Exchange, key: str) -> int:
    return value if type(value := dig(exchange.request.usage, key)) is int else 0


def _follows(used: int, exchange: Exchange) -> bool:
    """Cached and reasoning tokens may be counted twice, and the output either way. A small cache may be left out."""
    whole, cached = _tokens(exchange, "input"), _tokens(exchange, "cached")
    starts = [whole, whole + cached, *([whole - cached] if 2 * cached < whole else [])]
    return any(0 <= used - start <= _tokens(exchange, "output") + _tokens(exchange, "reasoning") for start in starts)


def _is_sum(used: int, exchanges: list[Exchange], slack: int) -> bool:
    """Whether it is the total of the last two or more requests."""
    for output in (0, 1):
        for cached in (-1, 0, 1):
            each = (
                _tokens(e, "input") + output * _tokens(e, "output") + cached * _tokens(e, "cached") for e in exchanges
            )
            if any(0 <= used - total <= slack for total in list(accumulate(reversed(list(each))))[1:]):
                return True
    return False


@law(
    "content.context",
    severity="warning",
    source="https://agentclientprotocol.com/rfds/session-usage",
    fix="Report as `used` the tokens of the newest model request and its reply. Each request holds the whole "
    "conversation, so adding them up counts it many times.",
    needs="a usage_update after a reply of the scripted model",
    otherwise="The agent sent no usage_update after a reply.",
)
def context(history: History) -> Findings:
    """`usage_update.used` follows the context: it has the cached tokens, and is not the sum of all requests, not that
    of an older request when a turn ends, and not zero after one that worked. The agent may make its own estimate."""
    slack = 2 * len(history.records(SideRequest))
    first_request = asked.at if (asked := history.first(ModelAsked)) else history.last
    for session in (session for session in history.sessions() if session.panels.used):
        figures, limits = session.panels.used, [turn.prompt.at for turn in session.turns[1:]]
        exchanges = [exchange for turn in session.turns for exchange in turn.exchanges if exchange.usage]
        findings = []
        for turn, limit in zip_longest(session.turns, limits):
            own = last_before(figures, limit) if limit else figures[-1]
            last = turn.exchanges[-1] if turn.exchanges else None
            done = last.done if last and last.usage and last.outcome == "stop" else None
            if own and done and own.at > done.at and not (turn.cancel or turn.overlapped or turn.scripted.verbatim):
                count = bisect_left(exchanges, own.at, key=lambda exchange: exchange.at)
                findings.append(_judge(own, exchanges[max(0, count - _RECENT) : count], slack))
        # Among many estimates, one may equal a sum or an older figure by chance.
        estimates = sum(finding.outcome == "not_applicable" for finding in findings)
        by_chance = {"summed", "stale", "cache-left-out"} if 2 * estimates > len(findings) else set()
        # A figure from before any model request is an estimate too, so then a sum must show twice.
        guesses = any(used and at < first_request for at, used in figures)
        if guesses and sum(finding.cause == "summed" for finding in findings) < 2:
            by_chance.add("summed")
        yield from (finding for finding in findings if finding.cause not in by_chance)


def _judge(update: Shown, exchanges: list[Exchange], slack: int) -> Finding:
    """`update` is the last of its turn, and `exchanges` end with that turn's last."""
    used, (*earlier, last) = update.value, exchanges
    places = (last.done or last).at, update.at
    if _follows(used, last):
        return passed("", *places)
    fresh = _tokens(last, "input") - _tokens(last, "cached")
    if any(used - fresh + written in (0, _tokens(last, "output")) for written in (0, _tokens(last, "written"))):
        message = "usage_update.used leaves out the cached tokens, which are nearly all of a long context."
        return violated(message, *places, cause="cache-left-out")
    if _is_sum(used, exchanges, slack):
        message = "usage_update.used adds up the tokens of several requests, so it will pass the size of the window."
        return violated(message, *places, cause="summed")
    if any(used - _tokens(old, "input") in (0, _tokens(old, "output")) for old in earlier):
        return violated("A turn's last usage_update has the figure of an earlier request.", *places, cause="stale")
    if used == 0:
        return violated("A turn's last usage_update says that the context is empty.", *places, cause="zero")
    return inapplicable("The agent makes its own estimate of the context.")
