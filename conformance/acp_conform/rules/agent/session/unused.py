"""Rules on a session that has had no prompt yet, as in an editor whose agent panel has only been opened."""

from collections.abc import Iterator

from ....history import History
from ....history.capabilities import agent_supports
from ....history.sessions import activity_at, asked, creation_of, was_deleted
from ...base import Finding, inapplicable, passed, rule, violated
from ..helpers.requests import judge_served


@rule(
    "session.load-unused",
    "practice",
    "warning",
    source="v1/session-setup#loading-a-session",
    fix="Store a session when it is opened, not at its first prompt.",
    needs="a session that is opened, gets no prompt, and is then loaded",
)
def load_unused(history: History) -> Iterator[Finding]:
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
    "warning",
    source="v1/prompt-turn#3-agent-reports-output",
    fix="Write a banner to stderr, or keep it for the first turn.",
    needs="a session that gets no prompt while another plays a turn",
)
def unprompted(history: History) -> Iterator[Finding]:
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
