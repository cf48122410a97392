"""Reads the tools and the conversation of a request to OpenAI Responses."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..api import BadRequest, Call, Message, Result, Store, Tool
from . import _common as common
from ._common import INTEGER, STRING, Json, id_of, mapping, mappings, string, text_of

_STRINGS = {"type": "array", "items": STRING}
_BUILTIN_SCHEMAS = {
    "shell": common.object_schema(
        {"commands": _STRINGS | {"description": "Shell commands to run, each a whole command line."}},
        timeout_ms=INTEGER,
        max_output_length=INTEGER,
    ),
    "local_shell": common.object_schema(
        {"command": _STRINGS | {"description": "The program and its arguments (argv)."}},
        working_directory=STRING,
        timeout_ms=INTEGER,
        env={"type": "object"},
    ),
    "apply_patch": common.object_schema(
        {"type": STRING | {"enum": ["create_file", "update_file", "delete_file"]}, "path": STRING}, diff=STRING
    ),
}
"""The tools that the API defines and the agent runs. Each schema is that of the call's `action` or `operation`."""
_BUILTIN_CALLS = [f"{name}_call" for name in _BUILTIN_SCHEMAS]
_OUTPUTS = [f"{call}_output" for call in ("function_call", "custom_tool_call", *_BUILTIN_CALLS)]


@dataclass(frozen=True)
class NamespacedTool(Tool):
    """A call to it must repeat the namespace."""

    namespace: str = ""


def items(body: Json, store: Store) -> list[Json]:
    """The whole input: that of the previous response with its reply, then the request's own, references resolved."""
    previous, given = string(body.get("previous_response_id")), body.get("input")
    found = list(_stored(store, "Previous response", previous)) if previous else []
    if isinstance(given, str):
        return [*found, {"role": "user", "content": given}]
    if previous and not given:
        return found
    for item in common.require_objects(given, "input"):
        is_reference = item.get("type") == "item_reference" or item.keys() == {"id"}
        found += _stored(store, "Item", string(item.get("id"))) if is_reference else [item]
    return found


def _stored(store: Store, what: str, id: str) -> list[Json]:
    if id not in store:
        raise BadRequest(f"{what} with id '{id}' not found. Nothing is kept of a request with `store` set to false.")
    return store[id]


def tools(holder: Json) -> Iterator[Tool]:
    """The tools of a request's body, or of an input item that adds some."""
    for entry in mappings(holder.get("tools")):
        if entry.get("type") == "namespace":
            for tool in filter(None, map(_tool, mappings(entry.get("tools")))):
                yield NamespacedTool(**vars(tool), namespace=string(entry.get("name")))
        elif single := _tool(entry):
            yield single


def _tool(declared: Json) -> Tool | None:
    kind = string(declared.get("type"))
    if kind in _BUILTIN_SCHEMAS:
        # A shell in a container runs at the provider, and never reaches the agent.
        hosted = string(mapping(declared.get("environment")).get("type")).startswith("container")
        return None if hosted else Tool(kind, _BUILTIN_SCHEMAS[kind], builtin=kind)
    if kind == "tool_search" and declared.get("execution") == "client":
        return Tool(kind, mapping(declared.get("parameters")), builtin=kind)
    if not string(declared.get("name")):
        return None
    if kind == "custom":
        return common.freeform_tool(declared)
    return common.function_tool(declared, declared.get("parameters")) if kind == "function" else None


def messages(items: list[Json]) -> tuple[Message, ...]:
    """The conversation. One reply comes back as several items, which are joined into one message."""
    call_ids = {string(item.get("id")): item.get("call_id") for item in items if item.get("type") == "local_shell_call"}
    found: list[Message] = []
    for item in items:
        if (message := _message(item, call_ids)) is None:
            continue
        if found and found[-1].role == message.role == "assistant":
            last = found.pop()
            text, reasoning = common.lines([last.text, message.text]), common.lines([last.reasoning, message.reasoning])
            message = Message("assistant", text, reasoning, last.media, last.tool_calls + message.tool_calls)
        found.append(message)
    return tuple(found)


def _message(item: Json, call_ids: Json) -> Message | None:
    kind = item.get("type") or "message"
    if call := _call(item):
        return Message("assistant", tool_calls=(call,))
    if kind in _OUTPUTS:
        return Message("user", tool_results=(_result(item, call_ids),))
    if kind == "tool_search_output" and item.get("execution") == "client":
        found = common.lines(tool.name for tool in tools(item))
        return Message("user", tool_results=(Result(string(item.get("call_id")), found),))
    if kind == "reasoning" and (thought := text_of(item.get("summary")) or text_of(item.get("content"))):
        return Message("assistant", reasoning=thought)
    if kind == "message" and item.get("role") in ("user", "assistant"):
        return Message(item["role"], text_of(item.get("content")), media=common.openai_media(item.get("content")))
    return None


def _call(item: Json) -> Call | None:
    kind, id = string(item.get("type")), item.get("call_id")
    if kind == "function_call":
        return common.past_call(id, item.get("name"), item.get("arguments"))
    if kind == "custom_tool_call":
        return common.past_call(id, item.get("name"), {"input": string(item.get("input"))})
    if kind == "tool_search_call" and item.get("execution") == "client":
        return common.past_call(id, "tool_search", item.get("arguments"))
    if kind in _BUILTIN_CALLS:
        return common.past_call(id, kind.removesuffix("_call"), item.get("action") or item.get("operation"))
    return None


def _result(item: Json, call_ids: Json) -> Result:
    """The output of `local_shell` names its call in `id`, which may be the call id or the id of the call's item."""
    kind, output = item["type"], item.get("output")
    id = id_of(item.get("call_id") or call_ids.get(string(item.get("id"))) or item.get("id"), item.get("name"))
    if kind == "shell_call_output":
        runs = mappings(output)
        printed = common.lines(string(run.get(stream)) for run in runs for stream in ("stdout", "stderr"))
        return Result(id, printed, any(mapping(run.get("outcome")).get("exit_code") != 0 for run in runs))
    failed = item.get("status") == "failed" if kind == "apply_patch_call_output" else None
    return Result(id, text_of(output), failed, common.openai_media(output))
