"""The rule on the ids in a v2 replay."""

from collections.abc import Iterator

from ..history import History
from ..history.reports import reports, sessions_of
from ..history.sessions import finished_before
from ..protocol import dig
from .base import Finding, inapplicable, passed, rule, violated


@rule(
    "session.replay-ids",
    "agent",
    "must",
    "error",
    source="v2/prompt-lifecycle#2-prompt-accepted",
    fix="Store each user message with the messageId that answered its prompt, and replay it under that id.",
)
def replay_ids(history: History) -> Iterator[Finding]:
    """In v2 a prompt that is replayed has the `messageId` that it was accepted under."""
    for session in sessions_of(history):
        if session.connection.version < 2 or not session.replays:
            continue
        ids = {note.at: note["id"] for note in reports(session, "user")}
        for call, updates in session.replays.items():
            replayed = [update for update in updates if update.kind == "user"]
            for turn in finished_before(history, session.id, call.at) if call.result is not None else ():
                answer, id = turn.prompt.answer, dig(turn.prompt.result, "messageId")
                if answer is None or not isinstance(id, str) or not turn.prompt_text:
                    continue
                # A summary may quote a prompt that is not kept, so only the very same text counts as that prompt.
                copies = [update.at for update in replayed if update.text == turn.prompt_text]
                if kept := [update.at for update in replayed if ids.get(update.at) == id]:
                    yield passed("", answer.at, kept[0])
                elif copies and turn.marker:
                    yield violated("The agent replayed a prompt under another messageId.", answer.at, copies[0])
    yield inapplicable(
        "This rule is for v2." if history.protocol < 2 else "The agent replayed no prompt as it was sent."
    )
