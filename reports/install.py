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

from .targets import Install, Manager

FOLDER_VARIABLE = "ACP_CONFORM_INSTALLS"
TIMEOUT = 900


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
    unfinished = root / f".{folder.name}.unfinished"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with open(root / f".{folder.name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if latest or unfinished.exists() or versions(install, folder) != install.pins:
                unfinished.touch()
                {"npm": _npm, "pip": _pip, "conda": _conda}[install.manager](install, folder, latest)
                unfinished.unlink()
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
    found = {package: _version(install.manager, package, folder) for package in install.pins}
    return {package: version for package, version in found.items() if version}


def _version(manager: Manager, package: str, folder: Path) -> str | None:
    if manager == "pip":
        # A link to the Python that made the environment, which may be gone.
        if not (folder / "bin" / "python").exists():
            return None
        sites = [str(site) for site in folder.glob("lib/python*/site-packages")]
        return next((found.version for found in metadata.distributions(name=package, path=sites)), None)
    if manager == "conda":  # each package leaves a record named NAME-VERSION-BUILD.json
        records = (record.stem.rsplit("-", 2) for record in folder.glob("conda-meta/*-*-*.json"))
        return next((version for name, version, _ in records if name == package), None)
    try:
        return str(json.loads((folder / "node_modules" / package / "package.json").read_bytes())["version"])
    except (OSError, ValueError, KeyError):
        return None


def _npm(install: Install, folder: Path, latest: bool) -> None:
    shutil.rmtree(folder / "node_modules", ignore_errors=True)
    (folder / "package.json").write_text("{}\n")
    packages = [f"{name}@{'latest' if latest else version}" for name, version in install.pins.items()]
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"]
    _run(install, ["npm", "install", "--prefix", str(folder), *flags, *packages])


def newest_on_npm(install: Install, package: str) -> str:
    return _run(install, ["npm", "view", package, "version"]).strip()


def _pip(install: Install, folder: Path, latest: bool) -> None:
    _run(install, [install.python, "-m", "venv", "--clear", str(folder)])
    packages = [name if latest else f"{name}=={version}" for name, version in install.pins.items()]
    _run(install, [str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet", *packages])


def _conda(install: Install, folder: Path, latest: bool) -> None:
    shutil.rmtree(folder)  # micromamba makes the folder itself
    packages = [name if latest else f"{name}=={version}" for name, version in install.pins.items()]
    flags = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
    _run(install, ["micromamba", "create", "--prefix", str(folder), *flags, *packages])


def _run(install: Install, command: list[str]) -> str:
    if not shutil.which(command[0]):
        raise ConformError(f"cannot install {install.name}: {command[0]} is not on PATH")
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        raise ConformError(f"cannot install {install.name}: {command[0]} took over {TIMEOUT} s") from None
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip()[-1500:]
        raise ConformError(f"cannot install {install.name}: {command[0]} exited with code {done.returncode}:\n{said}")
    return done.stdout.decode(errors="replace")
