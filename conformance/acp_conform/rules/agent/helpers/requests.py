"""Judges the answer to one request."""

from collections.abc import Iterator
from typing import Unpack

from .... import jsonrpc
from ....history import Call
from ...base import Finding, Standing, inapplicable, passed, unproven, violated


def code_of(call: Call) -> str:
    code = call.answer and call.answer.code
    return f"error {code}" if type(code) is int else "an error"


def answer_word(call: Call) -> str:
    """`result`, or `error-32603`: part of a cause."""
    code = call.answer and call.answer.code
    return "result" if not call.refused else f"error{code}" if type(code) is int else "error"


def judge_served(call: Call, what: str, prefix: str = "", **standing: Unpack[Standing]) -> Iterator[Finding]:
    """Whether a request that the agent had promised to serve succeeded. Silence is for `wire.response`.

    `prefix` begins the cause, where one rule judges several kinds of request.
    """
    if call.answer is None:
        if (lost := call.connection.lost) and lost > call.at:
            yield violated(f"The agent went away at {what}.", call.at, lost, cause=f"{prefix}went-away", **standing)
    elif call.answer.error is None:
        yield passed("", call.answer.at)
    elif call.answer.code == jsonrpc.AUTH_REQUIRED:
        yield unproven(f"The agent demands authentication for {what}; pass --auth-method.", call.answer.at)
    else:
        yield violated(
            f"The agent answered {what} with {code_of(call)}.",
            call.at,
            call.answer.at,
            cause=f"{prefix}refused",
            **standing,
        )


def judge_implemented(call: Call, what: str) -> Iterator[Finding]:
    """`judge_served`, for a request that an agent may have reason to refuse. Only -32601 is more than a warning."""
    if call.answer and call.refused and call.answer.code != jsonrpc.METHOD_NOT_FOUND:
        return judge_served(call, what, minor=True, basis="practice")
    return judge_served(call, what)


def judge_error(call: Call, what: str, code: int, prefix: str = "", **standing: Unpack[Standing]) -> Iterator[Finding]:
    if call.answer and call.answer.code == code:
        yield passed("", call.answer.at)
    elif call.answer and call.answer.code == jsonrpc.AUTH_REQUIRED:
        yield inapplicable(f"The agent demands authentication before it looks at {what}; pass --auth-method.")
    elif call.answer:
        said = code_of(call) if call.refused else "a result"
        yield violated(
            f"The agent answered {what} with {said}, not with error {code}.",
            call.at,
            call.answer.at,
            cause=f"{prefix}{answer_word(call)}",
            **standing,
        )
