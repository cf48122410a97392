"""Rules on opening, forking, closing and deleting sessions."""

from typing import Any

from .... import jsonrpc
from ....history import At, History
from ....history.capabilities import FURTHER_METHODS, agent_supports
from ....history.conversation import authors
from ....history.sessions import activity_at, asked, creation_of, finished_before, listings, same_folder
from ....protocol import dig
from ....protocol.sentinels import UNKNOWN
from ....trace.records import CommandSeen, ModelCall
from ...base import Findings, essential_rule, inapplicable, rule, violated, violated_if
from ..helpers.requests import judge_error, judge_served


@rule(
    "session.unique-id",
    "must",
    source="v*/session-setup#creating-a-session",
    fix="Make a new random id for each session.",
    needs="two sessions that one process opens",
)
def unique_id(history: History) -> Findings:
    """Each `session/new` of one process gives another id."""
    for connection in history.connections.values():
        seen: dict[str, At] = {}
        for call in connection.named("session/new"):
            if call.answer and isinstance(id := dig(call.result, "sessionId"), str):
                if seen:
                    message = "The agent gave two sessions the same id."
                    yield violated_if(id in seen, message, seen.get(id), call.answer.at, cause="same-id")
                seen[id] = call.answer.at
    if any(call.refused for call in asked(history, "session/new")):
        yield inapplicable("The agent refuses a second session.")


@rule(
    "session.cwd",
    "must",
    source="v*/session-setup#working-directory",
    fix="Keep each session's cwd, and run its tools there, wherever the process was started.",
    needs="a scripted `pwd` that runs; a profile can set `shell_tool` and `tool_arguments`",
    harm="unsafe",
)
def cwd(history: History) -> Findings:
    """A session's commands run in its `cwd`."""
    for turn in history.turns:
        for command in turn.commands:
            if command.kind != "pwd" or not (made := creation_of(history, turn.session.id)):
                continue
            if any(call.marker == command.marker and call.told_folder for call in history.records(ModelCall)):
                yield inapplicable("The agent's shell tool makes the model name the folder.")
                continue
            for ran in (ran for ran in history.records(CommandSeen) if ran.marker == command.marker):
                elsewhere = not same_folder(ran.cwd, dig(made.params, "cwd"))
                message = "A command ran in a folder other than its session's cwd."
                yield violated_if(elsewhere, message, made.at, ran.at, cause="wrong-folder")


@essential_rule(
    "session.isolated",
    source="v1/session-setup#session-id",
    fix="Keep a conversation for each session.",
    needs="a model request in one session after a reply in another",
    harm="unsafe",
)
def isolated(history: History) -> Findings:
    """The model is not given one session's replies as part of another's conversation."""
    if len({turn.session.id for turn in history.turns}) < 2:
        return
    replied = [(e.done.at, turn.session.id) for turn in history.turns for e in turn.exchanges if e.texts and e.done]
    replied.sort()
    for turn in (turn for turn in history.marked_turns if not turn.session.conversation.sessions[0].fork):
        for request in turn.exchanges:
            given = authors(history, " ".join(request.quoted.assistant))
            shared = any(by.turn.session.id != turn.session.id and by.exchange.at < request.at for by in given)
            if shared or next((at for at, id in replied if id != turn.session.id), request.at) < request.at:
                message = "The agent sent the model a reply from another session as its own."
                yield violated_if(shared, message, request.at, cause="shared-conversation")


@rule(
    "session.unknown",
    ("should", "must"),
    source="v*/error#unknown-sessions",
    fix="Look the session up first, and answer with error -32002 if there is none.",
    needs="an answer to a prompt for an unknown session",
)
def unknown_session(history: History) -> Findings:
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
    source=("v1/session-setup#closing-a-session", "v2/session-setup#closing-active-sessions"),
    fix="Serve session/close at any time: cancel the running turn, and then free the session.",
    needs="an answer to session/close for an open session",
    blocks=True,
)
def close(history: History) -> Findings:
    """An advertised `session/close` succeeds, in mid-turn too. The cancel rules judge how it ends the turn."""
    for call in asked(history, "session/close"):
        if activity_at(call.connection, call.session_id, call.at) and agent_supports(call.connection, "close"):
            yield from judge_served(call, "the session/close that it advertises")


@essential_rule(
    "session.delete",
    source="v1/session-delete#semantics",
    fix="Take a deleted session out of session/list before you answer.",
    needs="an answer to session/delete for a session that finished a turn in an earlier process",
)
def delete(history: History) -> Findings:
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
    source="v1/session-delete#semantics",
    fix="Answer with success when there is nothing to delete.",
    needs="an answer to session/delete for a session that is gone",
    harm="cosmetic",
)
def delete_again(history: History) -> Findings:
    """Deleting a session that is gone, or that never was, succeeds."""
    gone: list[Any] = [UNKNOWN]
    for call in asked(history, "session/delete"):
        id = call.session_id
        if id in gone and agent_supports(call.connection, "delete"):
            yield from judge_served(call, "the deletion of a session that does not exist")
        elif call.succeeded:
            gone.append(id)


@rule(
    "session.advertised",
    "practice",
    source="v*/initialization#session-capabilities",
    fix="Serve each method that `initialize` advertises. Give a fork a new id, and its parent's conversation.",
    otherwise="The agent advertises no further session methods, such as session/fork.",
    harm="misleading",
    unstable=True,
)
def advertised(history: History) -> Findings:
    """An advertised `session/fork`, `status`, `options` or `archive` exists. A session that has had a turn can be
    forked, and the fork has another id, takes a prompt, and gives its model the conversation so far."""
    for call in asked(history, "session/fork", *FURTHER_METHODS):
        if call.answer and agent_supports(call.connection, FURTHER_METHODS.get(call.method, "fork")):
            if call.answer.code == jsonrpc.METHOD_NOT_FOUND or call.succeeded:
                yield from judge_served(call, f"the {call.method} that it advertises", f"{call.method}:")
            if call.method == "session/fork" and call.succeeded and dig(call.result, "sessionId") == call.session_id:
                yield violated("A fork has the id of its parent.", call.at, call.answer.at, cause="fork-same-id")
    for session in history.sessions():
        if not (session.fork and session.turns):
            continue
        first, earlier = session.turns[0], list(finished_before(history, session.fork.session_id, session.fork.at))
        sent = first.exchanges[0].request.sent if first.exchanges else None
        if sent and earlier and str(earlier[-1].marker) not in sent.text:
            message = "In a forked session the model did not get the parent's conversation."
            yield violated(message, session.fork.at, first.exchanges[0].at, cause="fork-forgets")
