"""Keeps secrets out of all that is saved or shown. `record` and `mock` import this: keep it light.

A `Masker` hides the values that it was given wherever they appear, and whatever else `secret_values` finds in a text.
"""

import base64
import json
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from ..trace.records import Output, Stderr
from . import secret_values
from .secret_values import SHORTEST, Secret

if TYPE_CHECKING:
    from ..history import History

DISTINCTIVE = 8
"""A shorter value may be an ordinary word or number too, so it is masked only beside a secret's name."""
FRAGMENT = 8
"""Text is cut before it gets here, perhaps inside a secret. This much of one is still masked."""
MAX_VALUES = 500
REFERENCE = re.compile(r"\{secret:(\w+)\}")
"""In a command or a variable, it stands for the caller's variable of that name."""

_MASK = re.compile(r"\[masked:(\w+)\]")
_LAST_NAME = re.compile(r"([\w.-]+)[^\w\n]{1,12}\Z")
_WORD = re.compile(r"[a-z_/$.-]{1,40}|2\.0")
_VOCABULARY = {
    *("event", "exercises", "for", "from", "jsonrpc", "kind", "method", "model", "outcome", "role", "run", "scenario"),
    *("sessionUpdate", "side", "state", "status", "stopReason", "type", "variant", "verdict", "error_style"),
}
"""Keys whose values are words of the protocol or the trace. Masking one would change a saved trace's verdicts."""


