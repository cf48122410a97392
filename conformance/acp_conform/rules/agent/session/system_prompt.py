"""The rule on a system prompt that the client gives to a new session."""

from collections.abc import Iterator

from ....history import Call, History
from ....history.capabilities import agent_supports
from ....history.sessions import asked
from ....history.transcript import text_of
from ....protocol import dig, tables
from ....protocol.sentinels import UNKNOWN_TAG
from ....trace import MARKER
from ...base import Finding, passed, rule, violated
from ..helpers.requests import judge_served


@rule(
    "session.system-prompt",
    "must",
    "error",
    source="v*/schema#systemprompt",
    fix="Add the client's text to the model's system instructions. Answer a mode or a type of block that you do not "
    "support with an error.",
    needs="an answer to a session/new with a system prompt, from an agent that advertises systemPrompt",
)
def system_prompt(history: History) -> Iterator[Finding]:
    """An agent that advertises `systemPrompt` takes one of text, and refuses a mode that it has not advertised and a
    block that it cannot know. Text that does not reach the model as system instructions is a warning."""
    made = asked(history, "session/new")
    # A refusal is blamed on the system prompt only in a run in which a later session is the first to open.
    # Otherwise the agent may be refusing every session, or every second one.
    opened = next((call.at for call in made if call.result is not None), None)
    controlled = opened if history.header.side == "agent" else None
    given: dict[str, tuple[Call, str]] = {}
    for call in made:
        prompt = dig(call.params, "systemPrompt")
        if prompt is None or not agent_supports(call.connection, "systemPrompt"):
            continue
        mode, kinds = dig(prompt, "mode"), [block.get("type") for block in tables(dig(prompt, "content"))]
        if mode == UNKNOWN_TAG or (mode == "override" and not agent_supports(call.connection, "override")):
            yield from _judge_refused(call, "in a mode that it has not advertised", "accepted-mode")
        elif UNKNOWN_TAG in kinds:
            yield from _judge_refused(call, "with a type of block that does not exist", "accepted-block")
        elif controlled and mode in ("append", "override") and kinds and all(kind == "text" for kind in kinds):
            if call.at <= controlled:
                yield from judge_served(call, "a session/new that has a system prompt of text")
            if call.result is not None and (markers := MARKER.findall(text_of(prompt["content"]))):
                given[str(dig(call.result, "sessionId"))] = call, markers[0]
    for turn in history.turns:
        call, marker = given.pop(turn.session.id, (turn.prompt, ""))
        requests = turn.exchanges if marker else []
        if requests and not any(marker in request.gist.system for request in requests):
            message = "The client's system prompt was not among the model's system instructions."
            yield violated(
                message,
                call.at,
                requests[0].at,
                minor=True,
                cause="not-given-to-model",
                basis="should",
                source="v*/schema#systempromptmode",
            )


def _judge_refused(call: Call, how: str, cause: str) -> Iterator[Finding]:
    if call.answer and call.refused:
        yield passed("", call.answer.at)
    elif call.answer:
        yield violated(f"The agent accepted a system prompt {how}.", call.at, call.answer.at, cause=cause)
