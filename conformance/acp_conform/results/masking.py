"""Keeps secrets out of all that is saved or shown: values passed with `--env`, and things shaped like keys."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

SHORTEST = 4
"""A shorter value, such as the 1 of `DEBUG=1`, is too common to be told from other text."""
WHOLE_WORD = 8
"""A shorter value is masked only where it stands as a word."""
FRAGMENT = 8
"""Long text is cut before it gets here, perhaps inside a secret. This much of one is still masked."""
LONG = 200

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
_WORD = re.compile(r"[a-z_/$.-]{1,40}|2\.0")
_VOCABULARY = {
    *("event", "exercises", "for", "from", "jsonrpc", "kind", "method", "model", "outcome", "role", "run", "scenario"),
    *("sessionUpdate", "side", "state", "status", "stopReason", "type", "variant", "verdict", "error_style"),
}
"""Keys whose values are words of the protocol or the trace. Masking one would change a saved trace's verdicts."""


class Masker:
    """Different secrets get different masks, so ids that were distinct stay distinct."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self._masks: dict[str, str] = {}
        for name, value in (values or {}).items():
            if len(value) >= SHORTEST and value.lower() not in _SWITCHES:
                for form in (value, _escaped(value), json.dumps(value, ensure_ascii=False)[1:-1]):
                    self._masks[form] = f"[masked:{name}]"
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

    def text(self, text: str) -> str:
        masked = self._pattern.sub(lambda match: self._masks.setdefault(match[0], f"[masked:{len(self._masks)}]"), text)
        for form, mask in self._given.items() if len(text) >= LONG else ():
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


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]
