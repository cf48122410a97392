"""What a subject sees: a scratch HOME and workspace, and an environment made from an allow-list."""

import contextlib
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import ConformError
from ..results.masking import REFERENCE
from .scratch import STRAYS, link_to, parent_folder, remove_strays, short_link, sockets_beside
from .target import AnyTarget

ALLOWED = re.compile(
    r"PATH|LANG|LANGUAGE|LC_\w+|TZ|TERM|USER|LOGNAME|SHELL|(DY)?LD_LIBRARY_PATH"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE"
    r"|VIRTUAL_ENV|CONDA_PREFIX|PYTHON(PATH|HOME)|UV_PROJECT_ENVIRONMENT|PYENV_VERSION|NODE_PATH|PNPM_HOME"
    r"|RUSTUP_TOOLCHAIN|CARGO_TARGET_DIR|GOROOT|GOMODCACHE|JAVA_HOME|DOTNET_ROOT|GEM_(HOME|PATH)|DOCKER_HOST"
)
_CACHE = "{home}/Library/Caches" if sys.platform == "darwin" else "{cache}"
TOOLCHAINS = {
    "ASDF_DATA_DIR": "{home}/.asdf",
    "BUN_INSTALL": "{home}/.bun",
    "CARGO_HOME": "{home}/.cargo",
    "COREPACK_HOME": "{cache}/node/corepack",
    "DENO_DIR": f"{_CACHE}/deno",
    "GOCACHE": f"{_CACHE}/go-build",
    "GOPATH": "{home}/go",
    "GRADLE_USER_HOME": "{home}/.gradle",
    "MISE_DATA_DIR": "{data}/mise",
    "NUGET_PACKAGES": "{home}/.nuget/packages",
    "NVM_DIR": "{home}/.nvm",
    "PYENV_ROOT": "{home}/.pyenv",
    "PYTHONUSERBASE": "{home}/.local",
    "RBENV_ROOT": "{home}/.rbenv",
    "RUSTUP_HOME": "{home}/.rustup",
    "UV_CACHE_DIR": "{cache}/uv",
    "UV_PYTHON_INSTALL_DIR": "{data}/uv/python",
    "UV_TOOL_DIR": "{data}/uv/tools",
    "VOLTA_HOME": "{home}/.volta",
    "npm_config_cache": "{home}/.npm",
}
"""Where toolchains live by default. They are found through HOME, which is about to change, so they are named."""
HOME_FOLDERS = {
    "HOME": ".",
    "XDG_CONFIG_HOME": ".config",
    "XDG_CACHE_HOME": ".cache",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}
PRIVATE_FOLDERS = {
    "tmp": ("TMPDIR", "TMP", "TEMP"),
    "run": ("XDG_RUNTIME_DIR", "TMUX_TMPDIR", "SCREENDIR"),
}
"""Without these, subjects in parallel would meet in /tmp, as at one tmux server."""
_CALLERS_SESSION = ("TMUX", "TMUX_PANE", "STY", "ZELLIJ", "ZELLIJ_SESSION_NAME")
"""Even `--inherit-env` leaves these out: they lead to the terminal multiplexer in which the user sits."""
_OFFLINE = {"npm_config_offline": "true", "UV_OFFLINE": "1"}
"""With the network closed, `npx` and `uvx` then use their caches at once. They would first retry for a minute."""
LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
MIN_FREE = 1024 * 1024
"""With fewer free bytes than this, a subject's trouble may be the disk's."""


@dataclass
class Surroundings:
    root: Path
    """A scratch folder that is removed with the subject."""
    target: AnyTarget
    values: dict[str, str] = field(default_factory=dict)
    """What each `{name}` stands for. Other braces are left alone, so JSON needs no escapes."""
    private: dict[str, Path] = field(default_factory=dict)
    """Where each of `PRIVATE_FOLDERS` is, by a path that is short enough to hold a Unix socket."""

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def workspace(self) -> Path:
        return self.root / "workspace"

    def expand(self, text: str, **more: str) -> str:
        values = self.values | more
        text = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), text)
        return REFERENCE.sub(lambda match: self.target.environ.get(match[1]) or "dummy", text)

    def environment(self, defaults: Mapping[str, str] | None = None) -> dict[str, str]:
        """The allow-list, then `defaults`, the profile's variables and `--env`, each over the one before."""
        caller, settings = self.target.environ, self.target.settings
        if settings.live:
            env = dict(caller)
        else:
            env = {key: value for key, value in caller.items() if settings.inherit_env or ALLOWED.fullmatch(key)}
            env = {key: value for key, value in env.items() if key not in _CALLERS_SESSION} | _toolchains(caller)
            env |= _OFFLINE if self.target.network.kind != "open" else {}
            env |= {key: str(self.home / folder) for key, folder in HOME_FOLDERS.items()}
            env |= {key: str(folder) for name, folder in self.private.items() for key in PRIVATE_FOLDERS[name]}
            env |= {key: self.expand(value) for key, value in {**(defaults or {}), **self.target.profile.env}.items()}
        for key, value in settings.env.items():
            if value is None and key not in caller:
                raise ConformError(f"--env {key} passes on your own {key}, but that is not set")
            env[key] = caller[key] if value is None else self.expand(value)
        if proxy_url := self.target.network.proxy_url:
            env |= _only_through(proxy_url)
        return env | _loopback_bypass(env)

    def expect_stray(self, marker: str) -> None:
        """A call names this file by a relative path, so an agent that ignores `cwd` puts it in the start folder."""
        (self.root / STRAYS).mkdir(exist_ok=True)
        (self.root / STRAYS / marker).touch()

    def empty_workspace(self) -> None:
        """Remove what earlier scenarios have left there. The folder itself may be some process's cwd."""
        own = [(self.home / self.expand(name)).resolve() for name in self.target.profile.files]
        for path in (path for path in self.workspace.glob("*") if not any(each.is_relative_to(path) for each in own)):
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() and not path.is_symlink() else path.unlink()

    def write_files(self) -> None:
        for name, text in self.target.profile.files.items():
            path = (self.home / self.expand(name).removeprefix("~/")).resolve()
            if not path.is_relative_to(self.root):
                raise ConformError(f"the profile's file {name} is outside the scratch HOME and workspace")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.expand(text), encoding="utf-8")


