"""Rules on a new session: its system prompt, and how it behaves while unused, as in an editor's idle agent panel."""

from ....history import Call, History
from ....history.capabilities import agent_supports
from ....history.sessions import activity_at, asked, creation_of, was_deleted
from ....history.transcript import text_of
from ....protocol import dig, tables
from ....protocol.sentinels import UNKNOWN_TAG
from ....trace import MARKER
from ...base import Findings, discouraged, inapplicable, passed, rule, violated
from ..helpers.requests import judge_refused, judge_served


@rule(
    "session.system-prompt",
    "must",
    source="v*/schema#systemprompt",
    fix="Add the client's text to the model's system instructions. Answer a mode or a type of block that you do not "
    "support with an error.",
    needs="an answer to a session/new with a system prompt, from an agent that advertises systemPrompt",
)
def system_prompt(history: History) -> Findings:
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
            yield from judge_refused(call, "a system prompt in a mode that it has not advertised", "accepted-mode")
        elif UNKNOWN_TAG in kinds:
            yield from judge_refused(call, "a system prompt with a type of block that does not exist", "accepted-block")
        elif controlled and mode in ("append", "override") and kinds and all(kind == "text" for kind in kinds):
            if call.at <= controlled:
                yield from judge_served(call, "a session/new that has a system prompt of text")
            if call.result is not None and (markers := MARKER.findall(text_of(prompt["content"]))):
                given[str(dig(call.result, "sessionId"))] = call, markers[0]
    for turn in history.turns:
        call, marker = given.pop(turn.session.id, (turn.prompt, ""))
        requests = turn.exchanges if marker else []
        if requests and not any(marker in (request.quoted.system or ()) for request in requests):
            message = "The client's system prompt was not among the model's system instructions."
            source = "v*/schema#systempromptmode"
            yield discouraged(message, call.at, requests[0].at, cause="not-given-to-model", source=source)


@rule(
    "session.load-unused",
    "practice",
    source="v1/session-setup#loading-a-session",
    fix="Store a session when it is opened, not at its first prompt.",
    needs="a session that is opened, gets no prompt, and is then loaded",
)
def load_unused(history: History) -> Findings:
    """In v1 a session that has had no prompt can be loaded. Nothing obliges an agent to store it, but clients load it
    when they restart the agent, and some open a session in one process and prompt it in the next."""
    prompts = asked(history, "session/prompt")
    for call in asked(history, "session/load"):
        used = any(prompt.session_id == call.session_id and prompt.at < call.at for prompt in prompts)
        is_open = activity_at(call.connection, call.session_id, call.at)
        if used or is_open or not creation_of(history, call.session_id) or was_deleted(history, call):
            continue
        if call.connection.version == 1 and agent_supports(call.connection, "load"):
            yield from judge_served(call, "session/load for a session that it had opened and that has had no prompt")
    if history.protocol >= 2:
        yield inapplicable("In v2 an agent need not keep a session.")


@rule(
    "session.unprompted",
    "practice",
    source="v1/prompt-turn#3-agent-reports-output",
    fix="Write a banner to stderr, or keep it for the first turn.",
    needs="a session that gets no prompt while another plays a turn",
)
def unprompted(history: History) -> Findings:
    """In v1 a new session gets no message or thought before its first prompt. This is disputed: v1 describes them only
    within a turn but does not forbid them elsewhere, and some clients drop them or show an error.

    A run's own prompt would race with them, so there it is judged only in a session that stays idle through another's
    turn."""
    for id, made in history.created.items():
        connection = made.connection
        session = connection.sessions[id]
        if not made.answer or connection.version >= 2 or session.replays:
            continue
        others = (turn for turn in history.marked_turns if turn.connection is connection and turn.end)
        idle = not session.calls and any(turn.prompt.at > made.answer.at for turn in others)
        texts = [update.at for update in session.stray if update.kind in ("message", "thought") and update.text]
        if texts and (idle or history.header.side is None):
            message = "The agent sent text before the session's first prompt, which some v1 clients take for an error."
            yield violated(message, made.answer.at, texts[0], cause="before-prompt")
        elif idle:
            yield passed("", made.answer.at)
    if history.protocol >= 2:
        yield inapplicable("In v2 an agent may speak at any time.")
