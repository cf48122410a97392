"""The script of the GitHub Action. Its inputs arrive as JSON in one variable, and no shell ever reads them."""

import json
import os
import shlex
import subprocess
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path

from acp_conform.errors import ConformError
from acp_conform.report import changes, console, recognition
from acp_conform.report.summary import VERDICTS, evidence_lines, headlines, losses
from acp_conform.report.text import for_log
from acp_conform.results import file as results_file
from acp_conform.results.model import Run

REPORTS = {"json": "results.json", "junit": "junit.xml", "html": "report.html"}


def arguments(inputs: Mapping[str, str], folder: Path) -> list[str]:
    words = [f"--{name}={folder / file}" for name, file in REPORTS.items()] + [f"--traces={folder / 'traces'}"]
    words += [f"--{name}={inputs[name]}" for name in ("profile", "baseline", "snapshots", "shard") if inputs.get(name)]
    for name in ("scenario", "env"):
        words += [f"--{name}={line.strip()}" for line in inputs.get(name, "").split("\n") if line.strip()]
    command = _split(inputs, "command")
    return [*words, *_split(inputs, "options"), *(["--", *command] if command else [])]


def _split(inputs: Mapping[str, str], name: str) -> list[str]:
    try:
        return shlex.split(inputs.get(name, ""))
    except ValueError as error:
        raise ConformError(f"the input `{name}` cannot be split into words: {error}") from None


def annotations(run: Run) -> list[str]:
    """A workflow command for each failure that the baseline does not excuse, the worst first, and before them one
    for all changes in behaviour."""
    lines = []
    for cause in headlines(run):
        if cause.check.verdict == "fail" and not cause.check.excused:
            title = _escaped(f"{cause.title(run)} in {cause.where}").replace(":", "%3A").replace(",", "%2C")
            text = "\n".join([cause.check.message, *evidence_lines(cause.cases[0])])
            lines.append(f"::error title={title}::{_escaped(text)}")
    changed = [each.words for each in changes.of_run(run) if each.standing == "changed"]
    if changed or losses(run):
        text = "\n".join([*changed, *losses(run), "If that is meant, accept it with `acp-conform run --update`."])
        lines.insert(0, f"::error title=The behaviour has changed::{_escaped(text)}")
    return lines


def _escaped(text: str) -> str:
    return for_log(text).replace("%", "%25").replace("\n", "%0A")


def outputs_of(folder: Path) -> dict[str, object]:
    paths = {name: (folder / file).absolute() for name, file in REPORTS.items() if (folder / file).is_file()}
    if "json" not in paths:
        return dict(paths)
    results = results_file.load(paths["json"])
    for line in annotations(results):
        sys.stdout.buffer.write(f"{line}\n".encode())
    verdicts = [check.verdict for _, check in results.checks() if not check.excused]
    return {**paths, **{word: verdicts.count(key) for key, word in VERDICTS.items() if key != "not_applicable"}}


def run(inputs: Mapping[str, str]) -> dict[str, object]:
    if inputs["fail"].lower() not in ("true", "false"):
        raise ConformError(f"the input `fail` is true or false, not {inputs['fail']!r}")
    folder = Path(inputs["output-directory"])
    words = arguments(inputs, folder)
    os.chdir(inputs["working-directory"] or ".")
    for kind, file in REPORTS.items():
        recognition.require_replaceable(folder / file, kind, "the input `output-directory`")
    for file in REPORTS.values():  # an earlier step's reports must not pass for this one's
        (folder / file).unlink(missing_ok=True)
    code = subprocess.run([sys.executable, "-P", "-m", "acp_conform", "run", *words], check=False).returncode
    return {**outputs_of(folder), "exit-code": code if code in (0, 1, 3) else 2}


def main() -> None:
    inputs = {
        name: str(value or "").strip() for name, value in json.loads(os.environ.pop("ACP_CONFORM_INPUTS")).items()
    }
    try:
        outputs = run(inputs)
    except (ConformError, OSError) as error:
        console.error(str(error))
        outputs = {"exit-code": 2}
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
        for name, value in outputs.items():
            end = uuid.uuid4().hex
            file.write(f"{name}<<{end}\n{value}\n{end}\n")
    code = int(str(outputs["exit-code"]))
    sys.exit(0 if code != 2 and inputs["fail"].lower() == "false" else code)


if __name__ == "__main__":
    main()