def _only_through(proxy_url: str) -> dict[str, str]:
    """Node's own HTTP clients heed the variables only with NODE_USE_ENV_PROXY. npm prefers its own to an .npmrc."""
    names = (*_PROXIES, *map(str.upper, _PROXIES), "npm_config_proxy", "npm_config_https_proxy")
    return dict.fromkeys(names, proxy_url) | {"no_proxy": "", "NO_PROXY": "", "NODE_USE_ENV_PROXY": "1"}


def _loopback_bypass(env: Mapping[str, str]) -> dict[str, str]:
    """The scripted provider is on loopback, where a proxy would not find it. Programs read either spelling."""
    if not any(value and name.lower() in _PROXIES for name, value in env.items()):
        return {}
    hosts = [host.strip() for name in ("no_proxy", "NO_PROXY") for host in env.get(name, "").split(",")]
    listed = "*" if "*" in hosts else ",".join(dict.fromkeys(filter(None, [*hosts, *LOOPBACK])))
    return {"no_proxy": listed, "NO_PROXY": listed}


def _toolchains(caller: Mapping[str, str]) -> dict[str, str]:
    home = caller.get("HOME") or str(Path.home())
    cache = caller.get("XDG_CACHE_HOME") or f"{home}/.cache"
    data = caller.get("XDG_DATA_HOME") or f"{home}/.local/share"
    places = {key: place.format(home=home, cache=cache, data=data) for key, place in TOOLCHAINS.items()}
    # A cache is named even before it exists, so that the warm-up fills it once for every later start.
    wanted = {key: place for key, place in places.items() if "cache" in key.lower() or Path(place).is_dir()}
    return wanted | {key: caller[key] for key in TOOLCHAINS if key in caller}


@contextlib.contextmanager
def surround(target: AnyTarget, **values: str) -> Iterator[Surroundings]:
    """Make the scratch folders and write the profile's files. `values` are further `{names}` to expand."""
    with contextlib.ExitStack() as lifetime:
        parent = target.scratch or parent_folder()
        folder = tempfile.TemporaryDirectory(prefix="acp-", dir=parent, ignore_cleanup_errors=True)
        place = Surroundings(Path(lifetime.enter_context(folder)).resolve(), target)
        if target.set_aside:
            lifetime.callback(_set_aside, place.root, target.set_aside)
        lifetime.callback(lambda: remove_strays(place.root.glob(f"{STRAYS}/*"), target.cwd))
        if target.scratch is None:
            lifetime.enter_context(short_link(place.root))
        place.private = {name: place.root / name for name in PRIVATE_FOLDERS}
        if link := link_to(outer := target.scratch or place.root):
            sockets = sockets_beside(link) / place.root.name
            place.private = {"tmp": link / place.root.relative_to(outer) / "tmp", "run": sockets}
        for path in (place.workspace, *(place.home / name for name in HOME_FOLDERS.values())):
            path.mkdir(parents=True, exist_ok=True)
        for path in place.private.values():
            path.mkdir(0o700)
        place.values = {"home": str(place.home), "workspace": str(place.workspace), "python": sys.executable, **values}
        _require_room(place.root)
        place.write_files()
        try:
            yield place
        except ConformError:
            _require_room(place.root)
            raise
        _require_room(place.root)


def _set_aside(folder: Path, destination: Path) -> None:
    with contextlib.suppress(OSError):  # a subject may delete or lock its own folder
        folder.rename(destination)


def _require_room(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # a subject may delete its own folder
        if (disk := shutil.disk_usage(folder)).total > 0 and disk.free < MIN_FREE:
            raise ConformError(f"the disk of {parent_folder()} is full; make room, or set TMPDIR to another")
