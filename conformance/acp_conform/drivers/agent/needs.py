"""Decides from the warm-up's facts whether a scenario can be played, before an agent is started for it."""

from typing import Any

from ...history.capabilities import supports
from ...scenario import Scenario
from ...scenario.agent_steps import Advertised, AgentStep, Prompt
from ...scenario.base import Need
from ..recorder import CaseStopped
from ..target import AgentTarget
from .case import Inconclusive, NotApplicable
from .inventory import why_unsafe
from .tool_calls.shell import NO_TOOL

_FEATURES: dict[Need, str] = {
    "load": "loading a session",
    "resume": "session/resume",
    "close": "session/close",
    "list": "session/list",
    "delete": "session/delete",
    "fork": "session/fork",
    "logout": "logout",
    "mcp": "MCP servers on stdio",
    "mcp-http": "MCP servers over HTTP",
    "systemPrompt": "systemPrompt",
    "additionalDirectories": "additionalDirectories",
}


PLAIN_TURN = "agent/turn/plain"


def undeclared(initialize_result: Any) -> list[str]:
    return [feature for feature in ("list", "load") if not supports(initialize_result, feature)]


def unmet_need(scenario: Scenario, target: AgentTarget) -> CaseStopped | None:
    facts, steps = target.facts, scenario.steps_of(AgentStep)
    waived = {need for step in steps for need in step.waives}
    needs = [need for step in steps if not step.optional for need in step.needs if need not in waived]
    if "allow_logout" in needs and not target.settings.allow_logout:
        return NotApplicable("It logs the agent out, so it runs only with --allow-logout.")
    if "read_only_mode" in needs and not target.profile.read_only_mode:
        return NotApplicable("The profile names no `read_only_mode`.")
    if "undeclared_method" in needs and not undeclared(facts.initialize_result):
        return NotApplicable("The agent advertises both loading and listing sessions.")
    for need in needs:
        if need in _FEATURES and not supports(facts.initialize_result, need):
            return NotApplicable(f"The agent does not advertise {_FEATURES[need]}.")
    if facts.model != "scripted":
        without_model = {
            "none": NotApplicable("It needs the scripted model, and --no-model was given."),
            "live": Inconclusive(
                "It needs the scripted model; a real one cannot be made to do this.", "Run it without --live."
            ),
        }
        return without_model[facts.model] if "model" in needs and not scenario.without_model else None
    has_turn = "model" in needs or scenario.steps_of(Prompt)
    if False in (facts.finishes, facts.speaks) and has_turn and scenario.is_built_in and scenario.id != PLAIN_TURN:
        trouble = "never ended its turn" if facts.finishes is False else "never showed the model's reply"
        advice = f"Mend what {PLAIN_TURN} finds first."
        return Inconclusive(
            f"It needs a turn that works, and in the warm-up the agent {trouble}.", advice, cause="no-working-turn"
        )
    abilities: dict[Need, tuple[object, str]] = {
        "tools": (facts.offered, "The agent offers the model no tools."),
        "modes": (facts.modes, "The agent lists no other modes."),
        "shell": (facts.shell, NO_TOOL),
        "asks_permission": (facts.asks_permission is not False, "The agent does not ask permission to run a command."),
        "processes": (facts.processes, "The profile says that the agent's processes cannot be seen."),
        "usage_optional": (facts.usage_optional, "In the agent's model API, a reply without usage is invalid."),
        "streams": (facts.streams, "The agent does not stream from its model."),
    }
    lacking = [why for need, (has, why) in abilities.items() if need in needs and not has]
    lacking += filter(None, [why_unsafe(target)] if scenario.steps_of(Advertised) else [])
    return NotApplicable(lacking[0]) if lacking else None
