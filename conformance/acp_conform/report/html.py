"""A run as one HTML file that loads nothing. Its content policy lets only our own script and styles take effect."""

import base64
import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..results.model import Event, Key, Run, ScenarioResult, by_offending_line
from ..rules import RULES
from . import changes, compare, summary
from .text import count, network_words, printable

if TYPE_CHECKING:
    import jinja2

TEMPLATES = Path(__file__).with_name("templates")
CONTEXT = 3
"""How many events a finding's timeline shows on each side of its evidence."""


def render(run: Run, comparison: compare.Comparison | None = None, home: str | None = None) -> str:
    """`home` is the address of the matrix that the page belongs to."""
    return page(
        "run.html",
        run=run,
        comparison=comparison,
        home=home,
        findings=summary.findings(run),
        rules=summary.by_rule(run),
        anchors=anchors(run),
        places=scenario_anchors(run),
    )


def render_past(run: Run, comparison: compare.Comparison | None, home: str, shown: Mapping[object, str]) -> str:
    """A run that is not its subject's last. `shown` has the address of each cause whose evidence a later page holds."""
    findings = [(cause, shown.get(identity(cause))) for cause in summary.findings(run)]
    return page("past.html", run=run, comparison=comparison, home=home, findings=findings)


def identity(cause: summary.Cause) -> object:
    """What a finding has in common with the same one of another run, whatever the baseline said of each."""
    check = cause.check
    return check.rule, check.side, check.outcome, check.cause or check.message


def scenario_anchors(run: Run) -> dict[tuple[str, int], str]:
    return {(result.name, result.protocol): f"scenario-{number}" for number, result in enumerate(run.results, 1)}


def anchors(run: Run) -> dict[Key, str]:
    """Where on the page each check's evidence is: under its finding, or else under its scenario."""
    places = scenario_anchors(run)
    found = {result.key(check): places[result.name, result.protocol] for result, check in run.checks()}
    for number, cause in enumerate(summary.findings(run), 1):
        for index, (result, check) in enumerate(cause.cases):
            found[result.key(check)] = f"finding-{number}-{index + 1}" if index else f"finding-{number}"
    return found


def page(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def _excerpt(case: summary.Case) -> list[Event]:
    """What surrounds the evidence; the end of the trace if there is none."""
    events = case.run.timeline
    cited = [index for index, event in enumerate(events) if event.line in case.check.evidence]
    return events[max(0, cited[0] - CONTEXT) : cited[-1] + CONTEXT + 1] if cited else events[-3 * CONTEXT :]


def _breaches(result: ScenarioResult, repeat: int) -> dict[int, str]:
    """The label of each offending line in one run of a scenario."""
    broken = by_offending_line(check for check in result.checks if check.run == repeat)
    return {line: f"Breaks {', '.join(check.label for check in checks)}" for line, checks in broken.items()}


@cache
def _environment() -> "jinja2.Environment":
    import jinja2
    from markupsafe import Markup

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    for name, file in (("style", "page.css"), ("script", "page.js")):
        text = (TEMPLATES / file).read_text("utf-8")
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        environment.globals |= {name: Markup(text), f"{name}_hash": digest}
    environment.globals |= {"summary": summary, "count": count, "excerpt": _excerpt, "breaches": _breaches}
    environment.globals |= {"RULES": RULES, "network_words": network_words, "changes": changes}
    return environment
