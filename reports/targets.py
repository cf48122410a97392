"""Reads targets.toml: what to install, and how to run it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from acp_conform import files

FORMAT = 1
FILE = Path(__file__).with_name("targets.toml")

TEXT = {"type": "string", "minLength": 1}

Manager = Literal["npm", "pip", "conda"]
_BETWEEN: dict[Manager, str] = {"npm": "@", "pip": "==", "conda": "=="}
"""What stands between a package's name and its version."""


@dataclass(frozen=True)
class Install:
    """Packages that share one folder."""

    name: str
    pins: Mapping[str, str]
    """Each package's version. The first package is the subject."""
    manager: Manager
    bin: str
    python: str = "python3"
    """The interpreter for packages from PyPI."""


@dataclass(frozen=True)
class Target:
    name: str
    profile: str
    """A built-in profile's name, or a file's absolute path."""
    install: Install | None
    options: tuple[str, ...]
    latest: bool
    """False for an old release that is kept for its own sake."""


@dataclass(frozen=True)
class Targets:
    installs: Mapping[str, Install]
    targets: Mapping[str, Target]


def texts(pattern: str) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string", "pattern": pattern}}


def named(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "propertyNames": {"pattern": r"^\w[\w.-]*$"}, "additionalProperties": entry}


_EXACT = texts(r"^\w\S*==[0-9]\S*$")
INSTALL = files.table(npm=texts(r"^[@\w]\S*@[0-9]\S*$"), pip=_EXACT, conda=_EXACT, python=TEXT, bin=TEXT)
_TARGET = files.table(["profile"], profile=TEXT, install=TEXT, options=texts(""), latest={"type": "boolean"})


def load(path: Path = FILE) -> Targets:
    data = files.load_toml(path)
    files.check_format(path, data, FORMAT)
    files.validate(path, data, files.table(format={}, install=named(INSTALL), target=named(_TARGET)))
    installs = {name: install_at(path, "install", name, entry) for name, entry in data.get("install", {}).items()}
    targets = {}
    for name, entry in data.get("target", {}).items():
        if (wanted := entry.get("install")) and wanted not in installs:
            raise files.problem(path, ["target", name, "install"], f"unknown{files.suggestion(wanted, installs)}")
        options = tuple(entry.get("options", ()))
        profile = profile_at(path, entry["profile"])
        targets[name] = Target(name, profile, installs.get(wanted), options, entry.get("latest", True))
    return Targets(installs, targets)


def profile_at(path: Path, profile: str) -> str:
    """A profile file is relative to the list that names it."""
    return str(path.absolute().parent / profile) if profile.endswith(".toml") else profile


def install_at(path: Path, section: str, name: str, entry: Mapping[str, Any]) -> Install:
    managers = [manager for manager in _BETWEEN if entry.get(manager)]
    if len(managers) != 1:
        raise files.problem(path, [section, name], "expected packages under one of `npm`, `pip` and `conda`")
    [manager] = managers
    pins = dict(pin.rsplit(_BETWEEN[manager], 1) for pin in entry[manager])
    programs = entry.get("bin", "node_modules/.bin" if manager == "npm" else "bin")
    return Install(name, pins, manager, programs, entry.get("python", Install.python))
