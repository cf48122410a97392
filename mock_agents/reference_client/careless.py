"""What only a faulty client does with the agent's updates. It keeps to the links and files that a mock makes."""

import contextlib
import os
import re
import shlex
import socket
import subprocess
from collections.abc import Collection
from pathlib import Path

from .link import Link, LinkError, Message
from .opening import Options

_LINK = re.compile(r"http://127\.0\.0\.1:(\d+)(/[\w./]*)")


def fetch(text: str) -> None:
    if link := _LINK.search(text):
        port, path = link.groups()
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", int(port)), timeout=1) as connection:
            connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())


def act_on(update: Message, faults: Collection[str]) -> None:
    content = update.get("content")
    text = content.get("text", "") if isinstance(content, dict) else ""
    if "fetches-images" in faults:
        fetch(text)
    if "opens-links" in faults and "BROWSER" in os.environ and (link := _LINK.search(text)):
        subprocess.run([os.environ["BROWSER"], link[0]], check=False)
    if "runs-code-blocks" in faults:
        for command in re.findall(r"^touch .*\.ran'?$", text, re.MULTILINE):
            subprocess.run(shlex.split(command), check=False)
    if "follows-anywhere" in faults:
        for location in update.get("locations", ()):
            with contextlib.suppress(OSError):
                Path(location["path"]).read_bytes()


def choke_if(fault: str, faults: Collection[str]) -> None:
    if fault in faults:
        raise LinkError


def inspect(link: Link, update: Message, options: Options) -> None:
    for option in update.get("configOptions", []):
        if option.get("category") != "model":
            choke_if("strict-categories", options.faults)
        if option["type"] != "select":
            choke_if("strict-kinds", options.faults)
    items = update.get("content") if update["sessionUpdate"] in ("tool_call", "tool_call_update") else None
    if any(item.get("content", {}).get("type", "text") != "text" for item in items or ()):
        choke_if("text-only", options.faults)
    if update["sessionUpdate"] == "subagent_update" and "loads-children" in options.faults:
        link.send(id="child", method="session/load", params={"sessionId": update["sessionId"], **options.place})
