"""What a session lets the client choose (modes, models, config options), and what the client chose."""

from typing import Any, Literal, NamedTuple

from ..protocol import dig, tables
from ..trace.records import SideRequest
from .model import Call, Connection, History, Turn
from .panels import option_id, option_values

Kind = Literal["mode", "model", "option"]
SET_OPTION = "session/set_config_option"
VALUE_FIELDS = {SET_OPTION: "value", "session/set_mode": "modeId", "session/set_model": "modelId"}
"""The methods that change a setting. `session/set_model` is an early draft's, which agents still serve."""


class Setting(NamedTuple):
    kind: Kind
    id: str
    method: str
    first: Any
    """Its value when the session was opened."""
    values: list[Any]


class Choice(NamedTuple):
    """One request to change a setting."""

    call: Call
    setting: Setting
    value: Any

    @property
    def kind(self) -> Kind:
        return self.setting.kind


def settings_of(opened: Any) -> list[Setting]:
    """Those in the answer to `session/new`. The config options come first."""
    found = []
    for option in tables(dig(opened, "configOptions")):
        id, values = str(option_id(option)), option_values(option)
        named = option.get("category") or id
        kind: Kind = "mode" if named == "mode" else "model" if named == "model" else "option"
        found.append(Setting(kind, id, SET_OPTION, option.get("currentValue"), values))
    modes = [mode.get("id") for mode in tables(dig(opened, "modes", "availableModes"))]
    found.append(Setting("mode", "mode", "session/set_mode", dig(opened, "modes", "currentModeId"), modes))
    models = [model.get("modelId") for model in tables(dig(opened, "models", "availableModels"))]
    found.append(Setting("model", "model", "session/set_model", dig(opened, "models", "currentModelId"), models))
    return [setting for setting in found if setting.values]


def choices(connection: Connection, session: str | None = None) -> list[Choice]:
    """Those of one session or of all, in order, whether or not the agent accepted them."""
    calls = [call for method in VALUE_FIELDS for call in connection.named(method) if session in (None, call.session_id)]
    if not calls:
        return []
    opened = {str(dig(call.result, "sessionId")): call.result for call in connection.named("session/new")}
    return [
        Choice(call, setting, dig(call.params, VALUE_FIELDS[call.method]))
        for call in sorted(calls, key=lambda call: call.at)
        for setting in settings_of(opened.get(str(call.session_id)))
        if setting.method == call.method and (call.method != SET_OPTION or setting.id == dig(call.params, "configId"))
    ]


def choices_between(earlier: Turn, later: Turn) -> list[Choice]:
    """The accepted ones between two prompts of a session."""
    made = choices(later.connection, later.session.id)
    return [each for each in made if each.call.succeeded and earlier.prompt.at < each.call.at < later.prompt.at]


def works_on(history: History, turn: Turn) -> bool:
    """Whether an open turn kept asking the model after its last reply, as it may under a mode that has a goal."""
    asked = [side for side in history.records(SideRequest) if side.at > turn.prompt.at]
    return not turn.end and len(asked) > 3 and any(choice.kind == "mode" for choice in in_force(turn))


def in_force(turn: Turn) -> list[Choice]:
    """The accepted choices that, at the prompt, made the session differ from a new one."""
    made = choices(turn.connection, turn.session.id)
    latest = {(c.call.method, c.setting.id): c for c in made if c.call.succeeded and c.call.at < turn.prompt.at}
    return [choice for choice in latest.values() if choice.value != choice.setting.first]


def strayed(turn: Turn) -> bool:
    """Whether a scripted turn never reached the provider, under a model or an option that may lead to another one."""
    return bool(turn.marker) and not turn.exchanges and any(choice.kind != "mode" for choice in in_force(turn))
