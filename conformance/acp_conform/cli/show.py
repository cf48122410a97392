"""`acp-conform show`: prints a trace as a timeline, one place of it in full, or its model requests."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import click

from .. import config
from ..drivers.secrets import masker_for
from ..errors import ConformError
from ..history import History, fold
from ..history.behaviour import behaviour
from ..history.stand_ins import StandIns
from ..report import console
from ..report.text import one_line
from ..results import timeline
from ..results.crash import shortened
from ..results.masking import Masker
from ..results.model import Check, Event, by_offending_line, result_of
from ..results.snapshot import as_yaml
from ..trace import Line, logs
from ..trace import io as trace_io
from ..trace.records import ModelAsked

CONTEXT = 5
_INDENT = " " * 26


@click.command(short_help="Print a trace or a log as a timeline.")
@click.argument("place", metavar="TRACE[:LINE]")
@click.option("--requests", "of_model", is_flag=True, help="Show what the model was sent, and what it answered.")
@click.option("--transcript", is_flag=True, help="Show what a user saw, as snapshots and `expect` have it.")
def show(place: str, of_model: bool, transcript: bool) -> int:
    """Print the conversation in TRACE, which may also be any log that holds the JSON-RPC messages.

    \b
      acp-conform show acp-conform-traces/agent-turn-tool.jsonl
      acp-conform show acp-conform-traces/agent-turn-tool.jsonl:53
      acp-conform show --requests acp-conform-traces/agent-turn-tool.jsonl
    """
    match = None if os.path.exists(place) else re.fullmatch(r"(.+):([0-9]{1,15})", place)
    path, line = (Path(match[1]), int(match[2])) if match else (Path(place), None)
    if of_model and line is not None:
        raise click.UsageError("--requests does not go with :LINE, which by itself shows a request whole")
    if transcript and (of_model or line is not None):
        raise click.UsageError("--transcript goes with neither --requests nor :LINE")
    settings = config.load({})
    with logs.as_trace(path, console.notice) as source:
        history = fold(trace_io.read(source, console.notice, path))
        if not history.last.line:
            raise ConformError(f"{path}: holds no messages")
        mask = masker_for(settings, os.environ).knowing(history)
        if transcript:
            console.say(as_yaml(behaviour(history, StandIns(history, without_secrets=mask.value), steady=False)))
            return 0
        told = timeline.told(history, trace_io.read(source, lambda _: None, path), mask)
        if of_model:
            _show_requests(path, history, told, mask)
            return 0
        if line is not None:
            near = [(event, record) for event, record in told if abs(event.line - line) <= CONTEXT]
            if not any(event.line == line for event, _ in near):
                raise ConformError(f"{path}: has no record on line {line}; its last is on line {history.last.line}")
            told = iter(near)
        broken = by_offending_line(result_of(history, settings.policy).checks)
        for event, record in told:
            _show_event(event, record, broken.get(event.line, []), mask)
            if event.line == line:
                _show_whole(history, event.line, record, mask)
    return 0


def _show_event(event: Event, record: Line, broken: list[Check], mask: Masker) -> None:
    """Stderr and an offending line are never cut."""
    is_stderr = record.get("kind") == "stderr"
    text = event.text if is_stderr or broken else shortened(event.text, timeline.MAX_TEXT)
    time = f"{event.t:.3f}" if "t" in record else ""
    text = text.replace("\n", f"\n{_INDENT}") if is_stderr else one_line(text)
    console.say(f"{event.line:>5} {time:>8}  {event.lane:<8}  {text}")
    for check in broken:
        label = f"{_INDENT}^ {check.verdict.upper()}"
        console.say(one_line(mask.message(f"{check.label}: {check.message}")), label, check.verdict)


def _show_whole(history: History, line: int, record: Line, mask: Masker) -> None:
    sent = next((asked.sent for asked in history.records(ModelAsked) if asked.at.line == line), None)
    text = json.dumps(record.get("message", record), indent=2, ensure_ascii=False)
    if sent:
        text = timeline.request_words(sent, mask)
    elif record.get("kind") in ("screen", "output") and isinstance(record.get("text"), str):
        text = record["text"]
    console.say(f"\n{_indented(text)}\n")


def _show_requests(path: Path, history: History, told: Iterator[tuple[Event, Line]], mask: Masker) -> None:
    if not history.first(ModelAsked):
        raise ConformError(f"{path}: holds no model request; only a scenario that an agent played has them")
    sent = dict(timeline.request_additions(history, mask))
    for event, record in told:
        if event.lane != "provider":
            continue
        if record.get("event") == "request":
            console.say()
            label = one_line(f"Request {record.get('request')}")
            console.say(f"(line {event.line}, at {event.t:.3f} s)", label, "bold")
            console.say(_indented(sent.get(event.line, "This trace does not keep what the model was sent.")))
        else:
            whole = record.get("text") if record.get("event") in ("text", "thought") else None
            words = f"sends the {record['event']} {json.dumps(whole, ensure_ascii=False)}" if whole else event.text
            if arguments := record.get("arguments"):
                words += f": {json.dumps(arguments, ensure_ascii=False)}"
            console.say(f"  -> {one_line(words)}")


def _indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.split("\n"))
