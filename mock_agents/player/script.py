"""Loads and checks a mock script by hand, since a validator would take longer to import than a mock to start."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from acp_conform import files
from acp_conform.errors import ConformError

FORMAT = 1
FOLDER = Path(__file__).parent.parent
NAME = re.compile(r"\$(\$|[a-z_][a-z0-9_]*)")
DEFAULTS = {"patience": 15, "protocol": 2, "workspace": "", "outside": ""}
"""The settings that every script has."""

Place = list[str | int]


class Kind(NamedTuple):
    words: str
    accepts: Callable[[Any], object]


def one_of(*choices: str) -> Kind:
    return Kind(f"one of {', '.join(choices)}", lambda value: value in choices)


TEXT = Kind("text", lambda value: isinstance(value, str))
SECONDS = Kind("a number of seconds", lambda value: type(value) in (int, float) and 0 <= value <= 1e6)
WHOLE = Kind("a whole number", lambda value: type(value) is int)
TABLE = Kind("a table of keys and values", lambda value: isinstance(value, dict))
FLAG = Kind("true or false", lambda value: type(value) is bool)
SIZE = Kind("a number of bytes, up to 16 MiB", lambda value: type(value) is int and 0 <= value <= 2**24)
VERSION = Kind("1 or 2", lambda value: type(value) is int and value in (1, 2))
LIST = Kind("a list", lambda value: isinstance(value, list))
TEXTS = Kind("a list of texts", lambda value: isinstance(value, list) and all(map(TEXT.accepts, value)))
ANY = Kind("anything", lambda _: True)
EXIT = Kind("an exit code, or stdout", lambda value: value == "stdout" or (type(value) is int and 0 <= value < 256))
STATUS = one_of("pending", "in_progress", "completed", "failed", "cancelled")
_REASONS = one_of("end_turn", "cancelled", "max_tokens", "max_turn_requests", "refusal", "none")
REASON = Kind(
    f"{_REASONS.words}, or a word that begins with _", lambda v: _REASONS.accepts(v) or str(v).startswith("_")
)
EVENT = one_of("cancel", "answers", "next_prompt", "forever")

STEPS: dict[str, dict[str, Kind]] = {
    "say": {"text": TEXT, "pad": SIZE, "split": FLAG},
    "burst": {"chunks": TEXTS},
    "think": {"text": TEXT},
    "tool": {
        "id": TEXT,
        "title": TEXT,
        "status": STATUS,
        "announce": FLAG,
        "path": TEXT,
        "terminal": TEXT,
        "fields": TABLE,
    },
    "close_tools": {"status": STATUS},
    "ask": {"title": TEXT, "options": LIST, "id": TEXT, "path": TEXT},
    "request": {"method": TEXT, "params": TABLE},
    "notify": {"method": TEXT, "params": TABLE},
    "wait": {"event": EVENT, "seconds": SECONDS},
    "sleep": {"seconds": SECONDS},
    "repeat": {"steps": LIST, "times": WHOLE, "seconds": SECONDS, "until": EVENT},
    "when": {
        "steps": LIST,
        "else": LIST,
        **{"version": VERSION, "offers": TEXT, "restored": FLAG, "given": FLAG, "prompted": FLAG},
        **{
            "nth": WHOLE,
            "after": WHOLE,
            "params": TABLE,
            "answer": TABLE,
            "chose": one_of("allow", "reject", "cancelled"),
        },
    },
    "child": {"steps": LIST, "id": TEXT},
    "background": {"items": LIST},
    "use": {"service": one_of("files", "terminal", "outside-files", "embedded-terminal")},
    "note": {"event": TEXT, "markers": LIST, "about": TEXT},
    "exercises": {"rule": TEXT, "hint": TEXT},
    "end": {"reason": REASON, "usage": TABLE},
    "fail": {"message": TEXT, "code": WHOLE, "style": one_of("error", "text")},
    "disconnect": {"how": EXIT},
    "result": {"result": ANY},
    "error": {"error": TABLE},
    "complain": {"text": TEXT},
    "walk": {"optional": one_of("absent", "present", "nulls")},
    "update": {"update": TABLE},
    "send": {"message": ANY},
    "write": {"text": TEXT},
}
"""Each step's fields. The first is required, and may stand alone: `say: hello`."""
NESTING = ("repeat", "when", "child")
_VERBATIM = ("update", "send", "result", "error")
_SCRIPT_KEY = re.compile(r'(?m)^(turns|methods|mock):|\A\s*\{(?!.*"(jsonrpc|kind)")(?s:.*)"(turns|methods|mock)"')
_OPENINGS = one_of("new", "resumed")
_IGNORABLE = one_of("end_of_input", "sigterm")


