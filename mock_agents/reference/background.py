"""Work beside the turn: a command that is left running (v2), and a subagent."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable

from ..reference_client.link import in_background
from . import model, workspace
from .faults import fault
from .peer import Json
from .session import Session, new_id

Converse = Callable[[Session], Awaitable[None]]
"""Plays model replies in a session until the model is done."""


def detach(session: Session, command: str, converse: Converse) -> None:
    """Run a command as listed background work, and tell the model when it has ended."""
    id = new_id()
    item = {"type": "terminal", "terminalId": id}
    session.update("terminal_update", terminalId=id, command=command)
    session.background = [*(session.background or ()), item]
    session.update("state_update", state="running")

    async def run_and_follow_up() -> None:
        code, output = await workspace.execute(session, command)
        output = workspace.shortened(output)
        session.update("terminal_update", terminalId=id, exitStatus={"exitCode": code})
        if not fault("stale-background"):
            session.background = [other for other in session.background or () if other is not item]
        async with session.busy:
            session.update("state_update", state="idle" if fault("silent-follow-up") else "running")
            session.messages.append({"role": "user", "content": f"The background command exited with {code}: {output}"})
            with contextlib.suppress(model.ProviderError):
                await converse(session)
            session.update("state_update", state="idle", stopReason="end_turn")

    in_background(run_and_follow_up())


async def delegate(parent: Session, task: str, converse: Converse) -> None:
    """The subagent works in a folder of its own. A client that cannot show it sees its updates as the parent's."""
    exposed = parent.peer.version >= 2 or "subagents" in parent.peer.client
    child = Session(parent.peer, os.path.join(parent.cwd, "subagent"), messages=[{"role": "user", "content": task}])
    child.choices, child.directories = parent.choices, parent.directories
    os.makedirs(child.cwd, exist_ok=True)
    child.id = child.id if exposed else parent.id

    def report(state: Json, **more: str) -> None:
        if exposed:
            parent.update("subagent_update", sessionId=child.id, state=state, **more)
        if parent.peer.version >= 2:
            child.update("state_update", **state)

    report({"state": "running"}, cwd=child.cwd)
    if fault("cancelled-child-works"):
        child.on_asking = lambda: report({"state": "idle", "stopReason": "cancelled"})
    ending = "error"
    try:
        await converse(child)
        ending = "end_turn"
    except asyncio.CancelledError:
        ending = "cancelled"
        raise
    finally:
        report({"state": "idle", "stopReason": ending})
