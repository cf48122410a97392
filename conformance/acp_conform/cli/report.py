"""`acp-conform report`: merges, compares and renders saved results."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from more_itertools import map_reduce

from .. import config, files
from ..errors import ConformError
from ..report import console, matrix, recognition, summary
from ..report.markdown import bug_report
from ..report.merge import merge
from ..report.text import one_line
from ..results import file as results_file
from ..results.model import Run
from . import outputs
from .options import PATH, files_in


@click.command(short_help="Merge, compare and render saved results.")
@click.argument("results", nargs=-1, required=True, type=PATH)
@click.option("--compare", "before", metavar="BEFORE", multiple=True, type=PATH, help="Say what changed since BEFORE.")
@click.option("--matrix", "folder", metavar="DIR", type=PATH, help="Write many subjects and nights as a site in DIR.")
@click.option("--json", metavar="FILE", type=PATH, help="Write the merged results.")
@click.option("--junit", metavar="FILE", type=PATH, help="Write JUnit XML.")
@click.option("--html", metavar="FILE", type=PATH, help="Write a self-contained HTML report.")
@click.option("--markdown", metavar="FILE", type=PATH, help="Write a Markdown report.")
@click.option("--baseline", metavar="FILE", type=PATH, help="Excuse the findings that FILE lists.")
@click.option("--update-baseline", is_flag=True, help="Rewrite the baseline from these results.")
@click.option("--require", metavar="RULE", multiple=True, help="Exit 3 unless RULE was exercised.")
@click.option("--finding", metavar="RULE[:CAUSE]", help="Write one finding as Markdown, for a bug report.")
@click.option("-v", "--verbose", is_flag=True, help="Show every finding in full, and what did not apply.")
def report(results: tuple[Path, ...], before: tuple[Path, ...], folder: Path | None, **options: Any) -> int:
    """Merge, compare and render RESULTS: files that --json wrote, or folders of them.

    \b
    acp-conform report shard-*.json --html report.html
    acp-conform report --compare yesterday.json today.json
    acp-conform report --matrix site nights/
    acp-conform report results.json --finding stop.cancelled
    """
    given = {name: value for name, value in options.items() if value}
    paths, earlier = (tuple(files_in(each, "**/*.json", ".json file")) for each in (results, before))
    markdown = given.get("markdown")
    if folder or "finding" in given:
        mode = "matrix" if folder else "finding"
        if refused := [*(["compare"] if before else []), *(given.keys() - {mode, "markdown"})]:
            raise click.UsageError(f"--{mode} does not go with --{min(refused).replace('_', '-')}")
        outputs.check_outputs(config.Settings(markdown=markdown), paths, saves_traces=False)
    if folder:
        check_site(folder, "--matrix")
        if markdown and markdown.resolve() == (folder / "index.html").resolve():
            raise ConformError(f"--markdown {markdown} would overwrite the matrix")
        publish_matrix(_columns(paths), folder, markdown)
        return 0
    if "finding" in given:
        text = bug_report(merge(_load(paths)), given["finding"])
        if markdown:
            files.write_atomic(markdown, text)
        else:
            console.say(text.rstrip())
        return 0
    # The file's report paths are those of `run`, and may well be this command's inputs.
    configured = config.load({})
    settings = replace(config.Settings(baseline=configured.baseline, require=configured.require), **given)
    outputs.check_outputs(settings, (*paths, *earlier), saves_traces=False)
    run = merge(_load(paths))
    old = merge(_load(earlier)) if earlier else None
    if old and not old.whole:
        raise ConformError(f"{before[0]} is incomplete, so nothing can be compared with it: {summary.breakage(old)}")
    return outputs.publish(run, settings, old)


def _load(paths: Iterable[Path]) -> dict[Path, Run]:
    return {path: results_file.load(path) for path in paths}


def _columns(paths: tuple[Path, ...]) -> Iterator[matrix.Column]:
    """One subject's runs are in memory at a time: whole runs as they are, and its shards merged."""
    subjects = map_reduce(paths, lambda path: matrix.name_of(results_file.load(path, head=True)))
    for _, own in sorted(subjects.items()):
        loaded = _load(own)
        shards = {path: run for path, run in loaded.items() if run.is_shard}
        whole = [run for run in loaded.values() if not run.is_shard]
        yield from matrix.columns([*whole, merge(shards)] if shards else whole)


def check_site(folder: Path, option: str) -> None:
    """Of a matrix's pages, only the index has a name that a user's file may have: the others end in a digest."""
    outputs.check_writable(folder / "index.html", option, folder)
    outputs.check_writable(folder / "runs" / "a page", option, folder)
    recognition.require_replaceable(folder / "index.html", "matrix", option)


def publish_matrix(subjects: Iterable[matrix.Column], folder: Path, markdown: Path | None) -> None:
    """Write the site, and say how each subject stands."""
    columns = matrix.write(folder, subjects)
    table = matrix.as_markdown(columns)
    if markdown:
        files.write_atomic(markdown, table)
    outputs.append_step_summary(f"## ACP conformance\n\n{table}")
    for column in columns:
        run, comparison = column.last.run, column.last.comparison
        since = f". Since {summary.day(comparison.before)}: {comparison.tally}" if comparison else ""
        text = one_line(f"{column.name}: {summary.tally(run)}{since}")
        console.say(text, f"{summary.conclusion(run)}.", summary.tone(run.exit_code))
    console.say(f"Wrote {folder / 'index.html'}")
