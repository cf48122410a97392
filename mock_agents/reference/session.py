"""One conversation, which can be stored, brought back and replayed."""

import asyncio
import os
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import store
from .faults import fault
from .peer import Json, Peer

if TYPE_CHECKING:
    from .mcp import Server


def new_id() -> str:
    return uuid.uuid4().hex[:12]


@dataclass
class Session:
    peer: Peer
    cwd: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    messages: list[Json] = field(default_factory=list)
    """The conversation as the model gets it."""
    usage: Counter[str] = field(default_factory=Counter)
    context: int = 0
    """The tokens in the context window, as last reported."""
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Prompts that come during a turn wait for it."""
    call_ids: list[str] = field(default_factory=list)
    has_failed: bool = False
    approved: bool = False
    """Whether a call of this turn has been allowed."""
    last_text: str = ""
    transcript: list[Json] = field(default_factory=list)
    """The conversation as the client gets it."""
    keys: dict[str, str] = field(default_factory=dict)
    """The message that was inserted under each idempotency key."""
    instructions: str = ""
    """The client's system prompt."""
    background: list[Json] | None = None
    """The background work to list in each `state_update`. None until there has been some."""
    on_asking: Callable[[], None] = lambda: None
    choices: dict[str, str] = field(default_factory=dict)
    always: dict[str, bool] = field(default_factory=dict)
    """The operations that the user has allowed or rejected for good."""
    directories: list[str] = field(default_factory=list)
    """The workspace's roots beside `cwd`."""
    servers: list["Server"] = field(default_factory=list)
    has_searched: bool = False
    """Whether the model has loaded the tools that are offered on demand."""

    def save(self) -> None:
        kept = ("id", "cwd", "messages", "transcript", "keys", "choices", "directories")
        store.save(self.id, {name: getattr(self, name) for name in kept})

    async def stop_servers(self) -> None:
        while self.servers:
            await self.servers.pop().link.retire()

    def update(self, kind: str, /, **fields: Any) -> None:
        update = {"sessionUpdate": kind, **fields}
        if kind == "state_update" and self.background is not None:
            update["background"] = self.background
        if kind.startswith(("user_", "agent_", "tool_", "plan")):
            self.transcript.append(update)
        self.send(update)

    def send(self, update: Json) -> None:
        self.peer.send(method="session/update", params={"sessionId": self.id, "update": update})

    def say(self, text: str, message_id: str = "", kind: str = "agent_message_chunk") -> None:
        self.update(kind, messageId=message_id or new_id(), content={"type": "text", "text": text})

    def catch_up(self, replay: bool) -> None:
        """What the client is sent before the response."""
        if replay or fault("replay-on-resume"):
            for update in self.transcript[-100:] if fault("replay-one-page") else self.transcript:
                if fault("replay-known-tools") and update.get("kind") == "other":
                    break
                self.send(update)
        if self.peer.version >= 2:
            if replay:
                self.update("replay_complete")
            self.update("state_update", state="running" if self.busy.locked() else "idle")


def restored(peer: Peer, id: str) -> Session:
    session = Session(peer, **store.find(id))
    if fault("load-loses-provider"):
        os.environ.pop("OPENAI_BASE_URL", None)
    if fault("load-without-context"):
        session.messages = []
    if fault("load-without-results"):
        session.messages = [message for message in session.messages if message["role"] != "tool"]
    return session
