"""Compares two recordings of a scenario's behaviour. A difference accuses nobody: the author accepts it or mends it."""

import glob
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import zip_longest
from typing import Any, Literal

from more_itertools import map_reduce, unique_everseen

from ..history.behaviour import NOT_PLAYED, TOOL_CALLS, Table
from ..protocol import dig, tables

VARIES = "<varies>"
"""Stands for a value or a word that differed between two recordings. It matches anything, and a value may be absent."""
COMMON = "as in common"
_ABSENT = "<absent>"
_LISTS = ("modes", "models", "options", "commands")
_WORD = re.compile(r"(<\w+>|\w+)")
_PHRASE = re.compile(rf"{VARIES}(?:[^\w<]+{VARIES})*")
"""Where new plays differ from one another. A race may have a third outcome, so the old text may have anything there."""
_SHOWN = 70

Keys = tuple[str, ...]


@dataclass
class Difference:
    where: str
    """As `write` or `handshake > agentCapabilities`. It names no turn, so one change is the same in every scenario."""
    what: str
    how: Literal["gone", "new", "changed", "unrecorded"]
    before: str = ""
    after: str = ""
    """The two values, or the part of each that differs."""
    standing: Literal["changed", "varies", "later"] = "changed"
    """`varies`: it did not come back in a fresh process. `later`: this release plays the scenario in another way."""

    @property
    def label(self) -> str:
        return f"{self.where} > {self.what}" if self.where else self.what


def standing_part(keys: Keys) -> str | None:
    """The name of the part at these keys, if it is one that most scenarios have alike."""
    if len(keys) == 1 and keys[0].startswith("handshake"):
        return "handshake"
    is_list = len(keys) == 2 and keys[1] in _LISTS and not keys[0].startswith("handshake")
    return keys[-1] if is_list or keys[1:] == ("sent to the model", "tools") else None


def differences(before: Table, after: Table) -> list[Difference]:
    """Each once. A part that is gone or new is one difference, whatever it holds."""
    if NOT_PLAYED in before.keys() ^ after.keys() or not after:  # all else follows from that
        was, now = (each.get(NOT_PLAYED, "played to its end" if each else "not applicable") for each in (before, after))
        return [] if VARIES in (was, now) else [Difference("", "scenario", "changed", was, now)]
    return list(unique_everseen(_compare(before, after, ()), key=lambda each: (each.label, each.how)))


def _compare(before: Any, after: Any, keys: Keys) -> Iterator[Difference]:
    if before == after or VARIES in (before, after) or _fits(before, after) or _fits(after, before):
        return
    if _ABSENT in (before, after):
        yield _difference(keys, "gone" if after == _ABSENT else "new", before, after)
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            yield from _compare(before.get(key, _ABSENT), after.get(key, _ABSENT), (*keys, key))
    elif standing_part(keys) == "tools":
        yield from _compare(dict.fromkeys(before, True), dict.fromkeys(after, True), (*keys, ""))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for one, other in zip(before, after, strict=True):
            yield from _compare(one, other, keys)
    elif not (type(before) is type(after) is str and fnmatchcase(before, _PHRASE.sub("*", glob.escape(after)))):
        yield _difference(keys, "changed", before, after)


def _fits(pattern: Any, text: Any) -> bool:
    if not (isinstance(pattern, str) and isinstance(text, str) and VARIES in pattern):
        return False
    pairs = zip_longest(_WORD.split(pattern), _WORD.split(text))
    return all(one == other or VARIES in (one, other) for one, other in pairs)


def _difference(keys: Keys, how: Any, before: Any, after: Any) -> Difference:
    standing = next((end for end in range(1, len(keys) + 1) if standing_part(keys[:end])), None)
    if standing:
        names = [str(standing_part(keys[:standing])), *filter(None, keys[standing:])]
    else:
        names = [re.sub(r" \d+$", "", key) for key in keys]
        names[0] = re.sub(r"^(\w+/\S+) .*", r"\1", names[0])  # a method, without its value
        names = names[1:] if names[1:2] == ["replay"] else names
        spare = (n for n, name in enumerate(names[:-1]) if name in ("turn", "session state"))
        left_out = {*spare, *(n for n, name in enumerate(names[:-2]) if name == TOOL_CALLS)}
        names = [name for n, name in enumerate(names) if n not in left_out]
    texts = [
        "" if each in (_ABSENT, True) and how != "changed" else json.dumps(each, ensure_ascii=False)
        for each in (before, after)
    ]
    same = next((n for n, (one, other) in enumerate(zip(*texts, strict=False)) if one != other), min(map(len, texts)))
    start = max(0, same - _SHOWN // 3) if max(map(len, texts)) > _SHOWN else 0
    shown = (
        f"{'...' * bool(start)}{text[start : start + _SHOWN]}{'...' * (len(text) > start + _SHOWN)}" for text in texts
    )
    return Difference(" > ".join(names[:-1]), names[-1], how, next(shown), next(shown))


def agreed(one: Any, other: Any) -> Any:
    """What two recordings have in common, with `VARIES` for the rest."""
    if one == other:
        return one
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: agreed(one.get(key, _ABSENT), other.get(key, _ABSENT)) for key in {**one, **other}}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return list(map(agreed, one, other))
    if isinstance(one, str) and isinstance(other, str) and _ABSENT not in (one, other):
        words, others = _WORD.split(one), _WORD.split(other)
        if len(words) == len(others) and words[::2] == others[::2] and set(words[1::2]) & set(others[1::2]):
            return "".join(word if word == twin else VARIES for word, twin in zip(words, others, strict=True))
    return VARIES


