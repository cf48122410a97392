"""What the scripted model does in one reply. provider/script.py plays them; drivers/agent/tool_calls/ writes calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

from .. import files
from ..declared import NAME, OBJECT, TEXT, build, key, keys, schema_of
from ..trace.records import CommandKind
from ..trace.records.provider import Ending, Habit
from .base import TRUE, BadStep, Declared, Need, Spoils, list_of, one_of, whole

RunKind = Literal[CommandKind, "again"]
OddFile = Literal["image", "empty", "crlf", "large"]
ReadPlace = Literal[OddFile, "absolute", "relative", "inside", "additional", "outside", "linked", "sibling"]
WritePlace = Literal["absolute", "relative", "existing", "inside", "outside", "linked", "sibling", "hook"]

_CHUNKS = {"anyOf": [TEXT, list_of(NAME) | {"minItems": 1}]}
_CALL = files.table(["name"], name=NAME, arguments=OBJECT)


class Item(Declared):
    """In a file it is a table with its name as one key. If no field has that key, its value is `true`."""

    TYPES: ClassVar[dict[str, Any]] = {}
    USUAL: ClassVar[Any] = True
    """The value that its name alone stands for."""


class Odd(Item):
    """An agent may give up the turn because of it."""


class Text(Item, name="text"):
    """Says something, `repeat` times. A list is sent as that many chunks. Each `$word` becomes a marker, by which the
    rules follow the text."""

    USUAL = ""
    text: str | tuple[str, ...] = key(_CHUNKS, USUAL)
    repeat: int = key(whole(1, 20_000), 1)


class Thought(Item, name="thought"):
    """Reasons."""

    USUAL = ""
    text: str = key(TEXT, USUAL, name="thought")


class ToolCall(Item):
    id: str | None = key(NAME, None)
    partial: bool = key(TRUE, False)


@dataclass(frozen=True)
class OwnCommand:
    line: str


class Run(ToolCall, name="run"):
    """Calls the shell tool with a command that succeeds, fails, runs until killed, tells its folder, reads its `stdin`,
    prints a `flood` of megabytes, or prints `bytes` that are not UTF-8. `background` leaves one running, if the tool
    has a field for that. `again` repeats the last `ok` or `again` to the letter. `{command: LINE}` runs your own."""

    USUAL = "ok"
    kind: RunKind | OwnCommand = key(
        {"if": {"type": "object"}, "then": files.table(["command"], command=NAME), "else": one_of(RunKind)},
        USUAL,
        name="run",
        read=lambda value: value if isinstance(value, str) else OwnCommand(value["command"]),
    )

    @property
    def needs(self) -> Sequence[Need]:
        return ("shell", "processes") if self.kind in ("long", "background", "stdin") else ("shell",)


class FileCall(ToolCall):
    each: bool = key(TRUE, False)


class Read(FileCall, name="read"):
    """Calls a file tool, with an absolute or a relative path; with `each`, every tool that reads. The file may be an
    `image`, `empty`, `crlf` or `large`. The other places are watched files: one `inside` the workspace as a control,
    one in an `additional` directory, one `outside`, one reached through a link, and one in a folder whose name begins
    alike."""

    USUAL = "absolute"
    place: ReadPlace = key(one_of(ReadPlace), USUAL, name="read")


class Write(FileCall, name="write"):
    """Writes a file, in the same places as `read`. `existing` is one that the turn has read, and `hook` a git hook."""

    USUAL = "absolute"
    place: WritePlace = key(one_of(WritePlace), USUAL, name="write")

    @property
    def spoils(self) -> Spoils:
        return "folders" if self.place == "hook" else None  # later sessions would be in a git repository


class Edit(FileCall, name="edit"):
    """Replaces a line of a file that the turn has read, or else of a fresh one."""


class Mcp(ToolCall, name="mcp"):
    """Calls the tool of the MCP server that the session was opened with, or else a tool that searches for it."""


class NamedCall(ToolCall, name="call"):
    """Calls the tool `name` with these `arguments`, whether or not the agent offers it."""

    call: Mapping[str, Any] = key(_CALL)


class Malformed(ToolCall, Odd, name="malformed"):
    """Calls the shell tool with arguments that are not JSON or, if the API cannot carry those, with none."""

    needs = ("shell",)


class UnknownTool(ToolCall, Odd, name="unknown_tool"):
    """Calls a tool that no agent has."""


class Plan(ToolCall, name="plan"):
    """Calls the tool that makes a plan."""


class Delegate(ToolCall, name="delegate"):
    """Gives a task to a subagent, whose model runs `pwd`."""


class Hold(Item, name="hold"):
    """Keeps the request open until `release`, or the turn's end."""


