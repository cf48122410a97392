"""Turns a finished case into its result, and saves its trace if someone will want to read it."""

import json
import re
import zlib

from .. import files
from ..drivers.recorder import Recorder
from ..drivers.target import AnyTarget
from ..results import timeline
from ..results.masking import Masker
from ..results.model import ScenarioResult, result_of
from ..scenario import Scenario


def conclude(recorder: Recorder, scenario: Scenario, target: AnyTarget, repeat: int = 0) -> ScenarioResult:
    settings = target.settings
    mask = Masker.of(settings.env, target.environ, target.profile.command)
    result = result_of(recorder.history, settings.policy)
    result.since = scenario.since
    timeline.illustrate(
        result,
        recorder.history,
        lambda wanted: ((line, json.loads(recorder.lines[line - 1])) for line in sorted(wanted)),
        mask,
    )
    if settings.all_traces or any(check.is_finding for check in result.checks):
        path = settings.traces / _file_name(scenario, settings.protocol, repeat)
        files.write_atomic(target.cwd / path, map(mask.line, recorder.lines))
        result.runs[0].trace = str(path)
    return result


def _file_name(scenario: Scenario, protocol: int, repeat: int) -> str:
    stem = re.sub(r"[^\w.-]+", "-", scenario.name).strip("-.")[-120:]
    if not re.fullmatch(r"(agent|client)(/[a-z0-9-]+)+(\[[a-z0-9-]+\])?", scenario.name):
        stem += f"-{zlib.crc32(ascii(scenario.name).encode()):08x}"  # two of a user's paths may flatten to one name
    return f"{stem}{f'.v{protocol}' if protocol > 1 else ''}{f'.{repeat + 1}' if repeat else ''}.jsonl"
