"""The steps that change a session's mode and config options, and change them back."""

from typing import Any

from ....history import Call
from ....history.sessions import creation_of, option_id, option_values
from ....protocol import dig, tables
from ....scenario import agent_steps as steps
from ..case import Case
from .registry import performs

ATTEMPTS = 3
"""An agent may list a value that it will not take here, such as a mode that needs a trusted folder."""


async def _opened(case: Case, step: steps.SessionStep) -> tuple[str, Any]:
    id = await case.session(step.session)
    made = creation_of(case.history, id)
    return id, made and made.result


def _options(result: Any) -> list[dict[str, Any]]:
    return [option for option in tables(dig(result, "configOptions")) if option_values(option)]


def _accepted(call: Call) -> bool:
    return call.answer is not None and call.answer.error is None


@performs(steps.SetMode)
async def set_mode(case: Case, step: steps.SetMode) -> None:
    id, opened = await _opened(case, step)
    first = dig(opened, "modes", "currentModeId")
    modes = [mode.get("id") for mode in tables(dig(opened, "modes", "availableModes"))]
    if not modes or case.v2:
        return
    for mode in [mode for mode in modes if mode != first][:ATTEMPTS]:
        if _accepted(await case.ask("session/set_mode", {"sessionId": id, "modeId": mode})):
            # Setting an option to the value that it has is the only way to ask for all of them.
            if option := next((option for option in _options(opened) if option.get("category") != "mode"), None):
                await _set(case, id, option, option.get("currentValue"))
            break
    await case.ask("session/set_mode", {"sessionId": id, "modeId": first})


@performs(steps.SetConfig)
async def set_config(case: Case, step: steps.SetConfig) -> None:
    id, opened = await _opened(case, step)
    if not (options := _options(opened)):
        return
    option = min(options, key=lambda option: (len(option_values(option)) < 2, option.get("category") == "model"))
    first = option.get("currentValue")
    await _set(case, id, option, first)
    for value in [value for value in option_values(option) if value != first][:ATTEMPTS]:
        if _accepted(await _set(case, id, option, value)):
            await _set(case, id, option, first)
            break


async def _set(case: Case, session: str, option: dict[str, Any], value: Any) -> Call:
    typed = {"type": "boolean"} if isinstance(value, bool) else {"type": "id"} if case.v2 else {}
    params = {"sessionId": session, "configId": option_id(option), "value": value, **typed}
    return await case.ask("session/set_config_option", params)
