"""What comes before and after the judging: output paths, the baseline, the reports and the exit code."""

import copy
import os
import platform
import sys
from collections.abc import Callable
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

from .. import files, profiles, protocol, rules
from ..config import Settings
from ..drivers.secrets import masker_for
from ..errors import ConformError
from ..profiles import Profile
from ..report import changes, console, html, junit, markdown, recognition, summary
from ..report.compare import Comparison, compare
from ..report.text import count, one_line, some
from ..results import baseline
from ..results import file as results_file
from ..results.model import Run, ScenarioResult
from ..results.snapshot import masked_places
from ..runner.snapshots import Snapshots
from ..scenario import built_in_names
from . import options

_UNREACHED = "the agent never called the scripted provider; point it there, or pass --no-model"


def _reports(settings: Settings) -> dict[str, Path]:
    paths = {"json": settings.json, "junit": settings.junit, "html": settings.html, "markdown": settings.markdown}
    return {name: path for name, path in paths.items() if path}


def check_outputs(settings: Settings, inputs: tuple[Path, ...] = (), saves_traces: bool = True) -> None:
    """Refuse, before any time is spent, what would spoil the run at its end."""
    console.keep_secret(masker_for(settings, os.environ))
    for id in settings.require:
        rule = rules.find(id)
        if settings.rules.get(id, rule.severity) == "off":
            raise ConformError(f"{id} is required, but its severity is off")
    if settings.update_baseline and not settings.baseline:
        raise ConformError("--update-baseline needs --baseline FILE, or `baseline` in acp-conform.toml")
    taken = {os.path.realpath(path): "an input" for path in inputs}
    if settings.baseline:
        _load_baseline(settings.baseline, settings.update_baseline)
        taken[os.path.realpath(settings.baseline)] = "the baseline"
        if settings.update_baseline:
            check_writable(settings.baseline, "--baseline")
    for name, path in _reports(settings).items():
        check_writable(path, f"--{name}")
        if (real := os.path.realpath(path)) in taken and real != os.devnull:
            raise ConformError(f"--{name} {path} would overwrite {taken[real]}")
        recognition.require_replaceable(path, name, f"--{name}")
        taken[real] = f"the --{name} report"
    if saves_traces:
        check_writable(settings.traces / "a trace", "--traces", settings.traces)


def check_writable(path: Path, option: str, shown: Path | None = None) -> None:
    about = f"{option} {shown or path} cannot be written"
    if os.path.isdir(path):
        raise ConformError(f"{about}: it is a folder")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise ConformError(f"{about}: permission is denied")
    if os.path.exists(path) and not os.path.isfile(path):
        return
    folder = next(folder for folder in Path(os.path.realpath(path)).parents if os.path.exists(folder))
    if not folder.is_dir():
        raise ConformError(f"{about}: {folder} is not a folder")
    probe = folder / f".{path.name}.{os.getpid()}.tmp"
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise ConformError(f"{about}: {error.strerror}") from None


def _load_baseline(path: Path, updating: bool) -> baseline.Baseline:
    if files.holds_data(path) or (os.path.exists(path) and not updating):
        return baseline.load(path)
    if not updating:
        raise ConformError(f"{path}: there is no such baseline; add --update-baseline to create it")
    return baseline.new()


def previews(run: Run, settings: Settings, profile: Profile) -> Callable[[ScenarioResult], Run]:
    """Shows how each result stands while the run goes on: a masked run of a copy of it, with the baseline applied."""
    known = _load_baseline(settings.baseline, settings.update_baseline) if settings.baseline else None
    subject = replace(run.subject, arguments=masker_for(settings, os.environ, profile).arguments(run.subject.arguments))

    def preview(result: ScenarioResult) -> Run:
        part = Run(subject, [replace(result, checks=list(map(copy.copy, result.checks)))])
        if known:
            baseline.apply(known, part, built_in_names)
        return part

    return preview


def findings_stream(settings: Settings) -> TextIO:
    return sys.stderr if Path("/dev/stdout") in _reports(settings).values() else sys.stdout


def _standalone(settings: Settings) -> tuple[list[str], str | None]:
    """The arguments that repeat a scenario in another folder, and the text of the profile that they name."""
    defaults = Settings()
    given = {each.name: getattr(settings, each.name) for each in fields(settings)}
    given = {name: value for name, value in given.items() if value != getattr(defaults, name)}
    text = None
    if settings.profile and settings.profile not in profiles.built_in() and Path(settings.profile).is_file():
        text, given["profile"] = files.read_text(Path(settings.profile)), f"./{Path(settings.profile).name}"
    return options.repeat_arguments(given), text


def finish(run: Run, settings: Settings, profile: Profile | None = None) -> int:
    """Stamp and mask a run that has just ended, then publish it."""
    mask, subject = masker_for(settings, os.environ, profile), run.subject
    console.keep_secret(mask)
    run.error = run.error and mask.message(run.error)
    run.notices, run.unplayed = ([mask.text(text) for text in texts] for texts in (run.notices, run.unplayed))
    subject.name, subject.version = (text and mask.text(text) for text in (subject.name, subject.version))
    subject.label = mask.text(subject.label)
    subject.arguments = mask.arguments(subject.arguments)
    if profile:
        words, text = _standalone(settings)
        subject.standalone, subject.profile = mask.arguments(words), text and mask.text(text)
        subject.platform = f"{platform.system()} {platform.machine()}"
    run.finished = datetime.now(UTC).isoformat(timespec="milliseconds")
    run.spec_schema = protocol.schemas(settings.protocol).source
    run.selection = list(settings.scenario)
    run.results.sort(key=lambda result: (result.name, result.protocol))
    return publish(run, settings)


