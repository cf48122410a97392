"""A scenario says what happens, never what is right. This package loads and selects them."""

import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any, TypeVar

from .. import files
from ..declared import FLAG, OBJECT, TEXT, TEXTS, build, key, schema_of
from ..errors import ConformError
from ..rules import RULES
from ..trace import Side
from .agent_steps import Advertised, AgentStep, Restart, Start
from .base import BadStep, Step
from .client_steps import ClientStep

FORMAT = 1
FOLDER = Path(str(package_files("acp_conform.scenarios")))

_COMMON = {
    "format": {},
    "side": {"enum": ["agent", "client"]},
    "exercises": TEXTS,
    "variants": {"type": "object", "additionalProperties": OBJECT, "propertyNames": TEXT},
}
_KEYS: dict[Side, dict[str, Any]] = {
    "agent": {"without_model": FLAG},
    "client": {"mock": {"type": ["string", "object"]}, "set": {"type": "object", "propertyNames": TEXT}},
}
_STEPS: dict[Side, Mapping[str, type[Step]]] = {"agent": AgentStep.TYPES, "client": ClientStep.TYPES}
_S = TypeVar("_S", bound=Step)


@dataclass(frozen=True)
class Scenario:
    id: str
    """`agent/cancel/mid-stream` for a built-in one, and the path for a user's."""
    side: Side
    title: str = key(TEXT, "")
    exercises: tuple[str, ...] = ()
    """The rules that it promises to exercise."""
    steps: tuple[Step, ...] = ()
    """Those of its own variant."""
    variant: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The mock's settings: those of `set`, and over them those of its variant."""
    protocols: tuple[int, ...] = key({"type": "array", "items": {"enum": [1, 2]}, "minItems": 1}, (1, 2))
    since: int = key({"type": "integer", "minimum": 1}, 1)
    """The catalogue version that added it."""
    racy: bool = key(FLAG, False)
    """Whether it is a race by design, so that an unchanged subject may show a fault in some runs and not in others."""
    only_when_named: bool = key(FLAG, False)
    """Whether it is left out of a whole run, and of a pattern that also matches ordinary scenarios."""
    path: Path | None = None
    without_model: bool = False
    """Whether it still proves something about an agent that has no scripted model."""
    mock: str | Mapping[str, Any] = ""
    """A client scenario's mock agent: a built-in name, a file, or a script."""
    digest: str = ""
    """Of all that it plays, so that a snapshot can tell whether the scenario has changed. Empty if it has none."""

    @property
    def name(self) -> str:
        return f"{self.id}[{self.variant}]" if self.variant else self.id

    @property
    def is_built_in(self) -> bool:
        return self.path is not None and self.path.is_relative_to(FOLDER) and not self.id.endswith((".yaml", ".yml"))

    def steps_of(self, kind: type[_S]) -> list[_S]:
        return [step for step in self.steps if isinstance(step, kind)]

    @property
    def offer(self) -> frozenset[str] | None:
        """The capabilities that a running agent must have been offered to serve it. None if it needs a new process."""
        first, *later = self.steps_of(AgentStep) or [AgentStep()]
        if not first.LAUNCHES:
            return frozenset()
        if not isinstance(first, Start) or any(step.LAUNCHES or isinstance(step, Restart) for step in later):
            return None
        return None if first.spoils else frozenset(first.offer) or None

    @property
    def reuse_order(self) -> tuple[bool, list[str], bool, int]:
        """Sorts the scenarios of one offer together, and in each group those that end or spoil a process last."""
        last = any(step.spoils or isinstance(step, Restart) for step in self.steps)
        return self.offer is None, sorted(self.offer or ()), last, len(self.steps)


def parse(data: Any, id: str, path: Path) -> list[Scenario]:
    """Check a scenario's data, and return one scenario for each of its variants. `path` is for messages."""
    files.check_format(path, data, FORMAT)
    side: Side = "client" if isinstance(data, dict) and data.get("side") == "client" else "agent"
    if isinstance(data, dict) and isinstance(data.get("steps"), list):
        data = data | {"steps": [_in_full(step, side) for step in data["steps"]]}
    files.validate(path, data, _schema(side))
    if side == "client" and "mock" not in data:
        raise files.problem(path, [], "a client scenario needs `mock`: a built-in mock's name, a file or a script")
    steps, owners = _read_steps(path, data, side), [step.get("variant") for step in data["steps"]]
    if side == "client" and ("prompt" not in data["steps"][0] or owners[0] is not None):
        raise files.problem(path, ["steps", 0], "the first step must be `prompt`, in every variant")
    known = [rule.id for rule in RULES.values() if side in rule.sides]
    for index, rule in enumerate(data.get("exercises", ())):
        if rule not in known:
            raise files.problem(path, ["exercises", index], f"no {side} rule {rule!r}{files.suggestion(rule, known)}")
    own = {
        variant: [step for step, owner in zip(steps, owners, strict=True) if owner in (None, variant)]
        for variant in data.get("variants") or [None]
    }
    return [
        build(
            Scenario,
            data,
            id=id,
            side=side,
            exercises=_promised(data.get("exercises", ()), own[variant]),
            steps=tuple(own[variant]),
            variant=variant,
            settings=data.get("set", {}) | settings,
            path=path,
            without_model=data.get("without_model", False),
            mock=(mock := _mock_of(data, variant)),
            digest=_digest(data, mock),
        )
        for variant, settings in (data.get("variants") or {None: {}}).items()
    ]


