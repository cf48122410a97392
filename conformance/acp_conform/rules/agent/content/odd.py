"""Replies that real models give now and then: a bad call, nothing at all, an overflow, a silence."""

from collections.abc import Iterator

from ....history import Exchange, History, Turn
from ....history.calls import answered_calls
from ....history.proofs import abandoned
from ....trace.records import Oddity, OddReply
from ...base import Finding, passed, rule, unproven, violated
from ...evidence import missed

_WHAT: dict[Oddity, str] = {
    "malformed": "a tool call with malformed arguments",
    "unknown-tool": "a call to a tool that does not exist",
    "empty": "an empty reply",
    "overflow": "an overflow of the context",
    "stall": "a stream that fell silent",
}


@rule(
    "content.odd-reply",
    "practice",
    "error",
    source="v1/prompt-turn#6-continue-conversation",
    fix="Answer a bad tool call with an error result, so that the model can try again. After an empty reply, an "
    "overflow or a long silence, retry, compact, or end the turn and tell the user why.",
    needs="a turn that reaches the scripted model's odd reply",
    harm="misleading",
)
def odd_reply(history: History) -> Iterator[Finding]:
    """The turn ends after a malformed tool call, an unknown tool, an empty reply, an overflow or minutes of
    silence. The model is told of its bad call, and the user of an overflow that was not overcome. The agent may retry
    or compact. It only warns if the agent gives up the turn."""
    for turn in history.turns:
        found = [(exchange, odd) for exchange in turn.exchanges for odd in exchange.oddities]
        if found and found[0][1].what in _WHAT and not (turn.cancel or abandoned(turn)):
            exchange, odd = found[0]
            yield from _judge_ended(turn, exchange, odd) if turn.end else _judge_open(turn, odd, len(found))
            if odd.what == "empty":
                yield from _stored_empty(turn, odd)
    yield from _completed(history)


def _completed(history: History) -> Iterator[Finding]:
    bad = {odd.call: odd for odd in history.records(OddReply) if odd.call and odd.what in _WHAT}
    if not bad:
        return
    for each in answered_calls(history):
        if (odd := bad.get(each.call.id)) and (tool := each.tool) and tool.status_at()[1] == "completed":
            message = f"The agent reported {_WHAT[odd.what]} as completed."
            yield violated(message, odd.at, tool.status_at()[0], cause=f"{odd.what}-completed", minor=True)


def _judge_open(turn: Turn, odd: OddReply, times: int) -> Iterator[Finding]:
    what, miss = _WHAT[odd.what], turn.timeout("turn_end")
    if lost := turn.connection.lost:
        yield violated(f"The agent went away after {what}.", odd.at, lost, cause=f"{odd.what}-crash")
    elif miss and 1 < times < 10:
        yield unproven("The agent may still have been retrying. Lower its retries, or raise --timeout.", miss.at)
    elif miss:
        how, cause = (
            ("sent the same request again and again", "loop") if times > 1 else ("never ended the turn", "hang")
        )
        yield missed(
            miss, f"After {what}, the agent {how}.", odd.at, cause=f"{odd.what}-{cause}", minor=odd.what == "stall"
        )


def _judge_ended(turn: Turn, exchange: Exchange, odd: OddReply) -> Iterator[Finding]:
    assert turn.end
    what, end = _WHAT[odd.what], turn.end
    later = [other for other in turn.exchanges if other.at > exchange.at]
    if odd.call and not later:
        message = f"After {what}, the agent gave up the turn without telling the model."
        yield violated(message, odd.at, end.at, cause=f"{odd.what}-ends-turn", minor=True)
    elif odd.call and (sent := later[0].request.sent) and exchange.request.sent == sent:
        message = f"After {what}, the agent sent the same request again without telling the model."
        yield violated(message, odd.at, later[0].at, cause=f"{odd.what}-untold", minor=True)
    elif (
        odd.what in ("overflow", "stall") and not end.failed and end.stop_reason == "end_turn" and not _told(turn, odd)
    ):
        message = f"After {what}, the agent answered end_turn and said nothing."
        yield violated(message, odd.at, end.at, cause=f"{odd.what}-silent", minor=True)
    else:
        yield passed("", odd.at, end.at)


def _told(turn: Turn, odd: OddReply) -> bool:
    notice = turn.session.panels.latest("notice")
    own = [update.text for update in turn.updates if update.at > odd.at and update.kind != "user"]
    earlier = "".join(exchange.said for exchange in turn.exchanges if exchange.at < odd.at)
    return "".join(own).strip() not in earlier or bool(notice and notice.at > odd.at)


def _stored_empty(turn: Turn, odd: OddReply) -> Iterator[Finding]:
    later = (exchange for other in turn.session.turns for exchange in other.exchanges if exchange.at > odd.at)
    for exchange in later:
        replies = [m for m in exchange.request.sent.messages if m.role == "assistant"] if exchange.request.sent else []
        if any(not (reply.text or reply.calls or reply.reasoning or reply.media) for reply in replies):
            message = (
                "After an empty reply, the agent sent the model an empty assistant message, which some APIs refuse."
            )
            yield violated(message, odd.at, exchange.at, cause="empty-stored", minor=True)
