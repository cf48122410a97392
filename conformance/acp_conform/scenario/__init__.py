"""A scenario says what happens, never what is right. This package loads and selects them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

from .. import files
from ..errors import ConformError
from ..rules import RULES
from ..trace import Side
from . import agent, client

FORMAT = 1
FOLDER = Path(str(package_files("acp_conform.scenarios")))

_COMMON = {
    "format": {},
    "title": {"type": "string"},
    "side": {"enum": ["agent", "client"]},
    "exercises": {"type": "array", "items": {"type": "string"}},
    "protocols": {"type": "array", "items": {"enum": [1, 2]}, "minItems": 1},
    "since": {"type": "integer", "minimum": 1},
    "variants": {"type": "object", "additionalProperties": {"type": "object"}, "propertyNames": {"type": "string"}},
}


@dataclass(frozen=True)
class Scenario:
    id: str
    """`agent/cancel/mid-stream` for a built-in one, and the path for a user's."""
    side: Side
    title: str
    exercises: tuple[str, ...]
    """The rules that it promises to exercise."""
    body: Mapping[str, Any]
    """The keys of its side, `steps` among them: see `agent.KEYS` and `client.KEYS`."""
    variant: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What its variant sets."""
    protocols: tuple[int, ...] = (1, 2)
    since: int = 1
    """The catalogue version that added it."""
    path: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.id}[{self.variant}]" if self.variant else self.id


def parse(data: Any, id: str, path: Path) -> list[Scenario]:
    """Check a scenario's data, and return one scenario for each of its variants. `path` is for messages."""
    files.check_format(path, data, FORMAT)
    side: Side = "client" if isinstance(data, dict) and data.get("side") == "client" else "agent"
    vocabulary = client if side == "client" else agent
    data = vocabulary.normalize(data)
    files.validate(path, data, files.table(["steps"], **_COMMON, **vocabulary.KEYS))
    vocabulary.check(path, data)
    known = [rule.id for rule in RULES.values() if side in rule.sides]
    for index, rule in enumerate(data.get("exercises", ())):
        if rule not in known:
            raise files.problem(path, ["exercises", index], f"no {side} rule {rule!r}{files.suggestion(rule, known)}")
    return [
        Scenario(
            id=id,
            side=side,
            title=data.get("title", ""),
            exercises=tuple(data.get("exercises", ())),
            body={key: value for key, value in data.items() if key in vocabulary.KEYS},
            variant=variant,
            settings=settings,
            protocols=tuple(data.get("protocols", (1, 2))),
            since=data.get("since", 1),
            path=path,
        )
        for variant, settings in (data.get("variants") or {None: {}}).items()
    ]


def load(path: Path, id: str | None = None) -> list[Scenario]:
    return parse(files.load_yaml(path), id or path.as_posix(), path)


def built_in(side: Side | None = None) -> dict[str, Path]:
    paths = (FOLDER / (side or "")).rglob("*.yaml")
    return dict(sorted((path.relative_to(FOLDER).with_suffix("").as_posix(), path) for path in paths))


def select(patterns: Sequence[str], side: Side, protocol: int) -> list[Scenario]:
    """The scenarios that these globs and files name, or the side's whole catalogue."""
    chosen: dict[str, Scenario] = {}
    for pattern in patterns or ["*"]:
        found = [scenario for scenario in _matching(pattern, side) if protocol in scenario.protocols]
        if not found:
            raise ConformError(f"{pattern} has nothing to run on protocol version {protocol}")
        chosen |= {scenario.name: scenario for scenario in found}
    return list(chosen.values())


def _matching(pattern: str, side: Side) -> Iterable[Scenario]:
    if pattern.endswith((".yaml", ".yml")) or Path(pattern).is_file():
        scenarios = load(Path(pattern))
        if scenarios[0].side != side:
            raise ConformError(f"{pattern} is a scenario for {scenarios[0].side}s, but the subject is of side {side}")
        return scenarios
    catalogue = built_in(side)
    id, _, variant = pattern.removesuffix("]").partition("[")
    if variant and id in catalogue:
        scenarios = load(catalogue[id], id)
        if named := [scenario for scenario in scenarios if scenario.variant == variant]:
            return named
        known = [scenario.variant for scenario in scenarios if scenario.variant]
        raise ConformError(f"{id} has no variant {variant!r}{files.suggestion(variant, known)}")
    ids = [id for id in catalogue if fnmatchcase(id, pattern) or id.startswith(pattern.rstrip("/") + "/")]
    if not ids:
        hint = files.suggestion(pattern, catalogue) or "; see `acp-conform list`"
        raise ConformError(f"no {side} scenario matches {pattern!r}{hint}")
    return [scenario for id in ids for scenario in load(catalogue[id], id)]
