"""`acp-conform explore`: looks for the faults that no scenario was written for."""

import contextlib
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import click

from .. import profiles
from ..report import console
from ..results.model import Run
from . import options, outputs
from .startup import ReadySubject, carry_out, note_what_worked, require_posix, subject_info

BUDGET = 120.0
OUT = Path("acp-conform-found")
LOG_INTERVAL = 10.0
"""How often progress is written where it cannot be redrawn, in seconds."""
_SEARCH = (
    options.number("--seed", 0, "Fixes the generated cases.  [default: random]"),
    options.seconds("--budget", BUDGET, "The time for everything, shrinking too."),
    options.number("--cases", 0, "End the search after N cases; 0 only sweeps."),
    options.path("--out", "Where each fault's scenario and trace are saved.", "DIR", OUT),
    options.number("-n --workers", 1, "Cases at a time.  [default: to suit]"),
)


@click.command(cls=options.SubjectCommand, params=[*options.SUBJECT, *_SEARCH, *options.VERDICT, *options.OUTPUT])
def explore(seed: int | None, budget: float, cases: int | None, out: Path, **_: object) -> int:
    """Search for faults that the scenarios miss, and save each as a small scenario.

    It puts a cancel and a failure at every boundary of a turn, and then plays generated sequences of turns.

    \b
      acp-conform explore ./my-agent
      acp-conform explore --seed 7 --budget 600 -- node dist/index.js --acp

    Exits 0 if it finds nothing new, 1 on a failure, 2 if it could not run, and 3 if something is inconclusive.
    """
    began = time.monotonic()
    require_posix()
    seed = random.randrange(1_000_000) if seed is None else seed
    settings = replace(options.load_settings(), scenario=("explore/*",), repeat=1, all_traces=False)
    profile = profiles.for_run(settings)
    outputs.check_outputs(settings, saves_traces=False)
    outputs.check_writable(out / "a scenario", "--out", out)
    outcome = Run(subject_info(profile))
    carry_out(outcome, settings, profile, lambda ready: _explore(ready, outcome, out, seed, began + budget, cases))
    outcome.seconds = round(time.monotonic() - began, 2)
    return outputs.finish(outcome, settings, profile)


def _explore(session: ReadySubject, outcome: Run, out: Path, seed: int, deadline: float, cases: int | None) -> None:
    """Add what is found to the run; if it is cut short, what was found so far."""
    from concurrent.futures import wait

    from ..explore import findings
    from ..explore.explorer import Explorer, Limits
    from ..runner.worker import event_loop

    seconds = deadline - time.monotonic()
    explorer: Explorer | None = None
    try:
        with _progress(seconds) as (tell, show), event_loop() as loop:
            limits, cpu = Limits(seed, seconds, cases), session.warm_up.cpu_seconds
            explorer = loop.call(Explorer, session.target, cpu, limits, tell)
            tell(f"exploring with --seed {seed}")
            running = loop.start_task_soon(explorer.run)
            while not wait([running], 0.25).done:
                show(loop.call(explorer.status))
            running.result()
    finally:
        if explorer:
            outcome.results = findings.results(explorer, out)
            note_what_worked(outcome, session)
            for text in findings.account(explorer):
                console.note(outcome, text)


@contextlib.contextmanager
def _progress(seconds: float) -> Iterator[tuple[Callable[[str], None], Callable[[str], None]]]:
    """Two ways to speak: of an event, which stays, and of the state, which a terminal redraws."""
    from rich.console import Console

    began = logged = time.monotonic()

    def clock() -> str:
        return f"[{time.monotonic() - began:3.0f}/{max(seconds, 0):.0f} s]"

    def tell(text: str) -> None:
        console.say(text, clock(), stream=sys.stderr)

    def log(text: str) -> None:
        nonlocal logged
        if time.monotonic() - logged >= LOG_INTERVAL:
            logged = time.monotonic()
            tell(text)

    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield tell, log
        return
    with Console(stderr=True, color_system=None, markup=False).status("", refresh_per_second=4) as line:
        yield tell, lambda text: line.update(f"{clock()} {text}")
