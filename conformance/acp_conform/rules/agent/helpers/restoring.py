"""Judges an agent that refuses to load or resume a session."""

from collections.abc import Iterator
from dataclasses import replace

from .... import jsonrpc
from ....history import History
from ....history.conversation import Restore
from ....history.sessions import activity_at, was_deleted
from ...base import Basis, Finding, inapplicable, violated
from .requests import judge_served

NOT_KEPT = "The agent did not keep the session, which v2 allows."


def judge_refusal(history: History, restore: Restore) -> Iterator[Finding]:
    call = restore.call
    code = call.answer and call.answer.code
    if call.connection.version >= 2 and code == jsonrpc.METHOD_NOT_FOUND:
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
        lost = code == jsonrpc.RESOURCE_NOT_FOUND
        basis: Basis = "practice" if lost or not restore.replays else "must"
        what = f"{call.method} for a session that has had a turn"
        yield from judge_served(call, what, "not-stored:" if lost else "", basis=basis)