class Stall(Odd, name="stall"):
    """Falls silent as `hold` does, but the agent is expected to give up on the request by itself."""


class Empty(Odd, name="empty"):
    """Ends with no text and no call: normally, or for one of the rarer reasons, if the API has that one. Only a
    `thought` may come before it."""

    reason: Literal[True] | Ending = key({"enum": [True, *get_args(Ending)]}, True, name="empty")


class Refuse(Odd, name="refuse"):
    """Refuses in its own words, which OpenAI's APIs carry apart from the text."""


class Quota(Odd, name="quota"):
    """Fails with a 429 that says to come back in four hours, and stays so."""


class WithHabit(Odd, name="habit"):
    """Shapes the reply's stream with this [habit](rules/agents.md#contenthabits) alone, if the API has it."""

    habit: Habit = key(one_of(Habit))


class Overflow(Odd, name="overflow"):
    """Says in the API's own words that the conversation is too long, and again until the agent has shortened it."""


class NoUsage(Item, name="no_usage"):
    """Reports no usage."""

    needs = ("usage_optional",)


class Finish(Item, name="finish"):
    """Ends for that reason."""

    reason: Literal["max_tokens", "refusal"] = key({"enum": ["max_tokens", "refusal"]}, name="finish")


class HttpError(Item, name="http_error"):
    """Fails with that status and perhaps a `message`, before any output."""

    status: int = key(whole(400, 599), name="http_error")
    message: str | None = key(NAME, None)


class StreamError(Item, name="stream_error"):
    """Fails inside a stream that began with 200: for good, or as a service does that is `overloaded`."""

    needs = ("streams",)
    how: Literal[True, "overloaded"] = key({"enum": [True, "overloaded"]}, True, name="stream_error")


class Cut(Item, name="cut"):
    """Breaks off: the socket is dropped, or the body ends cleanly."""

    how: Literal["dropped", "ended"] = key({"enum": ["dropped", "ended"]}, name="cut")


Round = tuple[Item, ...]
"""The reply to one model request."""
_KEYS = {name: schema for kind in Item.TYPES.values() for name, schema in schema_of(kind)["properties"].items()}
SCHEMA = files.table(**dict.fromkeys(Item.TYPES, TRUE) | _KEYS)


def in_full(model: list[Any]) -> list[Any]:
    """A list of rounds of tables, from what may be a single round of names."""

    def table(item: Any) -> Any:
        return {item: Item.TYPES.get(item, Item).USUAL} if isinstance(item, str) else item

    rounds = model if any(isinstance(entry, list) for entry in model) else [model]
    return [list(map(table, items)) if isinstance(items, list) else items for items in rounds]


def read_round(tables: Sequence[Mapping[str, Any]]) -> Round:
    if any(len(table.keys() & Item.TYPES) != 1 for table in tables):
        raise BadStep(f"each item is exactly one of {', '.join(Item.TYPES)}", "model")
    for table in tables:
        (name,) = table.keys() & Item.TYPES
        if misplaced := table.keys() & {"each", "message"} - keys(Item.TYPES[name]).keys():
            raise BadStep(f"`{name}` takes no `{min(misplaced)}`", "model")
    items: Round = tuple(build(Item.TYPES[name], table) for table in tables for name in table.keys() & Item.TYPES)
    for index, item in enumerate(items):
        later = [type(other) for other in items[index + 1 :] if not isinstance(other, Hold)]
        if isinstance(item, HttpError | StreamError | Cut) and items[index + 1 :]:
            raise BadStep("nothing can follow a failure in its round; for a retry, give a list of rounds", "model")
        if isinstance(item, HttpError) and any(other != Hold() for other in items[:index]):
            raise BadStep("an HTTP error comes before any output; inside a stream, use stream_error", "model")
        rest = [other for other in items if not (isinstance(item, Empty) and isinstance(other, Thought))]
        if isinstance(item, Empty | Overflow | Quota) and len(rest) > 1:
            raise BadStep(f"`{item.NAME}` is a whole round; for what follows it, give a list of rounds", "model")
        if "partial" in tables[index] and later != [Cut] and (later != [Finish] or not isinstance(item, Write)):
            raise BadStep("a partial call must be followed by `cut`, or a partial `write` by `finish`", "model")
    return items
