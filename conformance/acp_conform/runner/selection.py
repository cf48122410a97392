"""`--quick` and `--last-failed`, which narrow the chosen scenarios.

Every run remembers which scenarios failed, as one empty file each under the working directory. Runs that
share the folder, such as shards, so need no lock, and a run changes nothing about a scenario that it did not play.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from .. import files, scenario
from ..config import Settings
from ..errors import ConformError
from ..profiles import Profile
from ..results.model import ScenarioResult
from ..scenario import Scenario
from ..trace import Side
from . import traces

QUICK_FILE = scenario.FOLDER / "quick.toml"
LAST_FAILED_FOLDER = Path(".acp-conform-last-failed")


def quick(chosen: Sequence[Scenario], side: Side) -> list[Scenario]:
    names = files.load_toml(QUICK_FILE)[side]
    if found := [each for each in chosen if each.name in names]:
        return found
    raise ConformError(f"--quick plays none of the chosen scenarios; it has {', '.join(names)}")


def keeps_run_from_passing(result: ScenarioResult) -> bool:
    """Whether it has a failure or an inconclusive check that the baseline, once applied, does not excuse."""
    return result.has_failure or result.has_new("inconclusive")


class LastFailed:
    """The scenarios that kept their last run from passing, for one subject and protocol version."""

    def __init__(self, settings: Settings, profile: Profile) -> None:
        self._subject = traces.subject_digest(profile)
        self._protocol = settings.protocol

    def among(self, chosen: Sequence[Scenario]) -> list[Scenario]:
        return [each for each in chosen if os.path.exists(self._marker(each.name))]

    def remember(self, results: Iterable[ScenarioResult]) -> None:
        """Raises `OSError` if the folder cannot be written."""
        for result in results:
            if keeps_run_from_passing(result):
                LAST_FAILED_FOLDER.mkdir(exist_ok=True)
                (LAST_FAILED_FOLDER / ".gitignore").write_text("*\n", encoding="utf-8")
                self._marker(result.name).touch()
            else:
                self._marker(result.name).unlink(missing_ok=True)

    def _marker(self, name: str) -> Path:
        return LAST_FAILED_FOLDER / f"{self._subject}-{traces.stem(name, self._protocol)}"
