"""The settings of a run, from options and from acp-conform.toml. An option beats the file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from . import files
from .errors import ConformError
from .history.model import DEFAULT_STOP_WAIT
from .results.model import Policy
from .rules import RULES, Severity

FORMAT = 1
CONFIG_FILE = Path("acp-conform.toml")
ERROR_STYLES = ("either", "end-turn", "error")

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_FLAG = {"type": "boolean"}
_COUNT = {"type": "integer", "minimum": 1}
_SECONDS = {"type": "number", "exclusiveMinimum": 0, "maximum": 86_400}
_PATH = {"type": "string", "minLength": 1}


def _setting(schema: Mapping[str, Any], default: Any = None) -> Any:
    if isinstance(default, dict):
        return field(default_factory=dict, metadata={"schema": schema})
    return field(default=default, metadata={"schema": schema})


@dataclass(frozen=True)
class Settings:
    """Each field is an option and a key of the file, with hyphens for underscores."""

    command: tuple[str, ...] = _setting(_TEXTS, ())
    profile: str | None = _setting(_TEXT)
    client: bool = _setting(_FLAG, False)
    protocol: int = _setting({"enum": [1, 2]}, 1)
    env: Mapping[str, str | None] = _setting(
        {"type": "object", "additionalProperties": {"type": ["string", "boolean"]}}, {}
    )
    """None passes on the caller's own value. In the file that is `KEY = true`."""
    inherit_env: bool = _setting(_FLAG, False)
    auth_method: str | None = _setting(_TEXT)
    allow_logout: bool = _setting(_FLAG, False)
    no_network: bool = _setting(_FLAG, False)
    no_model: bool = _setting(_FLAG, False)
    live: bool = False
    """Not a key of the file: spending tokens takes an explicit option."""
    timeout: float = _setting(_SECONDS, 30.0)
    startup_timeout: float = _setting(_SECONDS, 60.0)
    stop_wait: float = _setting(_SECONDS, DEFAULT_STOP_WAIT)
    error_style: str = _setting({"enum": list(ERROR_STYLES)}, "either")

    scenario: tuple[str, ...] = _setting(_TEXTS, ())
    shard: str | None = _setting({"type": "string", "pattern": "^[0-9]+/[0-9]+$"})
    workers: int | None = _setting(_COUNT)
    repeat: int = _setting(_COUNT, 1)
    reuse_process: bool = _setting(_FLAG, False)

    require: tuple[str, ...] = _setting(_TEXTS, ())
    strict: bool = _setting(_FLAG, False)
    spec_only: bool = _setting(_FLAG, False)
    rules: Mapping[str, Severity] = _setting(
        files.table(**{id: {"enum": ["error", "warning", "off"]} for id in RULES}), {}
    )
    baseline: Path | None = _setting(_PATH)
    update_baseline: bool = False

    json: Path | None = _setting(_PATH)
    junit: Path | None = _setting(_PATH)
    html: Path | None = _setting(_PATH)
    markdown: Path | None = _setting(_PATH)
    traces: Path = _setting(_PATH, Path("acp-conform-traces"))
    all_traces: bool = _setting(_FLAG, False)

    @property
    def policy(self) -> Policy:
        return Policy(self.rules, self.strict, self.spec_only)


def load(options: Mapping[str, Any], path: Path | None = None) -> Settings:
    """Lay the options that were given over the file: the one named, or else the working directory's, if any."""
    file = path or CONFIG_FILE
    values = parse(file, files.load_toml(file)) if path or file.exists() else {}
    if "profile" in options or "client" in options:  # another subject: the file's own must not leak into it
        for key in ("command", "profile", "client"):
            values.pop(key, None)
    env = {**values.get("env", {}), **options.get("env", {})}
    settings = Settings(**{**values, **options, "env": env})
    if settings.live and (settings.no_network or settings.no_model):
        other = "--no-network" if settings.no_network else "--no-model"
        raise ConformError(f"--live uses the agent's own model, so it cannot go with {other}")
    return settings


def parse(path: Path, data: dict[str, Any]) -> dict[str, Any]:
    """Check a table that has the file's keys, and return it as fields of `Settings`. `path` is for messages."""
    files.check_format(path, data, FORMAT)
    schemas = {entry.name.replace("_", "-"): entry.metadata["schema"] for entry in fields(Settings) if entry.metadata}
    if isinstance(data.get("rules"), dict):
        data["rules"] = _undot(data["rules"])
    files.validate(path, data, files.table(format={}, **schemas))
    data.pop("format", None)
    values: dict[str, Any] = {}
    for key, value in data.items():
        if schemas[key] is _PATH:
            value = Path(value)
        elif key == "env":
            value = {name: None if text is True else text for name, text in value.items() if text is not False}
        values[key.replace("-", "_")] = tuple(value) if isinstance(value, list) else value
    return values


def _undot(rules: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `usage.omitted = "off"` as a nested table; a rule id is meant."""
    flat: dict[str, Any] = {}
    for key, value in rules.items():
        flat |= _undot(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ConformError(f"there is no shard {text!r}; expected I/N with I from 1 to N, such as 2/3")
    return int(match[1]), int(match[2])
