from concurrent.futures import ThreadPoolExecutor

import pytest

from reports import install, targets

pytestmark = pytest.mark.interop

SDK = targets.load().installs["ts-sdk"]


def test_parallel_installs_share_one_folder(tmp_path):
    with ThreadPoolExecutor() as pool:
        (found,) = set(pool.map(lambda _: install.ensure(SDK, tmp_path), range(3)))
    assert install.versions(SDK, found.folder) == SDK.pins


def test_the_latest_release_ignores_the_pin(tmp_path):
    stale = targets.Install("sdk", {"@agentclientprotocol/sdk": "0.0.0"}, "npm", SDK.bin)
    assert install.ensure(stale, tmp_path, latest=True).version != "0.0.0"
