"""A session's mode and config options. The mode is one of the options too."""

from .faults import fault
from .peer import Json, RpcError
from .session import Session

READ_ONLY = "read-only"
VALUES = {
    "mode": ("code", "review", READ_ONLY),
    "tone": ("plain", "formal"),
    "model": ("reference", "reference-large", "reference-small"),
}


def describe(session: Session) -> Json:
    if session.peer.version >= 2:
        return _options(session)
    modes = [{"id": mode, "name": mode.title()} for mode in VALUES["mode"]]
    return {"modes": {"currentModeId": current(session, "mode"), "availableModes": modes}} | _options(session)


def set_mode(session: Session, params: Json) -> Json:
    if session.peer.version >= 2:
        raise RpcError(-32601, "Method not found")
    _choose(session, "mode", params["modeId"])
    return {}


def set_option(session: Session, params: Json) -> Json:
    _choose(session, params["configId"], params["value"])
    if params["configId"] == "mode" and session.peer.version == 1:
        session.update("current_mode_update", currentModeId=params["value"])
    return _options(session, params["configId"] if fault("answer-one-option") else None)


def _choose(session: Session, id: str, value: str) -> None:
    broken = (id == "mode" and fault("refuse-last-mode")) or (id == "model" and fault("refuse-last-model"))
    if value not in (VALUES[id][:-1] if broken else VALUES[id]) and not fault("accept-any-value"):
        raise RpcError(-32602, f"That is not a value of {id}.")
    forgets = (id == "mode" and fault("mode-change-forgets")) or (id == "model" and fault("model-change-forgets"))
    if value != current(session, id) and (forgets or (session.busy.locked() and fault("mid-turn-change-forgets"))):
        session.messages = []
    session.choices[id] = value


def current(session: Session, id: str) -> str:
    return session.choices.get(id, VALUES[id][0])


def _options(session: Session, only: str | None = None) -> Json:
    key = "id" if session.peer.version == 1 else "configId"
    options: list[Json] = [
        {
            key: id,
            "name": id.title(),
            "type": "select",
            "currentValue": current(session, id),
            "options": [{"value": value, "name": value.title()} for value in values],
        }
        | ({"category": id} if id in ("mode", "model") else {})
        for id, values in VALUES.items()
        if only in (None, id)
    ]
    if fault("boolean-option"):
        options.append({key: "brief", "name": "Brief", "type": "boolean", "currentValue": False})
    return {"configOptions": options}
