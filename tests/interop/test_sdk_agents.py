"""Small, correct agents on the two official SDKs are accused of nothing."""

import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.interop
HERE = Path(__file__).parent


@pytest.mark.parametrize("command", [[sys.executable, "sdk_agent.py"], ["node", "sdk_agent.mjs"]], ids=["py", "ts"])
def test_the_whole_catalogue_finds_nothing(conform, installed, tmp_path, command):
    sdk = installed("ts-sdk")
    (tmp_path / "node_modules").symlink_to(sdk.folder / "node_modules")
    shutil.copy(HERE / command[-1], tmp_path)
    outcome = conform("run", "--no-network", "--strict", "--", *command, env={"PATH": sdk.path})
    assert outcome.code == 0, outcome
    assert outcome.rules("pass") >= {"stop.cancelled", "error.visible", "init.version", "wire.long-line", "wire.utf8"}
