"""Keeps the few facts of a session's updates that the protocol rules read, so that the rest need not be kept.

A report is a note with a `kind`: an update's own kind, or `user` or `relative_path`.
"""

import ntpath
from collections.abc import Iterator
from typing import Any

from ..protocol import dig, tables
from .model import At, History, Note, Session

_WHOLE = {"state_update", "config_option_update", "replay_complete"}
GATED = {
    "notice": ("session", "notices"),
    **dict.fromkeys(("compaction_update", "compaction_summary_chunk"), ("session", "compaction")),
    **dict.fromkeys(("plan_update", "plan_removed"), ("plan",)),
    **dict.fromkeys(("subagent_update", "session_message", "session_message_chunk"), ("subagents",)),
}
"""The updates that need a capability of the client in v1. The first of each is kept."""
_USER = {"user_message", "user_message_chunk"}
_TOOL = {"tool_call", "tool_call_update", "tool_call_content_chunk"}
KINDS = {*_WHOLE, *GATED, *_USER, *_TOOL, "terminal_update"}


def keep(session: Session, at: At, kind: str, update: dict[str, Any]) -> None:
    def add(name: str, **facts: Any) -> None:
        session.reports.append(Note(at, facts | {"kind": name}))

    if kind in _TOOL:
        if "locations" in update or "content" in update:
            for path in relative_paths(update)[:1]:
                add("relative_path", path=path)
    elif kind in _WHOLE:
        session.reports.append(Note(at, update | {"kind": kind}))
    elif kind in _USER:
        add("user", id=update.get("messageId"))
    elif kind == "terminal_update":
        add(kind, id=update.get("terminalId"), exited=update.get("exitStatus") is not None)
    elif kind not in session.latest:
        add(kind)


def reports(session: Session, kind: str) -> list[Note]:
    return [note for note in session.reports if note["kind"] == kind]


def sessions_of(history: History) -> Iterator[Session]:
    return (session for connection in history.connections.values() for session in connection.sessions.values())


def is_absolute(path: str) -> bool:
    """On any system: a recording may come from Windows."""
    return path.startswith("/") or ntpath.isabs(path)


def relative_paths(call: dict[str, Any]) -> list[str]:
    """Among a tool call's locations and diffs."""
    content = call.get("content")
    diffs = [item for item in tables([content] if type(content) is dict else content) if item.get("type") == "diff"]
    places = [*tables(call.get("locations")), *diffs, *(change for d in diffs for change in tables(d.get("changes")))]
    paths = (dig(place, "path") for place in places)
    return [path for path in paths if isinstance(path, str) and not is_absolute(path)]
