"""Writes a case out as a scenario, in the shorthand that a person would use."""

import json
from typing import Any

from .space import Case, Made, Space

_SHORT = {"wait": "for", "answer": "with", "choose": "setting", "release": "turn", "cancel": "session"}


def render(space: Space, case: Case) -> dict[str, Any]:
    """The keys of its scenario, with a title."""
    made = space.walk(case, to_rest=True)
    names = {"": "a", "+": "b"} if any(each.session for each in made) else {}
    steps: list[Any] = [{"session": name} for name in names.values()]
    prompts: dict[str, dict[str, Any]] = {}
    scripts: dict[str, list[list[Any]]] = {}
    mock_turns: list[list[Any]] = []
    closing = (
        [] if made and made[-1].move.then == "over" else [Made(made[-1].session if made else "", "", space.epilogue)]
    )
    for number, (session, _, move) in enumerate([*made, *closing], 1):
        own = [_for_session(step, names.get(session)) for step in move.steps]
        if begun := [step["prompt"] for step in own if "prompt" in step and isinstance(step, dict)]:
            prompts[session] = begun[-1]
        if space.side == "client":
            scripts[session] = mock_turns
            mock_turns += [[]] * (own[:1] == ["prompt"] or move is space.epilogue)
        elif begun and "model" not in begun[-1]:
            scripts[session] = begun[-1]["model"] = [[]]
        for item in json.loads(json.dumps(move.script).replace("$part", f"$part{number}")):
            scripts[session].append([]) if item == "next" else scripts[session][-1].append(item)
        prompts.get(session, {}).update(move.prompt)
        steps += own
    mock = {"side": "client", "mock": {"format": 1, "turns": mock_turns}} if space.side == "client" else {}
    return {"title": _title(made), **mock, "steps": list(map(_short, steps))}


def _for_session(step: Any, name: str | None) -> Any:
    if not isinstance(step, dict):
        return {"$s": name, "$name": name or "main"}.get(step, step) if isinstance(step, str) else step
    return {key: filled for key, value in step.items() if (filled := _for_session(value, name)) is not None}


def _short(step: Any) -> Any:
    if not isinstance(step, dict) or not isinstance(given := step[name := next(iter(step))], dict):
        return step
    if len(given.get("model", ())) == 1 and isinstance(given["model"][0], list):
        given = given | {"model": given["model"][0]}
    return {name: given[_SHORT[name]] if [*given] == [_SHORT.get(name)] else given} if given else name


def _title(made: list[Made]) -> str:
    title = ""
    for session, state, move in made:
        title += "; then " * (state in ("none", "idle", "closed", "deleted") and not title.endswith("then "))
        if move.says:
            title += ", " * (not title.endswith("then ")) + move.says + " in another session" * bool(session)
    title = title.removeprefix("; then ").removesuffix("; then ") or "a reply"
    return title[0].upper() + title[1:]
