"""What the warm-up or the profile shows that a subject can do. The sweep finds out the rest."""

from typing import cast, get_args

from ..drivers.target import AgentTarget, AnyTarget, ClientTarget
from ..errors import ConformError
from ..history.capabilities import supports
from ..scenario.base import SessionMethod


def abilities_of(target: AnyTarget) -> set[str]:
    is_agent = target.profile.side == "agent"
    shown = _of_agent(cast(AgentTarget, target)) if is_agent else _of_client(cast(ClientTarget, target))
    return {name for name, able in shown.items() if able}


def _of_agent(target: AgentTarget) -> dict[str, object]:
    facts = target.facts
    if facts.model != "scripted":
        why = {"none": "--no-model was given", "live": "--live was given", "unreached": "the agent never called it"}
        raise ConformError(f"explore steers a turn through the scripted model, and {why[facts.model]}")
    return {
        "streams": facts.streams,
        "tools": facts.tool_latency is not None,
        "asks": facts.asks_permission,
        "processes": facts.processes,
        "usage_optional": facts.usage_optional,
        **{method: supports(facts.initialize_result, method) for method in get_args(SessionMethod)},
    }


def _of_client(target: ClientTarget) -> dict[str, object]:
    facts, profile = target.facts, target.profile.completed()
    if not facts.can_prompt:
        raise ConformError("there is nothing to explore: in the control, the profile's prompt never reached the agent")
    again = facts.can_prompt_again and not profile.takes_one_prompt
    return {"cancel": facts.can_stop, "again": again, "replace": profile.replace, "force_stop": profile.force_stop}
