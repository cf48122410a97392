"""Takes out of a real subject's trace what is its maker's or this machine's: prose, pictures, paths and secrets.

What the harness wrote stays whole, wherever the subject repeats it. Between such pieces, a few of the subject's words
stay too, such as a title or an exit code. More than that is prose, and becomes `[prose 1a2b]`. Equal prose gets an
equal digest, so a law that compares two copies still can.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from acp_conform.results.masking import Masker
from acp_conform.trace import MARKER, Line
from acp_conform.trace.requests import TRACER

MOST_WORDS = 5
"""How many of the subject's own words may stand in a row."""
MOST_CHOICES = 3
"""How many commands, models or values of an option are kept, beside those that the trace uses."""
PROSE_FIELDS = ("description", "hint", "body")
CHOICES = {"availableCommands": "name", "availableModels": "modelId", "options": "value"}
"""Each long list, and the field that names an item."""

_PLANTED = f"{MARKER.pattern}|{TRACER.pattern}"
_SCRATCH = re.compile(r"tmp[/-]acp-conform-\w*(?:[/-]acp-\w*)?")
_MACHINE = re.compile(r"(?:(?<![\w/.])|(?<=\\n))/(?:tmp|home|root|work|opt|var|Users|private)/(?:[\w.@+-]+/)*")
_WORD = re.compile(r"[^\W\d_]{2,}")


def strip(lines: list[Line]) -> list[Line]:
    """Every line keeps its place, since some records name another by its number."""
    masker = Masker()
    texts = (_MACHINE.sub("/machine/", _SCRATCH.sub("scratch", json.dumps(line))) for line in lines)
    lines = [json.loads(masker.line(text)) for text in texts]
    return list(map(_Stripper(lines).line, lines))


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item, name)


def _prose(text: str) -> str:
    return f"[prose {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:4]}]"


def _only_planted(text: str) -> str:
    return " ".join([_prose(text), *re.findall(_PLANTED, text)]) if text else ""


def _shortened(meta: Line) -> Line:
    """Agents list their skills and the like there."""
    return {name: item[:MOST_CHOICES] if isinstance(item, list) else item for name, item in meta.items()}


class _Stripper:
    def __init__(self, lines: list[Line]) -> None:
        self._subject = lines[0]["side"]
        ours = [line for line in lines if not self._is_the_subjects(line) and line.get("event") != "request"]
        self._ours = "\n".join(text for _, text in _strings(ours))
        phrases = {phrase.strip() for phrase in self._ours.splitlines() if len(phrase.split()) > 1}
        pieces = [*map(re.escape, sorted(phrases, key=len, reverse=True)), r"/scratch[\w./-]*", _PLANTED]
        self._kept = re.compile(f"({'|'.join(pieces)})")
        self._used = {text.removeprefix("/") for key, text in _strings(lines) if key.startswith("current")}
        self._used |= {text.removeprefix("/") for _, text in _strings(ours)}

    def _is_the_subjects(self, line: Line) -> bool:
        shown = line.get("kind") in ("stderr", "garbage", "screen", "output", "status", "process")
        return shown or ("message" in line and line.get("from") == self._subject)

    def line(self, line: Line) -> Line:
        if line.get("kind") == "stderr":
            return line | {"text": _only_planted(line["text"])}
        if stored := line.get("stored"):
            parts = {id: self._part(part) for id, part in stored["parts"].items()}
            return line | {"stored": stored | {"parts": parts}}
        if self._is_the_subjects(line):
            return {key: self._value(value, key) for key, value in line.items() if key != "png"}
        return line

    def _part(self, part: Any) -> Any:
        """Of a model request. The one that is a bare text is the system prompt."""
        return _only_planted(part) if isinstance(part, str) else self._value(part)

    def _value(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            value = _shortened(value) if key == "_meta" else value
            return {name: self._value(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._value(item, key) for index, item in enumerate(value) if self._is_kept(key, index, item)]
        if not isinstance(value, str) or value in self._ours:
            return value
        return _only_planted(value) if key in PROSE_FIELDS else self._text(value)

    def _is_kept(self, key: str, index: int, item: Any) -> bool:
        name = item.get(CHOICES[key]) if key in CHOICES and isinstance(item, dict) else None
        return name is None or index < MOST_CHOICES or name in self._used

    def _text(self, text: str) -> str:
        try:
            inner = json.loads(text)
        except ValueError:
            inner = None
        if isinstance(inner, dict | list):
            return text if (stripped := self._value(inner)) == inner else json.dumps(stripped)
        pieces = self._kept.split(text)
        return "".join(piece if index % 2 else self._between(piece) for index, piece in enumerate(pieces))

    def _between(self, text: str) -> str:
        """From its first line of prose to its last, so that a code fence or a tag around them stays."""
        rows = (row for row in re.finditer(r"\S(?:.*\S)?", text) if row[0] not in self._ours)
        prose = [row for row in rows if len(_WORD.findall(row[0])) > MOST_WORDS]
        if not prose:
            return text
        start, end = prose[0].start(), prose[-1].end()
        return text[:start] + _prose(text[start:end]) + text[end:]
