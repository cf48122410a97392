"""Three quick pairs from the benchmark of real bugs. The nightly run takes them all."""

import json
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.interop


@pytest.mark.parametrize("pair", ["opencode-cancel-ignored", "claude-outlives-stdin", "deepagents-cancel-spreads"])
def test_a_buggy_release_is_told_from_its_fix(pair, tmp_path):
    command = [sys.executable, "-m", "reports.regressions", pair, f"--out={tmp_path}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [row["verdict"] for row in json.loads((tmp_path / "table.json").read_text())] == ["told apart"]
