import json
from collections.abc import Callable
from pathlib import Path

import pytest

import support


@pytest.fixture
def explore(tmp_path: Path) -> Callable[..., support.Outcome]:
    """`explore`, with its results loaded. The count of cases ends it, so that a busy machine changes nothing."""

    def run(*arguments: object, cases: int = 0, budget: float = 550) -> support.Outcome:
        results = tmp_path / "explored.json"
        results.unlink(missing_ok=True)
        options = ["--seed", 1, "--cases", cases, "--budget", budget, "--out", "found", "--json", results]
        outcome = support.conform("explore", *options, *arguments, cwd=tmp_path)
        outcome.data = json.loads(results.read_bytes()) if results.exists() else None
        return outcome

    return run