def _mock_of(data: Mapping[str, Any], variant: str | None) -> Any:
    return mock.replace("{variant}", variant or "") if isinstance(mock := data.get("mock", ""), str) else mock


def _digest(data: Mapping[str, Any], mock: Any) -> str:
    played = [data.get(name) for name in ("steps", "variants", "set", "mock")]
    folder, name = Path(str(package_files("acp_conform.mock_agents"))), f"{mock!s:.80}"
    built_in = next(filter(os.path.isfile, (folder / f"{name}.yaml", folder / "recordings" / f"{name}.jsonl")), None)
    return f"{zlib.crc32(ascii([played, built_in.read_bytes() if built_in else False]).encode()):08x}"


def _promised(exercises: Sequence[str], steps: Sequence[Step]) -> tuple[str, ...]:
    """An expectation that is never reached must not pass in silence."""
    expects = any(getattr(step, "NAME", "") == "expect" for step in steps) and "expect.met" not in exercises
    return (*exercises, "expect.met") if expects else tuple(exercises)


@cache
def _schema(side: Side) -> dict[str, Any]:
    step = files.table(**{name: kind.schema() for name, kind in _STEPS[side].items()}, variant=TEXT)
    steps = {"type": "array", "minItems": 1, "items": step}
    return schema_of(Scenario, **_COMMON, **_KEYS[side], steps=steps) | {"required": ["steps"]}


def _in_full(step: Any, side: Side) -> Any:
    """Write out the shorthands of a step that is not yet validated."""
    step = {step: None} if isinstance(step, str) else step
    if not isinstance(step, dict):
        return step
    return {name: _STEPS[side].get(name, Step).in_full(argument) for name, argument in step.items()}


def _read_steps(path: Path, data: Mapping[str, Any], side: Side) -> list[Step]:
    """The steps of all variants."""
    steps: list[Step] = []
    variants = data.get("variants", {})
    for index, entry in enumerate(data["steps"]):
        if len(names := entry.keys() - {"variant"}) != 1:
            raise files.problem(path, ["steps", index], "a step does one thing; begin each with its own dash")
        if "variant" in entry and entry["variant"] not in variants:
            message = f"there is no such variant{files.suggestion(entry['variant'], variants)}"
            raise files.problem(path, ["steps", index, "variant"], message)
        [name] = names
        try:
            step = _STEPS[side][name].read(name, entry[name])
            step.check(steps)
        except BadStep as mistake:
            raise files.problem(path, ["steps", index, name, *mistake.args[1:]], mistake.args[0]) from None
        steps.append(step)
    return steps


def load(path: Path, id: str | None = None) -> list[Scenario]:
    return parse(files.load_yaml(path), id or path.as_posix(), path)


def built_in(side: Side | None = None) -> dict[str, Path]:
    paths = (FOLDER / (side or "")).rglob("*.yaml")
    return dict(sorted((path.relative_to(FOLDER).with_suffix("").as_posix(), path) for path in paths))


def select(patterns: Sequence[str], side: Side, protocol: int) -> list[Scenario]:
    """The scenarios that these globs and files name, or else the side's catalogue less `only_when_named` ones."""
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
        if scenarios[0].steps_of(Advertised):
            steps = (replace(s, only=variant) if isinstance(s, Advertised) else s for s in scenarios[0].steps)
            return [replace(scenarios[0], variant=variant, steps=tuple(steps), digest="")]
        known = [scenario.variant for scenario in scenarios if scenario.variant]
        raise ConformError(f"{id} has no variant {variant!r}{files.suggestion(variant, known)}")
    ids = [id for id in catalogue if fnmatchcase(id, pattern) or id.startswith(pattern.rstrip("/") + "/")]
    if not ids:
        hint = files.suggestion(pattern, catalogue) or "; see `acp-conform list`"
        raise ConformError(f"no {side} scenario matches {pattern!r}{hint}")
    matched = [scenario for id in ids for scenario in load(catalogue[id], id)]
    return [scenario for scenario in matched if not scenario.only_when_named] or matched


@cache
def built_in_names(side: str, protocol: int) -> frozenset[str]:
    """With their variants. These are what a baseline's patterns stand for."""
    loaded = (
        each for id, path in built_in("client" if side == "client" else "agent").items() for each in load(path, id)
    )
    return frozenset(each.name for each in loaded if protocol in each.protocols)
