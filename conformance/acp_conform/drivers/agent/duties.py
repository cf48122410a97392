"""The waits for what an agent owes its client beside the turn itself. A miss is recorded, and the case goes on."""

from collections.abc import Awaitable, Callable

from ...history.updates import kept_updates
from ..recorder import CaseStopped
from .case import Case
from .endings import GRACE, process_exit
from .mcp import await_contact


async def _await(case: Case, name: str, condition: Callable[[], object]) -> None:
    await case.recorder.until(lambda: condition() or case.link.gone, min(case.settings.stop_wait, GRACE), name)


async def stored(case: Case) -> None:
    """After its stdin has closed, give the agent time to write its sessions down. Whether it exits is not judged."""
    tree, seconds, place = case.link.tree, min(case.settings.stop_wait, GRACE), case.agent.place
    exited = await case.recorder.until(tree.exited.is_set, seconds)
    # A file that a child of the agent will yet remove is not stored.
    if exited and case.lookout.secrets and await case.recorder.until(lambda: not tree.members(), seconds):
        case.lookout.search_disk(place.home, place.workspace)


async def terminals_released(case: Case) -> None:
    await _await(case, "terminals_released", lambda: not case.services.open)


async def requires_action(case: Case) -> None:
    turn = case.played().turn

    def reported() -> bool:
        states = kept_updates(turn.session, "state_update")
        return any(note["state"] == "requires_action" and note.at > turn.prompt.at for note in states)

    await _await(case, "requires_action", reported)


async def withdrawal(case: Case) -> None:
    permissions = case.played().turn.permissions
    await _await(case, "withdrawal", lambda: all(call.withdrawn or call.answer for call in permissions))


async def uses(case: Case, service: str) -> None:
    if not any(call.method.startswith(f"{service}/") for call in case.link.connection.calls):
        what = "file system" if service == "fs" else "terminals"
        raise CaseStopped("not_applicable", f"The agent did not use the client's {what}.")


WAITS: dict[str, Callable[[Case], Awaitable[None]]] = {
    "exit": process_exit,
    "mcp": await_contact,
    **{wait.__name__: wait for wait in (stored, terminals_released, requires_action, withdrawal)},
}
