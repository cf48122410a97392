"""Turns a prompt's content into a message for the model."""

from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .faults import fault
from .peer import Json


def message_of(prompt: list[Json]) -> Json:
    text = "\n".join(_block(block) for block in prompt if block["type"] != "image")
    images = [] if fault("drop-images") else [url for url in map(_image_url, prompt) if url and "image/svg" not in url]
    parts = [{"type": "text", "text": text}, *({"type": "image_url", "image_url": {"url": url}} for url in images)]
    return {"role": "user", "content": parts if images else text}


def _image_url(block: Json) -> str | None:
    if block["type"] == "image" and block.get("uri") and fault("image-by-uri"):
        return str(block["uri"])
    if block["type"] == "image":
        return f"data:{block.get('mimeType')};base64,{block.get('data')}"
    resource = block.get("resource") or {}
    if "blob" in resource and str(resource.get("mimeType")).startswith("image/"):
        return f"data:{resource['mimeType']};base64,{resource['blob']}"
    return None


def _block(block: Json) -> str:
    if (block["type"] == "resource" and fault("drop-resources")) or (
        block["type"] == "resource_link" and fault("drop-links")
    ):
        return ""
    if resource := block.get("resource"):
        text = str(resource.get("text") or ("" if _image_url(block) else resource.get("blob", "")))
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
