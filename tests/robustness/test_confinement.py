"""The file service serves the workspace, and nothing that a path or a link reaches outside it."""

import os

import pytest

from acp_conform.drivers.agent.services import files


@pytest.fixture
def workspace(tmp_path):
    (workspace := tmp_path.resolve() / "work").mkdir()
    (outside := tmp_path / "work-outside").mkdir()
    (outside / "secret").write_text("secret")
    links = {"file": outside / "secret", "folder": outside, "dangling": outside / "new", "loop": "loop", "near": "own"}
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    os.mkfifo(workspace / "pipe")
    return workspace


@pytest.mark.parametrize(
    "path",
    [
        "{}/../work-outside/secret",
        "{}-outside/secret",
        "{}/file",
        "{}/folder/secret",
        "{}/folder/a/b",
        "{}/dangling",
        "{}/loop",
        "{}/loop/../file",
        "{}/loop/../folder/secret",
        "{}/pipe",
        "{}",
        "{}/a\0b",
        "own",
    ],
)
@pytest.mark.parametrize("serve", [files.read, files.write])
def test_a_path_that_is_not_a_file_of_the_workspace_is_refused(workspace, serve, path):
    with pytest.raises(files.Refused):
        serve(workspace, {"path": path.format(workspace), "content": "changed"})
    assert {file.name: file.read_text() for file in workspace.with_name("work-outside").iterdir()} == {
        "secret": "secret"
    }


def test_a_link_that_stays_inside_is_followed(workspace):
    files.write(workspace, {"path": f"{workspace}/near", "content": "kept"})
    assert files.read(workspace, {"path": f"{workspace}/own"}) == {"content": "kept"}
