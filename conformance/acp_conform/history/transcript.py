"""What a user sees of a conversation: its messages, reasoning and tool calls, each value with its trace line.

The fold keeps every update in the order of the wire. A `Transcript` applies a stretch of them as a client would: a
turn's, a replay's, or what the model was sent, put into the same terms. So one conversation has several transcripts,
and a law compares two of them: see `history.differences`. What stands beside the messages is in `history.panels`.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ..protocol import dig, tables
from ..trace.records import At

if TYPE_CHECKING:
    from .model import Turn

FINAL_STATUSES = ("completed", "failed", "cancelled")
Role = Literal["user", "message", "thought"]
"""The user's words, the agent's reply, or its reasoning."""


def text_of(content: Any) -> str:
    """The text in a content block, or in a list of them."""
    if type(content) is dict:
        text = content.get("text")
        return text if type(text) is str else ""
    return "".join(map(text_of, tables(content)))


def content_of(call: dict[str, Any]) -> list[dict[str, Any]]:
    """The items in one update of a tool call. A chunk has a single one."""
    content = call.get("content")
    return [content] if type(content) is dict else tables(content)


class Update(NamedTuple):
    """A message, thought or tool update. `text` is empty for a tool's."""

    at: At
    kind: Role | Literal["tool"]
    text: str
    tool: Tool | None = None
    id: str | None = None
    """Its `messageId`."""
    replaces: bool = False
    """Whether it is one of v2's whole messages, which takes the place of what came before under its id."""
    block: dict[str, Any] | None = None
    """Its content, if that is a link, an image or the like."""


class Shown(NamedTuple):
    """A value, and the update that last set it."""

    at: At
    value: Any


@dataclass(eq=False, slots=True)
class Tool:
    """A tool call as the client sees it. An id that is announced again once it is final starts a new one."""

    id: str
    at: At
    turn: Turn | None
    announced: bool
    reuses: Tool | None = None
    statuses: list[tuple[At, str]] = field(default_factory=list)
    markers: set[str] = field(default_factory=set)
    """Those in all that it has said that it runs."""
    terminals: set[str] = field(default_factory=set)
    updates: list[tuple[At, dict[str, Any]]] = field(default_factory=list)
    """Each update of it, as the agent sent it. The tool call in a permission request is one too."""
    fields: dict[str, Shown] = field(default_factory=dict)
    """As they stand after the last update, under their names in the protocol."""
    replaced: list[dict[str, Any]] = field(default_factory=list)
    """The content that later updates have taken the place of."""

    def apply(self, at: At, update: dict[str, Any], null_clears: bool) -> None:
        self.updates.append((at, update))
        if isinstance(status := update.get("status"), str) and (not self.statuses or self.statuses[-1][1] != status):
            self.statuses.append((at, status))
        for key, value in update.items():
            if key == "content":
                self._apply_content(at, update, null_clears)
            elif value is not None:
                self.fields[key] = Shown(at, value)
            elif null_clears:
                self.fields.pop(key, None)

    def _apply_content(self, at: At, update: dict[str, Any], null_clears: bool) -> None:
        items = content_of(update)
        self.terminals.update(id for item in items if isinstance(id := item.get("terminalId"), str))
        if update.get("sessionUpdate") == "tool_call_content_chunk":
            content = self.content
            content += items
            self.fields["content"] = Shown(at, content)
        elif isinstance(update["content"], list) or (null_clears and update["content"] is None):
            self.replaced += self.content
            self.fields["content"] = Shown(at, list(items))

    def get(self, key: str) -> Any:
        return self.fields[key].value if key in self.fields else None

    def place(self, *keys: str) -> At:
        """Where one of these fields was last set, or else the last update."""
        return max((self.fields[key].at for key in keys if key in self.fields), default=self.updates[-1][0])

    @property
    def title(self) -> str:
        return title if isinstance(title := self.get("title"), str) else ""

    @property
    def kind(self) -> str:
        return kind if isinstance(kind := self.get("kind"), str) else ""

    @property
    def content(self) -> list[dict[str, Any]]:
        return self.get("content") or []

    @property
    def diffs(self) -> list[dict[str, Any]]:
        return [item for item in self.content if item.get("type") == "diff"]

    @property
    def output(self) -> str:
        """The text in its content."""
        return "\n".join(filter(None, (text_of(item.get("content")) for item in self.content)))

    @property
    def paths(self) -> list[Any]:
        return [dig(location, "path") for location in tables(self.get("locations"))]

    @property
    def first_announcement(self) -> At | None:
        """Where v1's `tool_call` first came, which may be after other updates."""
        return next((at for at, update in self.updates if update.get("sessionUpdate") == "tool_call"), None)

    def is_among(self, background: frozenset[str]) -> bool:
        return self.id in background or bool(self.terminals & background)

    def is_final(self, at: At | None = None) -> bool:
        return self.status_at(at)[1] in FINAL_STATUSES

    def status_at(self, at: At | None = None) -> tuple[At, str]:
        """The status that held at a place, or at the end, and where it was set."""
        return next((entry for entry in reversed(self.statuses) if at is None or entry[0] <= at), (self.at, "pending"))


class Text:
    """Chunks of one role, read as one text."""

    def __init__(self, chunks: Iterable[Update]) -> None:
        self.chunks = list(chunks)
        self.text = "".join(chunk.text for chunk in self.chunks)

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(len(chunk.text) for chunk in self.chunks))

    def place(self, end: int) -> At | None:
        """The update that brought the text up to this length."""
        return self.chunks[min(bisect_left(self._ends, end), len(self.chunks) - 1)].at if self.chunks else None

    def last(self, words: str) -> At | None:
        return self.place(self.text.rfind(words) + len(words))


class Transcript:
    def __init__(self, updates: Iterable[Update]) -> None:
        self.updates = list(updates)
        if any(update.replaces for update in self.updates):
            self.updates = _after_replacements(self.updates)
        self._texts: dict[Role, Text] = {}

    def of(self, role: Role) -> Text:
        if role not in self._texts:
            self._texts[role] = Text(update for update in self.updates if update.kind == role)
        return self._texts[role]

    @cached_property
    def tools(self) -> list[Tool]:
        return list(dict.fromkeys(update.tool for update in self.updates if update.tool))

    @cached_property
    def entries(self) -> list[Text | Tool]:
        """From top to bottom. A tool call stands where it first came, and the chunks between two are one text."""
        firsts = {update.tool: update for update in reversed(self.updates) if update.tool}
        seen = (update for update in self.updates if (firsts[update.tool] is update if update.tool else update.text))
        return [tool or Text(run) for (_, tool), run in groupby(seen, key=lambda update: (update.kind, update.tool))]


def _after_replacements(updates: list[Update]) -> list[Update]:
    """A whole message stands where the first chunk with its id did, and the chunks before it are gone."""
    replaced = {(update.kind, update.id): index for index, update in enumerate(updates) if update.replaces}
    first: dict[tuple[str, str | None], int] = {}
    kept: list[tuple[int, Update]] = []
    for index, update in enumerate(updates):
        began = first.setdefault((update.kind, update.id), index)
        if index >= replaced.get((update.kind, update.id), 0):
            kept.append((began if update.replaces else index, update))
    return [update for _, update in sorted(kept, key=lambda entry: entry[0])]
