"""The folder of behaviour snapshots: a YAML file for each scenario, and one for what they have in common."""

import os
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from .. import files
from ..config import Settings
from ..declared import OBJECT, TEXT
from ..errors import ConformError
from ..results import snapshot
from ..results.model import CATALOGUE, Run, ScenarioResult
from ..results.scenario_patterns import BUILT_IN
from ..results.snapshot import Difference
from ..scenario import built_in_names
from .traces import stem

FORMAT = 1
HEADING = "# A behaviour snapshot of acp-conform. `--update-snapshots` rewrites it, and keeps each <varies> in it.\n"
_SCHEMA = files.table(
    ["behaviour"], format={}, scenario=TEXT, script=TEXT, catalogue={"type": "integer"}, behaviour=OBJECT
)


class Snapshots:
    """Those of one protocol version."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self._settings = folder, settings
        self._common_path = folder / ("common.yaml" if settings.protocol == 1 else f"common.v{settings.protocol}.yaml")
        self._common = self._read(self._common_path) if self._common_path.exists() else {"behaviour": {}}

    def begin(self) -> None:
        """Make an empty set. Until it is first updated, a run names what it could not compare and does not fail."""
        if not self._common_path.exists():
            empty = {"format": FORMAT, "catalogue": 0, "behaviour": {}}
            files.write_atomic(self._common_path, HEADING + snapshot.as_yaml(empty))

    def check(self, scenarios: list[str]) -> None:
        """Refuse, before any time is spent, a file that is damaged or is somebody else's."""
        if not self._settings.update_snapshots and not self._common_path.exists():
            raise ConformError(f"{self.folder}: there are no snapshots yet; add --update-snapshots to record them")
        for path in {*map(self._path, scenarios), *self._own_files()}:
            if path.exists() and (self._settings.update_snapshots or not _is_snapshot(path)):
                self._read(path)

    def differences(self, result: ScenarioResult) -> list[Difference]:
        if result.behaviour is None:
            return []
        if not (path := self._path(result.name)).exists():
            is_later = result.since > self._common.get("catalogue", CATALOGUE)
            unrecorded = Difference("", "snapshot", "unrecorded", standing="later" if is_later else "changed")
            return [unrecorded] if result.behaviour else []
        saved = self._read(path)
        expected = snapshot.with_common(self._common["behaviour"], saved["behaviour"])
        found = [each for each in snapshot.differences(expected, result.behaviour) if not self._is_ignored(each)]
        if result.played_otherwise_than(saved.get("script", "")):
            return [replace(each, standing="later") for each in found]
        return found

    def update(self, run: Run) -> tuple[list[Path], list[Path]]:
        """Record what the run played, and drop the scenarios that are gone. Gives the files written and removed."""
        saved = {path: self._read(path) for path in self._own_files()}
        kept = {
            path: data | {"behaviour": snapshot.with_common(self._common["behaviour"], data["behaviour"])}
            for path, data in saved.items()
            if self._exists(data.get("scenario", ""))
        }
        for result in run.results:
            path = self._path(result.name)
            old = kept.pop(path, {})
            if result.behaviour:
                masked = snapshot.with_masks_of(old.get("behaviour"), result.behaviour)
                kept[path] = {"format": FORMAT, "scenario": result.name, "script": result.script, "behaviour": masked}
        paths = sorted(kept)
        snapshot.mask_rare_outcomes(behaviours := [kept[path]["behaviour"] for path in paths])
        common, own = snapshot.without_common(behaviours)
        wanted = {path: kept[path] | {"behaviour": behaviour} for path, behaviour in zip(paths, own, strict=True)}
        # After part of the catalogue, the newer scenarios in the rest of it must go on not counting.
        version = self._common.get("catalogue", CATALOGUE) if run.is_partial else CATALOGUE
        wanted[self._common_path] = {"format": FORMAT, "catalogue": version, "behaviour": common}
        before = saved | {self._common_path: self._common}
        written = [path for path, data in wanted.items() if data != before.get(path)]
        for path in written:
            files.write_atomic(path, HEADING + snapshot.as_yaml(wanted[path]))
        for path in (removed := sorted(saved.keys() - wanted.keys())):
            path.unlink()
        return written, removed

    def _path(self, scenario: str) -> Path:
        return self.folder / f"{stem(scenario, self._settings.protocol)}.yaml"

    def _own_files(self) -> list[Path]:
        found = (
            path for path in sorted(self.folder.glob("*.yaml")) if path != self._common_path and _is_snapshot(path)
        )
        return [path for path in found if path.stem.endswith(".v2") == (self._settings.protocol == 2)]

    def _read(self, path: Path) -> dict[str, Any]:
        if not _is_snapshot(path):
            raise ConformError(f"{path} is not a snapshot of acp-conform; give --snapshots a folder of its own")
        data: dict[str, Any] = files.load_yaml(path)
        files.check_format(path, data, FORMAT)
        files.validate(path, data, _SCHEMA)
        return data

    def _exists(self, scenario: str) -> bool:
        if BUILT_IN.fullmatch(scenario):
            return scenario in built_in_names(scenario.partition("/")[0], self._settings.protocol)
        return os.path.exists(scenario.rpartition("[")[0] if scenario.endswith("]") else scenario)

    def _is_ignored(self, difference: Difference) -> bool:
        """A pattern also covers all that is inside what it names."""
        patterns = self._settings.snapshot_ignore
        return any(fnmatchcase(difference.label, each + inside) for each in patterns for inside in ("", " > *"))


def _is_snapshot(path: Path) -> bool:
    return path.is_file() and b"snapshot of acp-conform" in path.read_bytes()[:200].replace(b"\0", b"")
