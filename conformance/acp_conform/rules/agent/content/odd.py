"""Replies that real models give now and then: a bad call, nothing at all, an overflow, a silence."""

from typing import get_args

from ....history import Exchange, History, Turn
from ....history.calls import tool_of
from ....history.proofs import abandoned, told
from ....trace.records import FileChanged, Oddity, OddReply
from ....trace.records.provider import Ending
from ...base import Findings, passed, unproven, violated
from ...evidence import missed
from . import law

_WHAT: dict[Oddity, str] = {
    "malformed": "a tool call with malformed arguments",
    "unknown-tool": "a call to a tool that does not exist",
    "empty": "an empty reply",
    "overflow": "an overflow of the context",
    "stall": "a stream that fell silent",
    "cut-call": "the token limit inside a tool call",
    "own-refusal": "a refusal in the model's own words",
    "quota": "a quota that is spent for hours",
    "context-window": "a reply that ended at the context window",
    "pause": "a reply that ended with pause_turn",
    "malformed-call": "a reply that ended with MALFORMED_FUNCTION_CALL",
    "recitation": "a reply that ended with RECITATION",
    "blocked-prompt": "a prompt that the service blocked",
    "unknown-ending": "a reply that ended for a reason that it may not know",
}
_TO_BE_TOLD = ("overflow", "stall", "quota", *get_args(Ending))


@law(
    "content.odd-reply",
    source="v1/prompt-turn#6-continue-conversation",
    fix="Answer a bad tool call with an error result, so that the model can try again. After an empty reply, an "
    "overflow or a long silence, retry, compact, or end the turn and tell the user why.",
    needs="a turn that reaches the scripted model's odd reply",
)
def odd_reply(history: History) -> Findings:
    """The turn ends after a malformed tool call, an unknown tool, an empty reply, an overflow, a rare finish reason
    or minutes of silence. The model is told of its bad call, and the user of an overflow, a spent quota, a refusal or
    an odd ending that was not overcome. A call that the token limit cut does not run. The agent may retry or compact.
    It only warns if the agent gives up the turn, or keeps the user waiting."""
    for turn in history.turns:
        found = [(exchange, odd) for exchange in turn.exchanges for odd in exchange.oddities]
        if not found or found[0][1].what not in _WHAT:
            continue
        exchange, odd = found[0]
        if odd.what == "quota" and (miss := turn.timeout("told")):
            message = "The quota is spent for hours, but the agent neither told the user nor ended the turn."
            yield missed(miss, message, odd.at, cause="quota-silent", minor=True)
        elif odd.what == "quota" and turn.cancel:
            yield passed("", odd.at)
        elif not (turn.cancel or abandoned(turn)):
            yield from _judge_ended(turn, exchange, odd) if turn.end else _judge_open(turn, odd, len(found))
            yield from (each for one in found for each in _judge_bad_call(history, turn, *one))


def _judge_bad_call(history: History, turn: Turn, exchange: Exchange, odd: OddReply) -> Findings:
    for call in (call for call in exchange.made if call.id == odd.call and odd.what in _WHAT):
        if written := [each.at for each in history.records(FileChanged) if each.path == call.path and each.text]:
            message = "The token limit cut a call short, and the agent ran it: the file is half written."
            yield violated(message, odd.at, written[0], cause="cut-call-ran")
        elif (tool := tool_of(turn, call)) and tool.status_at()[1] == "completed":
            message = f"After {_WHAT[odd.what]}, the agent reported the call as completed."
            yield violated(message, odd.at, tool.status_at()[0], cause=f"{odd.what}-completed", minor=True)


def _judge_open(turn: Turn, odd: OddReply, times: int) -> Findings:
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


def _judge_ended(turn: Turn, exchange: Exchange, odd: OddReply) -> Findings:
    assert turn.end
    what, end = _WHAT[odd.what], turn.end
    later = [other for other in turn.exchanges if other.at > exchange.at]
    if odd.what == "own-refusal" and not any(marker in turn.text for each in turn.exchanges for marker in each.texts):
        message = "The model refused in its own words, which never reached the user."
        yield violated(message, odd.at, end.at, cause="own-refusal-lost", minor=True)
    elif odd.what == "cut-call":
        yield passed("", odd.at, end.at)
    elif odd.call and not later:
        message = f"After {what}, the agent gave up the turn without telling the model."
        yield violated(message, odd.at, end.at, cause=f"{odd.what}-ends-turn", minor=True)
    elif odd.call and (sent := later[0].request.sent) and exchange.request.sent == sent:
        message = f"After {what}, the agent sent the same request again without telling the model."
        yield violated(message, odd.at, later[0].at, cause=f"{odd.what}-untold", minor=True)
    elif odd.what in _TO_BE_TOLD and not end.failed and end.stop_reason == "end_turn" and not told(turn, odd.at):
        message = f"After {what}, the agent answered end_turn and said nothing."
        yield violated(message, odd.at, end.at, cause=f"{odd.what}-silent", minor=True)
    else:
        yield passed("", odd.at, end.at)
