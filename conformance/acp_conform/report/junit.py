"""JUnit XML: a suite for each scenario and a case for each check. It is red exactly when the exit code is not 0."""

from xml.etree import ElementTree

from ..results.model import Run
from . import changes, summary
from .text import for_log, one_line, some

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(run: Run) -> str:
    root = _add(None, "testsuites", name=f"acp-conform: {summary.subject(run)}", time=f"{run.seconds:.3f}")
    for result in run.results:
        name = result.name if result.protocol == 1 else f"{result.name} (v{result.protocol})"
        seconds = sum(case.seconds for case in result.runs)
        suite = _add(root, "testsuite", name=name, time=f"{seconds:.3f}")
        for check in result.checks:
            title = check.label if run.subject.side else f"{check.label} ({check.side})"
            case = _add(suite, "testcase", classname=name, name=title, time=f"{seconds / len(result.checks):.3f}")
            _describe(case, run, summary.Case(result, check))
    problems = {f"--require {rule}": f"{rule} was required, but nothing exercised it." for rule in run.unmet}
    if run.unproven:
        problems["a working turn" if run.no_working_turn else "a scenario that applies"] = run.unproven
    if not run.whole:
        problems["run"] = summary.breakage(run)
    if changed := changes.of_run(run):
        suite = _add(root, "testsuite", name="snapshots", time="0")
        for change in changed:
            case = _add(suite, "testcase", classname="snapshots", name=change.differences[0].label, time="0")
            details = "\n".join([change.words, *change.example, f"Accept: {changes.accept_command(run)}"])
            _add(case, "failure" if change.standing == "changed" else "skipped", details, message=change.words)
    if problems:
        suite = _add(root, "testsuite", name="acp-conform", time="0")
        for title, message in problems.items():
            case = _add(suite, "testcase", classname="acp-conform", name=title, time="0")
            _add(case, "error", message, message=message)
    for group in (root, *root):
        group.set("tests", str(len(group.findall(".//testcase"))))
        for attribute, tag in _COUNTED.items():
            group.set(attribute, str(len(group.findall(f".//{tag}"))))
    del root.attrib["skipped"]  # the schema of Jenkins and others has it only on a suite
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _describe(element: ElementTree.Element, run: Run, case: summary.Case) -> None:
    check = case.check
    if check.stale and (check.excused or check.verdict != "fail"):
        message = f"The baseline lists {some(summary.stale_entries(check), 3)}, which is gone. Use --update-baseline."
        _add(element, "failure", message, message=message, type="stale")
    elif check.baseline == "lost":
        message = f"No longer exercised: {check.message}"
        _add(element, "failure", f"{message} {summary.ACCEPT_LOSS}", message=message, type="lost")
    elif check.excused and check.baseline:
        about = f"{summary.VERDICTS[check.verdict]}, {summary.STANDINGS[check.baseline]}"
        _add(element, "skipped", message=f"{about}: {check.message}")
    elif check.verdict == "not_applicable":
        _add(element, "skipped", message=f"not applicable: {check.message}")
    elif check.verdict == "warn":
        _add(element, "system-out", f"Warning: {_details(run, case)}")
    elif check.is_finding:
        tag = "failure" if check.verdict == "fail" else "error"
        _add(element, tag, _details(run, case), message=check.message, type=check.verdict)


def _details(run: Run, case: summary.Case) -> str:
    heading = f"{one_line(case.check.message)} ({summary.grounds(case.check)})"
    advice = [f"{label}: {one_line(text)}" for label, text in summary.advice(run, case).items()]
    return "\n\n".join(filter(None, (heading, "\n".join(summary.evidence_lines(case)), "\n".join(advice))))


def _add(parent: ElementTree.Element | None, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.Element(tag, {name: for_log(one_line(value)) for name, value in attributes.items()})
    # Jenkins and GitLab attach the file that a line of this shape names.
    element.text = for_log(text).replace("[[ATTACHMENT|", "[[ATTACHMENT\\x7c") or None
    if parent is not None:
        parent.append(element)
    return element
