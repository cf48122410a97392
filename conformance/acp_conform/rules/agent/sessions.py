"""Rules on opening, listing, closing and deleting sessions."""

import posixpath
from collections.abc import Iterator
from typing import Any

from ...history import At, History
from ...history.capabilities import agent_supports
from ...history.sessions import Listing, asked, creation_of, finished_before, listings, model_requests, quoted
from ...protocol import dig, tables
from ...protocol.sentinels import UNKNOWN
from ...trace.records import Header
from ..base import Finding, inapplicable, passed, rule, violated
from .requests import judge_served, refused


def _same_folder(one: Any, other: Any) -> bool:
    return posixpath.normpath(str(one)) == posixpath.normpath(str(other))


@rule(
    "session.unique-id",
    "agent",
    "must",
    "error",
    source="v1/session-setup#creating-a-session",
    fix="Make a new random id for each session.",
)
def unique_id(history: History) -> Iterator[Finding]:
    """Each `session/new` of one process gives another id."""
    for connection in history.connections.values():
        seen: dict[str, At] = {}
        for call in connection.named("session/new"):
            if call.answer and isinstance(id := dig(call.result, "sessionId"), str):
                if id in seen:
                    yield violated("The agent gave two sessions the same id.", seen[id], call.answer.at)
                elif seen:
                    yield passed("", call.answer.at)
                seen[id] = call.answer.at
    if sum(refused(call) for call in asked(history, "session/new")):
        yield inapplicable("The agent refuses a second session.")


@rule(
    "session.cwd",
    "agent",
    "must",
    "error",
    source="v1/session-setup#working-directory",
    fix="Keep each session's cwd, and run its tools there, wherever the process was started.",
)
def cwd(history: History) -> Iterator[Finding]:
    """A session's commands run in its `cwd`."""
    for turn in history.turns:
        for command in turn.commands:
            if command.kind != "pwd" or not (made := creation_of(history, turn.session.id)):
                continue
            if history.noted("provider", marker=command.marker, told_folder=True):
                yield inapplicable("The agent's shell tool makes the model name the folder.")
                continue
            for note in history.noted("command", marker=command.marker):
                if _same_folder(note["cwd"], dig(made.params, "cwd")):
                    yield passed("", note.at)
                else:
                    yield violated("A command ran in a folder other than its session's cwd.", made.at, note.at)


@rule(
    "session.isolated",
    "agent",
    "practice",
    "error",
    source="v1/session-setup#session-id",
    fix="Keep a conversation for each session.",
)
def isolated(history: History) -> Iterator[Finding]:
    """The model is not given one session's replies as part of another's conversation."""
    if len({turn.session.id for turn in history.turns}) < 2:
        return
    for turn in history.turns:
        others = [e for other in history.turns if other.session.id != turn.session.id for e in other.exchanges]
        for request in model_requests(history, turn):
            replies = {marker for e in others if e.at < request.at for marker in e.texts[:4]}
            if any(str(marker) in replies for marker in quoted(request, "assistant")):
                yield violated("The agent sent the model a reply from another session as its own.", request.at)
            elif any(e.texts and e.done and e.done.at < request.at for e in others):
                yield passed("", request.at)


@rule(
    "session.close",
    "agent",
    "must",
    "error",
    source="v1/session-setup#closing-active-sessions",
    fix="Serve session/close at any time: cancel the running turn, and then free the session.",
)
def close(history: History) -> Iterator[Finding]:
    """An advertised `session/close` succeeds, in mid-turn too. The cancel rules judge how it ends the turn."""
    closed = []
    for call in asked(history, "session/close"):
        id = dig(call.params, "sessionId")
        made = creation_of(history, id)
        if (
            made
            and made.connection is call.connection
            and id not in closed
            and agent_supports(call.connection, "close")
        ):
            yield from judge_served(call, "the session/close that it advertises")
        closed.append(id)


