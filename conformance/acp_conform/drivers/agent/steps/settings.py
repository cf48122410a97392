"""The steps that change a session's mode, model or config options.

An agent may list models of providers other than the scripted one. The harness leaves alone what looks like one, and
what the profile's `skip_settings` names. If a turn still fails to reach the provider under a chosen value, no rule
blames it: see `history.settings.strayed`.
"""

from fnmatch import fnmatchcase
from typing import Any

from ....history.sessions import creation_of
from ....history.settings import SET_OPTION, VALUE_FIELDS, Setting, choices, settings_of
from ....protocol.sentinels import UNKNOWN
from ....scenario import agent_steps as steps
from ....trace.records import ReadOnlyChosen
from ..case import Case, Inconclusive, NotApplicable
from .prompt import play_turn

MOST_OF_ONE = 6
MOST_IN_ALL = 16
ATTEMPTS = 3
"""An agent may list a value that it will not take here, such as a mode that needs a trusted folder, or an option that
its environment has fixed."""


def listed_settings(case: Case, session: str) -> list[Setting]:
    made = creation_of(case.history, session)
    return [each for each in settings_of(made and made.result) if each.method == SET_OPTION or not case.v2]


def mode_setting(case: Case, session: str) -> Setting | None:
    return next((setting for setting in listed_settings(case, session) if setting.kind == "mode"), None)


def _without_twins(settings: list[Setting]) -> list[Setting]:
    """A mode or a model that is offered in two ways counts once, as the config option."""
    options = [setting for setting in settings if setting.method == SET_OPTION]

    def has_twin(setting: Setting) -> bool:
        return any(option.kind == setting.kind or option.values == setting.values for option in options)

    return [setting for setting in settings if setting in options or not has_twin(setting)]


def _is_skipped(case: Case, name: Any) -> bool:
    return any(fnmatchcase(str(name), pattern) for pattern in case.profile.skip_settings)


def may_change(case: Case, setting: Setting) -> bool:
    return not (_is_skipped(case, setting.id) or "provider" in setting.id.lower())


def other_values(case: Case, setting: Setting) -> list[Any]:
    def provider(model: Any) -> str:
        """As in `openai/gpt-5` and `openai:gpt-5`."""
        name, separator, _ = str(model).replace(":", "/").partition("/")
        return name if separator else ""

    if not may_change(case, setting):
        return []
    others = [value for value in setting.values if value != setting.first and not _is_skipped(case, value)]
    return [value for value in others if setting.kind != "model" or provider(value) == provider(setting.first)]


async def set_value(case: Case, session: str, setting: Setting, value: Any) -> bool:
    """Whether the agent accepted it."""
    params = {"sessionId": session, VALUE_FIELDS[setting.method]: value}
    if setting.method == SET_OPTION:
        typed = {"type": "boolean"} if isinstance(value, bool) else {"type": "id"} if case.v2 else {}
        params |= {"configId": setting.id, **typed}
    return (await case.ask(setting.method, params)).succeeded


async def do_choose(case: Case, step: steps.Choose) -> None:
    session = await case.session(step.session)
    read_only = step.setting == "read_only_mode"
    name, value = ("mode", case.profile.read_only_mode) if read_only else (step.setting, step.value)
    # `try_settings` sets a mode through its config option, so this step takes the other way where there are two.
    settings = sorted(listed_settings(case, session), key=lambda setting: setting.method != "session/set_mode")
    setting = next((each for each in settings if name == each.kind), None)
    setting = setting or next((each for each in settings if name == each.id), None)
    if value is None:
        if setting and (value := _next_value(case, session, setting)) is not None:
            await set_value(case, session, setting, value)
        return
    if setting is None:
        names = ", ".join(each.id for each in settings) or "none"
        raise Inconclusive(f"The agent has no setting {name}.", f"Name one of those that it has: {names}.")
    accepted = await set_value(case, session, setting, value)
    if read_only and not accepted:
        advice = f"Set `read_only_mode` to one of: {', '.join(map(str, setting.values))}."
        raise Inconclusive(f"The agent did not accept the mode {value}.", advice)
    if read_only:
        case.recorder.add(ReadOnlyChosen(session, str(value)))


def _next_value(case: Case, session: str, setting: Setting) -> Any:
    """Another value, or the first again if the session has another already. None if there is no choice."""
    made = [each for each in choices(case.process.connection, session) if each.setting == setting]
    current = next((each.value for each in reversed(made) if each.call.succeeded), setting.first)
    return setting.first if current != setting.first else next(iter(other_values(case, setting)), None)


async def do_try_settings(case: Case, step: steps.TrySettings) -> None:
    session = await case.session(step.session)
    # A model comes last, since the other options may change with it.
    settings = sorted(listed_settings(case, session), key=lambda setting: setting.kind == "model")
    if not settings:
        raise NotApplicable("The agent lists no modes, models or config options.")
    await play_turn(case)  # the control, and the conversation that must be kept
    # Many agents take any model name on purpose, and it might lead anywhere.
    for setting in settings:
        takes_words = setting.kind != "model" and other_values(case, setting) and isinstance(setting.first, str)
        if takes_words and await set_value(case, session, setting, UNKNOWN):
            await set_value(case, session, setting, setting.first)
    await play_turn(case)
    settings = _without_twins(settings)
    for setting, values in zip(settings, _shares(case, settings), strict=True):
        for value in values:
            if await set_value(case, session, setting, value):
                await play_turn(case)
        if values:
            await set_value(case, session, setting, setting.first)


def _shares(case: Case, settings: list[Setting]) -> list[list[Any]]:
    """The values to try of each setting. The longest lists give way until all fit the bound."""
    shares = [other_values(case, setting)[:MOST_OF_ONE] for setting in settings]
    while sum(map(len, shares)) > MOST_IN_ALL:
        max(shares, key=len).pop()
    return shares


def _options(case: Case, session: str) -> list[Setting]:
    return [each for each in listed_settings(case, session) if each.method == SET_OPTION and may_change(case, each)]


async def do_set_mode(case: Case, step: steps.SetMode) -> None:
    session = await case.session(step.session)
    modes = next((each for each in listed_settings(case, session) if each.method == "session/set_mode"), None)
    if modes is None:
        return
    for mode in other_values(case, modes)[:ATTEMPTS]:
        if await set_value(case, session, modes, mode):
            # Setting an option to the value that it has is the only way to ask for all of them.
            if option := next((option for option in _options(case, session) if option.kind != "mode"), None):
                await set_value(case, session, option, option.first)
            break
    await set_value(case, session, modes, modes.first)


async def do_set_config(case: Case, step: steps.SetConfig) -> None:
    session = await case.session(step.session)
    options = sorted(_options(case, session), key=lambda each: (not other_values(case, each), each.kind == "model"))
    if not options and any(each.method == SET_OPTION for each in listed_settings(case, session)):
        raise NotApplicable("Each config option is in the profile's `skip_settings`, or chooses a provider.")
    for option in options[:ATTEMPTS]:
        kept = await set_value(case, session, option, option.first)
        for value in other_values(case, option)[:ATTEMPTS]:
            if await set_value(case, session, option, value):
                await set_value(case, session, option, option.first)
                return
        if kept:
            return