class Step(NamedTuple):
    name: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Script:
    """Each field but `is_replay` is a key of the file, with the kind of value that it takes there."""

    is_replay: bool
    turns: Annotated[list[list[Step]], LIST]
    methods: Annotated[dict[str, list[Step]], TABLE]
    """What it plays when the client calls one of these."""
    settings: Annotated[Mapping[str, Any], TABLE]
    format: Annotated[Any, ANY] = FORMAT
    description: Annotated[str, TEXT] = ""
    ignores: Annotated[Sequence[str], LIST] = ()
    linger: Annotated[float, SECONDS] = 120
    initialize: Annotated[dict[str, Any], TABLE] = field(default_factory=dict)
    """Laid over the mock's own answer to `initialize`."""
    title: Annotated[str | None, TEXT] = None
    login: Annotated[str | None, TEXT] = None
    """The name of a login method, without which it opens no session."""
    modes: Annotated[Sequence[str], TEXTS] = ()
    """The ids of a v1 session's modes."""
    refuses: Annotated[dict[str, int], TABLE] = field(default_factory=dict)
    """The error code with which it answers each of these methods."""
    greeting: Annotated[Sequence[dict[str, Any]], LIST] = ()
    """Session updates that follow the opening of a session."""
    replay: Annotated[str | None, TEXT] = None
    """What the agent is supposed to have said in a session that another process made."""
    history: Annotated[Sequence[dict[str, Any]], LIST] = ()
    """Further updates of such a session."""
    at_work: Annotated[str | None, TEXT] = None
    """Which sessions are, in v2, at work when they are opened."""
    interjection: Annotated[str | None, TEXT] = None
    """What another user says, in v2, just before each prompt is inserted."""
    answers_last: Annotated[bool, FLAG] = False
    """Whether, in v2, a prompt is answered only once its steps have been played."""

    def steps_named(self, name: str) -> list[Step]:
        return [step for turn in [*self.turns, *self.methods.values()] for step in _unnested(turn) if step.name == name]


_KEYS = {key: hint.__metadata__[0] for key, hint in Script.__annotations__.items() if key != "is_replay"}
_FILLED = {"login", "greeting", "replay", "history", "at_work", "interjection"}
"""The keys whose texts may name a setting, as those of the steps and of `initialize` may."""


def _unnested(steps: list[Step]) -> Iterator[Step]:
    for step in steps:
        yield from _unnested(step.fields["steps"] + step.fields.get("else", [])) if step.name in NESTING else [step]


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted([*FOLDER.glob("*.yaml"), *FOLDER.glob("recordings/*.jsonl")])}


def purpose_of(name: str) -> list[str] | None:
    """The rules that a built-in mock is there for: those which the scenario of its name exercises."""
    scenario = FOLDER.parent / "scenarios" / "client" / f"{name}.yaml"
    return files.load_yaml(scenario)["exercises"] if name in built_in() and scenario.is_file() else None


def substitute(value: Any, lookup: Callable[[str], Any], dollar: str = "$") -> Any:
    """Replace each `$name`, and `$$` by `dollar`. A name that is a whole value keeps the type of what it stands for."""

    def word(match: re.Match[str]) -> Any:
        return dollar if match[1] == "$" else lookup(match[1])

    if isinstance(value, dict):
        return {key: substitute(item, lookup, dollar) for key, item in value.items()}
    if isinstance(value, list):
        return [substitute(item, lookup, dollar) for item in value]
    if not isinstance(value, str):
        return value
    whole = NAME.fullmatch(value)
    return word(whole) if whole else NAME.sub(lambda match: str(word(match)), value)


def load(name: str, overrides: Mapping[str, Any], set_up: Path | None = None) -> Script:
    """Load a built-in script, a script file, the script inside a client scenario, or a trace or log to replay.

    `set_up` is a script whose keys count where this one does not say otherwise. A replay has its own set-up.
    """
    path = built_in().get(name, Path(name))
    if not path.is_file():
        raise ConformError(f"there is no mock or file {name!r}{files.suggestion(name, built_in())}")
    if path.suffix not in (".yaml", ".yml") and not _SCRIPT_KEY.search(files.read_text(path)):
        from .replay import script_of  # only here, since a mock must start quickly

        return _Reader(path).script(script_of(path), [], overrides, is_replay=True)
    data = files.load_yaml(path)
    data, place = (data["mock"], ["mock"]) if isinstance(data, dict) and TABLE.accepts(data.get("mock")) else (data, [])
    if set_up:
        _Reader(set_up).script({"turns": []} | (base := files.load_yaml(set_up)), [], {})
        data = _laid_over(base, data)
    return _Reader(path).script(data, [*place], overrides)


