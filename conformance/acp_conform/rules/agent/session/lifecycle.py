"""Rules on opening, closing and deleting sessions."""

from collections.abc import Iterator
from typing import Any

from .... import jsonrpc
from ....history import At, History
from ....history.capabilities import agent_supports
from ....history.conversation import authors
from ....history.sessions import activity_at, asked, creation_of, finished_before, listings, same_folder
from ....protocol import dig
from ....protocol.sentinels import UNKNOWN
from ....trace.records import CommandSeen, ModelCall
from ...base import Finding, inapplicable, passed, rule, violated
from ..helpers.requests import judge_error, judge_served


@rule(
    "session.unique-id",
    "must",
    "error",
    source="v*/session-setup#creating-a-session",
    fix="Make a new random id for each session.",
    needs="two sessions that one process opens",
)
def unique_id(history: History) -> Iterator[Finding]:
    """Each `session/new` of one process gives another id."""
    for connection in history.connections.values():
        seen: dict[str, At] = {}
        for call in connection.named("session/new"):
            if call.answer and isinstance(id := dig(call.result, "sessionId"), str):
                if id in seen:
                    yield violated(
                        "The agent gave two sessions the same id.", seen[id], call.answer.at, cause="same-id"
                    )
                elif seen:
                    yield passed("", call.answer.at)
                seen[id] = call.answer.at
    if any(call.refused for call in asked(history, "session/new")):
        yield inapplicable("The agent refuses a second session.")


@rule(
    "session.cwd",
    "must",
    "error",
    source="v*/session-setup#working-directory",
    fix="Keep each session's cwd, and run its tools there, wherever the process was started.",
    needs="a scripted `pwd` that runs; a profile can set `shell_tool` and `tool_arguments`",
    harm="unsafe",
)
def cwd(history: History) -> Iterator[Finding]:
    """A session's commands run in its `cwd`."""
    for turn in history.turns:
        for command in turn.commands:
            if command.kind != "pwd" or not (made := creation_of(history, turn.session.id)):
                continue
            if any(call.marker == command.marker and call.told_folder for call in history.records(ModelCall)):
                yield inapplicable("The agent's shell tool makes the model name the folder.")
                continue
            for ran in (ran for ran in history.records(CommandSeen) if ran.marker == command.marker):
                if same_folder(ran.cwd, dig(made.params, "cwd")):
                    yield passed("", ran.at)
                else:
                    yield violated(
                        "A command ran in a folder other than its session's cwd.", made.at, ran.at, cause="wrong-folder"
                    )


@rule(
    "session.isolated",
    "practice",
    "error",
    source="v1/session-setup#session-id",
    fix="Keep a conversation for each session.",
    needs="a model request in one session after a reply in another; if a turn failed, mend that first",
    harm="unsafe",
)
def isolated(history: History) -> Iterator[Finding]:
    """The model is not given one session's replies as part of another's conversation."""
    if len({turn.session.id for turn in history.turns}) < 2:
        return
    replied = [(e.done.at, turn.session.id) for turn in history.turns for e in turn.exchanges if e.texts and e.done]
    replied.sort()
    for turn in (turn for turn in history.marked_turns if not turn.session.conversation.sessions[0].fork):
        for request in turn.exchanges:
            given = authors(history, " ".join(request.gist.assistant))
            if any(by.turn.session.id != turn.session.id and by.exchange.at < request.at for by in given):
                yield violated(
                    "The agent sent the model a reply from another session as its own.",
                    request.at,
                    cause="shared-conversation",
                )
            elif next((at for at, id in replied if id != turn.session.id), request.at) < request.at:
                yield passed("", request.at)


@rule(
    "session.unknown",
    ("should", "must"),
    "warning",
    source="v*/error#unknown-sessions",
    fix="Look the session up first, and answer with error -32002 if there is none.",
    needs="an answer to a prompt for an unknown session; if none came, mend wire.response first",
)
def unknown_session(history: History) -> Iterator[Finding]:
    """A prompt or a title for a session that does not exist gets error -32002."""
    for call in asked(history, "session/set_title"):
        if call.session_id == UNKNOWN and agent_supports(call.connection, "title"):
            what = "a title for a session that does not exist"
            yield from judge_error(call, what, jsonrpc.RESOURCE_NOT_FOUND, "title:")
    for call in asked(history, "session/prompt"):
        if call.session_id == UNKNOWN and call.answer:
            what = "a prompt for a session that does not exist"
            if call.answer.code == jsonrpc.AUTH_REQUIRED:
                yield from judge_served(call, what)
            else:
                yield from judge_error(call, what, jsonrpc.RESOURCE_NOT_FOUND)


@rule(
    "session.close",
    "must",
    "error",
    source=("v1/session-setup#closing-a-session", "v2/session-setup#closing-active-sessions"),
    fix="Serve session/close at any time: cancel the running turn, and then free the session.",
    needs="an answer to session/close for an open session; if none came, mend wire.response first",
)
def close(history: History) -> Iterator[Finding]:
    """An advertised `session/close` succeeds, in mid-turn too. The cancel rules judge how it ends the turn."""
    for call in asked(history, "session/close"):
        if activity_at(call.connection, call.session_id, call.at) and agent_supports(call.connection, "close"):
            yield from judge_served(call, "the session/close that it advertises")


@rule(
    "session.delete",
    "practice",
    "error",
    source="v1/session-delete#semantics",
    fix="Take a deleted session out of session/list before you answer.",
    needs="an answer to session/delete for a session that finished a turn in an earlier process; if none came, mend"
    " wire.response first",
)
def delete(history: History) -> Iterator[Finding]:
    """An advertised `session/delete` of a stored session succeeds, and the session is listed no more."""
    deleted = []
    for call in asked(history, "session/delete"):
        id = call.session_id
        # The specification does not say what deleting an open session does, so only a stored one is judged.
        stored = any(turn.connection is not call.connection for turn in finished_before(history, id, call.at))
        if stored and id not in deleted and agent_supports(call.connection, "delete"):
            yield from judge_served(call, "the session/delete that it advertises")
            for listing in listings(history):
                last = listing.pages[-1].answer
                if call.succeeded and last and listing.pages[0].at > call.at and id in listing.ids:
                    yield violated(
                        "A session that was deleted is still listed.", call.at, last.at, cause="still-listed"
                    )
        deleted.append(id)


@rule(
    "session.delete-again",
    "should",
    "warning",
    source="v1/session-delete#semantics",
    fix="Answer with success when there is nothing to delete.",
    needs="an answer to session/delete for a session that is gone; if none came, mend wire.response first",
    harm="cosmetic",
)
def delete_again(history: History) -> Iterator[Finding]:
    """Deleting a session that is gone, or that never was, succeeds."""
    gone: list[Any] = [UNKNOWN]
    for call in asked(history, "session/delete"):
        id = call.session_id
        if id in gone and agent_supports(call.connection, "delete"):
            yield from judge_served(call, "the deletion of a session that does not exist")
        elif call.succeeded:
            gone.append(id)
