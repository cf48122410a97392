"""Brings a stored session back, and replays it if the client asks."""

import asyncio
import os

from . import store
from .faults import fault
from .peer import Json, Peer
from .session import Session


def stored(peer: Peer, id: str) -> Session:
    record = store.find(id)
    session = Session(peer, record["cwd"], id, record["messages"], transcript=record["transcript"], keys=record["keys"])
    session.choices = record["choices"]
    if fault("load-loses-provider"):
        os.environ.pop("OPENAI_BASE_URL", None)
    if fault("load-without-context"):
        session.messages = []
    if fault("load-without-results"):
        session.messages = [message for message in session.messages if message["role"] != "tool"]
    return session


def catch_up(session: Session, replay: bool) -> None:
    """What the client is sent before the response."""
    if replay and fault("late-replay"):
        asyncio.get_running_loop().call_soon(_replay, session)
    elif replay or fault("replay-on-resume"):
        _replay(session)
    if session.peer.version >= 2:
        if replay:
            session.update("replay_complete")
        if not fault("no-resume-state"):
            session.update("state_update", state="running" if session.busy.locked() else "idle")


def _replay(session: Session) -> None:
    for update in session.transcript[-100:] if fault("replay-one-page") else session.transcript:
        if fault("replay-known-tools") and update.get("kind") == "other":
            return
        if fault("replay-new-ids") and "messageId" in update:
            session.send(update | {"messageId": f"replayed-{update['messageId']}"})
        elif not _is_dropped(update):
            session.send(update)


def _is_dropped(update: Json) -> bool:
    interrupted = update.get("status") in ("failed", "cancelled")
    prompt = update["sessionUpdate"].startswith("user_")
    return (interrupted and fault("replay-open-tools")) or (prompt and fault("replay-no-prompts"))
