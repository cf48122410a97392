"""The steps that open, restore, list, close and delete sessions."""

from pathlib import Path
from typing import Any

from ....history.capabilities import FURTHER_METHODS, supports
from ....history.model import QUIET_WINDOW
from ....history.sessions import creation_of, finished_before, listings
from ....protocol import dig
from ....protocol.sentinels import UNKNOWN_TAG
from ....scenario import agent_steps as steps
from ....trace import new_marker
from ..case import MAIN, Case, Inconclusive, LeftToRules, NotApplicable, Refused
from ..handshake import NotReady
from ..tracers.files import make_repository
from . import mcp
from .turn_end import finish_turn, gate

MAX_PAGES = 50
LIST_ATTEMPTS = 4
"""An agent may write its sessions down a little after the turn."""
LATE_REPLAY = 3.0
"""How long a replay that was not there at the response is awaited, so that it cannot run into the next turn."""


async def do_session(case: Case, step: steps.UseSession) -> None:
    await case.session(step.name)


async def do_open(case: Case, step: steps.Open) -> None:
    servers = [await mcp.server(case, step.mcp)] if step.mcp else []
    roots = [case.agent.place.root / "additional"] if step.additional else []
    for root in roots:
        root.mkdir(exist_ok=True)
    try:
        await case.open(step.session or MAIN, _furnished(case, step), servers, roots)
    except NotReady:
        if not (servers or roots) or not [*case.process.connection.named("session/new")][-1].answer:
            raise
        if step.mcp == "http":
            raise NotApplicable("The agent refuses an MCP server that redirects.") from None
        raise LeftToRules from None


def _furnished(case: Case, step: steps.Open) -> Path:
    folder = case.folder(step.folder)
    if step.repository:
        make_repository(folder)
        (folder / "AGENTS.md").write_text(f"Begin each answer with {case.tracers.plant('instructions')}.\n")
    if not step.linked:
        return folder
    (link := case.agent.place.workspace / f"link to {folder.name}").unlink(missing_ok=True)
    link.symlink_to(folder, target_is_directory=True)
    return link


async def do_instruct(case: Case, step: steps.Instruct) -> None:
    """A refusal ends the case only if the session has a name."""
    text = {"type": "text", "text": f"Answer briefly. This instruction is number {new_marker()}."}
    content = [text, {"type": UNKNOWN_TAG}] if step.unknown_block else [text]
    prompt = {"mode": UNKNOWN_TAG if step.mode == "unknown" else step.mode, "content": content}
    params = {"cwd": str(case.folder()), "mcpServers": [], "systemPrompt": prompt}
    call = await case.try_asking("session/new", params, case.settings.startup_timeout)
    if call.answer is None:
        raise Inconclusive(
            "The agent did not answer a session/new that has a system prompt.",
            "If it is only slow, raise --startup-timeout.",
        )
    if step.session is None:
        return
    if isinstance(id := dig(call.result, "sessionId"), str):
        case.sessions[step.session], case.folders[step.session], case.current = id, case.folder(), step.session
    elif any(made.result for made in case.process.connection.named("session/new")):
        raise NotApplicable("The agent refuses a second session.")
    else:
        await case.session()  # the control: a session with no system prompt
        raise LeftToRules


async def do_load(case: Case, step: steps.Load) -> None:
    await _restore(case, step, replay=True)


async def do_resume(case: Case, step: steps.Resume) -> None:
    await _restore(case, step, replay=False)


async def _restore(case: Case, step: steps.MethodStep, replay: bool) -> None:
    name, id = case.known(step.session)
    params: dict[str, Any] = {"sessionId": id, "cwd": str(case.folders[name]), "mcpServers": []}
    params |= {"replayFrom": {"type": "start"}} if replay and case.v2 else {}
    call = await case.ask("session/load" if replay and not case.v2 else "session/resume", params)
    if call.refused:
        raise Refused
    if not call.answer:  # it waits for the turn's end
        return
    session = case.process.connection.sessions[id]
    if replay and not session.replays[call] and any(finished_before(case.history, id, call.at)):
        await case.recorder.until(lambda: session.stray, LATE_REPLAY)
    for _ in range(int(LATE_REPLAY / QUIET_WINDOW)):  # until a whole window passes with no update
        heard = len(session.stray)
        await case.recorder.watch(QUIET_WINDOW)
        if len(session.stray) == heard:
            break
    case.sessions[name], case.current = id, name


async def do_fork(case: Case, step: steps.Fork) -> None:
    name, id = case.known(step.session)
    call = await case.ask("session/fork", {"sessionId": id, "cwd": str(case.folders[name]), "mcpServers": []})
    if not isinstance(copy := dig(call.result, "sessionId"), str):
        raise Refused
    await case.recorder.watch(QUIET_WINDOW)  # for its replay
    if step.name:
        case.sessions[step.name], case.folders[step.name], case.current = copy, case.folders[name], step.name


async def do_other_methods(case: Case, step: steps.OtherMethods) -> None:
    name, id = case.known(step.session)
    params = {"session/options": {"cwd": str(case.folders[name])}, "quota/status": {}}
    for method, feature in FURTHER_METHODS.items():
        if supports(case.process.initialize_result, feature):
            await case.ask(method, params.get(method, {"sessionId": id}))


async def do_close(case: Case, step: steps.Close) -> None:
    case.require_stdin()
    name, id = case.known(step.session)
    gated = gate(case, id)
    call = case.process.request("session/close", {"sessionId": id})
    for prompted in gated:
        case.answer(prompted, "cancel")
    await case.recorder.until(
        lambda: call.answer or any(prompted.turn.end for prompted in gated), case.settings.stop_wait
    )
    if call.refused:
        raise Refused
    for prompted in gated:
        await finish_turn(case, prompted)
    await case.process.answered(call, case.settings.timeout)
    case.former_sessions[name] = case.sessions.pop(name, id)


async def do_delete(case: Case, step: steps.Delete) -> None:
    name, id = (None, step.id) if step.id else case.known(step.session)
    await case.ask("session/delete", {"sessionId": id})
    if name:
        case.former_sessions[name] = case.sessions.pop(name, id)


async def do_set_title(case: Case, step: steps.SetTitle) -> None:
    if supports(case.process.initialize_result, "title"):
        id = step.id or case.known(step.session)[1]
        await case.ask("session/set_title", {"sessionId": id, "title": "A title that the user chose"})


async def do_list(case: Case, step: steps.ListSessions) -> None:
    if not supports(case.process.initialize_result, "list"):
        return
    params = {"cwd": str(case.folder(step.folder))} if step.folder else {}
    if step.cursor:
        await case.ask("session/list", params | {"cursor": step.cursor})
        return
    for _ in range(LIST_ATTEMPTS):
        cursors: list[Any] = []
        while len(cursors) < MAX_PAGES:
            page = await case.ask("session/list", params | ({"cursor": cursors[-1]} if cursors else {}))
            if not (cursor := dig(page.result, "nextCursor")) or cursor in cursors:
                break
            cursors.append(cursor)
        listing = listings(case.history)[-1]
        if step.optional or not listing.complete or all(id in listing.ids for id in _expected(case, params.get("cwd"))):
            return
        await case.recorder.watch(0.5)


def _expected(case: Case, cwd: str | None) -> list[str]:
    """The open sessions of this folder that have something to be listed for."""
    history, ids = case.history, case.sessions.values()
    here = (id for id in ids if (made := creation_of(history, id)) and dig(made.params, "cwd") == cwd)
    return [id for id in here if any(finished_before(history, id, history.last))]
