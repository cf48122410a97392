"""Lets later starts of an agent use the caches that its warm-up filled. They last for one run, in its scratch folder.

Node's compile cache is one folder for all starts: it holds only bytecode, and Node replaces its files atomically.

XDG_CACHE_HOME may hold anything, so no folder of it is shared. An entry is kept only if the agent filled it before its
first session, and afterwards added or changed no file in it; removing one, such as a lock at exit, is allowed. Such an
entry is complete and holds no session.
Each start gets folders of its own with hard links to those files, so what it adds, replaces or deletes stays with it.
"""

import contextlib
import os
import shutil
from pathlib import Path

from ..environment import Surroundings

_FOLDERS = (".cache", "Library/Caches")
"""Under HOME: XDG's cache folder, and that of macOS."""
Listing = dict[Path, dict[str, tuple[int, int]]]
"""For each entry of a cache folder: the size and the modification time of every file in it, by path."""


def node_cache(place: Surroundings) -> Path | None:
    return place.target.scratch and place.target.scratch / "node-compile-cache"


def list_entries(place: Surroundings) -> Listing:
    return {entry: _stamps(entry) for folder in _FOLDERS for entry in (place.home / folder).glob("*/")}


def _stamps(entry: Path) -> dict[str, tuple[int, int]]:
    stamps = {}
    for folder, _, names in os.walk(entry):
        for path in (os.path.join(folder, name) for name in names):
            with contextlib.suppress(FileNotFoundError):  # the agent is running
                status = os.lstat(path)
                stamps[path] = (status.st_size, status.st_mtime_ns)
    return stamps


def keep(place: Surroundings, before_session: Listing) -> None:
    """Move the entries that are as they were out of the warm-up's HOME. The agent must have ended."""
    if place.target.scratch is None:
        return
    for entry, stamps in list_entries(place).items():
        if stamps and stamps.items() <= before_session.get(entry, {}).items() and entry.resolve() == entry:
            kept = place.target.scratch / "cache" / entry.relative_to(place.home)
            kept.parent.mkdir(parents=True, exist_ok=True)
            entry.rename(kept)


def restore(place: Surroundings) -> None:
    """Link what was kept into a new HOME. A file that the profile wrote there stays."""
    if place.target.scratch and (kept := place.target.scratch / "cache").is_dir():
        shutil.copytree(kept, place.home, symlinks=True, copy_function=_link, dirs_exist_ok=True)


def _link(source: str, destination: str) -> None:
    if not os.path.lexists(destination):
        os.link(source, destination)
