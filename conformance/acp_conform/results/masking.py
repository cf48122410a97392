"""Keeps secrets out of all that is saved or shown: the values that it is given, and things shaped like keys."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..history import History
from ..protocol import dig, tables

SHORTEST = 4
"""A shorter value, such as the 1 of `DEBUG=1`, is too common to be told from other text."""
WHOLE_WORD = 8
"""A shorter value is masked only where it stands as a word."""
FRAGMENT = 8
"""Long text is cut before it gets here, perhaps inside a secret. This much of one is still masked."""
LONG = 200
MAX_MCP_VALUES = 500

_KEY_SHAPES = "|".join(
    (
        r"(?:sk|pk|rk)[-_][\w-]{20,}",
        r"(?:gh[pousr]|github_pat|hf|gsk|npm)_\w{20,}",
        r"(?:glpat|xai|xox[abprs]|pypi)-[\w-]{16,}",
        r"AIza[\w-]{30,}",
        r"ya29\.[\w-]{20,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",
        r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}",
        r"[Bb]earer [\w.~+/-]{20,}=*",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\]*",
    )
)
_SWITCHES = {"true", "false", "none", "null"}
_SECRET_OPTION = re.compile(r"--?[\w-]*(key|token|secret|password)", re.IGNORECASE)
_SECRET_NAME = re.compile(r"key|token|secret|passw|credential|auth|cookie|(\b|_)(pat|dsn)\b", re.IGNORECASE)
_WORD = re.compile(r"[a-z_/$.-]{1,40}|2\.0")
_VOCABULARY = {
    *("event", "exercises", "for", "from", "jsonrpc", "kind", "method", "model", "outcome", "role", "run", "scenario"),
    *("sessionUpdate", "side", "state", "status", "stopReason", "type", "variant", "verdict", "error_style"),
}
"""Keys whose values are words of the protocol or the trace. Masking one would change a saved trace's verdicts."""


class Masker:
    """Different secrets get different masks, so ids that were distinct stay distinct."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self.values = dict(values or {})
        self._masks: dict[str, str] = {}
        for name, value in self.values.items():
            if len(value) >= SHORTEST and value.lower() not in _SWITCHES:
                for form in (value, _escaped(value), json.dumps(value, ensure_ascii=False)[1:-1]):
                    self._masks[form] = f"{'/' * value.startswith('/')}[masked:{name}]"  # a path stays absolute
        self._given = dict(self._masks)
        forms = sorted(self._masks, key=len, reverse=True)
        exact = [re.escape(form) if len(form) >= WHOLE_WORD else rf"(?<!\w){re.escape(form)}(?!\w)" for form in forms]
        self._pattern = re.compile("|".join([*exact, rf"(?:(?<![A-Za-z0-9])|(?<=\\n))(?:{_KEY_SHAPES})"]), re.ASCII)
        self._suspect = re.compile(
            "|".join([*(re.escape(_escaped(form[:FRAGMENT])) for form in forms), _KEY_SHAPES]), re.ASCII
        )

    @classmethod
    def of(cls, env: Mapping[str, str | None], caller: Mapping[str, str], command: Sequence[str] = ()) -> "Masker":
        """For a run's `--env`, where None passes on the caller's value, and for options such as `--api-key VALUE`."""
        values = {name: caller.get(name, "") if value is None else value for name, value in env.items()}
        for word, following in zip(command, [*command[1:], ""], strict=False):
            option, equals, value = word.partition("=")
            if _SECRET_OPTION.fullmatch(option) and not (secret := value if equals else following).startswith("-"):
                values[option.lstrip("-")] = secret
        return cls(values)

    def with_values(self, values: Mapping[str, str]) -> "Masker":
        return Masker({**values, **self.values}) if values else self

    def secrets_only(self) -> "Masker":
        """Without the values that are masked only to be safe, such as that of `--env MODE=plan`."""
        return Masker({name: value for name, value in self.values.items() if is_secret_name(name)})

    def text(self, text: str) -> str:
        masked = self._pattern.sub(lambda match: self._masks.setdefault(match[0], f"[masked:{len(self._masks)}]"), text)
        if len(text) < LONG:
            return masked
        for form, mask in self._given.items():
            start = masked.find(form[:FRAGMENT], max(0, len(masked) - len(form)))
            if start >= 0 and form.startswith(masked[start:]):
                return masked[:start] + mask
        return masked

    def message(self, text: str) -> str:
        """Our own words, which may quote the head or the tail of something anywhere in them."""
        text = self.text(text)
        for form, mask in self._given.items():
            if form[: 2 * FRAGMENT] in text or form[-2 * FRAGMENT :] in text:
                for size in range(len(form), 2 * FRAGMENT - 1, -1):
                    text = text.replace(form[:size], mask).replace(form[-size:], mask)
        return text

    def value(self, value: Any, key: str = "") -> Any:
        """A copy of some JSON with its text masked."""
        if isinstance(value, str):
            return value if key in _VOCABULARY and _WORD.fullmatch(value) else self.text(value)
        if isinstance(value, list):
            return [self.value(item, key) for item in value]
        if isinstance(value, dict):
            return {self._name(name): self.value(item, name) for name, item in value.items()}
        return value

    def _name(self, name: str) -> str:
        return name if name.replace("_", "").isalpha() and len(name) < 24 else self.text(name)

    def line(self, line: str) -> str:
        """One line of a trace that the harness wrote."""
        return json.dumps(self.value(json.loads(line))) + "\n" if self._suspect.search(line) else line

    def arguments(self, words: Sequence[str]) -> list[str]:
        """A command line in which `--env KEY=VALUE` has become `--env KEY`, which takes the caller's own value."""
        masked = []
        for before, word in zip(["", *words], words, strict=False):
            option = "--env=" if word.startswith("--env=") else ""
            name, _, value = word.removeprefix(option).partition("=")
            if (option or before == "--env") and value in self._masks:
                masked.append(word if re.fullmatch(r"\{\w+\}[\w/.]{0,12}", value) else option + name)
            else:
                masked.append(self.text(word))
        return masked


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def settings_in(table: Any) -> Iterator[tuple[str, str]]:
    """The names and values in an `env` or `headers`: ACP's list of pairs, or a plain table."""
    pairs = [(dig(each, "name"), dig(each, "value")) for each in tables(table)]
    for name, value in table.items() if isinstance(table, dict) else pairs:
        if isinstance(name, str) and isinstance(value, str):
            yield name, value


def mcp_values(history: History) -> dict[str, str]:
    """The `env` and `headers` of every MCP server that the client named, by a name for each one's mask."""
    values: dict[str, str] = {}
    for call in history.calls():
        for server in tables(dig(call.params, "mcpServers")):
            for name, value in (*settings_in(server.get("env")), *settings_in(server.get("headers"))):
                name = re.sub(r"[^\w-]", "", name, flags=re.ASCII)[:40]
                if len(values) < MAX_MCP_VALUES and value not in values.values():
                    values[f"{name}-{len(values)}" if name in values else name] = value
    return values


def without_settings(value: Any) -> Any:
    """A copy of some JSON in which no value of an `env` or `headers` shows, however short."""
    if isinstance(value, list):
        return [without_settings(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: _hidden(item) if key in ("env", "headers") else without_settings(item) for key, item in value.items()}


def _hidden(table: Any) -> Any:
    """Its shape stays, since that may be what a finding is about."""
    if isinstance(table, list):
        return [_hidden(item) for item in table]
    if isinstance(table, dict):
        return {key: item if key == "name" else _hidden(item) for key, item in table.items()}
    return "[masked]" if isinstance(table, str) else table


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]
