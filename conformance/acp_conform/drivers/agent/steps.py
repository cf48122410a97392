"""Carries out a scenario's steps."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ...scenario import Scenario
from ...scenario.agent import model_items, prompts
from ...scenario.client import steps_of
from ..recorder import Stop
from ..target import Target
from .case import Case
from .endings import process_exit
from .waits import WAITS

_NO_MODEL = {
    "none": ("not_applicable", "It needs the scripted model, and --no-model was given."),
    "live": ("inconclusive", "It needs the scripted model; a real one (--live) cannot be made to do this."),
    "unreached": ("inconclusive", "It needs the scripted model, which the agent never called."),
}


def check_needs(scenario: Scenario, target: Target) -> None:
    """Stop before starting the agent if the warm-up has shown that the scenario cannot be played."""
    facts, body = target.facts, scenario.body
    items = list(model_items(body))
    if facts["model"] in _NO_MODEL:
        if items and not body.get("without_model"):
            raise Stop(*_NO_MODEL[facts["model"]])
        return
    answers = [prompt.get("permission", "allow") for prompt in prompts(body)]
    lacks = {
        "The agent offers the model no shell tool; if it does, name it as `shell_tool` in a profile.": (
            not facts["shell"] and any("run" in item for item in items)
        ),
        "The agent does not ask permission to run a command.": (
            facts.get("asks_permission") is False and any(answer != "allow" for answer in answers)
        ),
        "The profile says that the agent's processes cannot be seen.": (
            not facts["processes"] and any(item.get("run") == "long" for item in items)
        ),
        "In the agent's model API, a reply without usage is invalid.": (
            not facts["usage_optional"] and any("no_usage" in item for item in items)
        ),
        "The agent does not stream from its model.": (
            not facts["streams"] and any("stream_error" in item for item in items)
        ),
    }
    for reason, lacking in lacks.items():
        if lacking:
            raise Stop("not_applicable", reason)


async def _wait(case: Case, step: Mapping[str, Any]) -> None:
    if step["for"] == "exit":
        await process_exit(case)
        return
    await WAITS[step["for"]](case, case.played(step.get("turn")))


async def _release(case: Case, step: Mapping[str, Any]) -> None:
    case.played(step.get("turn")).script.release()


async def _answer(case: Case, step: Mapping[str, Any]) -> None:
    case.answer(case.played(step.get("turn")), step["with"])


async def _send(case: Case, message: Mapping[str, Any]) -> None:
    """Send a message as it is written, and wait for the response if it is a request."""
    case.link.send({"jsonrpc": "2.0", **await _expand(case, message)})
    if "id" in message and isinstance(message.get("method"), str) and not case.link.closed:
        case.recorder.check_limit()
        await case.link.answered(case.link.connection.calls[-1], case.settings.timeout)


async def _expand(case: Case, value: Any) -> Any:
    """`{session}` or `{session:NAME}` stands for a session's id; `{workspace}` and `{home}` for those folders."""
    if isinstance(value, dict):
        return {key: await _expand(case, item) for key, item in value.items()}
    if isinstance(value, list):
        return [await _expand(case, item) for item in value]
    if isinstance(value, str):
        match = re.fullmatch(r"\{session(?::(.+))?\}", value)
        return await case.session(match[1]) if match else case.agent.place.expand(value)
    return value


async def _close_stdin(case: Case, _: object) -> None:
    case.link.close_stdin()


STEPS: dict[str, Callable[[Case, Any], Awaitable[object]]] = {
    "session": Case.session,
    "prompt": Case.prompt,
    "wait": _wait,
    "cancel": lambda case, step: case.cancel(step.get("session")),
    "release": _release,
    "answer": _answer,
    "send": _send,
    "watch": lambda case, seconds: case.recorder.watch(seconds),
    "close_stdin": _close_stdin,
    "restart": lambda case, _: case.start(),
}


async def perform(case: Case, scenario: Scenario) -> None:
    if case.agent.link is None:
        await case.start()
    for name, argument in steps_of(scenario.body, scenario.variant):
        await STEPS[name](case, argument)
