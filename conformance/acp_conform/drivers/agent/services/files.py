"""The client's file system methods, for the scratch workspace and nothing outside it."""

import os
from pathlib import Path
from typing import Any

from .... import jsonrpc
from ....protocol import dig

MAX_READ = 4 * 1024 * 1024


class Refused(Exception):
    """The agent's request is answered with this error."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def inside(workspace: Path, path: Any) -> Path:
    """Where an absolute path leads once its links are followed, provided that is in the workspace."""
    if not isinstance(path, str) or not os.path.isabs(path) or "\0" in path:
        raise Refused(jsonrpc.INVALID_PARAMS, "The path must be absolute.")
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(workspace):
        raise Refused(jsonrpc.RESOURCE_NOT_FOUND, "Resource not found: the path is outside the workspace.")
    if any(os.path.islink(part) for part in (real, *real.parents)):  # after a loop, realpath follows no further link
        raise Refused(jsonrpc.INVALID_PARAMS, "The path has a loop of links.")
    return real


def _file(workspace: Path, params: Any) -> Path:
    path = inside(workspace, dig(params, "path"))
    if path.exists() and not path.is_file():  # a pipe would block
        raise Refused(jsonrpc.INVALID_PARAMS, "The path is not a regular file.")
    return path


def read(workspace: Path, params: Any) -> dict[str, Any]:
    path = _file(workspace, params)
    if not path.exists():
        raise Refused(jsonrpc.RESOURCE_NOT_FOUND, "Resource not found: there is no such file.")
    if path.stat().st_size > MAX_READ:
        raise Refused(jsonrpc.INTERNAL_ERROR, "The file is too large.")
    line, limit = (value if type(value := dig(params, key)) is int else None for key in ("line", "limit"))
    lines = path.read_bytes().splitlines(keepends=True)[max((line or 1) - 1, 0) :]
    return {"content": b"".join(lines if limit is None else lines[: max(limit, 0)]).decode(errors="replace")}


def write(workspace: Path, params: Any) -> dict[str, Any]:
    path, content = _file(workspace, params), dig(params, "content")
    if not isinstance(content, str):
        raise Refused(jsonrpc.INVALID_PARAMS, "The content must be a string.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(errors="replace"))
    return {}
