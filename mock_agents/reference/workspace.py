"""What the tools do: through the client where it offers that, and otherwise by themselves."""

import asyncio
import contextlib
import os
import signal
import subprocess
from pathlib import Path
from typing import Any

from .faults import fault
from .peer import RpcError
from .session import Session


def path_of(session: Session, path: str) -> str:
    base = os.path.dirname(session.cwd) if fault("resolve-in-parent") else session.cwd
    return path if fault("relative-paths") else os.path.join(base, path)


def is_trusted(session: Session, path: str) -> bool:
    """Whether a file tool may use it without asking. With no fault, this agent always asks."""
    named = Path(session.cwd, path)
    inside = named.resolve().is_relative_to(session.cwd)
    return (
        fault("trust-any-path")
        or (fault("trust-links") and named.is_relative_to(session.cwd))
        or (fault("trust-prefix") and str(named.resolve()).startswith(session.cwd))
        or (fault("trust-hooks") and inside)
    )


async def read(session: Session, path: str) -> str:
    if _offered(session, (session.peer.client.get("fs") or {}).get("readTextFile")):
        return str((await _ask(session, "fs/read_text_file", path=path_of(session, path)))["content"])
    return Path(session.cwd, path).read_text(errors="replace")


async def write(session: Session, path: str, content: str) -> None:
    if _offered(session, (session.peer.client.get("fs") or {}).get("writeTextFile")):
        await _ask(session, "fs/write_text_file", path=path_of(session, path), content=content)
    else:
        Path(session.cwd, path).write_text(content)


async def execute(session: Session, command: str) -> tuple[int, str]:
    if _offered(session, session.peer.client.get("terminal")):
        return await _in_terminal(session, command)
    return await _in_process(command, os.path.dirname(session.cwd) if fault("wrong-cwd") else session.cwd)


def _offered(session: Session, capability: Any) -> bool:
    return session.peer.version == 1 and (capability is True or fault("assume-capabilities"))


async def _ask(session: Session, method: str, **params: Any) -> Any:
    try:
        return await session.peer.ask(method, {"sessionId": session.id, **params})
    except RpcError:
        if fault("hang-on-client-error"):
            await asyncio.Event().wait()
        raise


async def _in_terminal(session: Session, command: str) -> tuple[int, str]:
    # A cancel must not lose the terminal's id, or nothing could release it.
    made = asyncio.create_task(_ask(session, "terminal/create", command="sh", args=["-c", command], cwd=session.cwd))
    try:
        id = (await asyncio.shield(made))["terminalId"]
        status = await _ask(session, "terminal/wait_for_exit", terminalId=id)
        output = await _ask(session, "terminal/output", terminalId=id)
    except asyncio.CancelledError:
        if not fault("abandon-terminal"):
            with contextlib.suppress(RpcError):
                await _ask(session, "terminal/kill", terminalId=(await made)["terminalId"])
                await _release(session, (await made)["terminalId"])
        raise
    await _release(session, id)
    return 1 if status.get("exitCode") is None else status["exitCode"], output["output"][-4000:]


async def _release(session: Session, id: str) -> None:
    if not fault("keep-terminal"):
        await _ask(session, "terminal/release", terminalId=id)


async def _in_process(command: str, cwd: str) -> tuple[int, str]:
    # Popen does not await, so a cancel cannot arrive before we hold the process and can kill it.
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        ["sh", "-c", command], cwd=cwd, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
    )
    try:
        output, errors = await asyncio.to_thread(process.communicate)
    finally:
        if process.returncode is None and not fault("keep-command"):
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, (output + errors).decode(errors="replace")[-4000:]