class Masker:
    """Different secrets get different masks, so ids that were distinct stay distinct."""

    def __init__(self, values: Mapping[str, str] | None = None, keeps_ids: bool = False) -> None:
        self.values = dict(values or {})
        """By the name in each one's mask."""
        self._keeps_ids = keeps_ids
        self._masks = {form: _mask(name, value) for name, value in self.values.items() for form in _forms(value)}
        self._met: dict[str, str] = dict(self.values)
        forms = sorted(self._masks, key=len, reverse=True)
        self._known = re.compile("|".join(map(re.escape, forms)) or "(?!)")
        self._long = [value for value in self.values.values() if len(value) >= 2 * FRAGMENT]
        parts = [*forms, *(part for value in self._long for part in (value[:FRAGMENT], value[-FRAGMENT:]))]
        self._suspect = re.compile("|".join(re.escape(_escaped(part)) for part in parts) or "(?!)")

    @classmethod
    def of(
        cls,
        env: Mapping[str, str | None],
        caller: Mapping[str, str],
        command: Sequence[str] = (),
        folder: Path = Path(),
        others: Iterable[Secret] = (),
    ) -> "Masker":
        """For `--env`, where None passes on the caller's value; a command; and the .env files of its start folder."""
        found: list[Secret] = []
        for name, value in env.items():
            found += secret_values.in_setting(name, caller.get(name, "") if value is None else value, private=not value)
        found += secret_values.in_json(list(command), declared=True)
        found += [Secret(name, caller.get(name, "")) for name in REFERENCE.findall(f"{env} {command}")]
        named = re.findall(r"--env-file[=\n](.+)", "\n".join(command))
        for path in [*sorted(folder.glob(".env*")), *(folder / name for name in named)]:
            found += secret_values.in_dotenv(path)
        return cls().with_secrets(_named_for(caller, [*found, *others]))

    def with_secrets(self, secrets: Iterable[Secret]) -> "Masker":
        values = dict(self.values)
        for secret in secrets:
            if len(secret.value) >= SHORTEST and len(values) < MAX_VALUES:
                _name(secret, values)
        return Masker(values, self._keeps_ids) if values != self.values else self

    def knowing(self, history: "History") -> "Masker":
        """With the secrets in a conversation's requests, such as an MCP server's, and in what its subject printed."""
        stderr = "".join(each.text for each in history.records(Stderr))
        output = "".join(each.text or "" for each in history.records(Output))
        return self.with_secrets(secret_values.in_json([*(call.params for call in history.calls()), stderr, output]))

    def text(self, text: str, name: str = "") -> str:
        """`name` is the key or the option whose value the text is."""

        def hide(match: re.Match[str]) -> str:
            return self._masks[match[0]] if _is_meant(match, name) else match[0]

        text = self._without_pieces(self._known.sub(hide, text))
        whole = secret_values.in_setting(name, text, declared=False)
        found = [each if each.start else each._replace(start=text.find(each.value)) for each in whole]
        parts, done = [], 0
        for secret in sorted(found, key=lambda each: (each.start, -len(each.value))):
            if secret.start >= done:
                parts += [text[done : secret.start], _mask(_name(secret, self._met), secret.value)]
                done = secret.start + len(secret.value)
        return "".join([*parts, text[done:]])

    def finds(self, text: str) -> bool:
        return self.text(text) != text

    def _without_pieces(self, text: str) -> str:
        """A cut, or the end of a chunk or a read, leaves a secret's head at one text's end and its tail at a start."""
        for value in self._long:
            start = text.find(value[:FRAGMENT], max(0, len(text) - len(value)))
            if start >= 0 and value.startswith(text[start:]):
                text = text[:start] + self._masks[value]
            end = text.rfind(value[-FRAGMENT:], 0, len(value)) + FRAGMENT
            if end >= FRAGMENT and value.endswith(text[:end]) and secret_values.looks_generated(text[:end], FRAGMENT):
                text = self._masks[value] + text[end:]
        return text

    def message(self, text: str) -> str:
        """Our own words, which may quote the head or the tail of something anywhere in them."""
        text = self.text(text)
        for form, mask in self._masks.items():
            if form[: 2 * FRAGMENT] in text or form[-2 * FRAGMENT :] in text:
                for size in range(len(form), 2 * FRAGMENT - 1, -1):
                    text = text.replace(form[:size], mask).replace(form[-size:], mask)
        return text

    def value(self, value: Any, key: str = "", in_meta: bool = False) -> Any:
        """A copy of some JSON with its text masked. A screenshot goes if its screen's text has a secret."""
        if isinstance(value, str):
            is_kept_id = self._keeps_ids and (key == "id" or key.endswith("Id"))
            if is_kept_id or key == "png" or (key in _VOCABULARY and _WORD.fullmatch(value)):
                return value
            return _in_metadata(value, self.text(value, key)) if in_meta else self.text(value, key)
        if isinstance(value, list):
            options = (each if isinstance(each, str) and each[:1] == "-" else key for each in ["", *value])
            return [self.value(item, option, in_meta) for option, item in zip(options, value, strict=False)]
        if not isinstance(value, dict):
            return value
        names: dict[str, str] = {"value": value["name"]} if isinstance(value.get("name"), str) else {}
        masked = {
            self._key(name): self.value(item, names.get(name) or name, in_meta or name == "_meta")
            for name, item in value.items()
        }
        if masked.get("text") != value.get("text"):
            masked.pop("png", None)
        return masked

    def _key(self, name: str) -> str:
        return name if name.replace("_", "").isalpha() and len(name) < 24 else self.text(name)

    def line(self, line: str) -> str:
        """One line of a trace that the harness wrote."""
        if not (self._suspect.search(line) or secret_values.may_hold_secret(line)):
            return line
        record = json.loads(line)
        return line if (masked := self.value(record)) == record else json.dumps(masked) + "\n"

    def lines(self, lines: Sequence[str]) -> list[str]:
        """A whole trace. A secret that any line gives away is masked in all of them."""
        return list(map(self.with_secrets(in_lines(lines)).line, lines))

    def arguments(self, words: Sequence[str]) -> list[str]:
        """A command line that still runs: each secret has become a `{secret:NAME}`."""
        return [as_references(word, masked) for word, masked in zip(words, self.value(list(words)), strict=True)]


class RecordingMasker:
    """Masks a conversation as it is recorded. Lines that are written stay as they are, so it never touches an id."""

    def __init__(self, command: Sequence[str] = ()) -> None:
        """`command` is the agent's, which has this process's environment and folder."""
        inherited = secret_values.in_json(dict(os.environ))
        self._mask = Masker(Masker.of({}, os.environ, command, others=inherited).values, keeps_ids=True)
        self._lock = threading.Lock()

    def __call__(self, line: str) -> str:
        with self._lock:
            if '"mcpServers"' in line:
                self._mask = self._mask.with_secrets(in_lines([line]))
            return self._mask.line(line)


