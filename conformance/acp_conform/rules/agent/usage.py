"""Rules on the token usage that ends a turn."""

from functools import partial
from typing import Any

from ...history import End, Exchange, History, Turn
from ...history.proofs import exchanges_of
from ...protocol import all_zero, dig
from ...trace.records import ModelCall, SideRequest
from ..base import Finding, Findings, inapplicable, needs_model, passed, rule, violated, violated_if

_PARTS = {"inputTokens": ("input", "cached", "written"), "outputTokens": ("output", "reasoning")}
"""Each reported figure, the provider's, and the part of that which agents may count apart."""

usage_rule = partial(rule, source="https://agentclientprotocol.com/rfds/end-turn-token-usage", unstable=True)


def _count(value: Any) -> int:
    return value if type(value) is int else 0


def _has_figures(exchange: Exchange, end: End) -> bool:
    """A reply that the agent left open may be finished, with its figures, after the turn."""
    return bool(exchange.done and exchange.usage and exchange.done.at < end.at)


@usage_rule(
    "usage.omitted",
    "practice",
    severity="error",
    fix="Leave `usage` out, or send null, when the provider gave no figures. Zeros say that the turn was free.",
    needs="a turn that ends without the provider having given all its figures, as after a cancel",
)
def omitted(history: History) -> Findings:
    """Unknown usage is absent or null, never all zeros. Zeros pass if the agent is known to use the scripted provider
    and every request of the turn got an HTTP error, or none was made. With no provider they fail after model output,
    and are otherwise inconclusive."""
    for turn, end in history.ended:
        exchanges = exchanges_of(turn)
        if end.stop_reason is None and end.error is not None:
            yield inapplicable("The turn ended with an error, which has no place for usage.")
        elif not all_zero(end.usage):
            if history.scripted:
                unknown = not exchanges or not all(_has_figures(exchange, end) for exchange in exchanges)
            else:
                unknown = turn.cancel is not None
            if unknown:
                yield passed("", end.at)
        elif not (history.scripted and turn.marker):
            yield _zeros_unscripted(history, turn, end)
        elif used := [exchange for exchange in exchanges if exchange.outcome != "http_error"]:
            message = "The agent reported zero tokens for a turn in which it had used the model."
            done = used[-1].done
            yield violated(message, done.at if done and done.at < end.at else used[-1].at, end.at, cause="zeros")
        else:
            yield passed("", end.at)


def _zeros_unscripted(history: History, turn: Turn, end: End) -> Finding:
    output = [update for update in turn.updates if update.kind != "user" and update.at < end.at]
    # In a turn that ran to its end, one lone message may be the agent's own notice of a failure.
    notice = len(output) == 1 and output[0].kind == "message" and not turn.cancel
    if output and not notice and end.error is None and history.observes.model != "unreached":
        return violated(
            "The agent reported zero tokens, but it had shown the model's output.", output[0].at, end.at, cause="zeros"
        )
    message = "The agent reported zero tokens, and nothing shows whether it used a model. Test it with the provider."
    return needs_model(history, message, end.at)


@usage_rule(
    "usage.accurate",
    "practice",
    fix="Add up the usage of every model request in the turn, not only the last one.",
    needs="a turn that ends after the scripted provider has given its figures",
)
def accurate(history: History) -> Findings:
    """Reported usage agrees with the provider's figures for the turn or for the session. Absence never fails. Cached
    and reasoning tokens may be counted apart, and side requests, unfinished replies and overlapping prompts either
    way."""
    sides = len(history.records(SideRequest))
    for turn, end in history.ended:
        if not any(_has_figures(exchange, end) for exchange in turn.exchanges):
            if any(exchange.outcome == "stop" and not exchange.usage for exchange in turn.exchanges):
                yield inapplicable("The provider gave no usage, as for a stream with no `include_usage`.")
        elif turn.refusable or any(call.child and call.at < end.at for call in history.records(ModelCall)):
            yield inapplicable("The usage of a subagent, a command or a discarded reply may be counted either way.")
        elif not isinstance(end.usage, dict):
            yield inapplicable("The agent reports no usage.")
        elif not all_zero(end.usage):
            so_far = [other for other in turn.session.conversation.turns if other.prompt.at <= turn.prompt.at]
            here = [other for other in so_far if other.session is turn.session]
            alongside = _alongside(turn)
            agrees = any(_agrees(end.usage, turns, alongside, sides) for turns in ([turn], here, so_far))
            message = "The reported usage matches the provider's figures neither for the turn nor for the session."
            given = [e.done.at for e in turn.exchanges if e.done and e.done.at < end.at]
            yield violated_if(not agrees, message, *given[-3:], end.at, cause="mismatch")


def _alongside(turn: Turn) -> set[Turn]:
    """The prompts that the agent may have worked on together with this one."""
    others = turn.session.turns if turn.overlapped else []
    return {other for other in others if other.open_at(turn.prompt.at) or turn.open_at(other.prompt.at)}


def _agrees(usage: dict[str, Any], turns: list[Turn], perhaps: set[Turn], sides: int) -> bool:
    certain = [exchange for turn in turns if not turn.refusable for exchange in _surely_read(turn)]
    possible = [e for turn in perhaps.union(turns) for e in turn.exchanges if e.outcome != "http_error"]
    for field, (whole, *apart) in _PARTS.items():
        low = sum(_count(dig(e.usage, whole)) - sum(_count(dig(e.usage, part)) for part in apart) for e in certain)
        high = sum(_count(dig(e.request.usage, whole)) for e in possible) + sides
        # For a reply with no figures an agent may have made an estimate, which has no upper bound.
        estimated = not all(exchange.usage for exchange in possible)
        if _count(usage.get(field)) < low or (_count(usage.get(field)) > high and not estimated):
            return False
    return True


def _surely_read(turn: Turn) -> list[Exchange]:
    """The replies whose usage the agent must have seen. A cancel may have overtaken the last one."""
    exchanges = exchanges_of(turn)
    read = exchanges[:-1] if turn.cancel else exchanges
    return [exchange for exchange in read if exchange.outcome in ("stop", "tool_calls")]