def _laid_over(base: Any, own: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return list(dict.fromkeys(own + base)) if TEXTS.accepts(base) and TEXTS.accepts(own) else own
    return base | {key: _laid_over(base.get(key), value) for key, value in own.items()}


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._settings: dict[str, Any] = {}

    def script(self, data: Any, place: Place, overrides: Mapping[str, Any], is_replay: bool = False) -> Script:
        files.check_format(self._path, data, FORMAT)
        self._table(data, place, _KEYS, "methods" if isinstance(data, dict) and "methods" in data else "turns")
        known = DEFAULTS | data.get("settings", {})
        if unknown := overrides.keys() - known.keys():
            key = min(unknown)
            raise ConformError(f"{self._path}: there is no setting {key!r}{files.suggestion(key, map(str, known))}")
        self._settings = {**known, **overrides}
        self._settings = self._fill(self._settings)  # one setting may name another
        for key, kind in (("patience", SECONDS), ("protocol", VERSION), ("workspace", TEXT), ("outside", TEXT)):
            self._expect(self._settings[key], [*place, "settings", key], kind)
        for key in ("greeting", "history"):
            for index, update in enumerate(data.get(key, [])):
                self._expect(update, [*place, key, index], TABLE)
        for method, code in data.get("refuses", {}).items():
            self._expect(code, [*place, "refuses", str(method)], WHOLE)
        if "at_work" in data:
            self._expect(self._fill(data["at_work"]), [*place, "at_work"], _OPENINGS)
        for key in ("initialize", "greeting", "history"):
            self._expect_json(data.get(key), [*place, key])
        for index, ignored in enumerate(data.get("ignores", [])):
            self._expect(ignored, [*place, "ignores", index], _IGNORABLE)
        turns = [self._steps(steps, [*place, "turns", index]) for index, steps in enumerate(data.get("turns", []))]
        methods = {
            name: self._steps(steps, [*place, "methods", name]) for name, steps in data.get("methods", {}).items()
        }
        initialize = substitute(self._fill(data.get("initialize", {})), "${}".format)
        read = {"turns": turns, "methods": methods, "settings": self._settings, "initialize": initialize}
        filled = {key: self._fill(data[key]) for key in _FILLED & data.keys()}
        return Script(is_replay, **data | filled | read)

    def _fill(self, value: Any) -> Any:
        return substitute(value, lambda name: self._settings.get(name, f"${name}"), "$$")

    def _expect(self, value: Any, place: Place, kind: Kind) -> None:
        if not kind.accepts(value):
            raise files.problem(self._path, place, f"expected {kind.words}, found {repr(value)[:60]}")

    def _expect_json(self, value: Any, place: Place) -> None:
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise files.problem(self._path, place, "holds a value that JSON cannot carry") from None

    def _table(self, data: Any, place: Place, kinds: Mapping[str, Kind], required: str) -> None:
        self._expect(data, place, TABLE)
        for key, value in data.items():
            if key not in kinds:
                raise files.problem(self._path, [*place, str(key)], f"unknown key{files.suggestion(key, kinds)}")
            self._expect(value, [*place, key], kinds[key])
        if required not in data:
            raise files.problem(self._path, place, f"the key {required!r} is missing")

    def _steps(self, steps: Any, place: Place) -> list[Step]:
        self._expect(steps, place, LIST)
        return [self._step(step, [*place, index]) for index, step in enumerate(steps)]

    def _step(self, step: Any, place: Place) -> Step:
        if not isinstance(step, dict) or len(step) != 1:
            raise files.problem(self._path, place, "a step is one name and its value, such as `say: hello`")
        [(name, value)] = step.items()
        if name not in STEPS:
            raise files.problem(self._path, place, f"there is no step {name!r}{files.suggestion(name, STEPS)}")
        place, first, value = [*place, name], next(iter(STEPS[name])), self._fill(value)
        if name in _VERBATIM or not isinstance(value, dict):
            self._expect(value, place, STEPS[name][first])
            value = {first: value}
        self._table(value, place, STEPS[name], first)
        self._expect_json(value, place)
        if name == "repeat" and (not value["steps"] or len(value) == 1):
            raise files.problem(self._path, place, "needs some steps, and one of times, seconds and until")
        for key in value.keys() & {"steps", "else"}:
            value[key] = self._steps(value[key], [*place, key])
        return Step(name, value)
