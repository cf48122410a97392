"""Makes every small damage to a trace that a filter can: to each line and field that is shown, or sent to the model.

A damage has a kind, such as `replay tool_call content.*.newText: alter`. Doubling and swapping are done to lines and to
the items of lists, and a value is also swapped with the next other value of its field, as one call's output with
another's. An altered word of the protocol becomes another legal one, since the schema would notice any other.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from acp_conform.history import fold
from acp_conform.trace import MARKER, Line
from acp_conform.trace.records import ModelAsked
from mock_agents.filters import GONE, Filter, Test, alter, body, double, drop, swap, through

Path = tuple[str | int, ...]
UNSEEN = ("_meta", "sessionId")
OTHER_WORD = {
    "sessionUpdate": {
        "user_message_chunk": "agent_message_chunk",
        "agent_message_chunk": "agent_thought_chunk",
        "agent_thought_chunk": "agent_message_chunk",
        "user_message": "agent_message",
        "agent_message": "agent_thought",
        "agent_thought": "agent_message",
        "tool_call": "tool_call_update",
        "tool_call_update": "tool_call",
    },
    "status": {"pending": "completed", "in_progress": "pending", "completed": "failed", "*": "completed"},
    "kind": {"allow_once": "reject_once", "reject_once": "allow_once", "delete": "read", "*": "delete"}
    | {"allow_always": "reject_always", "reject_always": "allow_always"},
    "stopReason": {"end_turn": "cancelled", "*": "end_turn"},
    "state": {"running": "idle", "*": "running"},
    "role": {"user": "assistant", "assistant": "user"},
    "operation": {"add": "modify", "*": "add"},
    "type": {},
}
"""By field. `*` stands for any other value, and a value with no entry is not altered."""


class Damage(NamedTuple):
    area: str
    """live, replay, settings, model or display."""
    what: str
    how: str
    line: int
    apply: Callable[[], list[Line]]

    @property
    def kind(self) -> str:
        return f"{self.area} {self.what}: {self.how}"


def damages(lines: list[Line]) -> Iterator[Damage]:
    if lines[0]["side"] == "client":
        yield from _of_display(lines)
    else:
        yield from _of_messages(lines)
        yield from _of_model_requests(lines)


def _is(chosen: Any) -> Test:
    return lambda each: each is chosen


def _altered(key: str | int, value: Any) -> Any:
    if key in OTHER_WORD and isinstance(value, str):
        others = OTHER_WORD[str(key)]
        return others.get(value, others.get("*", value))
    if isinstance(value, str):
        words = list(re.finditer(r"\w+", value))
        start, end = words[len(words) // 2].span() if words else (0, 0)
        return f"{value[:start]}altered{value[end:]}"
    return not value if isinstance(value, bool) else 2 * value + 1


def _fields(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in inside:
        if key not in UNSEEN and item is not None:
            yield (*path, key), item
            if key not in ("rawInput", "rawOutput"):  # Their shape is each agent's own, so each counts as one field.
                yield from _fields(item, (*path, key))


def _name(path: Path) -> str:
    return ".".join("*" if isinstance(key, int) else key for key in path)


def _changes(holder: Line) -> Iterator[tuple[Path, str, Filter]]:
    """Each damage to one field of a message."""
    for path, value in _fields(body(holder)):
        parent, key = path[:-1], path[-1]
        yield path, "drop", alter(bool, path, GONE)
        if isinstance(key, int):
            yield path, "double", alter(bool, parent, partial(_doubled, key))
            if key:
                yield path, "swap", alter(bool, parent, partial(_swapped, key))
        leaves = _fields(value, path) if key in ("rawInput", "rawOutput") else ()
        leaf, old = max(((at, each) for at, each in leaves if isinstance(each, str)), key=_size, default=(path, value))
        if not isinstance(old, dict | list) and (new := _altered(leaf[-1], old)) != old:
            yield path, "alter", alter(bool, leaf, new)


def _size(field: tuple[Path, Any]) -> int:
    return len(field[1])


def _doubled(index: int, items: list[Any]) -> list[Any]:
    return [*items[: index + 1], *items[index:]]


def _swapped(index: int, items: list[Any]) -> list[Any]:
    return [*items[: index - 1], items[index], items[index - 1], *items[index + 1 :]]


def _filtered(lines: list[Line], *filters: Filter) -> list[Line]:
    """The records that name a line by its number go on naming it, and time still runs forwards."""
    after = through(filters, lines)
    numbers = {id(line): number for number, line in reversed(list(enumerate(after, 1)))}
    moved = {number: numbers.get(id(line), number) for number, line in enumerate(lines, 1)}
    times = sorted(line["t"] for line in after)
    return [
        line | {"t": t} | {key: moved.get(line[key]) for key in ("line", "asked") if key in line}
        for line, t in zip(after, times, strict=True)
    ]


def _shown(lines: list[Line]) -> Iterator[tuple[int, str, str]]:
    """The number, area and kind of each message of the agent's that has something for the user."""
    history = fold(enumerate(lines, 1))
    restores = [call for call in history.calls() if call.method in ("session/load", "session/resume")]
    for number, line in enumerate(lines, 1):
        if line.get("from") != "agent" or "message" not in line:
            continue
        said, method = body(line["message"]), line["message"].get("method")
        kind = said.get("sessionUpdate") or ("permission" if method == "session/request_permission" else None)
        if kind in ("available_commands_update", "config_option_update", "current_mode_update", "session_info_update"):
            yield number, "settings", kind
        elif kind:
            replayed = any(call.answer and call.at.line < number < call.answer.at.line for call in restores)
            yield number, "replay" if replayed else "live", kind
        elif said.keys() & {"configOptions", "modes"}:
            yield number, "settings", "answer"
        elif "stopReason" in said:
            yield number, "live", "answer"


