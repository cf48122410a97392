"""Judges the answer to one request."""

from dataclasses import replace
from typing import Unpack

from .... import jsonrpc
from ....history import Call, History
from ....history.conversation import Restore
from ....history.sessions import activity_at, was_deleted
from ...base import Basis, Findings, Standing, inapplicable, passed, unproven, violated, violated_if
from ...evidence import went_away, wrong_answer

NOT_KEPT = "The agent did not keep the session, which v2 allows."


def code_of(call: Call) -> str:
    return f"error {call.code}" if type(call.code) is int else "an error"


def answer_word(call: Call) -> str:
    """`result`, or `error-32603`: part of a cause."""
    return "result" if not call.refused else f"error{call.code}" if type(call.code) is int else "error"


def judge_served(call: Call, what: str, prefix: str = "", **standing: Unpack[Standing]) -> Findings:
    """Whether a request that the agent had promised to serve succeeded. Silence is for `wire.response`.

    `prefix` begins the cause, where one rule judges several kinds of request.
    """
    if call.answer is None:
        if (lost := call.connection.lost) and lost > call.at:
            yield went_away(f"The agent went away at {what}.", call.at, lost, prefix=prefix, **standing)
    elif call.answer.error is None:
        yield passed("", call.answer.at)
    elif call.answer.code == jsonrpc.AUTH_REQUIRED:
        yield unproven(f"The agent demands authentication for {what}; pass --auth-method.", call.answer.at)
    else:
        message = f"The agent answered {what} with {code_of(call)}."
        yield wrong_answer(call, message, cause=f"{prefix}refused", **standing)


def judge_implemented(call: Call, what: str) -> Findings:
    """`judge_served`, for a request that an agent may have reason to refuse. Only -32601 is more than a warning."""
    if call.refused and call.code != jsonrpc.METHOD_NOT_FOUND:
        return judge_served(call, what, minor=True, basis="practice")
    return judge_served(call, what)


def judge_error(call: Call, what: str, code: int, prefix: str = "", **standing: Unpack[Standing]) -> Findings:
    if call.code == jsonrpc.AUTH_REQUIRED:
        yield inapplicable(f"The agent demands authentication before it looks at {what}; pass --auth-method.")
    elif call.answer:
        said = code_of(call) if call.refused else "a result"
        message = f"The agent answered {what} with {said}, not with error {code}."
        cause = f"{prefix}{answer_word(call)}"
        yield violated_if(call.code != code, message, call.at, call.answer.at, cause=cause, **standing)


def judge_refused(call: Call, what: str, cause: str = "accepted") -> Findings:
    """Whether a request that must not succeed got an error, of any code."""
    if call.answer:
        yield violated_if(call.succeeded, f"The agent accepted {what}.", call.at, call.answer.at, cause=cause)


def judge_not_restored(history: History, restore: Restore) -> Findings:
    """Judges an agent that refuses to load or resume a session."""
    call = restore.call
    if call.connection.version >= 2 and call.code == jsonrpc.METHOD_NOT_FOUND:
        message = "The agent does not implement session/resume, which every v2 agent that has sessions must."
        yield violated(message, call.at, restore.answered, cause="not-implemented")
    elif call.connection.version >= 2:
        yield inapplicable(NOT_KEPT)
    elif was_deleted(history, call):
        yield inapplicable("The session had been deleted.")
    elif activity_at(call.connection, call.session_id, call.at):
        yield inapplicable("The session was open already.")
    elif restore.earlier and any(sent < call.at for sent, _ in restore.session.closes()):
        what = f"{call.method} for a session that it had closed"
        for finding in judge_served(call, what, "after-close:", basis="practice"):
            yield replace(finding, minor=finding.outcome == "violated")
    elif restore.earlier:
        # Nothing says that a session must be stored, or that a resume must succeed.
        lost = call.code == jsonrpc.RESOURCE_NOT_FOUND
        basis: Basis = "practice" if lost or not restore.replays else "must"
        what = f"{call.method} for a session that has had a turn"
        yield from judge_served(call, what, "not-stored:" if lost else "", basis=basis)
