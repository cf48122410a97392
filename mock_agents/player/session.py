"""A mock's session, and the shapes of its updates in each protocol version."""

import zlib
from dataclasses import dataclass, field
from typing import Any

from .wire import Wire

MODELS = ("mock-small", "mock-large")
BASELINE_IN_V2 = ("subagents", "session.notices", "session.compaction")
CHUNKS = {"user": "user_message_chunk", "agent": "agent_message_chunk", "thought": "agent_thought_chunk"}


def marker(seed: str) -> str:
    return f"mk{zlib.crc32(seed.encode(errors='replace')):08x}"


@dataclass
class Session:
    wire: Wire
    id: str
    cwd: str
    version: int
    capabilities: Any
    """The client's."""
    restored: bool = False
    """Whether another process made it."""
    prompts: int = 0
    model: str = MODELS[0]
    state: str = "idle"
    """What v2 last reported."""
    background: list[Any] | None = None
    said: list[dict[str, Any]] = field(default_factory=list)
    """The conversation's text, for a replay."""

    def offers(self, name: str) -> bool:
        value = self.capabilities
        for key in name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value is True or isinstance(value, dict) or (name in BASELINE_IN_V2 and self.version >= 2)

    def update(self, update: dict[str, Any], split: bool = False) -> None:
        send = self.wire.send_split if split else self.wire.send
        send(method="session/update", params={"sessionId": self.id, "update": update})

    def chunk(self, role: str, text: str, message: str) -> dict[str, Any]:
        update = {"sessionUpdate": CHUNKS[role], "content": {"type": "text", "text": text}}
        return update | ({"messageId": message} if self.version >= 2 else {})

    def report(self, state: str, **ending: Any) -> None:
        if state != self.state:
            self.state = state
            self.snapshot(**ending)

    def snapshot(self, **ending: Any) -> None:
        listed = {} if self.background is None else {"background": self.background}
        self.update({"sessionUpdate": "state_update", "state": self.state, **ending, **listed})

    def options(self) -> dict[str, Any]:
        model = {
            "id" if self.version == 1 else "configId": "model",
            "name": "Model",
            "category": "model",
            "type": "select",
            "options": [{"value": model, "name": model} for model in MODELS],
            "currentValue": self.model,
        }
        return {"configOptions": [model]}
