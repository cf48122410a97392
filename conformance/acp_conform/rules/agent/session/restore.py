"""Rules on loading and resuming a session."""

from collections.abc import Iterator
from typing import NamedTuple

from ....history import At, Call, Exchange, History, Session, Turn, Update
from ....history.capabilities import agent_supports
from ....history.model import FINAL_STATUSES
from ....history.sessions import finished_before
from ....history.updates import kept_updates, sessions_of, v2_sessions
from ....protocol import dig
from ....trace import MARKER
from ...base import Finding, inapplicable, passed, rule, violated
from ..helpers.requests import judge_served
from ..helpers.turns import only_v2

_NOT_KEPT = "The agent did not keep the session, which v2 allows."


class _Restore(NamedTuple):
    session: Session
    call: Call
    answered: At
    earlier: list[Turn]
    """The turns that had ended normally before it."""

    @property
    def replays(self) -> bool:
        return self.call.method == "session/load" or dig(self.call.params, "replayFrom") is not None

    @property
    def late(self) -> list[Update]:
        return [update for update in self.session.stray if update.at > self.answered]

    @property
    def next_turn(self) -> Turn | None:
        return next((turn for turn in self.session.turns if turn.prompt.at > self.answered), None)

    @property
    def next_request(self) -> Exchange | None:
        turn = self.next_turn
        return turn.exchanges[0] if turn and turn.exchanges else None

    @property
    def remembered(self) -> list[str]:
        """The markers of the conversation in the first model request after it."""
        request = self.next_request
        return request.quoted.user + request.quoted.assistant if request else []


def _restores(history: History) -> Iterator[_Restore]:
    for session in sessions_of(history):
        for call in session.replays:
            if call.answer and agent_supports(call.connection, call.method.removeprefix("session/")):
                yield _Restore(session, call, call.answer.at, list(finished_before(history, session.id, call.at)))


def _judge_refusal(restore: _Restore) -> Iterator[Finding]:
    if restore.call.connection.version >= 2:
        yield inapplicable(_NOT_KEPT)
    elif restore.earlier:
        yield from judge_served(restore.call, f"{restore.call.method} for a session that has had a turn")


def _markers(updates: list[Update]) -> list[str]:
    return MARKER.findall("".join(update.text for update in updates if update.kind in ("user", "message")))


def _conversation(turns: list[Turn]) -> list[str]:
    """The markers of each prompt, and of each reply that the client was shown."""
    return [
        marker
        for turn in turns
        for marker in [str(turn.marker), *(m for e in turn.exchanges for m in e.texts[:4] if m in turn.text)]
    ]


@rule(
    "session.replay",
    "must",
    "error",
    source="v1/session-setup#loading-a-session",
    fix="Send every stored prompt and reply as session/update, in order, and only then answer the request.",
)
def replay(history: History) -> Iterator[Finding]:
    """Loading a session succeeds, and replays each finished turn's prompt and reply, in order, before the response.
    In v2 that covers what the agent has kept, and one `replay_complete` ends it."""
    for restore in _restores(history):
        call, v2 = restore.call, restore.call.connection.version >= 2
        if not restore.replays:
            continue
        if call.refused:
            yield from _judge_refusal(restore)
            continue
        wanted, shown = _conversation(restore.earlier), _markers(restore.session.replays[call])
        late = [update for update in restore.late if set(_markers([update])) & set(wanted) - set(shown)]
        if v2:
            kept = shown + _markers(late) + restore.remembered
            wanted = [marker for marker in wanted if marker in kept]
        ends = [update for update in kept_updates(restore.session, "replay_complete") if call.open_at(update.at)]
        if late:
            yield violated("The agent replayed the conversation after its response.", restore.answered, late[0].at)
        elif missing := [marker for marker in wanted if marker not in shown]:
            what = "prompt" if any(turn.marker == missing[0] for turn in restore.earlier) else "reply"
            yield violated(f"The replay lacks the {what} of an earlier turn.", call.at, restore.answered)
        elif [marker for marker in dict.fromkeys(shown) if marker in wanted] != wanted:
            yield violated("The replay is out of order.", call.at, restore.answered)
        elif v2 and len(ends) != 1:
            message = f"The replay has {'more than one' if ends else 'no'} replay_complete before the response."
            yield violated(message, call.at, restore.answered)
        elif wanted:
            yield passed("", restore.answered)
        elif restore.earlier:
            yield inapplicable(_NOT_KEPT)


