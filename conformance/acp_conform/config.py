"""The settings of a run, from options and from acp-conform.toml. An option beats the file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from . import files
from .declared import FLAG, NAME, TEXT, TEXTS, key, keys, values_of
from .errors import ConformError
from .history.model import DEFAULT_STOP_WAIT
from .results.model import Policy
from .rules import RULES, Severity
from .trace.facts import ErrorStyle

FORMAT = 1
CONFIG_FILE = Path("acp-conform.toml")
ERROR_STYLES = get_args(ErrorStyle)

_COUNT = {"type": "integer", "minimum": 1}
_SECONDS = {"type": "number", "exclusiveMinimum": 0, "maximum": 86_400}


def _path(default: Path | None = None) -> Any:
    return key(NAME, default, read=Path)


def _env(table: Mapping[str, str | bool]) -> dict[str, str | bool | None]:
    return {name: None if text is True else text for name, text in table.items() if text is not False}


@dataclass(frozen=True)
class Settings:
    """Each field is an option and a key of the file, with hyphens for underscores."""

    command: tuple[str, ...] = key(TEXTS, ())
    profile: str | None = key(TEXT, None)
    client: bool = key(FLAG, False)
    protocol: int = key({"enum": [1, 2]}, 1)
    env: Mapping[str, str | None] = key(
        {"type": "object", "additionalProperties": {"type": ["string", "boolean"]}}, {}, read=_env
    )
    """None passes on the caller's own value. In the file that is `KEY = true`."""
    inherit_env: bool = key(FLAG, False)
    auth_method: str | None = key(TEXT, None)
    allow_logout: bool = key(FLAG, False)
    network: bool = key(FLAG, False)
    no_network: bool = key(FLAG, False)
    """It insists on a namespace. With neither, the network is closed as well as it can be: see `Target.network`."""
    no_model: bool = key(FLAG, False)
    live: bool = False
    """Not a key of the file: spending tokens takes an explicit option."""
    timeout: float = key(_SECONDS, 30.0)
    startup_timeout: float = key(_SECONDS, 60.0)
    stop_wait: float = key(_SECONDS, DEFAULT_STOP_WAIT)
    error_style: ErrorStyle = key({"enum": list(ERROR_STYLES)}, "either")

    scenario: tuple[str, ...] = key(TEXTS, ())
    quick: bool = False
    last_failed: bool = False
    fail_fast: bool = False
    """Not a key of the file, nor are the two above: a gate must not play less than it seems to."""
    shard: str | None = key({"type": "string", "pattern": "^[0-9]+/[0-9]+$"}, None)
    workers: int | None = key(_COUNT, None)
    repeat: int = key(_COUNT, 1)
    reuse_process: bool = key(FLAG, True)

    require: tuple[str, ...] = key(TEXTS, ())
    strict: bool = key(FLAG, False)
    spec_only: bool = key(FLAG, False)
    rules: Mapping[str, Severity] = key(files.table(**{id: {"enum": ["error", "warning", "off"]} for id in RULES}), {})
    baseline: Path | None = _path()
    update_baseline: bool = False
    snapshots: Path | None = _path()
    update_snapshots: bool = False
    update: bool = False
    snapshot_ignore: tuple[str, ...] = key(TEXTS, ())
    """Globs of the changes that do not count, as `commands > review`."""
    snapshot_mask: tuple[str, ...] = key(TEXTS, ())
    """Regular expressions of more words that vary."""

    json: Path | None = _path()
    junit: Path | None = _path()
    html: Path | None = _path()
    markdown: Path | None = _path()
    traces: Path = _path(Path("acp-conform-traces"))
    all_traces: bool = key(FLAG, False)
    keep_scratch: bool = False
    verbose: bool = False

    @property
    def policy(self) -> Policy:
        return Policy(self.rules, self.strict, self.spec_only)


def load(options: Mapping[str, Any], path: Path | None = None) -> Settings:
    """Lay the options that were given over the file: the one named, or else the working directory's, if any."""
    file = path or CONFIG_FILE
    values = parse(file, files.load_toml(file)) if path or file.exists() else {}
    if "profile" in options or "client" in options:  # another subject: the file's own must not leak into it
        for name in ("command", "profile", "client"):
            values.pop(name, None)
    if "network" in options or "no_network" in options:
        values |= {"network": False, "no_network": False}
    env = {**values.get("env", {}), **options.get("env", {})}
    settings = Settings(**{**values, **options, "env": env})
    if settings.update:
        if not (settings.baseline or settings.snapshots):
            raise ConformError("--update needs --baseline FILE or --snapshots DIR; `acp-conform init` sets up both")
        settings = replace(settings, update_baseline=bool(settings.baseline), update_snapshots=bool(settings.snapshots))
    if settings.network and settings.no_network:
        raise ConformError("--network cannot go with --no-network")
    if settings.live and (settings.no_network or settings.no_model):
        other = "--no-network" if settings.no_network else "--no-model"
        raise ConformError(f"--live uses the agent's own model, so it cannot go with {other}")
    if settings.fail_fast and settings.update_baseline:
        raise ConformError("--update-baseline records every failure, so it cannot go with --fail-fast")
    if settings.update_snapshots and not settings.snapshots:
        raise ConformError("--update-snapshots needs --snapshots DIR, or `snapshots` in acp-conform.toml")
    if settings.update_snapshots and (settings.live or settings.fail_fast):
        raise ConformError(f"--update-snapshots cannot go with {'--live' if settings.live else '--fail-fast'}")
    for index, pattern in enumerate(settings.snapshot_mask):
        try:
            re.compile(pattern)
        except re.error as error:
            raise files.problem(file, ["snapshot-mask", index], f"not a regular expression: {error}") from None
    return settings


def parse(path: Path, data: dict[str, Any]) -> dict[str, Any]:
    """Check a table that has the file's keys, and return it as fields of `Settings`. `path` is for messages."""
    files.check_format(path, data, FORMAT)
    schemas = {name.replace("_", "-"): entry.metadata["schema"] for name, entry in keys(Settings).items()}
    if isinstance(data.get("rules"), dict):
        data["rules"] = _undot(data["rules"])
    files.validate(path, data, files.table(format={}, **schemas))
    if data.get("no-network") is False:
        data.setdefault("network", True)
    return values_of(Settings, {name.replace("-", "_"): value for name, value in data.items()})


def _undot(rules: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `usage.omitted = "off"` as a nested table; a rule id is meant."""
    flat: dict[str, Any] = {}
    for name, value in rules.items():
        flat |= _undot(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ConformError(f"there is no shard {text!r}; expected I/N with I from 1 to N, such as 2/3")
    return int(match[1]), int(match[2])
