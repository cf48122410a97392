"""Validates each ACP message against the schema of its own method.

The official root schema accepts anything through its extension branch, so it is not used. Messages are validated with
the unstable schema, which has every feature. The stable one only tells whether a flaw breaks a MUST.
"""

import json
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import jsonschema_rs
from more_itertools import map_reduce

VERSIONS = (1, 2)
Shape = Literal["Request", "Notification", "Response"]
_OPAQUE = re.compile(r"\[masked[^\]]*\]|(?=[\w-]*\d)[\w-]{20,}")
_REFERENCE = re.compile(r'"#/\$defs/([^"/]+)')
_FAULTS = {"required": "missing", "type": "type"}


class Problem(NamedTuple):
    """One way in which a value does not match its definition."""

    field: str
    """Its path, with `[]` for an index or a key that is the sender's own."""
    fault: str
    """`missing`, `type` or `value`."""
    message: str


class Schemas:
    """The definitions of one protocol version."""

    def __init__(self, version: int, stable: bool = False) -> None:
        document = json.loads((Path(__file__).parent / f"v{version}{'.stable' if stable else ''}.json").read_bytes())
        self.source = "{name}@{version}".format(**document["x-source"])
        self._definitions: dict[str, Any] = document["$defs"]
        self._validators: dict[str, Callable[[Any], bool]] = {}
        self._names: dict[tuple[str, str, str], str] = {}
        for name, body in self._definitions.items():
            if method := body.get("x-method"):
                shape = next(shape for shape in ("Request", "Notification", "Response") if name.endswith(shape))
                for handler in [body["x-side"]] if body["x-side"] in ("agent", "client") else ["agent", "client"]:
                    self._names[method, handler, shape] = name
        self.methods = {method for method, _, _ in self._names}
        self._updates = self._split_updates(self._names["session/update", "client", "Notification"])

    def _split_updates(self, name: str) -> dict[str, str]:
        """Give each kind of session update a definition of its own, which is faster and explains better."""
        union = self._definitions["SessionUpdate"]
        notification = self._definitions[name]
        names = {}
        for branch in union.get("oneOf") or union["anyOf"]:
            if kind := branch["properties"]["sessionUpdate"].get("const"):
                names[kind] = f"{name}.{kind}"
                properties = notification["properties"] | {"update": branch}
                self._definitions[names[kind]] = notification | {"properties": properties}
        return names

    def definition(self, method: str, handler: str, shape: Shape) -> str | None:
        """The name of the definition for a method that `handler` serves, if ACP has one."""
        return self._names.get((method, handler, shape))

    def update_definition(self, kind: str) -> str | None:
        return self._updates.get(kind)

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def accepts(self, name: str, value: Any) -> bool:
        validator = self._validators.get(name)
        if validator is None:
            validator = jsonschema_rs.Draft202012Validator(self._schema(name), validate_formats=False).is_valid
            self._validators[name] = validator
        try:
            return validator(value)
        except ValueError:  # a lone surrogate or extreme nesting, which the fast validator cannot take
            return not self.problems(name, value)

    def problems(self, name: str, value: Any) -> list[Problem]:
        """Everything that is wrong with the value. This is slow: call it on what `accepts` refused."""
        import jsonschema

        try:
            errors = list(jsonschema.Draft202012Validator(self._schema(name)).iter_errors(value))
        except RecursionError:
            return []
        return [self._problem(leaf, message) for error in errors for leaf, message in _leaves(error)]

    def _problem(self, error: Any, message: str) -> Problem:
        path = list(error.absolute_path)
        place = ".".join(map(str, path))
        if error.validator == "required":
            path += [key for key in error.validator_value if error.message.startswith(repr(key))]
        field = "".join(f".{key}" if key in self._words else "[]" for key in path).removeprefix(".")
        return Problem(field, _FAULTS.get(error.validator, "value"), f"{place}: {message}" if place else message)

    @cached_property
    def _words(self) -> frozenset[str]:
        """Every field name and tag that the definitions use."""
        return frozenset(re.findall(r'"([^"]*)"', json.dumps(self._definitions)))

    def outline(self, value: Any, depth: int = 12) -> Hashable:
        """The value without its ids, texts and amounts. Two values with one outline have the same problems."""
        if isinstance(value, str):
            return value if value in self._words else ("text", bool(value))
        if isinstance(value, dict) and depth:
            return frozenset((self.outline(key), self.outline(item, depth - 1)) for key, item in value.items())
        if isinstance(value, list) and depth:
            return list, frozenset(self.outline(item, depth - 1) for item in value)
        if type(value) in (int, float):
            return type(value).__name__, value < 0, value % 1 == 0
        return type(value).__name__

    def fields(self, schema: Any, value: Mapping[str, Any]) -> dict[str, Any]:
        """The schema of each field that an object may have. Of a union, the branch that the object's tag chooses."""

        def fits(branch: Any) -> bool:
            tags = {key: field["const"] for key, field in branch.get("properties", {}).items() if "const" in field}
            return all(value.get(key) == tag for key, tag in tags.items())

        named = [self._definitions[schema["$ref"].rpartition("/")[2]]] if "$ref" in schema else []
        branches = [branch for branch in schema.get("anyOf") or schema.get("oneOf", ()) if fits(branch)]
        parts = [*named, *schema.get("allOf", ()), *branches[:1]]
        inherited = {key: field for part in parts for key, field in self.fields(part, value).items()}
        return inherited | dict(schema.get("properties", {}))

    def with_nulls(self, value: Any, schema: Any) -> Any:
        """The value, with null for each field that it lacks and that may be null. `schema` may be a name."""
        schema = self._definitions[schema] if isinstance(schema, str) else schema
        if isinstance(value, list):
            return [self.with_nulls(item, schema.get("items", {})) for item in value]
        if not isinstance(value, dict):
            return value
        fields = self.fields(schema, value)
        nullable = [key for key, each in fields.items() if "null" in str([each.get("type"), each.get("anyOf")])]
        given = {key: self.with_nulls(item, fields.get(key, {})) for key, item in value.items()}
        return dict.fromkeys(nullable) | given

    def _schema(self, name: str) -> dict[str, Any]:
        """The definition, with only the others that it needs."""
        needed: dict[str, Any] = {}
        waiting = [name]
        while waiting:
            if (target := waiting.pop()) in self._definitions and target not in needed:
                needed[target] = self._definitions[target]
                waiting += _REFERENCE.findall(json.dumps(needed[target]))
        return {"$ref": f"#/$defs/{name}", "$defs": needed}


