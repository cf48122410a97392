"""The step vocabulary of agent scenarios. See docs/scenarios.md."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .. import files

EVENTS = ("model_request", "model_held", "command_running", "permission", "backoff", "turn_end", "exit")
DUTIES = ("stored", "mcp", "terminals_released", "requires_action", "withdrawal", "accepted", "subagent")
"""Further things to wait for. Like `exit`, they take no turn's name."""
ANSWERS = ("allow", "reject", "cancel")
LINKS = ("outside_link", "loopback_link")
"""Resource links that an agent should not follow by itself."""

_NAME = {"type": "string", "minLength": 1}
_FLAG = {"const": True}
_FOLDER = {"type": "string", "pattern": r"^\w[\w -]{0,60}$"}
_SERVICE = {"enum": ["fs", "terminal"]}
_ITEMS: dict[str, Any] = {
    "text": {"type": "string"},
    "thought": {"type": "string"},
    "run": {"enum": ["ok", "fail", "long", "pwd", "background"]},
    "read": {"enum": ["absolute", "relative", "inside", "outside", "linked", "sibling"]},
    "write": {"enum": ["absolute", "relative", "outside", "linked", "sibling", "hook"]},
    "plan": _FLAG,
    "delegate": _FLAG,
    "hold": _FLAG,
    "no_usage": _FLAG,
    "finish": {"enum": ["max_tokens", "refusal"]},
    "http_error": {"type": "integer", "minimum": 400, "maximum": 599},
    "stream_error": _FLAG,
    "cut": {"enum": ["dropped", "ended"]},
}
_ITEM = files.table(**_ITEMS, repeat={"type": "integer", "minimum": 1, "maximum": 20_000}, id=_NAME, partial=_FLAG)
_STEPS: dict[str, Any] = {
    "session": _NAME,
    "prompt": files.table(
        session=_NAME,
        turn=_NAME,
        text={"type": "string"},
        model={"type": "array", "items": {"type": "array", "items": _ITEM}},
        permission={"enum": [*ANSWERS, "hold", "unknown", "error", "unknown-error"]},
        content={"type": "array", "items": {"enum": ["resource_link", "resource", "image", "audio", *LINKS]}},
        meta={"type": "object"},
        padding={"type": "integer", "minimum": 1, "maximum": 8_000_000},
        split=_FLAG,
        keyed=_FLAG,
    ),
    "wait": files.table(["for"], **{"for": {"enum": [*EVENTS, *DUTIES]}}, turn=_NAME),
    "cancel": files.table(session=_NAME, leave_permissions=_FLAG),
    "release": files.table(turn=_NAME),
    "answer": files.table(["with"], **{"with": {"enum": list(ANSWERS)}}, turn=_NAME),
    "send": {"type": "object"},
    "watch": {"type": "number", "minimum": 0, "maximum": 600},
    "close_stdin": files.table(),
    "restart": files.table(),
    "start": files.table(offer={"type": "array", "items": {"enum": ["fs", "fs-read", "terminal", "extras"]}}),
    "initialize": files.table(version={"type": "integer", "minimum": 0, "maximum": 65_535}, after=_NAME),
    "finish_background": files.table(),
    "take_offer": files.table(),
    "try_undeclared": files.table(),
    "command": {"enum": ["local", "compact"]},
    "elicit": {"enum": ["decline", "cancel", "error", "unknown"]},
    "authenticate": _NAME,
    "logout": files.table(),
    "garbage": _NAME,
    "ping": files.table(),
    "withdraw": files.table(turn=_NAME),
    "resend": files.table(turn=_NAME),
    "open": files.table(session=_NAME, folder=_FOLDER, mcp={"enum": [True, "http"]}),
    **{name: files.table(session=_NAME) for name in ("load", "resume", "close", "set_mode", "set_config")},
    "instruct": files.table(session=_NAME, mode={"enum": ["append", "override", "unknown"]}, unknown_block=_FLAG),
    "delete": files.table(session=_NAME, id=_NAME),
    "list": files.table(folder=_FOLDER, cursor=_NAME),
    "serve": {"enum": ["errors", "normally"]},
    "uses": _SERVICE,
}
_SHORT = {
    "wait": "for",
    "answer": "with",
    "prompt": "text",
    "instruct": "session",
    **dict.fromkeys(("release", "withdraw", "resend"), "turn"),
    **dict.fromkeys(("cancel", "open", "load", "resume", "close", "delete", "set_mode", "set_config"), "session"),
}
"""The key that a step's argument stands for when it is a plain word."""
KEYS: dict[str, Any] = {
    "without_model": {"type": "boolean"},
    "steps": {"type": "array", "minItems": 1, "items": files.table(**_STEPS, variant=_NAME)},
}


