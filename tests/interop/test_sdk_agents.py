"""Small, correct agents on the two official SDKs are accused of nothing."""

import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.interop
HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "command",
    [pytest.param([sys.executable, "sdk_agent.py"], id="py"), pytest.param(["node", "sdk_agent.mjs"], id="ts")],
)
def test_the_whole_catalogue_finds_nothing(conform, installed, tmp_path, command):
    sdk = installed("ts-sdk")
    (tmp_path / "node_modules").symlink_to(sdk.folder / "node_modules")
    shutil.copy(HERE / command[-1], tmp_path)
    outcome = conform("run", "--no-network", "--strict", "--", *command, env={"PATH": sdk.path}, timeout=1800)
    assert outcome.code == 0, outcome
    assert outcome.rules("pass") >= {"stop.cancelled", "error.visible", "init.version", "wire.long-line", "wire.utf8"}
