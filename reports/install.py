"""Installs a target's packages into a folder of their own. No npm install script is run."""

import fcntl
import json
import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from acp_conform.errors import ConformError

from .targets import Install

FOLDER_VARIABLE = "ACP_CONFORM_INSTALLS"
TIMEOUT = 900
_UNFINISHED = ".unfinished"


@dataclass(frozen=True)
class Installed:
    folder: Path
    bin: Path
    version: str
    """That of the first package."""

    @property
    def path(self) -> str:
        """The caller's PATH, with the installed programs first."""
        return os.pathsep.join([str(self.bin), os.environ.get("PATH", os.defpath)])


def default_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or Path(__file__).with_name("installed")).absolute()


def ensure(install: Install, root: Path | None = None, latest: bool = False) -> Installed:
    """Install the pinned versions unless they are there, or else the latest ones afresh. Safe to call in parallel."""
    root = root or default_folder()
    folder = root / (f"{install.name}@latest" if latest else install.name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with open(root / f".{folder.name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if latest or (folder / _UNFINISHED).exists() or versions(install, folder) != install.pins:
                (folder / _UNFINISHED).touch()
                (_pip if install.python else _npm)(install, folder, latest)
                (folder / _UNFINISHED).unlink()
            found = versions(install, folder)
    except OSError as error:
        raise ConformError(f"cannot install {install.name} in {folder}: {error.strerror}") from None
    if found.keys() != install.pins.keys() or (found != install.pins and not latest):
        raise ConformError(f"installing {install.name} gave {found}, not {install.pins}")
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    programs = folder / install.bin.replace("{platform}", f"{sys.platform}-{machine}")
    return Installed(folder, programs, next(iter(found.values())))


def versions(install: Install, folder: Path) -> dict[str, str]:
    """The version of each of its packages that the folder holds."""
    found = {}
    sites = [str(site) for site in folder.glob("lib/python*/site-packages")]
    for package in install.pins:
        if install.python:
            for distribution in metadata.distributions(name=package, path=sites):
                found[package] = distribution.version
            continue
        try:
            found[package] = json.loads((folder / "node_modules" / package / "package.json").read_bytes())["version"]
        except (OSError, ValueError, KeyError):
            continue
    return found


def _npm(install: Install, folder: Path, latest: bool) -> None:
    shutil.rmtree(folder / "node_modules", ignore_errors=True)
    (folder / "package.json").write_text("{}\n")
    packages = [f"{name}@{'latest' if latest else version}" for name, version in install.pins.items()]
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"]
    _run(install, ["npm", "install", "--prefix", str(folder), *flags, *packages])


def _pip(install: Install, folder: Path, latest: bool) -> None:
    shutil.rmtree(folder / "lib", ignore_errors=True)
    _run(install, [str(install.python), "-m", "venv", str(folder)])
    packages = [name if latest else f"{name}=={version}" for name, version in install.pins.items()]
    _run(install, [str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet", *packages])


def _run(install: Install, command: list[str]) -> None:
    if not shutil.which(command[0]):
        raise ConformError(f"cannot install {install.name}: {command[0]} is not on PATH")
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        raise ConformError(f"cannot install {install.name}: {command[0]} took over {TIMEOUT} s") from None
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip()[-1500:]
        raise ConformError(f"cannot install {install.name}: {command[0]} exited with code {done.returncode}:\n{said}")