def normalize(data: Any) -> Any:
    """Write each shorthand out in full."""
    if not isinstance(data, dict) or not isinstance(data.get("steps"), list):
        return data
    return data | {"steps": [_step_in_full(step) for step in data["steps"]]}


def _step_in_full(step: Any) -> Any:
    if isinstance(step, str):
        step = {step: None}
    if not isinstance(step, dict):
        return step
    step = {
        name: {} if value is None else {_SHORT[name]: value} if name in _SHORT and isinstance(value, str) else value
        for name, value in step.items()
    }
    if isinstance(prompt := step.get("prompt"), dict) and isinstance(model := prompt.get("model"), list):
        rounds = model if any(isinstance(entry, list) for entry in model) else [model]
        rounds = [[_item_in_full(item) for item in items] if isinstance(items, list) else items for items in rounds]
        step["prompt"] = prompt | {"model": rounds}
    return step


def _item_in_full(item: Any) -> Any:
    usual = {"text": "", "thought": "", "run": "ok", "read": "absolute", "write": "absolute"}
    return {item: usual.get(item, True)} if isinstance(item, str) else item


def check(path: Path, data: Mapping[str, Any]) -> None:
    """Refuse what the schema cannot."""
    variants = data.get("variants", {})
    turns: set[str | None] = set()
    for index, step in enumerate(data["steps"]):
        if len(step.keys() - {"variant"}) != 1:
            raise files.problem(path, ["steps", index], "a step does one thing; begin each with its own dash")
        if "variant" in step and step["variant"] not in variants:
            message = f"there is no such variant{files.suggestion(step['variant'], variants)}"
            raise files.problem(path, ["steps", index, "variant"], message)
        name, argument = next(pair for pair in step.items() if pair[0] != "variant")
        if name == "prompt":
            turns |= {None, argument.get("turn")}
            for items in argument.get("model", ()):
                if problem := _problem_in(items):
                    raise files.problem(path, ["steps", index, "prompt", "model"], problem)
        elif name in ("wait", "release", "answer", "withdraw", "resend") and argument.get("for") not in ("exit", "mcp"):
            turn = argument.get("turn")
            if turn not in turns:
                message = f"no earlier prompt has `turn: {turn}`" if turn else "no prompt comes before this step"
                raise files.problem(path, ["steps", index, name], message)


def _problem_in(items: list[dict[str, Any]]) -> str | None:
    for index, item in enumerate(items):
        rest = items[index + 1 :]
        if len(item.keys() & _ITEMS) != 1:
            return f"each item is exactly one of {', '.join(_ITEMS)}"
        if item.keys() & {"http_error", "stream_error", "cut"} and rest:
            return "nothing can follow a failure in its round; for a retry, give a list of rounds"
        if "http_error" in item and any("hold" not in earlier for earlier in items[:index]):
            return "an HTTP error comes before any output; inside a stream, use stream_error"
        if "partial" in item and not (rest and "cut" in rest[-1] and all("hold" in later for later in rest[:-1])):
            return "a partial call must be followed by `cut`"
    return None


def prompts(body: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    return (step["prompt"] for step in body["steps"] if "prompt" in step)


def model_items(body: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    return (item for prompt in prompts(body) for items in prompt.get("model", ()) for item in items)
