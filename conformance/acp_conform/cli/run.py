"""`acp-conform run`: plays the scenarios on a subject and judges it."""

import time
from collections import defaultdict
from collections.abc import Sequence

import click

from .. import config, profiles, scenario
from ..errors import describe
from ..report import console
from ..report.text import some
from ..results.model import Run, ScenarioResult, merge_repeats
from ..runner.plan import Job, make_plan, shard_of
from . import options, outputs
from .startup import ReadySubject, note_what_worked, open_session, require_posix, subject_info


@click.command(cls=options.SubjectCommand)
@options.subject_options
@options.selection_options
@options.verdict_options
@options.output_options
def run(**_: object) -> int:
    """Play scenarios on an agent or a client, and judge it.

    \b
      acp-conform run ./my-agent
      acp-conform run --scenario 'agent/cancel/*' -- node dist/index.js --acp
      acp-conform run --client -- my-client --agent {agent} {prompt}

    Exits 0 if all is well, 1 on a failure, 2 if it could not run, and 3 if something is inconclusive or
    no turn was seen to work.
    """
    began = time.monotonic()
    require_posix()
    settings = options.load_settings()
    profile = profiles.for_run(settings)
    shard = config.parse_shard(settings.shard) if settings.shard is not None else None
    scenarios = scenario.select(settings.scenario, profile.side, settings.protocol)
    outputs.check_outputs(settings, tuple({each.path for each in scenarios if each.path}))
    outcome = Run(subject_info(profile), shard=shard)
    try:
        with open_session(settings, profile) as ready:
            outcome.subject.name, outcome.subject.version = ready.warm_up.name, ready.warm_up.version
            outcome.notices += ready.notices
            _play(ready, shard_of(scenarios, shard), outcome)
            note_what_worked(outcome, ready)
    except KeyboardInterrupt:
        outcome.complete = False
    except Exception as error:
        outcome.error = describe(error)
    outcome.seconds = round(time.monotonic() - began, 2)
    return outputs.finish(outcome, settings, profile)


def _play(ready: ReadySubject, scenarios: Sequence[scenario.Scenario], outcome: Run) -> None:
    """Add the scenarios' results to the run; if it is cut short, those so far."""
    from ..runner.execute import execute
    from ..runner.worker import JobResult

    plan = make_plan(ready.target, scenarios, ready.warm_up.cpu_seconds)
    repeats: dict[str, dict[int, ScenarioResult]] = defaultdict(dict)
    unconfirmed: set[str] = set()

    def deliver(job: Job, done: JobResult) -> None:
        repeats[job.scenario.name][job.repeat] = done.result
        unconfirmed.update(f"{rule} in {job.scenario.name}" for rule in done.unconfirmed)
        progress.advance(done.result)

    try:
        with console.progress(len(plan.jobs)) as progress:
            execute(plan, deliver)
    finally:
        outcome.results = [merge_repeats([runs[index] for index in sorted(runs)]) for runs in repeats.values()]
    if unconfirmed:
        text = f"Seen in a reused process but not in a fresh one, so not reported: {some(sorted(unconfirmed), 3)}."
        outcome.notices.append(text)
        console.notice(text)
