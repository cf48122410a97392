"""Matches a part of a transcript, as `expect` gives it, against the whole.

A table matches if each of its keys does, and null stands for a key that is absent. A list matches if its items do, in
that order, among any others; an empty one, only if there are none. In a text, `*` stands for anything.
"""

import re
from typing import Any

from ..trace.records.base import as_json, cut


def mismatch(wanted: Any, found: Any, path: str = "") -> str | None:
    """The first place at which they differ, in words. None if they match."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key, inner in wanted.items():
            name = next((name for name in found if _fits(str(key), name)), None)
            if name is None and inner is not None:
                return f"{path or 'the transcript'} has no `{key}`, only {cut(', '.join(found), 200) or 'nothing'}"
            if name is not None and (problem := mismatch(inner, found[name], f"{path} > {name}" if path else name)):
                return problem
        return None
    if isinstance(wanted, list) and wanted and isinstance(found, list):
        rest = iter(found)
        holds = all(any(mismatch(item, other) is None for other in rest) for item in wanted)
    else:
        holds = _fits(wanted, found) if isinstance(wanted, str) and isinstance(found, str) else wanted == found
    should = "be absent" if wanted is None else f"match {cut(as_json(wanted), 200)}"
    return None if holds else f"{path} should {should}, but it is {cut(as_json(found), 200)}"


def _fits(pattern: str, text: str) -> bool:
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL) is not None