@rule(
    "session.list",
    "agent",
    "practice",
    "error",
    source="v1/session-list#listing-sessions",
    fix="Answer with the sessions of the cwd that was asked for, an empty array if it has none, and a new cursor for "
    "each further page.",
)
def list_answers(history: History) -> Iterator[Finding]:
    """An advertised `session/list` succeeds, keeps to the `cwd` that it is given, and its pages come to an end."""
    for listing in listings(history):
        if not agent_supports(listing.pages[0].connection, "list"):
            continue
        cursors = [dig(page.params, "cursor") for page in listing.pages]
        for page in listing.pages:
            yield from judge_served(page, "the session/list that it advertises")
            # Only of its own sessions does the harness know that no link makes two paths one folder.
            ours = [e for e in tables(dig(page.result, "sessions")) if creation_of(history, e.get("sessionId"))]
            if (
                page.answer
                and listing.cwd
                and history.first(Header)
                and any(not _is_in(history, e, listing) for e in ours)
            ):
                yield violated("The agent listed a session of another cwd than was asked for.", page.at, page.answer.at)
        last = listing.pages[-1]
        if last.answer and (cursor := dig(last.result, "nextCursor")) and cursor in cursors:
            yield violated("The pages of session/list never end: a cursor came a second time.", last.at, last.answer.at)


def _is_in(history: History, entry: dict[str, Any], listing: Listing) -> bool:
    made = creation_of(history, entry.get("sessionId"))
    return made is not None and _same_folder(dig(made.params, "cwd"), listing.cwd)


@rule(
    "session.listed",
    "agent",
    "practice",
    "warning",
    source="v1/session-list",
    fix="Store a session by the end of its first turn, and list it once, under the id that session/new gave.",
)
def listed(history: History) -> Iterator[Finding]:
    """A session that has had a turn is in the list for its `cwd`, once."""
    walks = [listing for listing in listings(history) if listing.complete and listing.cwd]
    for made in asked(history, "session/new") if walks else ():
        id = dig(made.result, "sessionId")
        deletions = [call.at for call in asked(history, "session/delete") if dig(call.params, "sessionId") == id]
        due = [
            (listing.ids.count(id), last.answer.at)
            for listing in walks
            if (last := listing.pages[-1]).answer
            and _same_folder(listing.cwd, dig(made.params, "cwd"))
            and any(finished_before(history, id, listing.pages[0].at))
            and not any(at < last.at for at in deletions)
        ]
        if any(count == 1 for count, _ in due):
            yield passed()
        elif due:
            how = "more than once" if due[-1][0] else "not"
            yield violated(f"A session that has had a turn is {how} in the list for its cwd.", made.at, due[-1][1])


@rule(
    "session.list-cursor",
    "agent",
    "should",
    "warning",
    source="v1/session-list#pagination",
    fix="Answer a cursor that you did not give out with error -32602.",
)
def list_cursor(history: History) -> Iterator[Finding]:
    """A cursor that the agent never gave out gets an error."""
    for call in asked(history, "session/list"):
        if dig(call.params, "cursor") == UNKNOWN and call.answer:
            if refused(call):
                yield passed("", call.answer.at)
            else:
                yield violated("The agent accepted a cursor that it never gave out.", call.at, call.answer.at)


@rule(
    "session.delete",
    "agent",
    "practice",
    "error",
    source="v1/session-delete#semantics",
    fix="Take a deleted session out of session/list before you answer.",
)
def delete(history: History) -> Iterator[Finding]:
    """An advertised `session/delete` of a stored session succeeds, and the session is listed no more."""
    deleted = []
    for call in asked(history, "session/delete"):
        id = dig(call.params, "sessionId")
        # What deleting an open session does is the agent's own affair.
        stored = any(turn.connection is not call.connection for turn in finished_before(history, id, call.at))
        if stored and id not in deleted and agent_supports(call.connection, "delete"):
            yield from judge_served(call, "the session/delete that it advertises")
            for listing in listings(history) if call.answer and not refused(call) else ():
                if listing.pages[0].at > call.at and id in listing.ids and (last := listing.pages[-1].answer):
                    yield violated("A session that was deleted is still listed.", call.at, last.at)
        deleted.append(id)


@rule(
    "session.delete-again",
    "agent",
    "should",
    "warning",
    source="v1/session-delete#semantics",
    fix="Answer with success when there is nothing to delete.",
)
def delete_again(history: History) -> Iterator[Finding]:
    """Deleting a session that is gone, or that never was, succeeds."""
    gone: list[Any] = [UNKNOWN]
    for call in asked(history, "session/delete"):
        id = dig(call.params, "sessionId")
        if id in gone and agent_supports(call.connection, "delete"):
            yield from judge_served(call, "the deletion of a session that does not exist")
        elif call.answer and not refused(call):
            gone.append(id)