def publish(run: Run, settings: Settings, before: Run | None = None) -> int:
    """Apply the baseline, print the findings or the changes since `before`, write the reports, give the exit code."""
    run.required = sorted({*run.required, *settings.require})
    if run.required and run.is_shard:
        console.notice("--require is decided when `acp-conform report` merges the shards.")
    if settings.baseline:
        use_baseline(run, settings.baseline, settings.update_baseline)
    if settings.update_snapshots and settings.snapshots:
        _update_snapshots(run, settings.snapshots, settings)
    comparison = compare(before, run) if before and run.whole else None
    if comparison:
        console.show_changes(comparison, findings_stream(settings), settings.verbose)
    elif run.results or run.whole:
        console.show(run, findings_stream(settings), settings.verbose)
    if not run.whole:
        console.error(summary.breakage(run))
    code = (comparison or run).exit_code
    for name, path in _reports(settings).items():
        try:
            recognition.require_replaceable(path, name, f"--{name}")  # it may have been made during the run
            files.write_atomic(path, render(name, run, comparison))
        except ConformError as error:  # the other reports are still worth having
            console.error(str(error))
            code = 2
    if os.environ.get("GITHUB_STEP_SUMMARY"):
        append_step_summary(markdown.render(run, comparison))
    return code


def render(name: str, run: Run, comparison: Comparison | None = None) -> str:
    if name == "json":
        return results_file.dumps(run)
    if name == "junit":
        return junit.render(run)
    return html.render(run, comparison) if name == "html" else markdown.render(run, comparison)


def append_step_summary(text: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"\n{text}")
        except OSError as error:
            console.notice(f"the step summary {path} cannot be written: {error.strerror}")


def use_baseline(run: Run, path: Path, updating: bool) -> None:
    """Mark the run's checks by the baseline, which is first brought up to date if that is asked."""
    known = _load_baseline(path, updating)
    if updating and not run.whole:
        console.note(run, f"{path} was not updated, because the run did not finish.")
    elif updating and _may_update(run, path):
        with files.locked(Path(os.path.realpath(path)).parent):  # another run may be updating it too
            known = _load_baseline(path, updating)
            _update_baseline(known, run, path)
    for entry, gone, unjudged in baseline.apply(known, run, built_in_names):
        if gone:
            mended = f"{entry.label} no longer shows in {some(gone, 3)}"
            console.note(run, f"{mended}. --update-baseline takes that out of {path}.")
        if unjudged:
            lists = f"{path} lists {entry.label} in {some(unjudged, 3)}"
            console.note(run, f"{lists}, where the rule was not judged this time. Delete an entry that is fixed.")
    lost = {check.rule for result in run.results for check in baseline.losses(known, result) if not result.has_lost}
    if lost:
        why = f"{path} is of another catalogue, so this release may be the cause"
        console.note(
            run, f"No longer exercised: {some(sorted(lost), 5)}. {why}. Check that, then use --update-baseline."
        )
    if unknown := baseline.unknown(known, run, built_in_names):
        console.note(run, f"{path} lists what does not exist: {some(unknown, 20)}. --update-baseline removes it.")


def _may_update(run: Run, path: Path) -> bool:
    """A baseline of a run that tested nothing would keep the build green whatever the subject did. That is an error."""
    if run.whole and (run.provider_unreached or run.no_working_turn):
        reason = _UNREACHED if run.provider_unreached else "no turn was seen to work"
        run.error = f"{path} was not updated, because {reason}"
    return run.whole


def _update_snapshots(run: Run, folder: Path, settings: Settings) -> None:
    """Says what it accepts, and what it has had to mask."""
    if not _may_update(run, folder):
        return
    folder.mkdir(parents=True, exist_ok=True)
    with files.locked(folder):
        snapshots = Snapshots(folder, settings)
        accepted = [(result, each) for result in run.results for each in snapshots.differences(result)]
        written, removed = snapshots.update(run)
    accepted = [(result, each) for result, each in accepted if each.how != "unrecorded"]
    console.show_accepted(changes.grouped(accepted), findings_stream(settings))
    if masked := sorted({place for result in run.results for place in masked_places(result.behaviour)}):
        console.note(run, f"These varied between the recordings, and are masked: {some(masked, 6)}.")
    console.notice(f"Wrote {count(len(written), 'snapshot')} to {folder}, and removed {len(removed)}.")


def _update_baseline(known: baseline.Baseline, run: Run, path: Path) -> None:
    before = set(known.findings)
    if lost := {check.rule for result in run.results for check in baseline.losses(known, result)}:
        console.notice(f"Accepting as no longer exercised: {some(sorted(lost), 5)}.")
    if unknown := baseline.unknown(known, run, built_in_names):
        console.notice(f"Removing what does not exist from {path}: {some(unknown, 20)}.")
    baseline.update(known, run, built_in_names)
    files.write_atomic(path, baseline.dumps(known))
    after = set(known.findings)
    said = {(check.rule, check.cause or ""): check.message for _, check in run.checks() if check.is_finding}
    for label, changed in (("ACCEPTED", after - before), ("REMOVED", before - after)):
        for entry in sorted(changed):
            words = f"{entry.label} under [{entry.section}]. {said.get((entry.rule, entry.cause), '')}"
            console.say(one_line(words), label, "warn", sys.stderr)
    entries = f"{count(len(after), 'entry', 'entries')}, {len(after - before)} added, {len(before - after)} removed"
    console.notice(f"Wrote {path}: {entries}. It lists {count(len(known.entries) - len(after), 'rule')} as exercised.")
