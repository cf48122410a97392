"""Ten slips that break no rule, or none for certain. Each turns the gate red with a line that names it."""

import shutil
import sys
from pathlib import Path

import pytest

import support

SCENARIOS = ["agent/session/load-after-tools", "agent/advertised/commands"]
RUN = ["run", *(f"--scenario={each}" for each in SCENARIOS), "--snapshots=snapshots", "--baseline=baseline.txt"]
AGENT = ["--", sys.executable, str(Path(__file__).with_name("slipping_agent.py"))]
NAMED = {
    "locations": "locations",
    "kinds": "kind",
    "diffs": "diff",
    "status-throws": "/status",
    "compact-throws": "/compact",
    "commands": "commands",
    "model": "reference-large",
    "load": "loadSession",
    "replayed-output": "replay",
    "plan": "plan",
}
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("slips")]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("recorded")).joinpath("slip.txt").touch()
    for words in (["--update"], []):
        done = support.conform(*RUN, *words, *AGENT, cwd=folder)
        assert done.code == 0, done
    return folder


@pytest.mark.parametrize("slip", NAMED)
def test_a_slip_is_red_and_named(recording, tmp_path, conform, slip):
    shutil.copytree(recording, tmp_path, dirs_exist_ok=True)
    (tmp_path / "slip.txt").write_text(slip)
    done = conform(*RUN, *AGENT)
    changes = [line for line in done.stdout.splitlines() if line.startswith("CHANGED")]
    assert (done.code, any(NAMED[slip] in line for line in changes)) == (1, True), done
