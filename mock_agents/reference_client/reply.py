"""What the client knows of one turn. Every way of showing it starts from here."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

UNFINISHED = ("pending", "in_progress")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _text_of(item: dict[str, Any]) -> str:
    """What is shown of one item of a tool call's content."""
    if item["type"] == "diff":
        return str(item.get("newText") or (item.get("patch") or {}).get("text", "")).rstrip()
    return str(item.get("content", {}).get("text", "")).rstrip()


class Tools:
    """The tool calls of a turn, or of a subagent."""

    def __init__(self) -> None:
        self.calls: dict[str, dict[str, str]] = {}
        self.terminals: dict[str, str] = {}
        """The terminal that each call embeds."""

    def update(self, update: dict[str, Any]) -> None:
        call = self.calls.setdefault(update["toolCallId"], {"title": "A tool", "status": "pending"})
        call |= {key: update[key] for key in ("title", "status") if update.get(key)}
        if output := "\n".join(filter(None, map(_text_of, update.get("content") or ()))):
            call["output"] = CONTROLS.sub("", output)
        for item in update.get("content") or ():
            if "terminalId" in item:
                self.terminals[update["toolCallId"]] = item["terminalId"]

    def settle(self, status: str, background: Collection[str] = ()) -> None:
        for id, call in self.calls.items():
            if call["status"] in UNFINISHED and id not in background and self.terminals.get(id) not in background:
                call["status"] = status

    def lines(self) -> list[str]:
        lines = []
        for call in self.calls.values():
            lines += [f"[tool] {call['title']} ({call['status']})", *call.get("output", "").splitlines()]
        return lines


@dataclass
class Reply:
    prompt: str
    key: str
    """Its idempotency key in version 2."""
    state: str = "running"
    """running or stopping, and then done, cancelled, max_tokens, refusal, failed or abandoned."""
    text: str = ""
    last_chunk: str = ""
    thought: str = ""
    error: str | None = None
    usage: dict[str, int] | None = None
    tools: Tools = field(default_factory=Tools)
    over: asyncio.Event = field(default_factory=asyncio.Event)

    def add(self, chunk: str, faults: Collection[str]) -> None:
        if chunk != self.last_chunk or "skips-repeats" not in faults:
            self.text += chunk
        self.last_chunk = chunk

    def lines(self) -> list[str]:
        """What is shown beside the text."""
        return [*([f"[thought] {self.thought}"] if self.thought else []), *self.tools.lines()]

    def status(self) -> dict[str, Any]:
        tools = list(self.tools.calls.values())
        return {"state": self.state, "text": self.text, "error": self.error, "tools": tools, "usage": self.usage}

    def state_line(self) -> str:
        tokens = f", {self.usage.get('totalTokens')} tokens" if self.usage else ""
        return f"[{self.state}{tokens}] {self.error or ''}".rstrip()
