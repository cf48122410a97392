"""The steps that open, restore, list, close and delete sessions."""

from collections.abc import Mapping
from typing import Any

from ...history import Call
from ...history.capabilities import supports
from ...history.model import QUIET_WINDOW
from ...history.sessions import creation_of, finished_before, listings
from ...protocol import dig
from ..recorder import CaseStopped
from . import handshake, mcp
from .case import MAIN, Case
from .endings import turn_end

MAX_PAGES = 50
LIST_ATTEMPTS = 4
"""An agent may write its sessions down a little after the turn."""
LATE_REPLAY = 3.0
"""How long a replay that was not there at the response is awaited, so that it cannot run into the next turn."""
FEATURES = {
    "load": "loading a session",
    "resume": "session/resume",
    "close": "session/close",
    "list": "session/list",
    "delete": "session/delete",
    "logout": "logout",
    "mcp": "MCP servers on stdio",
    "mcp-http": "MCP servers over HTTP",
}
Step = Mapping[str, Any]


def require(greeting: Any, feature: str) -> None:
    if not supports(greeting, feature):
        raise CaseStopped("not_applicable", f"The agent does not advertise {FEATURES[feature]}.")


async def ask(case: Case, method: str, params: Any) -> Call:
    """Send a request that the agent must answer. The case ends if it does not."""
    case.require_stdin()
    call = case.link.request(method, params)
    if not await case.link.answered(call, case.settings.timeout):
        raise CaseStopped
    return call


async def open_session(case: Case, step: Step) -> None:
    servers = [await mcp.server(case, step["mcp"])] if "mcp" in step else []
    try:
        await case.open(step.get("session", MAIN), case.folder(step.get("folder")), servers)
    except handshake.NotReady:
        if servers and [*case.link.connection.named("session/new")][-1].answer:
            if step["mcp"] == "http":
                raise CaseStopped("not_applicable", "The agent refuses an MCP server that redirects.") from None
            raise CaseStopped from None
        raise


def _known(case: Case, step: Step) -> tuple[str, str]:
    name = step.get("session") or case.current
    id = case.sessions.get(name) or case.former_sessions.get(name)
    if id is None:
        raise CaseStopped("inconclusive", f"The scenario refers to a session, {name}, that it has not opened.")
    return name, id


async def restore(case: Case, step: Step, replay: bool) -> None:
    name, id = _known(case, step)
    v2 = case.settings.protocol >= 2
    params: dict[str, Any] = {"sessionId": id, "cwd": str(case.folders[name]), "mcpServers": []}
    params |= {"replayFrom": {"type": "start"}} if replay and v2 else {}
    call = await ask(case, "session/load" if replay and not v2 else "session/resume", params)
    if call.answer and call.answer.error is not None:
        raise CaseStopped
    session = case.link.connection.sessions[id]
    if replay and not session.replays[call]:
        await case.recorder.until(lambda: session.stray, LATE_REPLAY)
    heard = -1
    for _ in range(int(LATE_REPLAY / QUIET_WINDOW)):
        if heard == (heard := len(session.stray)):
            break
        await case.recorder.watch(QUIET_WINDOW)
    case.sessions[name], case.current = id, name


async def close(case: Case, step: Step) -> None:
    case.require_stdin()
    name, id = _known(case, step)
    live = case.gate(id)
    call = case.link.request("session/close", {"sessionId": id})
    for played in live:
        case.answer(played, "cancel")
    await case.recorder.until(lambda: call.answer or any(played.turn.end for played in live), case.settings.stop_wait)
    if call.answer and call.answer.error is not None:
        raise CaseStopped
    for played in live:
        await turn_end(case, played)
    await case.link.answered(call, case.settings.timeout)
    case.former_sessions[name] = case.sessions.pop(name, id)


async def delete(case: Case, step: Step) -> None:
    name, id = _known(case, step) if "id" not in step else (None, step["id"])
    await ask(case, "session/delete", {"sessionId": id})
    if name:
        case.former_sessions[name] = case.sessions.pop(name, id)


async def list_sessions(case: Case, step: Step) -> None:
    if not supports(handshake.greeting_of(case.link), "list"):
        return
    params = {"cwd": str(case.folder(step["folder"]))} if "folder" in step else {}
    if "cursor" in step:
        await ask(case, "session/list", params | {"cursor": step["cursor"]})
        return
    for _ in range(LIST_ATTEMPTS):
        cursors: list[Any] = []
        while len(cursors) < MAX_PAGES:
            page = await ask(case, "session/list", params | ({"cursor": cursors[-1]} if cursors else {}))
            if not (cursor := dig(page.result, "nextCursor")) or cursor in cursors:
                break
            cursors.append(cursor)
        listing = listings(case.history)[-1]
        if not listing.complete or all(id in listing.ids for id in _expected(case, params.get("cwd"))):
            return
        await case.recorder.watch(0.5)


def _expected(case: Case, cwd: str | None) -> list[str]:
    """The open sessions of this folder that have something to be listed for."""
    history, ids = case.history, case.sessions.values()
    here = (id for id in ids if (made := creation_of(history, id)) and dig(made.params, "cwd") == cwd)
    return [id for id in here if any(finished_before(history, id, history.last))]
