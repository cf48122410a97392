"""From settings to a subject that is known to start: the step that `run`, `explore` and `init` share."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from concurrent import futures
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import profiles
from ..config import Settings
from ..drivers.secrets import masker_for
from ..drivers.target import AnyTarget, Target, WarmUp
from ..errors import ConformError, describe
from ..profiles import Profile
from ..report import console
from ..results import working_turn
from ..results.model import Run, SubjectInfo
from . import options

SLOW_START = 15.0
"""After this many seconds the user hears why nothing has happened yet."""
_STOPPED = "Nothing was played: the warm-up did not reach the scripted provider, so a real model might have been used."
_LAUNCHERS = ("bun", "bunx", "deno", "env", "java", "node", "npx", "python", "ruby", "sh", "bash", "uvx")


@dataclass(frozen=True)
class ReadySubject:
    target: AnyTarget
    """With the warm-up's facts, and a scratch folder that lasts as long as this does."""
    warm_up: WarmUp[Any]
    notices: tuple[str, ...]
    """What the user has been told on the way."""


def require_posix() -> None:
    if sys.platform == "win32":
        raise ConformError("this command needs Linux or macOS; on Windows, use WSL. `mock`, `record` and `check` work.")


def subject_info(profile: Profile) -> SubjectInfo:
    """The subject of the current command, as far as it is known before it starts."""
    words = [Path(word).name for word in profile.command if not word.startswith("-")]
    programs = [word for word in words if word.rstrip("0123456789.") not in _LAUNCHERS and "=" not in word]
    label = profile.name or next(iter(programs + words), profile.side)
    return SubjectInfo(profile.side, label, arguments=options.repeat_arguments(options.given()))


def carry_out(run: Run, settings: Settings, profile: Profile, play: Callable[[ReadySubject], None]) -> None:
    """Start the subject, and let `play` add its results. The run is told of the warm-up, and of what cuts it short."""
    try:
        with open_session(settings, profile) as ready:
            run.subject.name, run.subject.version = ready.warm_up.name, ready.warm_up.version
            run.network, run.refused_hosts = ready.target.network.kind, ready.target.network.refused
            run.notices += ready.notices
            if ready.warm_up.dead_end:
                console.note(run, ready.warm_up.dead_end)
                run.provider_unreached, run.no_working_turn = True, _STOPPED
            else:
                play(ready)
    except KeyboardInterrupt:
        run.complete = False
    except Exception as error:
        run.error = describe(error)


def note_what_worked(run: Run, ready: ReadySubject) -> None:
    """Once the run has its results, say whether they can support exit 0 and a baseline."""
    if not ready.target.warm_up_worked and not any(result.turn_worked for result in run.results):
        run.no_working_turn = working_turn.OF_A_RUN[ready.target.profile.side]


@contextlib.contextmanager
def open_session(settings: Settings, profile: Profile) -> Iterator[ReadySubject]:
    """Close the network, and start the subject once. Call it before any thread starts.

    Inside, SIGTERM and SIGHUP raise `KeyboardInterrupt` too. Leaving ends every process and removes the scratch folder.
    """
    require_posix()
    from ..runner import network
    from ..runner.cleanup import cleaning_up
    from ..runner.worker import driver_for, event_loop

    console.keep_secret(masker_for(settings, os.environ, profile))
    notices = []
    if profile.name is None and (known := profiles.recognize(profile.command)):
        notices.append(f"This looks like {known}, which needs its built-in profile: add --profile {known}")
        console.notice(notices[0])
    with network.closing(settings) as closed, cleaning_up() as scratch:
        target = Target(profile, settings, None, network=closed, scratch=scratch)
        with event_loop() as loop:
            starting = loop.start_task_soon(driver_for(profile.side).warm_up, target)
            if not futures.wait([starting], SLOW_START).done:
                console.notice(f"Still waiting for the {profile.side} to start and take a first prompt.{closed.advice}")
            warm_up = starting.result()
        for text in warm_up.notices:
            console.notice(text)
        yield ReadySubject(target.after(warm_up), warm_up, (*notices, *warm_up.notices))
