"""From a test's marks to a subject that is known to start."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from .. import config, profiles, scenario
from ..drivers.secrets import masker_for
from ..drivers.target import AnyTarget, Target
from ..errors import ConformError
from ..results.masking import Masker
from ..runner import network
from ..runner.worker import driver_for, event_loop

_WARMED = pytest.StashKey[dict[str, AnyTarget | ConformError]]()


@contextlib.contextmanager
def failing_plainly() -> Iterator[None]:
    """A user's mistake needs its message, and no traceback."""
    try:
        yield
    except ConformError as error:
        raise pytest.fail.Exception(f"acp-conform: {Masker().text(str(error))}", pytrace=False) from None


def _settings(options: Mapping[str, Any], root: Path) -> config.Settings:
    plain = {key.replace("_", "-"): _plain(value) for key, value in options.items()}
    given = config.parse(Path("pytest.mark.acp"), plain)
    path = root / config.CONFIG_FILE
    settings = config.load(given, path if path.exists() else None)
    # Paths are from pytest's root folder, wherever pytest was started.
    profile = settings.profile
    if profile and profile not in profiles.built_in() and (root / profile).is_file():
        profile = str(root / profile)
    baseline, snapshots = (path and root / path for path in (settings.baseline, settings.snapshots))
    return replace(settings, profile=profile, baseline=baseline, snapshots=snapshots)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def scenarios(options: Mapping[str, Any], root: Path) -> list[scenario.Scenario]:
    # In the root folder a file has the id that `run` gives it there, so one baseline serves both.
    with failing_plainly(), contextlib.chdir(root):
        settings = _settings(options, root)
        chosen = scenario.select(settings.scenario, profiles.for_run(settings).side, settings.protocol)
        return [replace(each, path=each.path and each.path.absolute()) for each in chosen]


def _warm_up(target: AnyTarget) -> AnyTarget:
    try:
        with event_loop(target.network.per_thread) as loop:
            found = loop.call(driver_for(target.profile.side).warm_up, target)
        if found.dead_end:
            raise ConformError(found.dead_end)
    except ConformError as error:  # it quotes the command, and what the subject printed
        mask = masker_for(target.settings, target.environ, target.profile, target.cwd)
        raise ConformError(mask.message(str(error))) from None
    return target.after(found)


def warmed_up(options: Mapping[str, Any], pytest_config: pytest.Config) -> AnyTarget:
    """Each process starts a subject once to learn about it, and remembers one that did not start."""
    known, key = pytest_config.stash.setdefault(_WARMED, {}), repr(sorted(options.items()))
    if key not in known:
        try:
            settings = _settings(options, root := pytest_config.rootpath)
            lifetime = contextlib.ExitStack()
            pytest_config.add_cleanup(lifetime.close)
            closed = lifetime.enter_context(network.closing(settings, whole_process=False))
            known[key] = _warm_up(Target(profiles.for_run(settings), settings, None, cwd=root, network=closed))
        except ConformError as error:
            known[key] = error
    with failing_plainly():
        if isinstance(found := known[key], ConformError):
            raise found
        return found
