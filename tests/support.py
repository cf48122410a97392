"""Runs the real command, in a process of its own or in this one, and reads its results."""

import contextlib
import json
import os
import re
import subprocess
import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import forking
from click.testing import CliRunner

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-P", "-m", "acp_conform"]
_DOCS = (ROOT / "docs").rglob("*.md")
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in _DOCS if page.parent.name != "rules")]
REFERENCE = ["--profile", "reference"]
READ_AT_START = ("PYTHON", "LANG", "LC_")
"""Variables that need a new interpreter to take effect."""


def faults(*names: str) -> list[str]:
    """The arguments that choose the reference agent, with these faults switched on."""
    return [*REFERENCE, "--env", f"REFERENCE_FAULTS={','.join(names)}"]


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, less what would make it write a CI summary, take itself for a test worker or compile at each start."""
    dropped = ("GITHUB_", "PYTEST_", "PYTHONDONTWRITEBYTECODE")
    kept = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
    return kept | dict(extra or {})


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    data: Any = None
    """The `--json` results, if they were written."""

    def __repr__(self) -> str:
        return f"exit {self.code}\n{self.stdout}\n{self.stderr}"

    @property
    def checks(self) -> dict[tuple[str, str], dict[str, Any]]:
        """By scenario, with its variant, and rule. Of a recording's two sides, the later in the file."""
        return {
            (result["scenario"] + (f"[{result['variant']}]" if result["variant"] else ""), check["rule"]): check
            for result in self.data["results"]
            for check in result["checks"]
        }

    @property
    def verdicts(self) -> dict[tuple[str, str], str]:
        return {key: check["verdict"] for key, check in self.checks.items()}

    def rules(self, *verdicts: str) -> set[str]:
        """The rules that got one of these verdicts anywhere."""
        checks = (check for result in self.data["results"] for check in result["checks"])
        return {check["rule"] for check in checks if check["verdict"] in verdicts}

    @property
    def findings(self) -> set[str]:
        return self.rules("fail", "warn")

    @property
    def causes(self) -> set[tuple[str, str]]:
        """The rule and the cause of each finding."""
        checks = (check for result in self.data["results"] for check in result["checks"])
        return {(check["rule"], check["cause"]) for check in checks if check["verdict"] in ("fail", "warn")}


def conform(*arguments: object, cwd: Path, env: Mapping[str, str] | None = None, timeout: float = 600) -> Outcome:
    """`acp-conform ARGUMENTS`. For `run` and `check` the results are loaded too, unless `--json` is among them."""

    def in_a_process(words: list[str]) -> Outcome:
        if not any(name.startswith(READ_AT_START) for name in env or ()):
            return Outcome(*forking.run(words, cwd, environment(env), timeout))
        done = subprocess.run(
            [*COMMAND, *words],
            cwd=cwd,
            env=environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    return _with_results(in_a_process, arguments, cwd)


def invoke(*arguments: object, cwd: Path) -> Outcome:
    """Like `conform`, but in this process. Only for a command that starts no subject, which would take over signals."""
    from acp_conform.cli.main import cli
    from acp_conform.report import console
    from acp_conform.results.masking import Masker

    def in_this_process(words: list[str]) -> Outcome:
        with contextlib.chdir(cwd), mock.patch.dict(os.environ, environment(), clear=True):
            done = CliRunner().invoke(cli, words, prog_name="acp-conform", catch_exceptions=False)
        console.keep_secret(Masker())
        return Outcome(done.exit_code, done.stdout, done.stderr)

    return _with_results(in_this_process, arguments, cwd)


def _with_results(execute: Callable[[list[str]], Outcome], arguments: Sequence[object], cwd: Path) -> Outcome:
    words = [str(argument) for argument in arguments]
    results = cwd / f"results-{uuid.uuid4().hex[:8]}.json"
    if words[:1] in (["run"], ["check"]) and "--json" not in words:
        words[1:1] = ["--json", str(results)]
    outcome = execute(words)
    outcome.data = json.loads(results.read_bytes()) if results.exists() else None
    results.unlink(missing_ok=True)
    return outcome


def examples(page: str, language: str) -> list[str]:
    """The code blocks of a page of the manual."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