def in_lines(lines: Iterable[str]) -> Iterator[Secret]:
    for line in lines:
        if '"mcpServers"' in line or secret_values.may_hold_secret(line):
            yield from secret_values.in_json(json.loads(line))


def as_references(original: str, masked: str) -> str:
    """A masked word of a command, or value of a variable, in the form that a run fills in."""
    return original if masked == original else re.sub(rf"(?:(?<![\w/:])/)?{_MASK.pattern}", r"{secret:\1}", masked)


def _named_for(caller: Mapping[str, str], secrets: Iterable[Secret]) -> Iterator[Secret]:
    """`{secret:NAME}` should find the variable that the user took the value from, and never some other real key."""
    held = {value: name for name, value in caller.items() if secret_values.is_secret_name(name)}
    for secret in secrets:
        name = _variable_name(secret.name)
        other = name if caller.get(name, secret.value) == secret.value else f"{name}_2"
        yield secret._replace(name=held.get(secret.value, other))


def _variable_name(name: str) -> str:
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[-40:].upper() or "SECRET"


def _name(secret: Secret, values: dict[str, str]) -> str:
    """Enter it in `values`, under a name that could be a variable's and that no other value has."""
    if known := next((name for name, value in values.items() if value == secret.value), None):
        return known
    name = stem = _variable_name(secret.name)
    while name in values:
        name = f"{stem}_{len(values)}" if name == stem else f"{name}_"
    if len(values) < 2 * MAX_VALUES:
        values[name] = secret.value
    return name


def _mask(name: str, value: str) -> str:
    return f"{'/' * value.startswith('/')}[masked:{name}]"  # a path stays absolute


def _forms(value: str) -> set[str]:
    """The value as it is, in JSON, in a URL and in base64."""
    data = value.encode(errors="replace")
    forms = {value, _escaped(value), json.dumps(value, ensure_ascii=False)[1:-1], quote(data, safe=""), unquote(value)}
    forms |= {base64.b64encode(data).decode()} if len(value) >= DISTINCTIVE else set()
    return {form for form in forms if len(form) >= SHORTEST}


def _is_meant(match: re.Match[str], name: str) -> bool:
    """Whether this is the secret, and no ordinary word or number that happens to equal it."""
    found, after = match[0], match.string[match.end() : match.end() + 1]
    before = match.string[max(0, match.start() - 100) : match.start()]
    is_plain = found.isalpha() or found.isdigit()
    if len(found) >= (2 * DISTINCTIVE if is_plain else DISTINCTIVE):
        return True
    if re.search(r"((?<!\\)[^\W_]|\[masked:\w*)\Z", before) or after.isalnum():
        return False
    if len(found) >= DISTINCTIVE or secret_values.looks_generated(found, 6) or before[-1:] + after == ":@":
        return True
    last = _LAST_NAME.search(f"{name} {before}")
    return bool(last and (secret_values.is_secret_name(last[1]) or last[1] == "Basic"))


def _in_metadata(original: str, masked: str) -> str:
    """`wire.credentials` takes a mask for a real credential. A value too short to be taken for one gets another."""
    is_real = re.fullmatch(r"(?:[Bb]earer |Basic )?(?=\S*\d)(?=\S*[a-z])[\w.~+=-][\w.~+/=-]{19,}", original)
    return masked if is_real or masked == original else masked.replace("[masked:", "[masked ")


def without_settings(value: Any, inside: bool = False) -> Any:
    """A copy of some JSON in which no value of an `env` or `headers` shows, however short.

    Their shape and their names stay, since those may be what a finding is about.
    """
    if isinstance(value, list):
        return [without_settings(item, inside) for item in value]
    if isinstance(value, dict):
        return {
            key: item if inside and key == "name" else without_settings(item, inside or key in ("env", "headers"))
            for key, item in value.items()
        }
    return "[masked]" if inside and isinstance(value, str) else value


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]