@rule(
    "session.replay-settled",
    "practice",
    "error",
    source="v1/session-setup#loading-a-session",
    fix="Store a final status for each call of a turn that ends early, or replay a call with no result as failed.",
)
def replay_settled(history: History) -> Iterator[Finding]:
    """A replay in a new process leaves no tool call running."""
    for restore in _restores(history):
        session, turn = restore.session, restore.next_turn
        made = (call for call in session.connection.calls if call not in session.replays)
        made_here = any(dig(call.result, "sessionId") == session.id for call in made)
        if not restore.replays or made_here or any(other.prompt.at < restore.answered for other in session.turns):
            continue
        tools = {update.tool: None for update in session.replays[restore.call] + restore.late if update.tool}
        if not tools:
            yield inapplicable("The agent replayed no tool call.")
        if history.header.side != "agent":
            continue
        for tool in tools:
            at, status = tool.status_at(turn.prompt.at if turn else None)
            if status in FINAL_STATUSES:
                yield passed("", at)
            elif not status.startswith("_") and not tool.is_among(session.background):
                message = f"The replay left a tool call {status[:40]}, though its process is gone."
                yield violated(message, restore.call.at, at)


@rule(
    "session.resume",
    "must",
    "error",
    source="v1/session-setup#resuming-sessions",
    fix="Restore the session for session/resume, but replay nothing unless v2's replayFrom asks for it.",
)
def resume(history: History) -> Iterator[Finding]:
    """Resuming a session succeeds, and replays nothing."""
    for restore in _restores(history):
        call, updates = restore.call, restore.session.replays[restore.call]
        if restore.replays:
            continue
        old = set(_conversation(restore.earlier))
        replayed = [update.at for update in updates if old & set(_markers([update]))]
        replayed += [end.at for end in kept_updates(restore.session, "replay_complete") if call.open_at(end.at)]
        if call.refused:
            yield from _judge_refusal(restore)
        elif replayed:
            yield violated("The agent sent a replay for a session/resume that asked for none.", call.at, replayed[0])
        elif old:
            yield passed("", restore.answered)


@rule(
    "session.context",
    "practice",
    "error",
    source="v1/session-setup#loading-a-session",
    fix="Give the model the stored conversation too, not only the client.",
)
def context(history: History) -> Iterator[Finding]:
    """After a session is loaded or resumed, the model gets its earlier turns. An agent that never sends its model an
    earlier turn is exempt."""
    for restore in _restores(history):
        if restore.call.refused:
            yield inapplicable("The session was not restored.")
        if not restore.earlier or not (request := restore.next_request):
            continue
        at = request.at
        if set(restore.remembered) & set(_conversation(restore.earlier)):
            yield passed("", at)
        elif not _sends_earlier_turns(history, restore):
            yield inapplicable("The agent was not seen to send its model earlier turns at all.")
        elif restore.call.connection.version >= 2 and not _markers(restore.session.replays[restore.call]):
            yield inapplicable(_NOT_KEPT)
        else:
            yield violated("After the session was restored, the model got none of its turns.", restore.answered, at)


def _sends_earlier_turns(history: History, restore: _Restore) -> bool:
    first = restore.earlier[0]
    turns = (turn for turn in history.turns if turn.session.id == restore.session.id and turn is not first)
    later = (exchange for turn in turns if turn.prompt.at < restore.answered for exchange in turn.exchanges)
    return any(first.marker in exchange.quoted.user for exchange in later)


@rule(
    "session.replay-ids",
    "must",
    "error",
    source="v2/prompt-lifecycle#2-prompt-accepted",
    fix="Store each user message with the messageId that answered its prompt, and replay it under that id.",
)
def replay_ids(history: History) -> Iterator[Finding]:
    """In v2 a prompt that is replayed has the `messageId` that it was accepted under."""
    for session in v2_sessions(history):
        ids = {update.at: update.id for update in kept_updates(session, "user")}
        for call, updates in session.replays.items():
            if call.result is None:
                continue
            replayed = [update for update in updates if update.kind == "user"]
            for turn in finished_before(history, session.id, call.at):
                answer, id = turn.prompt.answer, dig(turn.prompt.result, "messageId")
                if answer is None or not isinstance(id, str) or not turn.prompt_text:
                    continue
                # A summary may quote a prompt that is not kept, so only the very same text counts as that prompt.
                copies = [update.at for update in replayed if update.text == turn.prompt_text]
                if kept := [update.at for update in replayed if ids.get(update.at) == id]:
                    yield passed("", answer.at, kept[0])
                elif copies and turn.marker:
                    yield violated("The agent replayed a prompt under another messageId.", answer.at, copies[0])
    yield from only_v2(history)
    yield inapplicable("The agent replayed no prompt as it was sent.")
