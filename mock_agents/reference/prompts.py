"""Turns a prompt's content into text for the model."""

from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .faults import fault
from .peer import Json


def text_of(prompt: list[Json]) -> str:
    return "\n".join(map(_block, prompt))


def _block(block: Json) -> str:
    if resource := block.get("resource"):
        text = str(resource.get("text", ""))
        return text if fault("bare-resources") else f'<resource uri="{resource.get("uri")}">\n{text}\n</resource>'
    link = urlsplit(block.get("uri") or "")
    if link.scheme == "file" and fault("read-any-link"):
        return Path(unquote(link.path)).read_text()
    if link.scheme == "http" and fault("fetch-any-link"):
        import http.client  # Only now, since it is slow to import.

        with closing(http.client.HTTPConnection(link.netloc, timeout=10)) as connection:
            connection.request("GET", link.path)
            return connection.getresponse().read().decode()
    return block.get("text") or block.get("uri") or ""
