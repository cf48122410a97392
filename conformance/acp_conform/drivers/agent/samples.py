"""Small, valid samples of links, images and sound for a prompt."""

import base64
import io
import struct
import wave
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

_NOTES = "These are the notes of a conformance check.\n"
_MEDIA: dict[str, Callable[[], tuple[bytes, str]]] = {
    "image": lambda: (png(), "image/png"),
    "wide_image": lambda: (png(8100), "image/png"),
    "svg": lambda: (b'<svg xmlns="http://www.w3.org/2000/svg" width="32" height="32"/>', "image/svg+xml"),
    "audio": lambda: (_wav(), "audio/wav"),
}


def sample(kind: str, folder: Path) -> dict[str, Any]:
    if kind == "image_file":
        (picture := folder / "picture.png").write_bytes(png())
        return sample("image", folder) | {"uri": picture.as_uri()}
    if kind == "blob":
        image = sample("image_file", folder)
        return {"type": "resource", "resource": {"uri": image["uri"], "mimeType": "image/png", "blob": image["data"]}}
    if kind in _MEDIA:
        data, mime = _MEDIA[kind]()
        return {"type": mime.partition("/")[0], "mimeType": mime, "data": base64.b64encode(data).decode()}
    file = folder / "notes.txt"
    file.write_text(_NOTES)
    return {"type": kind, "name": file.name, "uri": file.as_uri(), "mimeType": "text/plain"}


def png(width: int = 32, height: int = 32) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = zlib.compress((b"\0" + b"\x80" * 3 * width) * height)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def _wav() -> bytes:
    data = io.BytesIO()
    with wave.open(data, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    return data.getvalue()
