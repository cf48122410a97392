"""`acp-conform check`: judges saved traces."""

import contextlib
import gc
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
from more_itertools import map_reduce

from .. import files
from ..config import Settings
from ..drivers.secrets import masker_for
from ..errors import ConformError
from ..history import History, fold
from ..report import console
from ..report.text import some
from ..results import timeline
from ..results.model import Run, ScenarioResult, SubjectInfo, merge_repeats, result_of
from ..results.working_turn import why_none_worked
from ..rules import RULES
from ..runner import traces
from ..trace import Side, logs
from ..trace import io as trace_io
from ..trace.records import Header, MockNote, TraceEnd
from . import options, outputs
from .options import CONFIG, OUTPUT, VERDICT

_SIDE = click.Option(
    ["--side"],
    type=click.Choice(["agent", "client"]),
    help="Whom to judge in a recording.  [default: the client of a mock, or else both]",
)


@click.command(short_help="Judge saved traces, or logs.", params=[_SIDE, *VERDICT, *OUTPUT, CONFIG])
@click.argument("paths", nargs=-1, required=True, metavar="TRACE...", type=options.PATH)
def check(paths: tuple[Path, ...], side: Side | None, **_: object) -> int:
    """Judge saved traces, or folders of them, or any log that holds the JSON-RPC messages.

    A trace that `run` saved gives that run's verdicts. Of a recording, both sides are judged, and it
    cannot exit 0 unless it holds a turn that worked.
    """
    began = time.monotonic()
    settings = options.load_settings()
    paths = tuple(dict.fromkeys(options.files_in(paths, "*.jsonl", ".jsonl trace")))
    outputs.check_outputs(settings, paths, saves_traces=False)
    run = Run(SubjectInfo(None, paths[0].name if len(paths) == 1 else "traces"))
    judged = [judge_file(path, settings, partial(console.note, run), side) for path in paths]
    repeats = map_reduce((each.result for each in judged), lambda result: (result.name, result.protocol))
    run.results = [merge_repeats(results) for results in repeats.values()]
    run.provider_unreached = any(each.provider_unreached for each in judged)
    worked = any(result.turn_worked for result in run.results)  # as in `run`, one scenario's turn serves the others
    if lacks := [each.lack for each in judged if each.lack and not (worked and each.of_a_run)]:
        run.no_working_turn = f"No turn was seen to work: {some(lacks, 3)}."
    run.seconds = round(time.monotonic() - began, 2)
    return outputs.finish(run, settings)


@contextlib.contextmanager
def _no_collection() -> Iterator[None]:
    """A history only grows, so looking through it for garbage would take time and find none."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Judged(NamedTuple):
    """A trace's verdicts, and what it shows beside them."""

    result: ScenarioResult
    lack: str | None
    """Why it cannot support exit 0."""
    of_a_run: bool
    provider_unreached: bool


@_no_collection()
def judge_file(path: Path, settings: Settings, notice: Callable[[str], None], side: Side | None = None) -> Judged:
    with logs.as_trace(path, notice) as source:
        history = fold(trace_io.read(source, notice, path))
        _require_content(path, history)
        header = history.header
        if header.scenario and side and header.side not in (None, side):
            raise ConformError(f"{path}: a scenario's trace judges its {header.side}, so --side {side} cannot apply")
        result = result_of(history, settings.policy, path.as_posix(), side)
        mask = masker_for(settings, os.environ)
        timeline.illustrate(result, history, lambda wanted: trace_io.pick(source, wanted), mask)
        stamp = traces.stamp_of(source)
    result.runs[0].trace, result.since = str(path), stamp.since if stamp else 1
    of_a_run = bool(header.scenario and history.first(TraceEnd))
    if of_a_run:
        proven = result.turn_worked or stamp is None or stamp.warm_up_worked
    else:  # the specification lets any turn end in an error
        proven = result.turn_worked or (settings.spec_only and any(turn.end for turn in history.turns))
    if not header.scenario:
        _list_left_out(history, result, notice)
    lack = None if proven else f"{path} {why_none_worked(history)}"
    return Judged(result, lack, of_a_run, history.observes.model == "unreached")


def _list_left_out(history: History, result: ScenarioResult, notice: Callable[[str], None]) -> None:
    """Name what a mock's script was written to exercise, and its recording cannot show."""
    planned = {str(note.id) for note in history.records(MockNote) if note.event == "will-exercise"}
    for id in sorted(planned - RULES.keys()):
        notice(f"The mock's script exercises {id}, but there is no such rule{files.suggestion(id, RULES)}")
    for check in result.checks:
        if check.rule in planned and check.verdict == "not_applicable":
            notice(f"{check.rule} was not exercised. {check.message}")


def _require_content(path: Path, history: History) -> None:
    if not (history.first(Header) or history.flaws or any(each.spoke for each in history.connections.values())):
        lack = "no message that can be judged" if history.last.line else "no messages, so there is nothing to judge"
        raise ConformError(f"{path}: holds {lack}")
