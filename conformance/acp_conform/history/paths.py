"""The paths, terminals and sessions that an agent's messages name."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from ..protocol import dig, tables
from .model import At, Session
from .transcript import content_of


def is_absolute(path: str) -> bool:
    """On any system: a recording may come from Windows."""
    return path.startswith("/") or PureWindowsPath(path).is_absolute()


def any_relative(*paths: Any) -> bool:
    return any(isinstance(path, str) and not is_absolute(path) for path in paths)


def folders(holder: dict[str, Any]) -> list[Any]:
    """The roots of a listed session or a subagent."""
    more = holder.get("additionalDirectories")
    return [holder.get("cwd"), *(more if isinstance(more, list) else ())]


def links(call: dict[str, Any], kind: str) -> Iterator[str]:
    """The ids of each `terminal`, or each `session`, in one update of a tool call."""
    ids = (item.get(f"{kind}Id") for item in content_of(call) if item.get("type") == kind)
    return (id for id in ids if isinstance(id, str))


def linked(session: Session, kind: str) -> Iterator[tuple[At, str]]:
    """The same, in all of a session's tool calls."""
    updates = (entry for tool in session.every_tool for entry in tool.updates if "content" in entry[1])
    return ((at, id) for at, update in updates for id in links(update, kind))


def has_relative_path(call: dict[str, Any]) -> bool:
    """Among the locations and diffs in one update of a tool call."""
    diffs = [item for item in content_of(call) if item.get("type") == "diff"]
    changes = [change for diff in diffs for change in tables(diff.get("changes"))]
    paths = (dig(place, "path") for place in (*tables(call.get("locations")), *diffs, *changes))
    return any_relative(*paths, *(change.get("oldPath") for change in changes))
