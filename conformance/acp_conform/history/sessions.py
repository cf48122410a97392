"""What the client asked about sessions, across all the agent processes of a trace."""

import posixpath
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..protocol import dig, tables
from ..trace.records import START
from .model import At, Call, Connection, History, Session, Turn
from .panels import Child


class Listing(NamedTuple):
    """One `session/list` and the requests for its further pages."""

    pages: list[Call]

    @property
    def cwd(self) -> Any:
        return dig(self.pages[0].params, "cwd")

    @property
    def ids(self) -> list[Any]:
        return [entry.get("sessionId") for page in self.pages for entry in tables(dig(page.result, "sessions"))]

    @property
    def complete(self) -> bool:
        last = self.pages[-1].result
        return last is not None and not dig(last, "nextCursor")


def asked(history: History, *methods: str) -> list[Call]:
    """The client's requests for these methods, in order."""
    calls = (call for method in methods for call in history.calls(method))
    return sorted((call for call in calls if call.sender == "client" and call.is_request), key=lambda call: call.at)


def listings(history: History) -> list[Listing]:
    found: list[Listing] = []
    for call in asked(history, "session/list"):
        cursor = dig(call.params, "cursor")
        if cursor is None:
            found.append(Listing([call]))
        elif found and cursor == dig(found[-1].pages[-1].result, "nextCursor"):
            found[-1].pages.append(call)
    return found


def creation_of(history: History, id: Any) -> Call | None:
    return history.created.get(id) if isinstance(id, str) else None


def activity_at(connection: Connection, id: Any, at: At) -> bool | None:
    """True if the session was open on this connection, False if the client had asked to close or delete it since, and
    None if the trace shows neither."""
    events = connection.activity.get(id, []) if isinstance(id, str) else []
    index = bisect_left(events, at, key=lambda event: event[0])
    return events[index - 1][1] if index else None


def was_closed(call: Call) -> bool:
    """Whether it names a session that had been closed or deleted, and so is owed nothing but error -32002."""
    return activity_at(call.connection, call.session_id, call.at) is False


def was_deleted(history: History, call: Call) -> bool:
    deletions = history.calls("session/delete")
    return any(other.at < call.at and other.session_id == call.session_id and not other.refused for other in deletions)


def finished_before(history: History, id: Any, at: At) -> Iterator[Turn]:
    """The harness's turns that had ended normally in this session, in any process. A slash command may have cleared or
    compacted those before it."""
    turns = [turn for turn in history.marked_turns if turn.session.id == id and turn.prompt.at < at]
    since = max((turn.prompt.at for turn in turns if turn.prompt_text.startswith("/")), default=START)
    for turn in (turn for turn in turns if turn.prompt.at > since and not turn.scripted.verbatim):
        undisturbed = not (turn.cancel or turn.overlapped or any(e.failed for e in turn.exchanges))
        if undisturbed and turn.end and turn.end.at < at and turn.end.stop_reason == "end_turn":
            yield turn


def same_folder(one: Any, other: Any) -> bool:
    return posixpath.normpath(str(one)) == posixpath.normpath(str(other))


def families(history: History) -> Iterator[tuple[Session, Session, Child]]:
    """Each parent, the session of one of its subagents, and what the parent has reported of that."""
    for parent in history.sessions():
        for id, reported in parent.panels.children.items():
            if child := parent.connection.sessions.get(id):
                yield parent, child, reported


def children_of(connection: Connection) -> list[tuple[Session, Child]]:
    """Each parent and subagent, in the order of their announcements. A subagent may not have sent anything yet."""
    found = ((parent, child) for parent in connection.sessions.values() for child in parent.panels.children.values())
    return sorted(found, key=lambda entry: entry[1].announced)
