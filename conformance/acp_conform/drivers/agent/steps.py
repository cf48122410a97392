"""Carries out a scenario's steps."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ...history.capabilities import supports
from ...scenario import Scenario
from ...scenario.agent import model_items, prompts
from ...scenario.client import steps_of
from ..recorder import CaseStopped
from ..target import AgentTarget
from . import aside, choices, commands, duties, mcp, probes, sessions
from .case import Case
from .shell import NO_TOOL
from .waits import WAITS

_NO_MODEL = {
    "none": ("not_applicable", "It needs the scripted model, and --no-model was given."),
    "live": ("inconclusive", "It needs the scripted model; a real one (--live) cannot be made to do this."),
    "unreached": ("inconclusive", "It needs the scripted model, which the agent never called."),
}
_SERVERS = {True: "mcp", "http": "mcp-http"}


def check_needs(scenario: Scenario, target: AgentTarget) -> None:
    """Stop before starting the agent if the warm-up has shown that the scenario cannot be played."""
    facts, body = target.facts, scenario.body
    items, steps = list(model_items(body)), steps_of(body, scenario.variant)
    _check_features(steps, target)
    if facts["model"] in _NO_MODEL:
        if items and not body.get("without_model"):
            raise CaseStopped(*_NO_MODEL[facts["model"]])
        return
    answers = [prompt.get("permission", "allow") for prompt in prompts(body)]
    # Some agents have a shell tool only when their client has terminals.
    offers_terminal = any(name == "start" and "terminal" in step.get("offer", ()) for name, step in steps)
    lacks = {
        NO_TOOL: not facts["shell"] and not offers_terminal and any("run" in item for item in items),
        "The agent does not ask permission to run a command.": (
            facts.get("asks_permission") is False and any(answer != "allow" for answer in answers)
        ),
        "The profile says that the agent's processes cannot be seen.": (
            not facts["processes"] and any(item.get("run") in ("long", "background") for item in items)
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
            raise CaseStopped("not_applicable", reason)


def _check_features(steps: list[tuple[str, Any]], target: AgentTarget) -> None:
    """A client may use only what the agent advertises. Beside `delete`, a `list` is a check that can be left out."""
    used = [_SERVERS[step["mcp"]] if name == "open" and "mcp" in step else name for name, step in steps]
    if "logout" in used and not target.settings.allow_logout:
        raise CaseStopped("not_applicable", "It logs the agent out, so it runs only with --allow-logout.")
    if "instruct" in used and not supports(target.facts["greeting"], "systemPrompt"):
        raise CaseStopped("not_applicable", "The agent does not advertise systemPrompt.")
    if "try_undeclared" in used and not probes.undeclared(target.facts["greeting"]):
        raise CaseStopped("not_applicable", "The agent advertises both loading and listing sessions.")
    for feature in used:
        if feature in sessions.FEATURES and not (feature == "list" and "delete" in used):
            sessions.require(target.facts["greeting"], feature)


async def _wait(case: Case, step: Mapping[str, Any]) -> None:
    if duty := (duties.WAITS | {"accepted": probes.accepted, "subagent": aside.subagent}).get(step["for"]):
        await duty(case)
        return
    await WAITS[step["for"]](case, case.played(step.get("turn")))


async def _release(case: Case, step: Mapping[str, Any]) -> None:
    case.played(step.get("turn")).script.release()


async def _answer(case: Case, step: Mapping[str, Any]) -> None:
    case.answer(case.played(step.get("turn")), step["with"])


async def _serve(case: Case, how: str) -> None:
    case.services.failing = how == "errors"


async def _close_stdin(case: Case, _: object) -> None:
    case.link.close_stdin()


STEPS: dict[str, Callable[[Case, Any], Awaitable[object]]] = {
    "session": Case.session,
    "prompt": Case.prompt,
    "wait": _wait,
    "cancel": lambda case, step: case.cancel(step.get("session"), step.get("leave_permissions", False)),
    "release": _release,
    "answer": _answer,
    "send": probes.send,
    "watch": lambda case, seconds: case.recorder.watch(seconds),
    "close_stdin": _close_stdin,
    "restart": lambda case, _: case.start(),
    "start": lambda case, step: case.start(step.get("offer", ())),
    "initialize": probes.initialize,
    "take_offer": probes.take_offer,
    "try_undeclared": probes.try_undeclared,
    "command": commands.run,
    "finish_background": aside.finish_background,
    "elicit": mcp.elicit,
    "authenticate": probes.authenticate,
    "logout": probes.logout,
    "garbage": probes.garbage,
    "ping": probes.ping,
    "withdraw": probes.withdraw,
    "resend": probes.resend,
    "open": sessions.open_session,
    "instruct": probes.instruct,
    "load": lambda case, step: sessions.restore(case, step, replay=True),
    "resume": lambda case, step: sessions.restore(case, step, replay=False),
    "close": sessions.close,
    "delete": sessions.delete,
    "list": sessions.list_sessions,
    "set_mode": choices.set_mode,
    "set_config": choices.set_config,
    "serve": _serve,
    "uses": duties.uses,
}


async def perform(case: Case, scenario: Scenario) -> None:
    for name, argument in steps_of(scenario.body, scenario.variant):
        if case.agent.link is None and name not in ("start", "initialize"):
            await case.start()
        await STEPS[name](case, argument)
