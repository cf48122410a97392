"""Judges the answer to one request."""

from collections.abc import Iterator

from .... import jsonrpc
from ....history import Call
from ...base import Finding, passed, unproven, violated


def code_of(call: Call) -> str:
    code = call.answer and call.answer.code
    return f"error {code}" if type(code) is int else "an error"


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
        said = code_of(call) if call.refused else "a result"
        yield violated(f"The agent answered {what} with {said}, not with error {code}.", call.at, call.answer.at)
