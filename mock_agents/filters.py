"""Filters that damage a stream of JSON messages from outside: drop, double, swap, or alter a field.

A filter takes each message in turn, and gives the messages that go on in its place. The reference subjects put them on
their wire, so that their own code stays correct, and `benchmarks/damages` puts saved traces through them.
"""

from collections.abc import Callable, Iterable
from typing import Any

Json = dict[str, Any]
Test = Callable[[Json], bool]
Filter = Callable[[Json], list[Json]]
GONE = object()
"""As the new value of a field, it removes the field."""


def _body_path(message: Json) -> list[str]:
    path = [key for key in ("params", "result", "error") if isinstance(message.get(key), dict)]
    return [*path, "update"] if message.get("method") == "session/update" else path


def body(message: Json) -> Json:
    """What a JSON-RPC message says: its update, params, result or error. Anything else is its own body."""
    for key in _body_path(message):
        message = message[key]
    return message


def where(*kinds: str, **fields: Any) -> Test:
    """Picks the messages of these kinds of update or methods, whose body has these fields.

    A field is given as its value, or as a test of the value. A field that is absent is None.
    """

    def test(message: Json) -> bool:
        said = body(message)
        return (not kinds or said.get("sessionUpdate", message.get("method")) in kinds) and all(
            wanted(said.get(key)) if callable(wanted) else said.get(key) == wanted for key, wanted in fields.items()
        )

    return test


def replace(test: Test, make: Callable[[Json], Json]) -> Filter:
    return lambda message: [make(message) if test(message) else message]


def drop(test: Test) -> Filter:
    return lambda message: [] if test(message) else [message]


def double(test: Test) -> Filter:
    return follow(test, lambda message: message)


def follow(test: Test, *extras: Callable[[Json], Json]) -> Filter:
    """Sends more messages after each one, which are made from it."""
    return lambda message: [message, *(extra(message) for extra in extras if test(message))]


def swap(test: Test, past: Test | None = None) -> Filter:
    """Holds messages back until one that is `past` has overtaken them. Without that, neighbours change places."""
    held: list[Json] = []

    def take(message: Json) -> list[Json]:
        if test(message) and (past or not held):
            held.append(message)
            return []
        if past and not past(message):
            return [message]
        late, held[:] = held[:], []
        return [message, *late] if past or test(message) else [*late, message]

    return take


def last(test: Test, inner: Filter) -> Filter:
    """Keeps all but the last of each run of such messages from `inner`. So each waits for the message after it."""
    held: list[Json] = []

    def take(message: Json) -> list[Json]:
        before, held[:] = held[:], [message] if test(message) else []
        return before if held else through([inner], [*before, message])

    return take


def alter(test: Test, path: str | Iterable[str | int], change: Any) -> Filter:
    """Sets a field of the body, such as `options.*.name`, where `*` is every item. A function changes its value."""
    keys = path.split(".") if isinstance(path, str) else list(path)
    return lambda message: [_altered(message, [*_body_path(message), *keys], change) if test(message) else message]


def mistake(path: str, *values: Any, to: Any) -> Filter:
    """Alters the field wherever it has one of these values."""
    return alter(where(), path, lambda value: to if value in values else value)


def _altered(value: Any, keys: list[Any], change: Any) -> Any:
    if not keys:
        return change(value) if callable(change) else change
    key, *rest = keys
    if isinstance(value, list):
        items = (_altered(item, rest, change) if key in ("*", index) else item for index, item in enumerate(value))
        return [item for item in items if item is not GONE]
    if not isinstance(value, dict) or (key not in value and (rest or callable(change))):
        return value
    return {k: v for k, v in (value | {key: _altered(value.get(key), rest, change)}).items() if v is not GONE}


def through(filters: Iterable[Filter], messages: list[Json]) -> list[Json]:
    for each in filters:
        messages = [passed for message in messages for passed in each(message)]
    return messages
