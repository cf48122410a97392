"""Gemini `generateContent`. Streams are served only as SSE (`alt=sse`), not as a JSON array."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from ...trace.records.provider import Objection
from .. import api
from ..api import BadRequest, Call, Finish, Habits, Media, Message, ModelRequest, Part, Result, Store, Thought, Tool
from . import _common as common
from ._common import Json, id_of, mapping, mappings, string

NAME = "gemini"
USAGE_OPTIONAL = True

_METHOD = re.compile(r"/models/(?P<model>.+):(?P<method>[A-Za-z]+)$")
HABITS: Habits = {"merged-finish", "no-ids"}
FINISH: Mapping[Finish, str] = {
    "stop": "STOP",
    "tool_calls": "STOP",
    "max_tokens": "MAX_TOKENS",
    "refusal": "SAFETY",
    "malformed-call": "MALFORMED_FUNCTION_CALL",
    "recitation": "RECITATION",
    "blocked-prompt": "PROHIBITED_CONTENT",
    "unknown-ending": "OTHER",
}
_MEDIA: dict[str, Literal["image", "audio", "file"]] = {"image": "image", "audio": "audio"}
_ERRORS = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


def _target(path: str) -> tuple[str, str]:
    """The model and the method that a path names."""
    found = _METHOD.search(common.route(path))
    return (found["model"], found["method"]) if found else ("", "")


def serves(path: str) -> bool:
    _, method = _target(path)
    as_sse = "alt=sse" in path.partition("?")[2].split("&")
    return method == "generateContent" or (method == "streamGenerateContent" and as_sse)


def recognises(path: str, headers: Mapping[str, str]) -> bool:
    if "/openai/" in path:  # where this API serves Chat Completions
        return False
    return (
        any(name.startswith("x-goog-") for name in headers)
        or re.search("/v1(alpha|beta)", path) is not None
        or _target(path)[1] in ("streamGenerateContent", "countTokens")
    )


def auxiliary(method: str, path: str, body: Any = None, store: Store | None = None) -> Json | None:
    if method == "POST" and _target(path)[1] == "countTokens":
        return {"totalTokens": common.COUNTED_TOKENS}
    return common.models(method, path, {"models": [_model(common.LISTED_MODEL)]}, _model)


def _model(name: str) -> Json:
    return {
        "name": f"models/{name}",
        "version": "001",
        "displayName": name,
        "inputTokenLimit": 1_048_576,
        "outputTokenLimit": 65_536,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
    }


def error(status: int, message: str, **more: Any) -> Json:
    name = _ERRORS.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
    return {"error": {"code": status, "message": message, "status": name, **more}}


_DAILY_QUOTA = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel", "quotaValue": "250"}
_QUOTA_DETAILS = [
    {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [_DAILY_QUOTA]},
    {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{common.QUOTA_SECONDS}s"},
]
SPENT_QUOTA = error(429, common.QUOTA_TEXT, details=_QUOTA_DETAILS)
OVERFLOW = error(
    400, f"The input token count ({common.OVERFLOWING}) exceeds the maximum number of tokens allowed ({common.WINDOW})."
)


def _field(parent: Any, name: str) -> Any:
    """A field under its camelCase or its snake_case name; the API takes both."""
    fields = mapping(parent)
    return fields.get(name, fields.get(re.sub("[A-Z]", r"_\g<0>", name).lower()))


def _repeated(parent: Any, name: str) -> Any:
    """A repeated field, which may be given as its only member."""
    value = _field(parent, name)
    return [value] if isinstance(value, dict) else value


def parse(path: str, body: Any, store: Store | None = None) -> ModelRequest:
    body = common.require_object(body)
    model, method = _target(path)
    config = _field(body, "generationConfig")
    thinking = _field(config, "thinkingConfig")
    calling = _field(_field(body, "toolConfig"), "functionCallingConfig")
    allowed = _field(calling, "allowedFunctionNames")
    try:
        return ModelRequest(
            model=model,
            stream=method == "streamGenerateContent",
            system=_text(_field(body, "systemInstruction")),
            messages=_messages(common.require_objects(_repeated(body, "contents"), "contents")),
            tools=tuple(_tool(function) for function in _declared(body) if string(function.get("name"))),
            structured=_field(config, "responseMimeType") == "application/json"
            or (_field(calling, "mode") == "ANY" and isinstance(allowed, list) and len(allowed) == 1),
            hides_reasoning=bool(_field(thinking, "thinkingBudget")) and not _field(thinking, "includeThoughts"),
        )
    except RecursionError:
        raise BadRequest("The request is nested too deeply.") from None


def _declared(body: Json) -> list[Json]:
    return [f for tool in mappings(_repeated(body, "tools")) for f in mappings(_repeated(tool, "functionDeclarations"))]


def objections(body: Json, request: ModelRequest) -> Iterator[tuple[Objection, str]]:
    for function in _declared(body):
        if "$schema" in mapping(function.get("parameters")):
            yield "schema-keyword", f"the parameters of {string(function.get('name')):.70} have $schema"
    for index, (message, content) in enumerate(zip(request.messages, _repeated(body, "contents"), strict=True)):
        if message.results and index and request.messages[index - 1].results:
            yield "results-spread", "the results of one step's calls are spread over several contents"
        calls = [part for part in mappings(_repeated(content, "parts")) if _field(part, "functionCall")]
        is_current = all(later.role == "assistant" or later.results for later in request.messages[index:])
        if calls and is_current and "gemini-3" in request.model and not _field(calls[0], "thoughtSignature"):
            yield "signature", "the first call of a step has no thoughtSignature"


def _text(content: Any) -> str:
    return common.text_of([part for part in mappings(_repeated(content, "parts")) if not part.get("thought")])


def _messages(contents: list[Json]) -> tuple[Message, ...]:
    messages = []
    waiting: list[Json] = []
    for content in contents:
        parts = mappings(_repeated(content, "parts"))
        calls = mappings([_field(part, "functionCall") for part in parts])
        results = mappings([_field(part, "functionResponse") for part in parts])
        waiting = list(calls) or waiting
        messages.append(
            Message(
                "assistant" if content.get("role") == "model" else "user",
                _text(content),
                reasoning=common.text_of([part for part in parts if part.get("thought")]),
                media=tuple(_media(content)),
                tool_calls=tuple(common.past_call(c.get("id"), c.get("name"), c.get("args")) for c in calls),
                tool_results=tuple(_result(result, _take_call(result, waiting)) for result in results),
            )
        )
    return tuple(messages)


def _media(content: Json) -> Iterator[Media]:
    for part in mappings(_repeated(content, "parts")):
        if blob := mapping(_field(part, "inlineData") or _field(part, "fileData")):
            mime, url = string(_field(blob, "mimeType")), _field(blob, "fileUri")
            yield common.media(_MEDIA.get(mime.partition("/")[0], "file"), mime, blob.get("data"), url)


def _result(result: Json, call: Json | None) -> Result:
    """The API's convention is that a failed call's response has the key `error`."""
    named, response = call or result, result.get("response")
    failed = bool(mapping(response).get("error"))
    return Result(id_of(named.get("id"), named.get("name")), _output(response), failed, tuple(_media(result)))


def _take_call(result: Json, waiting: list[Json]) -> Json | None:
    """Remove the call that a result answers. Ids are optional, so if either side has none, the name decides."""
    for index, call in enumerate(waiting):
        key = "id" if call.get("id") and result.get("id") else "name"
        if call.get(key) == result.get(key):
            return waiting.pop(index)
    return None


def _output(response: Any) -> str:
    """A result is any object. The usual one has a single string, such as `output`, and that is returned bare."""
    values = list(mapping(response).values())
    if len(values) == 1 and isinstance(values[0], str):
        return values[0]
    return json.dumps(response, ensure_ascii=False) if response else ""


def _tool(function: Json) -> Tool:
    schema = _schema(_field(function, "parametersJsonSchema") or function.get("parameters"))
    return common.function_tool(function, schema)


def _schema(given: Any) -> Json:
    """JSON Schema from the API's own, whose type names are in upper case."""
    schema = dict(mapping(given))
    if "any_of" in schema:
        schema["anyOf"] = schema.pop("any_of")
    if isinstance(schema.get("type"), str):
        schema["type"] = schema["type"].lower()
    if isinstance(schema.get("items"), dict):
        schema["items"] = _schema(schema["items"])
    if "anyOf" in schema:
        schema["anyOf"] = [_schema(choice) for choice in mappings(schema["anyOf"])]
    if "properties" in schema:
        schema["properties"] = {name: _schema(value) for name, value in mapping(schema["properties"]).items()}
    return schema


