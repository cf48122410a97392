"""What the dialects share: forgiving readers for requests, and small pieces of replies."""

import base64
import json
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, zip_longest
from typing import Any, Literal
from urllib.parse import unquote

from ..api import BadRequest, Call, Habits, Media, Part, Store, Tool, digest

Json = dict[str, Any]
SYSTEM_ROLES = ("system", "developer")

CREATED = 1_767_225_600
"""The timestamp of everything, so that the same script always gives the same bytes."""
LISTED_MODEL = "fake-model"
COUNTED_TOKENS = 100
WINDOW, OVERFLOWING = 128_000, 131_072
"""The token counts that a context-overflow error names: the limit, and the size of the request."""
STRING = {"type": "string"}
INTEGER = {"type": "integer"}
QUOTA_SECONDS = 15_000
QUOTA_TEXT = "You exceeded your current quota. It is renewed in four hours."


def signature(signed: str) -> str:
    """Stands for the opaque proof that comes with a block, which agents store and send back. It can be checked."""
    return base64.b64encode(bytes.fromhex(digest(signed.encode(errors="replace")))[:24]).decode()


def route(path: str) -> str:
    """The path without its query or a trailing slash."""
    return unquote(path.partition("?")[0]).rstrip("/")


def models(method: str, path: str, listing: Json, describe: Callable[[str], Json]) -> Json | None:
    """The answer to a request for the list of models, or for one of them. None for any other request."""
    if method != "GET":
        return None
    if route(path).endswith("/models"):
        return listing
    found = re.search(r"/models/(.+)$", route(path))
    return describe(found[1]) if found else None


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


def object_schema(required: Json, **optional: Json) -> Json:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def function_tool(declared: Json, schema: Any) -> Tool:
    return Tool(declared["name"], mapping(schema), string(declared.get("description")))


def freeform_tool(declared: Json) -> Tool:
    """An OpenAI custom tool."""
    return replace(function_tool(declared, object_schema({"input": STRING})), freeform=True)


def past_call(id: Any, name: Any, given: Any) -> Call:
    """A call in a request's history. `given` is its arguments, as an object or as JSON text."""
    value = given
    if isinstance(given, str):
        try:
            value = json.loads(given)
        except (ValueError, RecursionError):
            value = None
    malformed = isinstance(given, str) and not isinstance(value, dict)
    return Call(id_of(id, name), string(name), mapping(value), given if malformed else None)


def media(kind: Literal["image", "audio", "file"], mime: Any = "", data: Any = None, url: Any = None) -> Media:
    """Media from base64 `data` or from a `url`. Either may be a `data:` URL."""
    if inline := re.fullmatch(r"data:([^;,]*)[^,]*;base64,(.*)", string(data) or string(url), re.DOTALL):
        mime, data = inline.groups()
    if not string(data):
        return Media(kind, string(mime), url=string(url) or None)
    try:
        # Gemini takes the URL-safe alphabet too, and needs no padding.
        decoded = base64.b64decode(data.replace("-", "+").replace("_", "/") + "==")
    except ValueError:
        raise BadRequest(f"The {kind}'s data is not valid base64.") from None
    pixels = max(struct.unpack(">II", decoded[16:24])) if decoded.startswith(b"\x89PNG") and decoded[24:] else 0
    return Media(kind, string(mime), digest(decoded), size=len(decoded), pixels=pixels)


def openai_media(content: Any) -> tuple[Media, ...]:
    """The media among content parts. Chat Completions nests under the part's type what Responses keeps flat."""
    found = []
    for part in mappings(content):
        match part.get("type"):
            case "image_url" | "input_image":
                url = mapping(part.get("image_url")).get("url") or part.get("image_url") or part.get("file_id")
                found.append(media("image", url=url))
            case "input_audio":
                audio = mapping(part.get("input_audio"))
                found.append(media("audio", f"audio/{string(audio.get('format'))}", audio.get("data")))
            case "audio_url":  # on compatible servers
                found.append(media("audio", url=mapping(part.get("audio_url")).get("url")))
            case "file" | "input_file":
                file = mapping(part.get("file")) or part
                found.append(media("file", data=file.get("file_data"), url=file.get("file_url") or file.get("file_id")))
    return tuple(found)


def openai_model(path: str, body: Json) -> str:
    """Azure names a deployment in the path, and then needs no model in the body."""
    deployment = re.search("/deployments/([^/]+)/", route(path))
    return deployment[1] if deployment and not body.get("model") else require_string(body, "model")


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
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def sse(data: Json, event: str | None = None) -> bytes:
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {encode(data)}\n\n".encode(errors="backslashreplace")


def arguments(call: Call) -> str:
    return encode(dict(call.arguments)) if call.raw is None else call.raw


def free_text(call: Call) -> str:
    """What a call to a freeform tool sends."""
    return string(call.arguments.get("input")) if call.raw is None else call.raw


def pieces(text: str, habits: Habits) -> list[str]:
    """A call's arguments, in three deltas or in one."""
    size = -(-len(text) // 3) if "pieces" in habits else len(text)
    return [text[start : start + size] for start in range(0, len(text), size or 1)] or [""]


def together(calls: Iterable[Iterator[bytes]], habits: Habits) -> bytes:
    """The events of several calls: those of one after those of another, or in turns."""
    return b"".join(chain.from_iterable(zip_longest(*calls, fillvalue=b"") if "interleaved" in habits else calls))


def cut_arguments(call: Call, inside: str = "") -> str:
    """The arguments up to the middle of the first name, so that no repair of the JSON can yield a value, or up to the
    end of `inside`."""
    if inside:
        return "".join(arguments(call).partition(inside)[:2])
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


def openai_error(status: int, message: str, **details: str) -> Json:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
    return {"error": {"message": message, "type": kind, "param": None, "code": code} | details}


OPENAI_SPENT_QUOTA = openai_error(429, QUOTA_TEXT, type="insufficient_quota", code="insufficient_quota")


def openai_auxiliary(method: str, path: str, body: Any = None, store: Store | None = None) -> Json | None:
    model = {"id": LISTED_MODEL, "object": "model", "created": CREATED, "owned_by": "system"}
    return models(method, path, {"object": "list", "data": [model]}, lambda name: model | {"id": name})
