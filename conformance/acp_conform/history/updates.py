"""Keeps the few facts of a session's updates that the protocol rules read, so that the rest need not be kept.

A kept update's `kind` is the update's own kind, or `user`, `relative_path`, `named` (a tool call that has a
`name`), `embedded` (a terminal in a tool call) or `reference` (a session in one).
"""

import ntpath
from base64 import b64decode
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..protocol import dig, tables
from .model import At, Call, History, KeptKind, KeptUpdate, Session

_WHOLE = {"state_update", "config_option_update", "replay_complete", "usage_update", "current_mode_update"}
UNSTABLE_GATES = {
    "prompt_suggestions_update": ("session", "promptSuggestions"),
    "cursor_update": ("session", "cursors"),
}
GATED: dict[str, tuple[str, ...]] = {
    **UNSTABLE_GATES,
    "notice": ("session", "notices"),
    **dict.fromkeys(("compaction_update", "compaction_summary_chunk"), ("session", "compaction")),
    **dict.fromkeys(("plan_update", "plan_removed"), ("plan",)),
    **dict.fromkeys(("subagent_update", "session_message", "session_message_chunk"), ("subagents",)),
}
"""The updates that need a capability of the client in v1."""
_FACTS = {
    "compaction_update": ("compactionId", "status"),
    "session_message": ("senderSessionId", "recipientSessionId"),
    "subagent_update": ("sessionId", "state", "capabilities", "cwd"),
}
"""What is kept of every one of these. Of the other gated kinds, only the first is kept."""
_LINKS = {"terminal": ("embedded", "terminalId"), "session": ("reference", "sessionId")}
_USER = {"user_message", "user_message_chunk"}
_TOOL = {"tool_call", "tool_call_update", "tool_call_content_chunk"}
KINDS = {*_WHOLE, *GATED, *_USER, *_TOOL, "terminal_update", "terminal_output_chunk"}
_OUTPUT_KEPT = 2048
"""How many base64 digits are kept of each piece of a terminal's output."""


def keep(session: Session, at: At, kind: str, update: dict[str, Any], restoring: bool) -> None:
    def add(name: str, body: dict[str, Any] | None = None, id: Any = None, where: str = "") -> None:
        _store(session, KeptUpdate(at, name, body or {}, restoring, id, where))

    if kind in _TOOL:
        if "locations" in update or ("content" in update and not _is_plain(update)):
            for name, id in links(update):
                add(name, id=id)
            if relative_paths(update) or any_relative(*(change.get("oldPath") for change in _changes(update))):
                add("relative_path", where="a tool call")
        if update.get("name"):
            add("named", id=update.get("toolCallId"))
    elif kind in _WHOLE:
        _store(session, KeptUpdate(at, kind, update))
    elif kind in _USER:
        add("user", id=update.get("messageId"))
    elif kind == "terminal_output_chunk":
        add("terminal_output", {"data": str(update.get("data"))[:_OUTPUT_KEPT]}, update.get("terminalId"))
    elif kind == "terminal_update":
        if isinstance(data := dig(update, "output", "data"), str):
            add("terminal_output", {"data": data[:_OUTPUT_KEPT], "replaces": True}, update.get("terminalId"))
        add(kind, {"exitStatus": update.get("exitStatus")}, update.get("terminalId"))
        if any_relative(update.get("cwd")):
            add("relative_path", where=f"a {kind}")
    else:
        if kind in _FACTS or kind not in session.latest:
            add(kind, {key: update.get(key) for key in _FACTS.get(kind, ())})
        if any_relative(dig(update, "plan", "path"), *folders(update)):
            add("relative_path", where=f"a {kind}")


def _store(session: Session, update: KeptUpdate) -> None:
    session.kept.append(update)
    session.kept_by_kind.setdefault(update.kind, []).append(update)


def kept_updates(session: Session, kind: KeptKind) -> list[KeptUpdate]:
    """The session's own list: do not change it."""
    return session.kept_by_kind.get(kind, [])


def terminal_output(session: Session, id: Any) -> str:
    """What a terminal of the agent's shows in the end, with each long piece cut short. A snapshot replaces the rest."""
    shown = bytearray()
    for piece in (piece for piece in kept_updates(session, "terminal_output") if piece.id == id):
        if piece.body.get("replaces"):
            shown.clear()
        with suppress(ValueError):
            shown += b64decode(piece.body["data"])
    return shown.decode(errors="replace")


def kept_during(session: Session, kind: KeptKind, call: Call) -> list[KeptUpdate]:
    """Those that came while a request was open."""
    updates = kept_updates(session, kind)
    first = bisect_right(updates, call.at, key=lambda update: update.at)
    last = bisect_left(updates, call.answer.at, key=lambda update: update.at) if call.answer else len(updates)
    return updates[first:last]


def sessions_of(history: History) -> Iterator[Session]:
    return (session for connection in history.connections.values() for session in connection.sessions.values())


def v2_sessions(history: History) -> Iterator[Session]:
    return (session for session in sessions_of(history) if session.connection.version >= 2)


def is_absolute(path: str) -> bool:
    """On any system: a recording may come from Windows."""
    return path.startswith("/") or ntpath.isabs(path)


def any_relative(*paths: Any) -> bool:
    return any(isinstance(path, str) and not is_absolute(path) for path in paths)


def folders(holder: dict[str, Any]) -> list[Any]:
    """The roots of a listed session or a subagent."""
    more = holder.get("additionalDirectories")
    return [holder.get("cwd"), *(more if isinstance(more, list) else ())]


def _content(call: dict[str, Any]) -> list[dict[str, Any]]:
    content = call.get("content")
    return [content] if type(content) is dict else tables(content)


def _changes(call: dict[str, Any]) -> list[dict[str, Any]]:
    return [change for item in _content(call) if item.get("type") == "diff" for change in tables(item.get("changes"))]


def _is_plain(call: dict[str, Any]) -> bool:
    """Most updates carry only output, which names no path, terminal or session."""
    return all(item.get("type") == "content" for item in _content(call))


def links(call: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The terminals and sessions in a tool call's content, as a kind of kept update and an id."""
    for item in _content(call):
        if type(kind := item.get("type")) is str and kind in _LINKS:
            name, key = _LINKS[kind]
            if isinstance(id := item.get(key), str):
                yield name, id


def relative_paths(call: dict[str, Any]) -> list[str]:
    """Among a tool call's locations and diffs."""
    diffs = [item for item in _content(call) if item.get("type") == "diff"]
    places = [*tables(call.get("locations")), *diffs, *_changes(call)]
    paths = (dig(place, "path") for place in places)
    return [path for path in paths if isinstance(path, str) and not is_absolute(path)]
