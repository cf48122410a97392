"""`acp-conform check`: judges saved traces."""

import contextlib
import gc
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from ..config import Settings
from ..errors import ConformError
from ..history import History, fold
from ..report import console
from ..results import timeline
from ..results.masking import Masker
from ..results.model import Run, ScenarioResult, SubjectInfo, merge_repeats, result_of
from ..trace import io as trace_io
from ..trace.records import Header
from . import options, outputs


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="TRACE...", type=click.Path(path_type=Path, readable=False))
@options.verdict_options
@options.output_options
@options.config_option
def check(paths: tuple[Path, ...], **_: object) -> int:
    """Judge saved traces, or folders of them.

    A trace that `run` saved gives that run's verdicts. Of a recording, both sides are judged.
    """
    began = time.monotonic()
    settings = options.load_settings()
    paths = tuple(dict.fromkeys(file for path in paths for file in _traces_at(path)))
    outputs.check_outputs(settings, paths, saves_traces=False)
    run = Run(SubjectInfo(None, paths[0].name if len(paths) == 1 else "traces"))

    def notice(text: str) -> None:
        run.notices.append(text)
        console.notice(text)

    repeats: dict[object, list[ScenarioResult]] = {}
    for path in paths:
        with _no_collection():
            result = judge_file(path, settings, notice)
        repeats.setdefault((result.name, result.protocol), []).append(result)
    run.results = [merge_repeats(results) for results in repeats.values()]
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


def _traces_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := sorted(path.glob("*.jsonl")):
        return found
    raise ConformError(f"{path}: this folder holds no .jsonl trace")


def judge_file(path: Path, settings: Settings, notice: Callable[[str], None]) -> ScenarioResult:
    with trace_io.rereadable(path) as source:
        history = fold(trace_io.read(source, notice, path))
        _require_content(path, history)
        result = result_of(history, settings.policy, path.as_posix())
        mask = Masker.of(settings.env, os.environ)
        timeline.illustrate(result, history, lambda wanted: trace_io.pick(source, wanted), mask)
    result.runs[0].trace = str(path)
    return result


def _require_content(path: Path, history: History) -> None:
    if not (history.first(Header) or history.flaws or any(each.spoke for each in history.connections.values())):
        raise ConformError(f"{path}: holds no messages, so there is nothing to judge")
