"""`python -m reports.nightly`: runs the real agents and clients, and builds their matrix."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

import click

from acp_conform import files
from acp_conform.cli import outputs
from acp_conform.cli.report import check_site, publish_matrix
from acp_conform.errors import ConformError, describe
from acp_conform.protocol import schemas
from acp_conform.report import console, matrix, recognition, summary
from acp_conform.report.markdown import escape
from acp_conform.report.text import one_line
from acp_conform.results import file as results_file
from acp_conform.results.model import Run

from . import install, targets
from .play import play

HERE = Path(__file__).parent
_PATH = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)
_NIGHT = "[0-9]" * 8 + "T" + "[0-9]" * 6 + "*Z"


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.argument("names", nargs=-1, metavar="[TARGET]...")
@click.option("--latest", is_flag=True, help="Take each target's latest release, not the pinned one.")
@click.option("--from-results", metavar="DIR", type=_PATH, help="Run nothing: take each target's DIR/TARGET.json.")
@click.option("--update-baselines", is_flag=True, help="Rewrite the baselines from tonight's results.")
@click.option("--scenario", metavar="GLOB", multiple=True, help="Passed on to `acp-conform run`.")
@click.option("--repeat", type=_COUNT, help="Passed on to `acp-conform run`.")
@click.option("-n", "--workers", type=_COUNT, help="Passed on to `acp-conform run`.")
@click.option("--limit", metavar="SECONDS", type=_COUNT, default=1800, show_default=True, help="For each target.")
@click.option("--keep", type=_COUNT, default=14, show_default=True, help="How many runs of each target to keep.")
@click.option("--out", metavar="DIR", type=_PATH, help="Default: reports/out/pinned, or reports/out/latest.")
@click.option("--targets", "listing", metavar="FILE", type=_PATH, default=targets.FILE, help="Another targets.toml.")
def nightly(
    names: tuple[str, ...],
    latest: bool,
    from_results: Path | None,
    update_baselines: bool,
    scenario: tuple[str, ...],
    repeat: int | None,
    workers: int | None,
    limit: int,
    keep: int,
    out: Path | None,
    listing: Path,
) -> None:
    """Install and run each TARGET, or all, with no network. Judge it by its baseline, and build the matrix."""
    if latest and update_baselines:
        raise click.UsageError("the baselines belong to the pinned releases; pin the new release first")
    listed = targets.load(listing)
    chosen = _choose(listed.targets, names, latest)
    if from_results and not names:
        chosen = [target for target in chosen if (from_results / f"{target.name}.json").exists()]
    if not chosen:
        raise ConformError(f"{from_results or listing} holds nothing to take for a target")
    out = (out or HERE / "out" / ("latest" if latest else "pinned")).absolute()
    check_site(out / "site", "--out")
    folder = out / "nights" / datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
    options = [f"--scenario={Path(each).absolute() if Path(each).is_file() else each}" for each in scenario]
    options += [f"--{name}={value}" for name, value in (("repeat", repeat), ("workers", workers)) if value]

    codes = set()
    for target in chosen:
        console.say(target.name, "Taking" if from_results else "Running", "bold")
        try:
            saved = from_results and results_file.load(from_results / f"{target.name}.json")
            run = saved or play(target, folder, options, latest, limit)
            codes.add(_judge(run, target.name, folder, listing.parent / "baselines", update_baselines))
        except ConformError as error:
            console.error(str(error))
            codes.add(2)

    runs = list(_history(out / "nights", keep))
    if runs:
        for page in (out / "site" / "runs").glob("*.html"):
            if recognition.is_ours(page, "html"):
                page.unlink()
        console.say()
        publish_matrix(matrix.columns(runs), out / "site", None)
    if not from_results and (news := schema_news(listed.installs.values())):
        console.notice(news)
        outputs.append_step_summary(f"{escape(news)}\n")
    sys.exit(next(code for code in (2, 1, 3, 0) if code in codes))


def schema_news(installs: Iterable[targets.Install]) -> str | None:
    """What to say if the SDK that the packaged schemas come from is among the installs, and npm has a later one."""
    package, _, pinned = schemas(1).source.rpartition("@")
    if not (sdk := next((each for each in installs if package in each.pins), None)):
        return None
    try:
        newest = install.newest_on_npm(sdk, package)
    except ConformError:
        return f"The ACP schema may be behind: `npm view {package} version` failed."
    if newest == pinned:
        return None
    return (
        f"The ACP schema is behind: it is from {package} {pinned}, and npm has {newest}. Change the pin in "
        "noxfile.py and reports/targets.toml, run `nox -s schemas`, and bring the rules into line with what changed."
    )


def _choose(known: Mapping[str, targets.Target], names: tuple[str, ...], latest: bool) -> list[targets.Target]:
    for name in names:
        if name not in known:
            raise ConformError(f"there is no target {name!r}{files.suggestion(name, known)}")
    if names:
        return [known[name] for name in dict.fromkeys(names)]
    return [target for target in known.values() if target.latest or not latest]


def _judge(run: Run, name: str, folder: Path, baselines: Path, updating: bool) -> int:
    """Apply the target's baseline, if it has one, and save the run under the target's name."""
    run.subject.label = name
    baseline = baselines / f"{name}.txt"
    try:
        if run.whole and (updating or baseline.exists()):
            outputs.use_baseline(run, baseline, updating)
    finally:  # a damaged baseline must not cost the night's results
        files.write_atomic(folder / f"{name}.json", results_file.dumps(run))
    if not run.whole:
        console.error(summary.breakage(run))
    elif run.exit_code:
        console.show(run)
    else:
        console.say(one_line(f"{summary.subject(run)}: {summary.tally(run)}"), f"{summary.conclusion(run)}.", "pass")
    return run.exit_code


def _history(nights: Path, keep: int) -> Iterator[Run]:
    """The last runs of each target. A night that holds none of them is deleted."""
    kept: dict[str, set[str]] = {}
    for night in sorted(nights.glob(_NIGHT), reverse=True):
        saved = list(night.glob("*.json"))
        wanted = [path for path in saved if len(kept.setdefault(path.stem, set())) < keep]
        if saved and not wanted:  # one with no results yet may be running
            shutil.rmtree(night, ignore_errors=True)
        for path in wanted:
            try:
                run = results_file.load(path)
            except ConformError as error:
                console.notice(f"left out of the history: {error}")
                continue
            if run.finished not in kept[path.stem]:  # the same results may have been taken twice
                kept[path.stem].add(run.finished)
                yield run


def main() -> None:
    try:
        nightly(prog_name="python -m reports.nightly")
    except Exception as error:  # exit code 1 would blame a target
        console.error(describe(error))
        sys.exit(2)


if __name__ == "__main__":
    main()
