"""The steps that start and end a process, and that test its handshake."""

import contextlib

import psutil

from ....history.capabilities import supports
from ....protocol import VERSIONS, dig, tables
from ....scenario import agent_steps as steps
from ....trace.records import HandshakeTested, Survivors
from ...process import argv_of
from ..case import GRACE, Case, NotApplicable
from ..handshake import NotReady, initialize_params
from ..needs import undeclared


async def do_start(case: Case, step: steps.Start) -> None:
    await case.start(step.offer, step.omit_capabilities, step.nulls)


async def do_restart(case: Case, _: steps.Restart) -> None:
    await case.start()


async def do_close_stdin(case: Case, _: steps.CloseStdin) -> None:
    case.process.close_stdin()


async def wait_for_exit(case: Case, _: steps.Wait) -> None:
    number, until = case.process.number, case.recorder.until
    if await until(lambda: case.process.exited, case.settings.stop_wait, "exit", conn=number):
        await until(lambda: not _leftovers(case), GRACE, "children", conn=number)
        case.process.record(Survivors([" ".join(argv_of(member))[:200] for member in _leftovers(case)]))


def _leftovers(case: Case) -> list[psutil.Process]:
    """The agent's processes, less the profile's `daemons` and what those have started."""
    members, meant = case.process.tree.members(), set()
    for member in members:
        if any(part in " ".join(argv_of(member)) for part in case.profile.daemons):
            meant.add(member)
            with contextlib.suppress(psutil.Error):
                meant.update(member.children(recursive=True))
    return [member for member in members if member not in meant]


async def wait_for_stored(case: Case, _: steps.Wait) -> None:
    until = case.recorder.until
    exited = await until(lambda: case.process.exited, case.grace)
    # Wait for the agent's children too: a file that one of them will yet remove is not stored.
    if exited and case.tracers.secrets and await until(lambda: not _leftovers(case), case.grace):
        case.tracers.search_disk(case.agent.place.home, case.agent.place.workspace)


async def do_initialize(case: Case, step: steps.Initialize) -> None:
    await case.launch()
    process, settings = case.process, case.settings
    process.record(HandshakeTested())
    params = initialize_params(settings.protocol, {})
    if step.version is not None:  # nobody knows which shape that version will have
        params = initialize_params(1, {}) | initialize_params(2, {}) | {"protocolVersion": step.version}
    calls = []
    if step.after:
        # An agent that has read `initialize` too may rightly serve both, so the early request gets its own time first.
        calls.append(await case.try_asking(step.after, {"cwd": str(case.folder()), "mcpServers": []}, settings.timeout))
    calls.append(process.request("initialize", params))
    if not await case.until(lambda: any(call.answer for call in calls), settings.startup_timeout):
        raise NotReady(f"the agent answered nothing within {settings.startup_timeout:g} s (--startup-timeout)")
    # A request before `initialize` breaks the protocol, so a miss is not recorded as a missing `response`.
    await case.until(lambda: calls[0].answer, settings.timeout, "early_request")


async def do_take_offer(case: Case, _: steps.TakeOffer) -> None:
    version = dig(case.process.initialize_result, "protocolVersion")
    if version in VERSIONS and version != case.settings.protocol:  # the warm-up has asked for the run's own
        await case.launch()
        await case.try_asking("initialize", initialize_params(version, {}), case.settings.startup_timeout)


async def do_try_undeclared(case: Case, _: steps.TryUndeclared) -> None:
    case.require_stdin()
    session = {"sessionId": await case.session(), "cwd": str(case.folders[case.current]), "mcpServers": []}
    for feature in undeclared(case.process.initialize_result):
        call = await case.try_asking(
            f"session/{feature}", session if feature == "load" else {}, case.settings.stop_wait
        )
        if not call.answer or case.process.gone:
            raise NotApplicable(f"The agent does not answer {call.method}, which it did not advertise.")


async def do_authenticate(case: Case, step: steps.Authenticate) -> None:
    """A real login may wait for a person, so no response is demanded. With --live it might change the user's own,
    and the status would put their account in the trace."""
    if supports(case.process.initialize_result, "auth-status") and not case.settings.live:
        await case.ask("auth/status", {})
    if tables(dig(case.process.initialize_result, "authMethods")) and not case.settings.live:
        method = "auth/login" if case.v2 else "authenticate"
        await case.try_asking(method, {"methodId": step.method}, case.settings.timeout)


async def do_logout(case: Case, _: steps.Logout) -> None:
    await case.ask("auth/logout" if case.v2 else "logout", {})
