"""Asks the user whether a tool call may run, and remembers an answer of "always"."""

import asyncio
from typing import Literal

from .faults import fault
from .peer import Json, RpcError
from .session import Session

Decision = Literal["allowed", "rejected", "dismissed"]
_OPTIONS = [
    {"optionId": "yes", "name": "Allow", "kind": "allow_once"},
    {"optionId": "always", "name": "Always allow", "kind": "allow_always"},
    {"optionId": "no", "name": "Reject", "kind": "reject_once"},
    {"optionId": "never", "name": "Always reject", "kind": "reject_always"},
]


async def decide(session: Session, call_id: str, operation: str) -> Decision:
    """An "always" holds for the same `operation` in the same session."""
    if operation in session.always:
        return "allowed" if session.always[operation] else "rejected"
    outcome = await _ask(session, call_id)
    if outcome.get("outcome") == "cancelled":
        return "allowed" if fault("cancelled-is-approval") else "dismissed"
    if outcome.get("outcome") != "selected" and fault("unknown-is-approval"):
        return "allowed"
    option = outcome.get("optionId")
    if option in ("always", "never"):
        session.always[operation] = option == "always" or fault("reject-always-allows")
    return "allowed" if option in ("yes", "always") else "rejected"


async def _ask(session: Session, call_id: str) -> Json:
    call = {"toolCallId": call_id}
    params: Json = {"sessionId": session.id, "options": _OPTIONS}
    if session.peer.version >= 2:
        params |= {"title": "Run a command?", "subject": {"type": "tool_call", "toolCall": call}}
        session.update("state_update", state="requires_action")
    else:
        params["toolCall"] = call
    asyncio.get_running_loop().call_soon(session.on_asking)
    try:
        answer = await session.peer.ask("session/request_permission", params)
    except RpcError:
        answer = {"outcome": {}}
    if session.peer.version >= 2 and not fault("stay-requires-action"):
        session.update("state_update", state="running")
    return dict(answer["outcome"])
