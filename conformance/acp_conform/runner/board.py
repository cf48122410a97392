"""What the workers of a `--reuse-process` run tell each other. Each fact is a file, so no lock is needed."""

import hashlib
import pickle
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..results.model import Check


class Doubt(NamedTuple):
    """The findings of one job that only a reused process has drawn so far."""

    job: int
    checks: list[Check]


class Board:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def claim(self, name: str) -> bool:
        """True for the first worker to ask, and for no other."""
        try:
            (self._folder / name).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def confirm(self, checks: Iterable[Check]) -> None:
        """Note what a fresh process has drawn. Only a warning is then believed of a reused one."""
        for check in checks:
            if check.verdict == "warn":
                self.claim(f"confirmed-{_key(check)}")

    def is_confirmed(self, check: Check) -> bool:
        return check.verdict == "warn" and (self._folder / f"confirmed-{_key(check)}").exists()

    def is_settled(self, doubt: Doubt) -> bool:
        return all(map(self.is_confirmed, doubt.checks))

    def post(self, doubt: Doubt) -> None:
        """Ask for a job to be played in a fresh process, unless the jobs already asked for may settle it."""
        if [check for check in doubt.checks if self.claim(f"doubted-{_key(check)}")]:
            draft = self._folder / f"draft-{doubt.job}"
            draft.write_bytes(pickle.dumps(doubt))
            draft.rename(self._folder / f"posted-{time.time_ns()}-{doubt.job}")

    def take(self) -> Doubt | None:
        """The oldest posted doubt that still needs a fresh process."""
        posted: Iterable[Doubt] = (pickle.loads(path.read_bytes()) for path in sorted(self._folder.glob("posted-*")))
        return next((doubt for doubt in posted if not self.is_settled(doubt) and self.adopt(doubt)), None)

    def adopt(self, doubt: Doubt) -> bool:
        """Whether this worker is the one to report the job."""
        return self.claim(f"adopted-{doubt.job}")


def _key(check: Check) -> str:
    return hashlib.sha256(f"{check.rule} {check.message}".encode(errors="replace")).hexdigest()
