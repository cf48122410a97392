"""An installed copy works from any folder. These tests fetch the dependencies, so they are not in the default run."""

import shutil
import subprocess
import sys
import zipfile

import pytest

import support

pytestmark = pytest.mark.interop


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=support.environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree as a repository of its own, so that building leaves nothing in the real one."""
    copy = tmp_path / "repository"
    for name in call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=support.ROOT).split("\0"):
        if (support.ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(support.ROOT / name, copy / name)
    call("git", "init", cwd=copy)
    call("git", "add", ".", cwd=copy)
    call("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-m", "Copy", cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_checks_the_reference_subjects(tmp_path, repository, source):
    call(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    pip, program = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/acp-conform"
    wanted = f"git+{repository.as_uri()}"
    if source == "wheel":
        call(pip, "wheel", "--no-deps", repository, cwd=tmp_path)
        (wanted,) = tmp_path.glob("*.whl")
        packed = [name for name in zipfile.ZipFile(wanted).namelist() if ".dist-info/" not in name]
        sources = call("git", "ls-files", "conformance", "scenarios", "mock_agents", cwd=repository).splitlines()
        assert sorted(packed) == sorted(
            f"acp_conform/{name.removeprefix('conformance/acp_conform/')}" for name in sources
        )
    call(pip, "install", wanted, cwd=tmp_path)
    shutil.rmtree(repository)

    elsewhere = tmp_path / "some où"
    elsewhere.mkdir()
    extent = [] if source == "wheel" else ["--quick"]  # pip builds the same wheel from git
    assert "Passed." in call(program, "run", *support.REFERENCE, *extent, "--html", "report.html", cwd=elsewhere)
    assert "stop.cancelled" in (elsewhere / "report.html").read_text()
    client = ["--profile", "reference-client", "--scenario", "client/cooperative"]
    assert "Passed." in call(program, "run", *client, cwd=elsewhere)
