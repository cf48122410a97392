"""The findings that the rules of both sides share: for an answer, and for what never came.

A deadline that was missed on a busy machine proves nothing.
"""

from typing import Unpack

from ..history import At, Call
from ..protocol import dig
from ..trace.records import Settled, Wait
from .base import Bases, Finding, Standing, passed, unproven, violated, violated_if

CANCELLATION = ("v1/prompt-turn#cancellation", "v2/prompt-lifecycle#cancellation")
STARVED = "The machine was too busy for the missed deadline to prove anything. Try fewer workers (-n)."
NOT_RUN = "The agent did not run the command. A profile can set `shell_tool`, `tool_arguments` or `long_command`."


def right_answer(call: Call) -> Finding:
    return passed("", call.at, call.answer.at if call.answer else None)


def wrong_answer(call: Call, message: str, cause: str, **standing: Unpack[Standing]) -> Finding:
    """A violation that cites the request and its answer."""
    return violated(message, call.at, call.answer.at if call.answer else None, cause=cause, **standing)


def judge_info(info: object, message: str, at: At, basis: Bases) -> Finding:
    """Whether one half of `initialize` gives a name and a version. The schema allows an empty string."""
    name, version = dig(info, "name"), dig(info, "version")
    if isinstance(name, str) and isinstance(version, str):
        return violated_if(not (name and version), message, at, cause="empty", basis="practice")
    return violated_if(not (name and version), message, at, cause="missing", basis=basis)


def accuse(
    wait: Wait | Settled, message: str, *evidence: At | None, cause: str, **standing: Unpack[Standing]
) -> Finding:
    """A violation, unless the machine was too busy during the wait. Give the offending place last."""
    if wait.starved:
        return unproven(STARVED, wait.at)
    return violated(message, *evidence, cause=cause, **standing)


def missed(
    wait: Wait | Settled, message: str, *evidence: At | None, cause: str, **standing: Unpack[Standing]
) -> Finding:
    """The finding for a deadline that ran out, or a look that found something amiss. That is the offending place."""
    return accuse(wait, message, *evidence, wait.at, cause=cause, **standing)


def went_away(message: str, *evidence: At | None, prefix: str = "", **standing: Unpack[Standing]) -> Finding:
    """The violation for a subject that exited or closed its stdout. `prefix` begins the cause."""
    return violated(message, *evidence, cause=f"{prefix}went-away", **standing)
