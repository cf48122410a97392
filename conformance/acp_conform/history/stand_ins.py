"""Replaces what differs from run to run, or from machine to machine, by stand-ins such as `<turn 1>` or `<workspace>`.

A marker or a tracer is named after its origin in the script, and not by first sight, so one lost line renames no other.
"""

import itertools
import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import Any

from ..protocol import dig
from ..protocol.sentinels import UNKNOWN
from ..trace.requests import KEY_WORD
from .model import History

LONGEST_TEXT = 600
_SCRATCH = re.compile(r"/.*?(?:acp-conform-(\w{8})/)?acp-(\w{8})(?=/workspace)")
_PATH = re.compile(r"(?:(?<![\w/.:>~-])|(?<=file://))(?:/[\w.@+-]+)+/(?=[\w.@+<-])")
_TODAY = "|".join(f"{date.today() + timedelta(days):%Y-?%m-?%d}" for days in (-1, 0, 1))
"""In any time zone. It is masked inside a name too, where another date may be a model's."""
_NOISE = {
    "<date>": rf"(?:(?<![\w.-])\d{{4}}-\d\d-\d\d|(?<!\d)(?:{_TODAY}))"
    r"(?:[T _-]\d\d[:-]?\d\d[:.\d-]*(?<=\d)(?:Z|[+-]\d\d:?\d\d)?)?|\b\d\d?:\d\d:\d\d\b",
    "<id>": r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|(?<![^\W_])(?=[a-zA-Z]*\d)(?!20\d{6}\b)(?:[0-9a-f]{8,}|[a-zA-Z0-9]{20,})\b",  # but not a model's date
    "<port>": r"(?:(?<=127\.0\.0\.1:)|(?<=localhost:))\d+",
    "<version>": r"(?<![\w.])v?\d+\.\d+\.\d+(?:-[a-z]+[.\d]*)?(?![\w.]*\d)",
    "<n>s": r"\b(?:\d+[hm] ?)+\d+s\b",
    "<n>": r"(?<![\w.:<-])(?:\d[\d,.]*(?= ?(?:ms|s|seconds?|[kKM]B?|%)(?!\w))"  # with a unit
    r"|\d+\.\d+(?![\w.])|\d[\d,]{2,}\d(?![\w.-]))",  # a fraction, or above 999
}
_CLOCKED = re.compile(r"(?i:duration|elapsed|timestamp|seconds|millis|latency|^pid$)|[a-z](Ms|At|Time)$|_(ms|at|time)$")
"""The keys of a time or a process id, which may be a small number too."""


class StandIns:
    def __init__(
        self,
        history: History,
        folders: Iterable[str] = (),
        patterns: Iterable[str] = (),
        without_secrets: Callable[[Any], Any] = lambda value: value,
    ) -> None:
        """`folders` are the machine's own, and `patterns` match more words that vary."""
        self.without_secrets = without_secrets
        self._words = _origins(history)
        own = (re.escape(folder) for folder in sorted(folders, key=len, reverse=True) if folder.strip("/"))
        self._folders = re.compile(rf"(?<![\w.>-])(?:{'|'.join(own) or '(?!)'})(?![\w-])")
        self._exact: dict[str, str] = {}
        for call in history.calls():
            if found := _SCRATCH.match(str(dig(call.params, "cwd"))):
                self._exact |= dict.fromkeys(filter(None, found.groups()), "<random>")  # for a path that is cut short
                scratch = found[0]
                self._exact |= {f"{scratch}/{folder}": f"<{folder}>" for folder in ("workspace", "home")}
                dashed = re.sub(r"[^A-Za-z0-9]", "-", scratch[1:]), scratch[1:].replace("/", "-")
                self._exact |= dict.fromkeys((scratch, *dashed), "<scratch>")  # as agents name a project's folder
        # A shared process may still speak of an earlier scenario's session.
        ids = dict.fromkeys(each.id for each in sorted(history.sessions(), key=lambda each: not each.turns))
        self.sessions = {id: f"session {n}" for n, id in enumerate(ids, 1)}
        self._exact |= {id: f"<{name}>" for id, name in self.sessions.items() if len(id) >= 8 and id != UNKNOWN}
        self._known = re.compile("|".join(map(re.escape, sorted(self._exact, key=len, reverse=True))) or "(?!)")
        self._patterns = [re.compile(pattern) for pattern in patterns]
        errors = [call.stderr for turn in history.turns for each in turn.exchanges for call in each.made if call.stderr]
        self._stderr = re.compile(rf"({'|'.join(errors) or '(?!)'})(?: is the reason\.)?")

    def named(self, text: str) -> str:
        """With the harness's own words and the machine's paths replaced, and all else as it was."""
        text = KEY_WORD.sub(lambda word: self._words.get(word[0], "<word>"), text)
        text = self._known.sub(lambda known: self._exact[known[0]], text)
        return _PATH.sub("<folder>/", self._folders.sub("/folder/of/user", text))

    def steady(self, text: str) -> str:
        """Also without ids, times, versions and large numbers. Of a long text, the two ends."""
        if len(text) > 20 * LONGEST_TEXT:
            text = f"{text[: 10 * LONGEST_TEXT]} {text[-10 * LONGEST_TEXT :]}"
        for pattern in self._patterns:
            text = pattern.sub("<masked>", text)
        if error := self._stderr.search(text):  # a command's stdout and stderr are read in any order
            text = " ".join([*self._stderr.sub("", text).split(), error[1]])
        text = self.named(text)
        for stand_in, noise in _NOISE.items():
            text = re.sub(noise, stand_in, text)
        return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 150]} [...] {text[-100:]}"

    def value(self, value: Any, steady: bool, key: str = "") -> Any:
        words = self.steady if steady else self.named
        if isinstance(value, dict):
            return {words(name): self.value(inner, steady, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.value(inner, steady, key) for inner in value]
        if isinstance(value, str):
            if key.lower().endswith("sessionid") and value in self.sessions:
                return f"<{self.sessions[value]}>"
            return "<version>" if steady and key == "version" else words(value)
        if steady and type(value) in (int, float):
            is_kept = key in ("code", "size") or (type(value) is int and value < 100 and not _CLOCKED.search(key))
            return value if is_kept and not (value and "token" in key.lower()) else "<n>"
        return value


def _origins(history: History) -> dict[str, str]:
    """A turn that tries one of many things has no number, so that a new one renames no other."""
    names: dict[str, str] = {}
    numbers = itertools.count(1)
    for turn in history.turns:
        number = "" if turn.scripted.about else f" {next(numbers)}"
        for index, word in enumerate(KEY_WORD.findall(turn.prompt_text)[: 9 if turn.scripted.verbatim else 1], 1):
            names.setdefault(word, f"<word {index}>" if turn.scripted.verbatim else f"<turn{number}>")
        for exchange in turn.exchanges:
            names |= dict.fromkeys(exchange.texts, f"<reply{number}>")
        for index, call in enumerate((call for exchange in turn.exchanges for call in exchange.made), 1):
            own = KEY_WORD.findall(str([call.marker, call.path, call.arguments, call.returns, call.stderr]))
            fresh = [word for word in dict.fromkeys(own) if word not in names]
            for letter, word in zip("abcdefgh", fresh, strict=False):
                names[word] = f"<call{number}.{index}{letter}>"
    return names
