import json
import os

import pytest

from acp_conform import profiles
from acp_conform.errors import ConformError
from reports import install, targets

PACKAGE = targets.Install("mine", {"@scope/agent": "1.2.3"}, "npm", "node_modules/.bin")


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A folder that holds version 1.2.3, on a machine with no npm."""
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    manifest = tmp_path / "mine/node_modules/@scope/agent/package.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text(json.dumps({"version": "1.2.3"}))
    return tmp_path


def test_the_pinned_version_is_not_installed_again(root):
    found = install.ensure(PACKAGE, root)
    assert (found.version, found.path.split(os.pathsep)[0]) == ("1.2.3", str(root / "mine/node_modules/.bin"))


def test_another_version_is_not_taken_for_it(root):
    with pytest.raises(ConformError, match="cannot install mine: npm is not on PATH"):
        install.ensure(targets.Install("mine", {"@scope/agent": "1.2.4"}, "npm", "bin"), root)


def test_a_conda_package_is_not_taken_for_one_whose_name_it_begins(root):
    (root / "editor/conda-meta").mkdir(parents=True)
    for record in ("my-editor-themes-2.0-h1_0", "my-editor-1.4-h2_0"):
        (root / f"editor/conda-meta/{record}.json").write_text("{}")
    assert install.ensure(targets.Install("editor", {"my-editor": "1.4"}, "conda", "bin"), root).version == "1.4"
    with pytest.raises(ConformError, match="micromamba is not on PATH"):
        install.ensure(targets.Install("editor", {"my-editor": "2.0"}, "conda", "bin"), root)


def test_a_virtual_environment_whose_python_is_gone_is_not_taken_for_it(root):
    wanted = targets.Install("venv", {"agent": "1.0"}, "pip", "bin")
    for name in ("venv/lib/python3.14/site-packages/agent-1.0.dist-info/METADATA", "venv/bin/activate", "python"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("Name: agent\nVersion: 1.0\n")
    (root / "venv/bin/python").symlink_to(root / "python")
    assert install.ensure(wanted, root).version == "1.0"
    (root / "python").unlink()
    with pytest.raises(ConformError, match=r"cannot install venv: python.* is not on PATH"):
        install.ensure(wanted, root)


def test_an_install_that_was_interrupted_is_not_taken_for_it(root):
    (root / ".mine.unfinished").touch()
    with pytest.raises(ConformError, match="npm is not on PATH"):
        install.ensure(PACKAGE, root)


def test_the_latest_release_is_kept_apart_from_the_pinned_one(root):
    with pytest.raises(ConformError, match="npm is not on PATH"):
        install.ensure(PACKAGE, root, latest=True)
    assert install.ensure(PACKAGE, root).version == "1.2.3"


def test_every_target_has_a_profile():
    for target in targets.load().targets.values():
        assert target.profile in profiles.built_in() or os.path.isfile(target.profile)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[install]\na = { npm = ["a@^1.0"] }', r"install.a.npm\[0\]"),
        ("[install]\na = {}", "one of `npm`, `pip` and `conda`"),
        ('[install]\na = { pip = ["a==1"], conda = ["a==1"] }', "one of `npm`, `pip` and `conda`"),
        ('[target]\na = { profile = "pi", install = "pi" }', "target.a.install: unknown"),
        ('[target]\n"../a" = { profile = "pi" }', "does not match"),
    ],
)
def test_a_bad_list_of_targets_is_refused(tmp_path, text, message):
    (tmp_path / "targets.toml").write_text(text)
    with pytest.raises(ConformError, match=message):
        targets.load(tmp_path / "targets.toml")
