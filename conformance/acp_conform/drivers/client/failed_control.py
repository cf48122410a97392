"""Tells the author of a profile why a control went wrong, and saves its trace and its last screenshot."""

import base64

from ... import files
from ...history import History
from ...history.client.display import ESCAPES
from ...trace.folder import reserve
from ...trace.records import Output, ProcessExited, ProcessStarted, Screen, Skip
from ..recorder import Recorder
from ..secrets import masker_for
from ..target import AnyTarget

SCREEN_LINES, OUTPUT_LINES, WIDTH = 50, 10, 200


def fate_of(history: History) -> str:
    """How the client's last command ended, as the end of a sentence."""
    exits = [exit for exit in history.records(ProcessExited) if exit.sender == "client"]
    if exits and len(exits) == len(history.records(ProcessStarted)):
        return f": it exited with code {exits[-1].code}."
    if history.missed_waits("the profile") or history.missed_waits("prompt"):
        return ": it was still running when the wait ran out (--startup-timeout)."
    return "."


def explain(control: Recorder, target: AnyTarget) -> str:
    """Lines that name the entry that failed, quote the client, and say where the files are."""
    history, settings = control.history, target.settings
    mask = masker_for(settings, target.environ, target.profile, target.cwd).knowing(history)
    lines = [skip.reason for skip in history.records(Skip)]
    frame = next(reversed(history.records(Screen)), None)
    lines += _quoted("Its last screen:", (frame and frame.text) or "", SCREEN_LINES)
    lines += _quoted("It printed:", "".join(output.text or "" for output in history.records(Output)), OUTPUT_LINES)
    stem = f"control-{str(history.header.scenario).removeprefix('client/')}"
    trace = settings.traces / reserve(target.cwd / settings.traces, stem, replace=True, screenshot=True).name
    files.write_atomic(target.cwd / trace, mask.lines(control.lines))
    lines.append(f"Trace: {trace}")
    if frame and frame.png and not mask.finds(frame.text or ""):
        (target.cwd / trace.with_suffix(".png")).write_bytes(base64.b64decode(frame.png))
        lines.append(f"Screenshot: {trace.with_suffix('.png')}")
    return mask.message("".join(f"\n{line}" for line in lines))


def _quoted(heading: str, text: str, count: int) -> list[str]:
    lines = ESCAPES.sub("", text).strip().splitlines()[-count:]
    return [heading, *(f"  {line[:WIDTH]}" for line in lines)] if lines else []
