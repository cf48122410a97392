"""Writes a set of scenario names in few words, and reads it back.

A pattern is a name, or a group of built-in scenarios such as `agent/cancel/*`. Names that share a group are written
as `agent/turn/{plain,tool}`. A set is the patterns that it includes, less those that it excepts.
"""

import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field

from more_itertools import constrained_batches, map_reduce

BUILT_IN = re.compile(r"(agent|client)(/[a-z0-9-]+)+(\[[a-z0-9-]+\])?")
_GROUP = re.compile(r"(agent|client)(/[a-z0-9-]+)*/\*")
_ESCAPED = re.compile(r"[#%{},\s\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_BRACES = re.compile(r"([^{}]*)\{([^{}]+)\}")


@dataclass
class ScenarioSet:
    included: set[str] = field(default_factory=set)
    excepted: set[str] = field(default_factory=set)

    def __contains__(self, name: str) -> bool:
        return _matches(self.included, name) and not _matches(self.excepted, name)

    @property
    def names(self) -> set[str]:
        """Those that it spells out."""
        return {pattern for pattern in self.included if not _GROUP.fullmatch(pattern)}

    def members(self, catalogue: Set[str]) -> set[str]:
        return {name for name in catalogue | self.names if name in self}


def _matches(patterns: Set[str], name: str) -> bool:
    if name in patterns:
        return True
    groups = (f"{name[: slash.end()]}*" for slash in re.finditer("/", name))
    return bool(BUILT_IN.fullmatch(name)) and any(group in patterns for group in groups)


def shortest(members: Set[str], catalogue: Set[str]) -> ScenarioSet:
    """A short way to say exactly these members of the catalogue, and any others by name."""
    by_group, by_side = ScenarioSet(set(members - catalogue)), ScenarioSet(set(members - catalogue))
    for group, names in _by_group(catalogue).items():
        inside, outside = set(names) & members, set(names) - members
        if len(inside) > len(outside) + 1:
            by_group.included.add(f"{group}*")
            by_group.excepted |= outside
        else:
            by_group.included |= inside
        by_side.included.add(f"{group.partition('/')[0]}/*")
        by_side.excepted |= outside if inside else {f"{group}*"}
    exact = (each for each in (by_group, by_side) if each.members(catalogue) == members)
    return min(exact, key=lambda each: len(each.included) + len(each.excepted), default=ScenarioSet(set(members)))


def _by_group(names: Iterable[str]) -> dict[str, list[str]]:
    return map_reduce(sorted(names), lambda name: name[: name.rfind("/") + 1])


def words(patterns: Set[str], width: int) -> Iterator[str]:
    """Braces are closed, and opened again, where a word would pass the width."""
    for group, names in _by_group(patterns).items():
        prefix = _escape(group)
        ends, room = sorted(_escape(name.removeprefix(group)) for name in names), max(1, width - len(prefix) - 1)
        batches = constrained_batches(ends, room, get_len=lambda name: len(name) + 1, strict=False)
        yield from (f"{prefix}{{{','.join(batch)}}}" if batch[1:] else prefix + batch[0] for batch in batches)


def patterns_in(word: str) -> list[str]:
    """Raises `ValueError` if the word is no pattern."""
    braces = _BRACES.fullmatch(word)
    patterns = [braces[1] + name for name in braces[2].split(",")] if braces else [word]
    if any(re.search("[{},]", pattern) for pattern in patterns):
        raise ValueError(word)
    return [unescape(pattern) for pattern in patterns]


def _escape(text: str) -> str:
    return _ESCAPED.sub(lambda match: f"%{ord(match[0]):04X}", text)


def unescape(text: str) -> str:
    return re.sub(r"%([0-9A-F]{4})", lambda match: chr(int(match[1], 16)), text)
