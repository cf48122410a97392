"""`acp-conform run`: plays the scenarios on a subject and judges it."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from .. import config, profiles, scenario
from ..drivers.scratch import parent_folder
from ..report import console
from ..report.text import count, some
from ..results.model import Run, ScenarioResult, merge_repeats
from ..runner import selection, traces
from ..runner.plan import Job, make_plan, shard_of
from ..runner.snapshots import Snapshots
from ..scenario.agent_steps import Advertised
from . import options, outputs
from .options import OUTPUT, SELECTION, SNAPSHOT, SUBJECT, VERDICT
from .startup import ReadySubject, carry_out, note_what_worked, require_posix, subject_info


@click.command(cls=options.SubjectCommand, params=[*SUBJECT, *SELECTION, *VERDICT, *SNAPSHOT, *OUTPUT])
def run(**_: object) -> int:
    """Play scenarios on an agent or a client, and judge it.

    \b
      acp-conform run ./my-agent
      acp-conform run --scenario 'agent/cancel/*' -- node dist/index.js --acp
      acp-conform run --client -- my-client --agent {agent} {prompt}

    Exits 0 if all is well, 1 on a failure or a change from the snapshots, 2 if it could not run, and 3 if
    something is inconclusive or no turn was seen to work.
    """
    began = time.monotonic()
    require_posix()
    settings = options.load_settings()
    profile = profiles.for_run(settings)
    shard = config.parse_shard(settings.shard) if settings.shard is not None else None
    scenarios = scenario.select(settings.scenario, profile.side, settings.protocol)
    outputs.check_outputs(settings, tuple({each.path for each in scenarios if each.path}))
    outcome = Run(subject_info(profile), shard=shard)
    if settings.snapshots and not settings.live:
        if settings.update_snapshots:
            outputs.check_writable(settings.snapshots / "a snapshot", "--snapshots", settings.snapshots)
        Snapshots(settings.snapshots, settings).check([each.name for each in scenarios])
        outcome.snapshots = str(settings.snapshots)
    if settings.update_snapshots:  # what differs between two recordings is masked
        settings = replace(settings, repeat=max(2, settings.repeat))
    last_failed = selection.LastFailed(settings, profile)
    if settings.quick:
        scenarios = selection.quick(scenarios, profile.side)
        settings = _narrowed(settings, scenarios)
    scenarios = shard_of(scenarios, shard)
    if settings.last_failed and (failed := last_failed.among(scenarios)):
        console.note(outcome, f"--last-failed plays {len(failed)} of {count(len(scenarios), 'scenario')}.")
        scenarios, settings = failed, _narrowed(settings, failed)
    elif settings.last_failed:
        console.notice("None of these scenarios failed last time, so --last-failed plays them all.")
    carry_out(outcome, settings, profile, lambda ready: _play(ready, scenarios, outcome))
    outcome.seconds = round(time.monotonic() - began, 2)
    if outcome.whole and 0 < len(outcome.results) < len(scenarios):  # --fail-fast stopped it
        settings = _narrowed(settings, outcome.results)
    code = outputs.finish(outcome, settings, profile)
    try:
        last_failed.remember(outcome.results)
    except OSError as error:
        console.notice(f"--last-failed will not know of this run: {error.filename}: {error.strerror}")
    return code


def _narrowed(settings: config.Settings, played: Sequence[scenario.Scenario | ScenarioResult]) -> config.Settings:
    """As if `--scenario` had named just these, so that baselines and reports take the run for a partial one."""
    return replace(settings, scenario=tuple(sorted(each.name for each in played)))


def _play(ready: ReadySubject, scenarios: Sequence[scenario.Scenario], outcome: Run) -> None:
    """Add the scenarios' results to the run; if it is cut short, those so far."""
    from ..runner.confirmation import execute_and_confirm
    from ..runner.worker import JobResult

    settings = ready.target.settings
    preview_of = outputs.previews(outcome, settings, ready.target.profile)
    stream = None if settings.update_baseline else outputs.findings_stream(settings)  # an update excuses them all
    plan = make_plan(ready.target, scenarios, ready.warm_up.cpu_seconds)
    repeats: dict[str, dict[int, ScenarioResult]] = defaultdict(dict)
    unconfirmed: set[str] = set()

    def deliver(job: Job, done: JobResult) -> bool:
        repeats[job.scenario.name][job.repeat] = done.result
        unconfirmed.update(f"{rule} in {job.scenario.name}" for rule in done.unconfirmed)
        if done.note:
            console.note(outcome, done.note)
        preview = preview_of(done.result)
        progress.advance(done.result, preview)
        (result,) = preview.results
        if done.scratch and selection.keeps_run_from_passing(result):
            console.note(outcome, _keep_scratch(done.scratch, result))
        elif done.scratch:
            shutil.rmtree(done.scratch, ignore_errors=True)
        left = len(plan.jobs) - sum(map(len, repeats.values()))
        if settings.fail_fast and left and result.has_failure:
            unplayed = f"{left} of {len(plan.jobs)} not played"
            console.note(outcome, f"--fail-fast stopped the run at {result.name}, with {unplayed}.")
            return False
        return True

    try:
        with console.progress(len(plan.jobs), stream, settings.verbose) as progress:
            execute_and_confirm(plan, deliver)
    finally:
        outcome.results = [merge_repeats([runs[index] for index in sorted(runs)]) for runs in repeats.values()]
    if unconfirmed:
        text = f"Seen in a reused process but not in a fresh one, so not reported: {some(sorted(unconfirmed), 3)}."
        console.note(outcome, text)
    note_what_worked(outcome, ready)
    if any(each.steps_of(Advertised) for each in scenarios):
        outcome.unplayed = list(ready.warm_up.unplayed)


def _keep_scratch(folder: Path, result: ScenarioResult) -> str:
    """Move it out of the run's scratch folder. Nothing in it is masked, so it stays apart from the saved traces."""
    if not folder.exists():
        return f"The subject left no HOME or workspace to keep in {result.name}."
    kept = tempfile.mkdtemp(prefix=f"acp-kept-{traces.stem(result.name, result.protocol)}-", dir=parent_folder())
    folder.replace(kept)
    return f"The HOME and workspace of {result.name} are kept in {kept}"