def _of_messages(lines: list[Line]) -> Iterator[Damage]:
    def changed(*changes: tuple[int, Filter]) -> list[Line]:
        new = {number: each(lines[number - 1]["message"])[0] for number, each in changes}
        return [line | {"message": new[at]} if at in new else line for at, line in enumerate(lines, 1)]

    shown = list(_shown(lines))
    before: dict[tuple[str, str, Path], tuple[int, str]] = {}
    for (number, area, kind), following in zip(shown, [*(each[0] for each in shown[1:]), 0], strict=True):
        line = lines[number - 1]
        filters = {"drop": drop(_is(line)), "double": double(_is(line))}
        if following and not any(each.get("from") == "client" for each in lines[number:following]):
            filters["swap"] = swap(_is(line), past=_is(lines[following - 1]))
        for how, each in filters.items():
            yield Damage(area, kind, how, number, partial(_filtered, lines, each))
        for path, how, each in _changes(line["message"]):
            yield Damage(area, f"{kind} {_name(path)}", how, number, partial(changed, (number, each)))
        for path, value in _fields(body(line["message"])):
            if isinstance(value, str) and path[-1] not in OTHER_WORD:
                other, old = before.get((area, kind, path), (number, value))
                before[area, kind, path] = number, value
                if old != value:
                    pair = (number, alter(bool, path, old)), (other, alter(bool, path, value))
                    yield Damage(area, f"{kind} {_name(path)}", "swap", number, partial(changed, *pair))


def _of_model_requests(lines: list[Line]) -> Iterator[Damage]:
    """The system prompt and the list of tools are the agent's own, and stripping has left little of them."""

    def changed(number: int, request: Line, each: Filter) -> list[Line]:
        return [
            _sending(line, each(request)[0]["messages"]) if at == number else line for at, line in enumerate(lines, 1)
        ]

    parts: dict[str, Any] = {}
    for asked in fold(enumerate(lines, 1)).records(ModelAsked):
        assert asked.stored
        parts |= asked.stored.parts
        request = {"messages": [parts[id] for id in asked.stored.messages]}
        for path, how, each in _changes(request):
            if len(path) > 1:
                message = request["messages"][int(path[1])]
                what = f"{'result' if 'results' in message else message['role']} {_name(path[2:])}".strip()
                yield Damage("model", what, how, asked.at.line, partial(changed, asked.at.line, request, each))


def _sending(line: Line, messages: list[Line]) -> Line:
    """The record of a request, with each of the forms in which it holds the messages."""
    ids = [hashlib.sha256(json.dumps(message).encode()).hexdigest()[:16] for message in messages]
    stored = line["stored"] | {
        "messages": ids,
        "parts": line["stored"]["parts"] | dict(zip(ids, messages, strict=True)),
    }
    tools = [{key: [each.get("id", "") for each in m.get(key, ())] for key in ("calls", "results")} for m in messages]
    quoted = {
        role: [word for m in messages if m.get("role") == role for word in MARKER.findall(m.get("text", ""))[:4]]
        for role in ("user", "assistant")
    }
    with_tools = [each for each in tools if each["calls"] or each["results"]]
    return line | {"stored": stored, "messages": with_tools, "quoted": line["quoted"] | quoted}


def _of_display(lines: list[Line]) -> Iterator[Damage]:
    """Each row of a client's display that has one of the mock's markers, in every frame that shows it."""

    def changed(marker: str, make: Callable[[Test], Filter]) -> list[Line]:
        def frame(text: str) -> str:
            rows = [*({"text": row} for row in text.split("\n")), {"text": ""}]
            return "\n".join(row["text"] for row in through([make(lambda row: marker in row["text"])], rows)[:-1])

        return [line | {"text": frame(line["text"])} if is_display(line) else line for line in lines]

    makers: dict[str, Callable[[Test], Filter]] = {
        "drop": drop,
        "double": double,
        "swap": lambda test: swap(test, past=bool),
        "alter": lambda test: alter(test, "text", partial(_altered, "text")),
    }
    displayed = "\n".join(line["text"] for line in lines if is_display(line))
    firsts = {
        marker: (number, kind)
        for number, _, kind in reversed(list(_shown(lines)))
        for marker in MARKER.findall(json.dumps(lines[number - 1]))
        if marker in displayed
    }
    for marker, (number, kind) in firsts.items():
        for how, make in makers.items():
            yield Damage("display", kind, how, number, partial(changed, marker, make))


def is_display(line: Line) -> bool:
    return line.get("kind") in ("screen", "output", "status") and bool(line.get("text"))
