"""The tools that change a file. Each gives the diff for its tool call."""

import difflib
import os
from pathlib import Path

from . import workspace
from .faults import fault, trait
from .peer import Json
from .session import Session


async def write(session: Session, path: str, text: str) -> Json:
    file = Path(session.cwd, path)
    before = file.read_bytes().decode(errors="replace") if file.is_file() else None
    await workspace.write(session, path, text)
    return _diff(session, path, before, text)


async def edit(session: Session, path: str, old: str, new: str) -> Json:
    before = await workspace.read(session, path)
    if before.count(old) != 1:
        raise ValueError(f"old_string occurs {before.count(old)} times in {path}, not once")
    after = before.replace(old, new)
    if not fault("edit-not-saved"):
        await workspace.write(session, path, after)
    if trait("fragment-diffs") and session.peer.version == 1:
        return _diff(session, path, old, new)
    return _diff(session, path, after if fault("diff-after-edit") else before, after)


def _diff(session: Session, path: str, before: str | None, after: str) -> Json:
    path = os.path.join(session.cwd, path)
    if before is not None and fault("swapped-diff"):
        before, after = after, before
    if session.peer.version == 1:
        return {"type": "diff", "path": path, "oldText": before, "newText": after}
    change = {"operation": "add" if before is None else "modify", "path": path}
    return {"type": "diff", "changes": [change], "patch": {"format": "git_patch", "text": _patch(path, before, after)}}


def _patch(path: str, before: str | None, after: str) -> str:
    """Git's format, with the absolute and unprefixed paths that ACP asks for."""
    header = f"diff --git {path} {path}\n" + ("new file mode 100644\n" if before is None else "")
    source = "/dev/null" if before is None else path
    lines = difflib.unified_diff((before or "").splitlines(True), after.splitlines(True), source, path)
    return header + "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
