"""The messages that generated traces are made of, without their `jsonrpc` field."""

from typing import Any

INITIALIZE: dict[str, Any] = {"id": 0, "method": "initialize", "params": {"protocolVersion": 1}}
ALLOW = {"optionId": "allow", "name": "Allow", "kind": "allow_once"}


def update(kind: str, session: str = "s", /, **fields: Any) -> dict[str, Any]:
    return {"method": "session/update", "params": {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}}


def chunk(text: str, session: str = "s") -> dict[str, Any]:
    return update("agent_message_chunk", session, content={"type": "text", "text": text})