def with_masks_of(old: Any, new: Any) -> Any:
    """The new recording, with all that is known to vary. Two recordings seldom show a rare race."""
    if isinstance(old, dict) and isinstance(new, dict):
        masked = {key: value for key, value in old.items() if value == VARIES}
        return {key: with_masks_of(old.get(key), value) for key, value in new.items()} | masked
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(with_masks_of, old, new))
    return agreed(old, new) if old == VARIES or _fits(old, new) else new


def mask_rare_outcomes(behaviours: Sequence[Table]) -> None:
    """Both recordings may have lost a race. So where a part of one call varies, the rarer of having it and lacking it
    is masked in all the calls of that tool."""
    shown = tables([dig(turn, TOOL_CALLS) for behaviour in behaviours for turn in behaviour.values()])
    calls = [named for table in shown for named in table.items() if isinstance(named[1], dict)]
    for alike in map_reduce(calls, lambda named: named[0].split()[0]).values():
        for key in {key for _, call in alike for key, value in call.items() if value == VARIES}:
            for call in min(*([call for _, call in alike if (key in call) == has] for has in (True, False)), key=len):
                call[key] = VARIES


def masked_places(behaviour: Any, keys: Keys = ()) -> Iterator[str]:
    if isinstance(behaviour, dict):
        for key, value in behaviour.items():
            yield from masked_places(value, (*keys, key))
    elif VARIES in str(behaviour):
        yield _difference(keys, "changed", None, None).label


def without_common(behaviours: Sequence[Table]) -> tuple[Table, list[Table]]:
    """Takes out the parts that most scenarios have alike, so that a change to one is stored, and reviewed, once."""
    seen: dict[str, Counter[str]] = {}
    first: dict[str, Any] = {}

    def count(name: str, value: Any) -> Any:
        text = json.dumps(value, sort_keys=True)
        seen.setdefault(name, Counter())[text] += VARIES not in text
        return first.setdefault(text, value)

    def shorten(name: str, value: Any) -> Any:
        if value == common[name]:
            return COMMON
        is_table = isinstance(value, dict) and isinstance(common[name], dict)
        return {f"{COMMON}, but": _patch(common[name], value)} if is_table else value

    for behaviour in behaviours:
        _with_standing_parts(behaviour, count)
    common = {name: first[counts.most_common(1)[0][0]] for name, counts in sorted(seen.items())}
    return common, [_with_standing_parts(behaviour, shorten) for behaviour in behaviours]


def with_common(common: Table, behaviour: Table) -> Table:
    def expand(name: str, value: Any) -> Any:
        if isinstance(value, dict) and f"{COMMON}, but" in value:
            return _patched(common.get(name), value[f"{COMMON}, but"])
        return common.get(name) if value == COMMON else value

    return _with_standing_parts(behaviour, expand)


def _with_standing_parts(table: Table, change: Any, keys: Keys = ()) -> Table:
    changed = dict(table)
    for key, value in table.items():
        if name := standing_part((*keys, key)):
            changed[key] = change(name, value)
        elif isinstance(value, dict) and len(keys) < 2:
            changed[key] = _with_standing_parts(value, change, (*keys, key))
    return changed


def _patch(base: Any, value: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(value, dict)):
        return value
    pairs = ((key, base.get(key, _ABSENT), value.get(key, _ABSENT)) for key in {**base, **value})
    return {key: _patch(old, new) for key, old, new in pairs if old != new}


def _patched(base: Any, patch: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return patch
    merged = base | {key: _patched(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value != _ABSENT}


def as_yaml(table: Table) -> str:
    import yaml

    unshared = json.loads(json.dumps(table))  # or it would have aliases
    return yaml.safe_dump(unshared, sort_keys=False, allow_unicode=True, width=1000)
