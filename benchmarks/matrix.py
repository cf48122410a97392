"""Measures `report --matrix` on many subjects and nights, all made from one run of an agent with faults."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from acp_conform.results import file as results_file

from .measuring import TOOL, Figure, cost_of, full_run

SUBJECTS, NIGHTS = 50, 30
FAULTS = "end-turn-on-cancel,zero-usage,no-announcement"
MENDED, MENDED_ON = "stop.cancelled", 20
"""From that night on this rule passes, so that some evidence belongs on a past night's page."""
_MARK = re.compile(r"evidence \d+ of subject-\d+\.")


def _templates(results: Path) -> tuple[str, str]:
    """The results before and after the mend. Each violation's evidence has a mark, the same on every night."""
    run = results_file.load(results)
    run = replace(run, subject=replace(run.subject, label="@subject@"), finished="@night@T00:00:00Z")
    violations = [check for _, check in run.checks() if check.outcome == "violated"]
    for number, check in enumerate(violations):
        check.stderr = [f"evidence {number} of @subject@."]
    before = results_file.dumps(run)
    for check in violations:
        if check.rule == MENDED:
            check.outcome, check.cause, check.message, check.stderr, check.repeats = "passed", "", "", [], ["pass"]
    return before, results_file.dumps(run)


def _megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*")) / 2**20


def site(folder: Path) -> Iterator[Figure]:
    full_run(folder, "reference", f"--env=REFERENCE_FAULTS={FAULTS}")
    before, after = _templates(folder / "results.json")
    (nights := folder / "nights").mkdir()
    for night in range(NIGHTS):
        text = (before if night < MENDED_ON else after).replace("@night@", str(date(2026, 1, 1) + timedelta(night)))
        for subject in range(SUBJECTS):
            (nights / f"{subject}-{night}.json").write_text(text.replace("@subject@", f"subject-{subject}"))
    cost = cost_of([*TOOL, "report", "--matrix", "site", "nights"], folder, codes=[0])
    pages = Counter(mark for page in folder.glob("site/**/*.html") for mark in set(_MARK.findall(page.read_text())))
    repeated = sum(count > 1 for count in pages.values())
    yield Figure(
        f"`report --matrix` on {SUBJECTS} subjects and {NIGHTS} nights",
        "under 500 MB, no evidence stored twice",
        f"{cost.megabytes:.0f} MB; of {len(pages):,} findings' evidence, {repeated} on a second page "
        f"({cost.cpu:.0f} s of CPU; a site of {_megabytes(folder / 'site'):.0f} MB from {_megabytes(nights):.0f} MB)",
        cost.megabytes < 500 and bool(pages) and not repeated,
    )
