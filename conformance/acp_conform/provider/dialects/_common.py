"""What the dialects share: forgiving readers for requests, and small pieces of replies."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from acp_conform.provider.api import BadRequest, Call, Part

Json = dict[str, Any]

CREATED = 1_767_225_600
"""The timestamp of everything, so that the same script always gives the same bytes."""
LISTED_MODEL = "fake-model"
COUNTED_TOKENS = 100
SIGNATURE = "c2NyaXB0ZWQgcmVhc29uaW5n"
"""Stands for the opaque base64 proof that comes with reasoning, which agents store and send back."""


def route(path: str) -> str:
    """The path without its query or a trailing slash."""
    return unquote(path.partition("?")[0]).rstrip("/")


def lists_models(method: str, path: str) -> bool:
    return method == "GET" and route(path).endswith("/models")


def looked_up_model(method: str, path: str) -> str | None:
    found = re.search(r"/models/(.+)$", route(path))
    return found[1] if found and method == "GET" else None


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def lines(texts: Iterable[str]) -> str:
    return "\n".join(text for text in texts if text)


def text_of(content: Any) -> str:
    """The text of a string or of a list of content parts. Parts that have none, such as images, are skipped."""
    return string(content) or lines(string(part.get("text")) for part in mappings(content))


def id_of(given: Any, name: Any) -> str:
    return string(given) or f"name:{string(name)}"


def require_object(body: Any) -> Json:
    if not isinstance(body, dict):
        raise BadRequest("The request body must be a JSON object.")
    return body


def require_string(parent: Json, key: str) -> str:
    if not (value := string(parent.get(key))):
        raise BadRequest(f"'{key}' must be a non-empty string.")
    return value


def require_objects(value: Any, name: str) -> list[Json]:
    if not (isinstance(value, list) and value and all(isinstance(item, dict) for item in value)):
        raise BadRequest(f"'{name}' must be a non-empty array of objects.")
    return value


def encode(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def sse(data: Json, event: str | None = None) -> bytes:
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {encode(data)}\n\n".encode()


def arguments(call: Call) -> str:
    return encode(dict(call.arguments))


def cut_arguments(call: Call) -> str:
    """The arguments up to the middle of the first name, so that no repair of the JSON can yield a value."""
    if not call.arguments:
        return "{"
    name = next(iter(call.arguments))
    return arguments(call)[: len('{"') + len(name) // 2]


def merged(parts: Sequence[Part]) -> Iterator[Part]:
    """The parts, with each run of text or of reasoning joined into one."""
    for _, group in groupby(parts, type):
        run = list(group)
        if isinstance(run[0], Call):
            yield from run
        else:
            yield replace(run[0], text="".join(part.text for part in run if not isinstance(part, Call)))


def openai_error(status: int, message: str) -> Json:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def openai_auxiliary(method: str, path: str) -> Json | None:
    model = {"id": LISTED_MODEL, "object": "model", "created": CREATED, "owned_by": "system"}
    if lists_models(method, path):
        return {"object": "list", "data": [model]}
    if name := looked_up_model(method, path):
        return model | {"id": name}
    return None
