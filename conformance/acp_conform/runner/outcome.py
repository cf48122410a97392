"""Turns a finished case into its result, and saves its trace if someone will want to read it."""

import json
import sys

from ..drivers.recorder import Recorder
from ..drivers.secrets import masker_for
from ..drivers.target import AnyTarget
from ..history.behaviour import EDITION, behaviour
from ..history.stand_ins import StandIns
from ..results import timeline
from ..results.model import ScenarioResult, result_of
from ..scenario import Scenario
from . import traces
from .snapshots import Snapshots


def conclude(recorder: Recorder, scenario: Scenario, target: AnyTarget, repeat: int = 0) -> ScenarioResult:
    settings = target.settings
    mask = masker_for(settings, target.environ, target.profile, target.cwd)
    result = result_of(recorder.history, settings.policy)
    result.since = scenario.since
    timeline.illustrate(
        result,
        recorder.history,
        lambda wanted: ((line, json.loads(recorder.lines[line - 1])) for line in sorted(wanted)),
        mask,
    )
    if scenario.digest and not (scenario.racy or settings.live):
        folders = [str(target.cwd), target.environ.get("HOME", ""), sys.prefix]
        stand_ins = StandIns(recorder.history, folders, settings.snapshot_mask, mask.knowing(recorder.history).value)
        result.behaviour, result.script = behaviour(recorder.history, stand_ins), f"{EDITION}-{scenario.digest}"
    if settings.snapshots and not settings.update_snapshots:
        result.changes = Snapshots(target.cwd / settings.snapshots, settings).differences(result)
    stem = traces.stem(scenario.name, settings.protocol)
    subject = traces.subject_digest(target.profile)
    stamp = traces.Stamp(subject, target.pid, target.began, scenario.since, target.warm_up_worked)
    folder = target.cwd / settings.traces
    traces.remove_outdated(folder, stem, stamp)
    wanted = settings.all_traces or result.has_changed or any(check.is_finding for check in result.checks)
    if wanted and (lines := traces.masked_trace(recorder.lines, recorder.history, mask)):
        result.runs[0].trace = str(settings.traces / traces.save(folder, stem, repeat, stamp, lines))
    return result
