"""Brings a stored session back, and replays it if the client asks."""

import os

from . import store
from .faults import fault
from .peer import Peer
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
    if replay or fault("replay-on-resume"):
        for update in session.transcript[-100:] if fault("replay-one-page") else session.transcript:
            if fault("replay-known-tools") and update.get("kind") == "other":
                break
            session.send(update)
    if session.peer.version >= 2:
        if replay:
            session.update("replay_complete")
        session.update("state_update", state="running" if session.busy.locked() else "idle")
