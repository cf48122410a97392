"""What the client knows of one turn. Every way of showing it starts from here."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

UNFINISHED = ("pending", "in_progress")


@dataclass
class Reply:
    prompt: str
    state: str = "running"
    """running or stopping, and then done, cancelled, max_tokens, refusal, failed or abandoned."""
    text: str = ""
    error: str | None = None
    usage: dict[str, int] | None = None
    tools: dict[str, dict[str, str]] = field(default_factory=dict)
    over: asyncio.Event = field(default_factory=asyncio.Event)

    def settle_tools(self, status: str) -> None:
        for tool in self.tools.values():
            if tool["status"] in UNFINISHED:
                tool["status"] = status

    def status(self) -> dict[str, Any]:
        tools = list(self.tools.values())
        return {"state": self.state, "text": self.text, "error": self.error, "tools": tools, "usage": self.usage}

    def tool_lines(self) -> list[str]:
        return [f"[tool] {tool['title']} ({tool['status']})" for tool in self.tools.values()]

    def state_line(self) -> str:
        tokens = f", {self.usage.get('totalTokens')} tokens" if self.usage else ""
        return f"[{self.state}{tokens}] {self.error or ''}".rstrip()
