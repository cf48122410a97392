"""One conversation."""

import asyncio
import uuid
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .peer import Json, Peer


@dataclass
class Session:
    peer: Peer
    cwd: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    messages: list[Json] = field(default_factory=list)
    """The conversation as the model gets it."""
    usage: Counter[str] = field(default_factory=Counter)
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Prompts that come during a turn wait for it."""
    call_ids: list[str] = field(default_factory=list)
    has_failed: bool = False
    last_text: str = ""

    def update(self, kind: str, /, **fields: Any) -> None:
        params = {"sessionId": self.id, "update": {"sessionUpdate": kind, **fields}}
        self.peer.send(method="session/update", params=params)

    def say(self, text: str, message_id: str, kind: str = "agent_message_chunk") -> None:
        self.update(kind, messageId=message_id, content={"type": "text", "text": text})