def _part(part: Part, is_first_call: bool, habits: Habits) -> Json:
    if not isinstance(part, Call):
        return {"text": part.text, "thought": True} if isinstance(part, Thought) else {"text": part.text}
    call = ({} if "no-ids" in habits else {"id": part.id}) | {"name": part.name, "args": dict(part.arguments)}
    return {"functionCall": call} | ({"thoughtSignature": common.signature(part.id)} if is_first_call else {})


def _usage(usage: api.Usage) -> Json:
    return {
        "promptTokenCount": usage.input,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.output - usage.reasoning,
        "thoughtsTokenCount": usage.reasoning,
        "totalTokenCount": usage.input + usage.output,
    }


class Encoder(api.BaseEncoder):
    _first_call: Call | None = None

    def whole(self, parts: Sequence[Part], finish: Finish | None = None) -> Json:
        """Each event of a stream is a whole reply too, and only the last has a `finish`."""
        self._first_call = self._first_call or next((part for part in parts if isinstance(part, Call)), None)
        shown = [_part(part, part is self._first_call, self.habits) for part in common.merged(parts)]
        candidate = {"content": {"role": "model", "parts": shown or [{"text": ""}]}, "index": 0}
        body: Json = {"candidates": [candidate | ({"finishReason": FINISH[finish]} if finish else {})]}
        body = {"promptFeedback": {"blockReason": FINISH[finish]}} if finish == "blocked-prompt" else body
        body |= {"modelVersion": self.request.model, "responseId": self.id}
        return body | ({"usageMetadata": _usage(self.usage)} if finish and self.usage else {})

    def carries_raw(self, call: Call) -> bool:
        return False

    def part(self, part: Part) -> bytes:
        return common.sse(self.whole([part]))

    def calls(self, calls: Sequence[Call]) -> bytes:
        return common.sse(self.whole(calls))

    def partial_call(self, call: Call, inside: str = "") -> bytes:
        """A call is one event, so the event itself is cut. At the token limit it is left out."""
        before, key, _ = self.part(call).partition(b'"args":')
        return b"" if inside else before + key + common.cut_arguments(call).encode()

    def finish(self, finish: Finish, last: Sequence[Part] = ()) -> bytes:
        return common.sse(self.whole(last, finish))

    def error(self, message: str, status: int = 400) -> bytes:
        """The error is bare JSON. Inside a `data:` line, Google's JavaScript SDK would take it for an empty reply."""
        return json.dumps(error(status, message), indent=2).encode() + b"\n"
