"""The steps that change a session's mode and config options, and change them back."""

from typing import Any

from ...history import Call
from ...history.sessions import creation_of, option_id, option_values
from ...protocol import dig, tables
from .case import Case
from .sessions import Step, ask

ATTEMPTS = 3
"""An agent may list a value that it will not take here, such as a mode that needs a trusted folder."""


async def _opened(case: Case, step: Step) -> tuple[str, Any]:
    id = await case.session(step.get("session"))
    made = creation_of(case.history, id)
    return id, made and made.result


def _options(result: Any) -> list[dict[str, Any]]:
    return [option for option in tables(dig(result, "configOptions")) if option_values(option)]


def _accepted(call: Call) -> bool:
    return call.answer is not None and call.answer.error is None


async def set_mode(case: Case, step: Step) -> None:
    id, opened = await _opened(case, step)
    first = dig(opened, "modes", "currentModeId")
    modes = [mode.get("id") for mode in tables(dig(opened, "modes", "availableModes"))]
    if not modes or case.settings.protocol >= 2:
        return
    for mode in [mode for mode in modes if mode != first][:ATTEMPTS]:
        if _accepted(await ask(case, "session/set_mode", {"sessionId": id, "modeId": mode})):
            # Setting an option to the value that it has is the only way to ask for all of them.
            for option in [option for option in _options(opened) if option.get("category") != "mode"][:1]:
                await _set(case, id, option, option.get("currentValue"))
            break
    await ask(case, "session/set_mode", {"sessionId": id, "modeId": first})


async def set_config(case: Case, step: Step) -> None:
    id, opened = await _opened(case, step)
    options = sorted(_options(opened), key=lambda o: (len(option_values(o)) < 2, o.get("category") == "model"))
    for option in options[:1]:
        first = option.get("currentValue")
        await _set(case, id, option, first)
        for value in [value for value in option_values(option) if value != first][:ATTEMPTS]:
            if _accepted(await _set(case, id, option, value)):
                await _set(case, id, option, first)
                break


async def _set(case: Case, session: str, option: dict[str, Any], value: Any) -> Call:
    typed = {"type": "boolean"} if isinstance(value, bool) else {"type": "id"} if case.settings.protocol >= 2 else {}
    params = {"sessionId": session, "configId": option_id(option), "value": value, **typed}
    return await ask(case, "session/set_config_option", params)
