"""Sessions on disk, so that another process can list and load them."""

import functools
import json
import os
import tempfile
from pathlib import Path

from .faults import fault
from .peer import Json, RpcError

PAGE = 2


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="reference-agent-")


def _file(id: str) -> Path:
    """Without XDG_STATE_HOME, sessions last only as long as the process."""
    return Path(os.environ.get("XDG_STATE_HOME") or _scratch().name, "reference-agent", f"{id.encode().hex()}.json")


def save(id: str, record: Json) -> None:
    _file(id).parent.mkdir(parents=True, exist_ok=True)
    _file(id).write_text(json.dumps(record))


def set_title(params: Json) -> Json:
    """The title has a file of its own, as each turn saves the session anew."""
    find(params["sessionId"])
    if not fault("forget-title"):
        _file(params["sessionId"]).with_suffix(".title").write_text(params["title"], "utf-8")
    return {"title": params["title"]}


def find(id: str) -> Json:
    if not _file(id).exists():
        raise RpcError(-32002, "There is no such session.")
    return dict(json.loads(_file(id).read_bytes()))


def delete(params: Json) -> Json:
    if fault("delete-must-find"):
        find(params["sessionId"])
    _file(params["sessionId"]).unlink(missing_ok=True)
    return {}


def _info(record: Json) -> Json:
    roots = {"additionalDirectories": record["directories"]} if record.get("directories") else {}
    file = _file(record["id"]).with_suffix(".title")
    title = {"title": file.read_text("utf-8")} if file.exists() else {}
    return {"sessionId": record["id"], "cwd": record["cwd"], **roots, **title}


def page(params: Json) -> Json:
    records = [json.loads(file.read_bytes()) for file in sorted(_file("").parent.glob("*.json"))]
    found = [_info(record) for record in records if params.get("cwd") in (None, record["cwd"])]
    cursor = params.get("cursor") or "0"
    if not cursor.isdecimal() and not fault("accept-any-cursor"):
        raise RpcError(-32602, "That is not a cursor.")
    start = int(cursor) if cursor.isdecimal() and not fault("endless-pages") else 0
    more = {"nextCursor": str(start + PAGE)} if start + PAGE < len(found) else {}
    return {"sessions": found[start : start + PAGE], **more}
