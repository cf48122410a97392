"""Where scratch folders are made, and what a subject may leave outside them."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

SHORT_FOLDER = Path("/tmp")
MAX_SCRATCH_PATH = 32
"""A Unix socket's path has at most 103 bytes on macOS, and programs such as tsx and tmux make theirs under it."""
STRAYS = "strays"
"""In a subject's scratch folder: an empty file for each that a scripted call may make in the start folder."""


def parent_folder() -> Path:
    """TMPDIR, unless its path would need quoting: `{agent}` and the like go into command lines, JSON and patterns."""
    chosen = Path(tempfile.gettempdir()).resolve()
    is_plain = re.fullmatch(r"[A-Za-z0-9_./-]+", str(chosen))
    return chosen if is_plain or not os.access(SHORT_FOLDER, os.W_OK) else SHORT_FOLDER.resolve()


@contextlib.contextmanager
def short_link(folder: Path) -> Iterator[None]:
    """Link to a scratch folder from /tmp, if its own path is long. Its files stay where the user's TMPDIR says.

    Beside the link is a real folder for sockets, because tmux resolves links.
    """
    link = SHORT_FOLDER / folder.name
    if len(os.fsencode(folder)) > MAX_SCRATCH_PATH:
        with contextlib.suppress(OSError):  # with no /tmp to write in, the long path has to do
            sockets_beside(link).mkdir(0o700)
            link.symlink_to(folder)
    try:
        yield
    finally:
        if link_to(folder):
            link.unlink(missing_ok=True)
            shutil.rmtree(sockets_beside(link), ignore_errors=True)


def link_to(folder: Path) -> Path | None:
    link = SHORT_FOLDER / folder.name
    return link if link.is_symlink() and link.readlink() == folder else None


def sockets_beside(link: Path) -> Path:
    return link.with_suffix(".run")


def remove_strays(notes: Iterable[Path], start_folder: Path) -> None:
    """Each name is a new marker, so no file of the user's has it. A backup or a temporary file holds it too."""
    for note in notes:
        for stray in start_folder.glob(f"*{note.name}*"):
            with contextlib.suppress(OSError):
                stray.unlink()