def _leaves(error: Any) -> Iterator[tuple[Any, str]]:
    """Follow a failed union into the branch that the sender meant: one whose tag and type match."""
    if not error.context:
        yield error, error.message if len(error.message) < 160 else f"…{error.message[-120:]}"
        return
    branches = map_reduce(error.context, lambda child: child.relative_schema_path[0])
    meant = [errors for errors in branches.values() if not any(map(_rules_out_branch, errors))]
    if meant:
        for child in min(meant, key=len):
            yield from _leaves(child)
    elif tags := [child for child in error.context if child.validator == "const"]:
        allowed = ", ".join(dict.fromkeys(str(tag.validator_value) for tag in tags))
        yield tags[0], f"{json.dumps(tags[0].instance)[:60]} is not one of {allowed}"
    else:
        yield from _leaves(error.context[0])


def _rules_out_branch(error: Any) -> bool:
    depth = len(error.relative_path)
    return bool((error.validator == "const" and depth <= 1) or (error.validator == "type" and depth == 0))


@cache
def schemas(version: int, *, stable: bool = False) -> Schemas:
    return Schemas(version, stable)


def cause_word(text: object) -> str:
    """Make part of a finding's cause from something that the subject sent, such as a stop reason or a method.

    What looks like an id or a key is left out, and so is its mask: a cause is the same in every run and in a saved
    trace, and is written to baselines.
    """
    text = _OPAQUE.sub("[]", str(text)[:500])
    return re.sub(r"[^A-Za-z0-9_./:$\[\]-]+", "-", text)[:60].strip("-") or "empty"


def dig(value: Any, *keys: str) -> Any:
    """The value under these keys, or None if a subject sent some other shape."""
    for key in keys:
        if not isinstance(value, Mapping):
            return None
        value = value.get(key)
    return value


def tables(value: Any) -> list[dict[str, Any]]:
    """The objects in what should be a list of objects."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def all_zero(usage: Any) -> bool:
    """Whether a report of token usage has figures, and all of them are zero."""
    figures = [value for value in usage.values() if type(value) in (int, float)] if isinstance(usage, dict) else []
    return bool(figures) and not any(figures)
