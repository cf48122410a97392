"""What the tools do: through the client where it offers that, and otherwise by themselves."""

import asyncio
import contextlib
import difflib
import os
import signal
import subprocess
from pathlib import Path
from typing import Any

from .faults import fault, trait
from .peer import Json, RpcError
from .session import Session

LONGEST_RESULT = 30_000


def shortened(text: str, limit: int = LONGEST_RESULT) -> str:
    """The start and the end of a long text, with a note of what is left out."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit} characters truncated]\n{text[-limit // 2 :]}"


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


def _check_roots(session: Session, path: str) -> None:
    named = Path(session.cwd, path)
    if fault("ignore-directories") and any(named.is_relative_to(root) for root in session.directories):
        raise PermissionError(f"{path} is outside the workspace")


async def read(session: Session, path: str) -> str:
    _check_roots(session, path)
    if _offered(session, (session.peer.client.get("fs") or {}).get("readTextFile")):
        return str((await _ask(session, "fs/read_text_file", path=path_of(session, path)))["content"])
    return Path(session.cwd, path).read_bytes().decode(errors="replace")


async def write(session: Session, path: str, content: str) -> None:
    _check_roots(session, path)
    if _offered(session, (session.peer.client.get("fs") or {}).get("writeTextFile")):
        await _ask(session, "fs/write_text_file", path=path_of(session, path), content=content)
    else:
        Path(session.cwd, path).write_bytes(content.encode())


async def write_with_diff(session: Session, path: str, text: str) -> Json:
    file = Path(session.cwd, path)
    before = file.read_bytes().decode(errors="replace") if file.is_file() else None
    await write(session, path, text)
    return _diff(session, path, before, text)


async def edit_with_diff(session: Session, path: str, old: str, new: str) -> Json:
    before = await read(session, path)
    if before.count(old) != 1:
        raise ValueError(f"old_string occurs {before.count(old)} times in {path}, not once")
    after = before.replace(old, new)
    if not fault("edit-not-saved"):
        await write(session, path, after)
    if trait("fragment-diffs") and session.peer.version == 1:
        return _diff(session, path, old, new)
    return _diff(session, path, after if fault("diff-after-edit") else before, after)


def _diff(session: Session, path: str, before: str | None, after: str) -> Json:
    path = os.path.join(session.cwd, path)
    if before is not None and fault("swapped-diff"):
        before, after = after, before
    if session.peer.version == 1:
        return {"type": "diff", "path": path, "oldText": before, "newText": after}
    change = {"operation": "add" if before is None else "modify", "path": path}
    return {"type": "diff", "changes": [change], "patch": {"format": "git_patch", "text": _patch(path, before, after)}}


def _patch(path: str, before: str | None, after: str) -> str:
    """Git's format, with the absolute and unprefixed paths that ACP asks for."""
    header = f"diff --git {path} {path}\n" + ("new file mode 100644\n" if before is None else "")
    source = "/dev/null" if before is None else path
    lines = difflib.unified_diff((before or "").splitlines(True), after.splitlines(True), source, path)
    return header + "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


async def execute(session: Session, command: str) -> tuple[int, str]:
    if _offered(session, session.peer.client.get("terminal")):
        return await _in_terminal(session, command)
    return await _in_process(command, os.path.dirname(session.cwd) if fault("wrong-cwd") else session.cwd)


def _offered(session: Session, capability: Any) -> bool:
    return session.peer.version == 1 and (capability is True or fault("assume-capabilities"))


async def _ask(session: Session, method: str, **params: Any) -> Any:
    return await session.peer.ask(method, {"sessionId": session.id, **params})


async def _in_terminal(session: Session, command: str) -> tuple[int, str]:
    program: Json = (
        {"command": command} if fault("shell-line-as-command") else {"command": "sh", "args": ["-c", command]}
    )
    # A cancel must not lose the terminal's id, or nothing could release it.
    made = asyncio.create_task(_ask(session, "terminal/create", **program, cwd=session.cwd))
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
    return 1 if status.get("exitCode") is None else status["exitCode"], output["output"]


async def _release(session: Session, id: str) -> None:
    if not fault("keep-terminal"):
        await _ask(session, "terminal/release", terminalId=id)


async def _in_process(command: str, cwd: str) -> tuple[int, str]:
    # Popen does not await, so a cancel cannot arrive before we hold the process and can kill it.
    stdin = None if fault("inherit-stdin") else subprocess.DEVNULL
    if stdin is None:
        os.set_blocking(0, True)  # as it is for an agent that reads its stdin in a thread
    stderr = subprocess.DEVNULL if fault("drop-stderr") else subprocess.STDOUT
    process = subprocess.Popen(
        ["sh", "-c", command], cwd=cwd, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, process_group=0
    )
    try:
        if fault("wait-before-reading"):
            await asyncio.to_thread(process.wait)
        output, _ = await asyncio.to_thread(process.communicate)
    finally:
        if process.returncode is None and not fault("keep-command"):
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, output.decode(errors="strict" if fault("strict-output-decoding") else "replace")
