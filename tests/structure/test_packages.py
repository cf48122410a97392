import tomllib

from support import ROOT


def test_every_package_is_listed_for_the_wheel():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join([name, *module.parent.relative_to(ROOT / folder).parts])
        for name, folder in setup["package-dir"].items()
        for module in (ROOT / folder).rglob("*.py")
    }
    assert found == set(setup["packages"])
