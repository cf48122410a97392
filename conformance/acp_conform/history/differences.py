"""Compares two views of one conversation, such as live and replayed, and names the part that differs.

A passage is found again by the markers and tracers in it, and then compared whole. Nothing here says which differences
are allowed: each law does that.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple, get_args

from ..trace.records import At
from ..trace.requests import KEY_WORD, LEFT_OUT, TRACER
from .transcript import Role, Shown, Text, Tool, Transcript

GARBLED = re.compile("\ufffd|[\xc2-\xf4][\x80-\xbf]")
"""What becomes of UTF-8 that is decoded in pieces, or as Latin-1."""


def garbling(text: str) -> str | None:
    """How it was wrongly decoded, if it was."""
    if not (found := GARBLED.search(text)):
        return None
    return "piece by piece, though a read may end inside a character" if found[0] == "\ufffd" else "as Latin-1"


def key_words(*values: Any) -> set[str]:
    """The markers and tracers anywhere in these."""
    return set(KEY_WORD.findall(str(values)))


def squeeze(text: str) -> str:
    return "".join(text.split())


class Match(NamedTuple):
    how: Literal["exact", "respaced", "interleaved"]
    """Unchanged; with other whitespace; or word by word, with other text in between."""
    end: int
    skipped: list[str]
    """The text before it and, if it is interleaved, between its words."""


def find(wanted: str, text: str, start: int = 0) -> Match | None:
    """Whitespace at the two ends of `wanted` does not count."""
    wanted = wanted.strip()
    if (at := text.find(wanted, start)) >= 0:
        return Match("exact", at + len(wanted), [text[start:at]])
    if (at := squeeze(text[start:]).find(squeeze(wanted))) >= 0:
        places = [index for index in range(start, len(text)) if not text[index].isspace()]
        return Match("respaced", places[at + len(squeeze(wanted)) - 1] + 1, [text[start : places[at]]])
    skipped = []
    for word in wanted.split():
        if (at := text.find(word, start)) < 0:
            return None
        skipped.append(text[start:at])
        start = at + len(word)
    return Match("interleaved", start, skipped)


def first_difference(wanted: str, shown: Text, start: int = 0) -> At | None:
    """The update at which a text stops being the wanted one. Whitespace does not count, nor what stands before it."""
    letters = squeeze(wanted)
    places = [index for index in range(start, len(shown.text)) if not shown.text[index].isspace()]
    got = "".join(shown.text[index] for index in places)
    same = bisect_left(range(1, len(letters) + 1), True, key=lambda length: letters[:length] not in got)
    after = got.find(letters[:same]) + same
    return shown.place(places[after] + 1 if after < len(places) else len(shown.text))


class Passage(NamedTuple):
    """What one party said in one piece: a prompt, or the model's text or reasoning up to a part of another kind."""

    role: Role
    text: str
    at: At


class Sighting(NamedTuple):
    how: Literal["whole", "altered", "doubled", "misattributed", "lost"]
    at: At | None = None
    offset: int = 0
    """In the text of its role, which orders two passages of one chunk."""


def sightings(passages: Sequence[Passage], transcript: Transcript) -> dict[Passage, Sighting]:
    """What has become of each of these in a transcript."""
    keys = {passage: KEY_WORD.findall(passage.text) for passage in passages}
    known = {word for words in keys.values() for word in words}
    offsets: dict[Role, dict[str, list[int]]] = {role: {} for role in get_args(Role)}
    for role, found in offsets.items():
        for match in KEY_WORD.finditer(transcript.of(role).text):
            if match[0] in known:
                found.setdefault(match[0], []).append(match.start())
    bounds = {role: sorted(at for places in found.values() for at in places) for role, found in offsets.items()}

    def sight(passage: Passage) -> Sighting:
        text, words = transcript.of(passage.role), keys[passage]
        if not words:
            match = find(passage.text, text.text)
            return Sighting("whole", text.place(match.end), match.end) if match else Sighting("lost")
        if not (seen := [offsets[passage.role][word] for word in words if word in offsets[passage.role]]):
            elsewhere = ((role, found[word][0]) for role, found in offsets.items() for word in words if word in found)
            role, offset = next(elsewhere, (None, 0))
            return (
                Sighting("misattributed", transcript.of(role).place(offset + 1), offset) if role else Sighting("lost")
            )
        first, last, edges = min(each[0] for each in seen), max(each[0] for each in seen), bounds[passage.role]
        # Scripted replies share their wording, so a neighbour's words must not stand in for this one's.
        before, after = bisect_left(edges, first), bisect_left(edges, last) + 1
        window = text.text[edges[before - 1] if before else 0 : edges[after] if after < len(edges) else None]
        if len(seen[0]) > passage.text.count(text.text[seen[0][0] :][:10]):
            return Sighting("doubled", text.place(seen[0][-1] + 1), first)
        whole = LEFT_OUT in window or find(passage.text, window)
        return Sighting("whole" if whole else "altered", text.place(first + 1), first)

    return {passage: sight(passage) for passage in passages}


def out_of_order(found: dict[Passage, Sighting]) -> Sighting | None:
    """The first prompt or reply that stands above one that it should follow. One that stands twice has no place."""
    placed = [
        each for passage, each in found.items() if each.at and each.how != "doubled" and passage.role != "thought"
    ]
    pairs = pairwise(placed)
    return next((later for earlier, later in pairs if (later.at, later.offset) < (earlier.at, earlier.offset)), None)


def looks(tool: Tool) -> dict[str, Shown]:
    """All that a user can see of a tool call. An aspect that it lacks is empty."""
    at, status = tool.status_at()
    content = tool.place("content")
    raw = dict.fromkeys(TRACER.findall(str(tool.get("rawOutput"))))
    diffs = [{key: value for key, value in diff.items() if key != "_meta" and value} for diff in tool.diffs]
    return {
        "status": Shown(at, status),
        "title": Shown(tool.place("title"), tool.title),
        "kind": Shown(tool.place("kind"), "" if tool.kind == "other" else tool.kind),
        "locations": Shown(tool.place("locations"), tool.paths),
        "arguments": Shown(tool.place("rawInput"), tool.get("rawInput")),
        "diff": Shown(content, diffs),
        # Of a raw output only the tracers count, since agents put timestamps there.
        "output": Shown(content, tool.output) if tool.output else Shown(tool.place("rawOutput"), " ".join(raw)),
    }


class Difference(NamedTuple):
    aspect: str
    how: Literal["lost", "changed"]
    before: Shown
    after: Shown


def tool_differences(before: Tool, after: Tool) -> Iterator[Difference]:
    """What the second has gained is no difference, and what a permission request said may stay or go."""
    updated = Tool(before.id, before.at, before.turn, before.announced)
    for at, update in (entry for entry in before.updates if "sessionUpdate" in entry[1]):
        updated.apply(at, update, null_clears=bool(before.turn and before.turn.connection.version >= 2))
    with_requests, later = looks(before), looks(after)
    for aspect, was in looks(updated).items():
        now = later[aspect]
        if aspect == "output" and not before.is_final():
            continue  # it never got its result live
        says_more = aspect in ("output", "title") and find(was.value, now.value)
        if was.value and now.value not in (was.value, with_requests[aspect].value) and not says_more:
            yield Difference(aspect, "changed" if now.value else "lost", was, now)
