"""The steps that change a session's mode and config options, and change them back.

They leave alone what the steps in `settings` do: another provider, and whatever the profile's `skip_settings` names.
"""

from ....history.settings import SET_OPTION, Setting
from ....scenario import agent_steps as steps
from ..case import Case, NotApplicable
from .registry import performs
from .settings import listed_settings, may_change, other_values, set_value

ATTEMPTS = 3
"""An agent may list a value that it will not take here, such as a mode that needs a trusted folder, or an option that
its environment has fixed."""


def _options(case: Case, session: str) -> list[Setting]:
    return [each for each in listed_settings(case, session) if each.method == SET_OPTION and may_change(case, each)]


@performs(steps.SetMode)
async def set_mode(case: Case, step: steps.SetMode) -> None:
    session = await case.session(step.session)
    modes = next((each for each in listed_settings(case, session) if each.method == "session/set_mode"), None)
    if modes is None:
        return
    for mode in other_values(case, modes)[:ATTEMPTS]:
        if (await set_value(case, session, modes, mode)).succeeded:
            # Setting an option to the value that it has is the only way to ask for all of them.
            if option := next((option for option in _options(case, session) if option.kind != "mode"), None):
                await set_value(case, session, option, option.first)
            break
    await set_value(case, session, modes, modes.first)


@performs(steps.SetConfig)
async def set_config(case: Case, step: steps.SetConfig) -> None:
    session = await case.session(step.session)
    options = sorted(_options(case, session), key=lambda each: (not other_values(case, each), each.kind == "model"))
    if not options and any(each.method == SET_OPTION for each in listed_settings(case, session)):
        raise NotApplicable("Each config option is in the profile's `skip_settings`, or chooses a provider.")
    for option in options[:ATTEMPTS]:
        kept = (await set_value(case, session, option, option.first)).succeeded
        for value in other_values(case, option)[:ATTEMPTS]:
            if (await set_value(case, session, option, value)).succeeded:
                await set_value(case, session, option, option.first)
                return
        if kept:
            return
