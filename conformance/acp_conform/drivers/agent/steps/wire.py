"""The steps that write to the wire what a client seldom sends, or only listen to it."""

import re
from typing import Any

from ....protocol.sentinels import PING
from ....scenario import agent_steps as steps
from ....trace.records import Garbage
from ..case import Case, LeftToRules, NotApplicable


async def do_send(case: Case, step: steps.Send) -> None:
    case.process.send({"jsonrpc": "2.0", **await _expand(case, step.message)})
    if "id" in step.message and isinstance(step.message.get("method"), str) and not case.process.closed:
        case.recorder.check_limit()
        await case.process.answered(case.process.connection.calls[-1], case.settings.timeout)


async def _expand(case: Case, value: Any) -> Any:
    """`{session}` or `{session:NAME}` stands for a session's id; `{workspace}` and `{home}` for those folders."""
    if isinstance(value, dict):
        return {key: await _expand(case, item) for key, item in value.items()}
    if isinstance(value, list):
        return [await _expand(case, item) for item in value]
    if value == "{former}":
        return case.known(None)[1]
    if isinstance(value, str):
        match = re.fullmatch(r"\{session(?::(.+))?\}", value)
        return await case.session(match[1]) if match else case.agent.place.expand(value)
    return value


async def do_garbage(case: Case, step: steps.SendGarbage) -> None:
    case.require_stdin()
    case.process.record(Garbage("the scenario sent it on purpose", step.text[:400], sender="client"))
    case.process.write(step.text.encode(errors="replace") + b"\n")


async def do_ping(case: Case, _: steps.Ping) -> None:
    await case.try_asking(PING, {}, case.settings.stop_wait)
    if case.process.gone:  # the steps that follow would blame it again for the same exit
        raise LeftToRules


async def do_watch(case: Case, step: steps.Watch) -> None:
    await case.recorder.watch(step.seconds)


async def do_stall(case: Case, step: steps.Stall) -> None:
    await case.process.stall(step.seconds)


async def do_serve(case: Case, step: steps.Serve) -> None:
    case.services.failing = step.how == "errors"


async def do_uses(case: Case, step: steps.Uses) -> None:
    if not any(call.method.startswith(f"{step.service}/") for call in case.process.connection.calls):
        what = "file system" if step.service == "fs" else "terminals"
        raise NotApplicable(f"The agent did not use the client's {what}.")
