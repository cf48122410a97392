"""Rules on loading and resuming a session."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from .... import jsonrpc
from ....history import At, Call, Exchange, History, Session, Turn, Update
from ....history.capabilities import agent_supports
from ....history.model import FINAL_STATUSES
from ....history.sessions import creation_of, finished_before, was_deleted
from ....history.updates import kept_during, kept_updates, sessions_of, v2_sessions
from ....protocol import dig
from ....trace import MARKER
from ...base import Basis, Finding, inapplicable, passed, rule, violated
from ...evidence import missed
from ..helpers.requests import judge_served
from ..helpers.turns import only_v2

_NOT_KEPT = "The agent did not keep the session, which v2 allows."
_LONG = 10
"""A conversation of so many turns may run into a limit on what is replayed."""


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
        turns = self.session.turns
        index = bisect_right(turns, self.answered, key=lambda turn: turn.prompt.at)
        return turns[index] if index < len(turns) else None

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


def _judge_refusal(history: History, restore: _Restore) -> Iterator[Finding]:
    call = restore.call
    code = call.answer and call.answer.code
    if call.connection.version >= 2 and code == jsonrpc.METHOD_NOT_FOUND:
        message = "The agent does not implement session/resume, which every v2 agent that has sessions must."
        yield violated(message, call.at, restore.answered, cause="not-implemented")
    elif call.connection.version >= 2:
        yield inapplicable(_NOT_KEPT)
    elif was_deleted(history, call):
        yield inapplicable("The session had been deleted.")
    elif restore.earlier and _follows_close(call):
        what = f"{call.method} for a session that it had closed"
        for finding in judge_served(call, what, "after-close:", basis="practice"):
            yield replace(finding, minor=finding.outcome == "violated")
    elif restore.earlier:
        # Nothing says that a session must be stored, or that a resume must succeed.
        lost = code == jsonrpc.RESOURCE_NOT_FOUND
        basis: Basis = "practice" if lost or not restore.replays else "must"
        what = f"{call.method} for a session that has had a turn"
        yield from judge_served(call, what, "not-stored:" if lost else "", basis=basis)


def _follows_close(call: Call) -> bool:
    closes = call.connection.named("session/close")
    return any(close.session_id == call.session_id and close.succeeded and close.at < call.at for close in closes)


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
    source=("v1/session-setup#loading-a-session", "v2/session-setup#resuming-sessions"),
    fix="Send every stored prompt and reply as session/update, in order, and only then answer the request.",
    needs="a session that has finished a turn and is then loaded; if the turn failed, mend that first",
    harm="misleading",
)
def replay(history: History) -> Iterator[Finding]:
    """Loading a session succeeds, and replays each finished turn's prompt and reply, in order, before the response.
    In v2 that covers what the agent has kept, and one `replay_complete` ends it."""
    for restore in _restores(history):
        call, v2 = restore.call, restore.call.connection.version >= 2
        if not restore.replays:
            continue
        if call.refused:
            yield from _judge_refusal(history, restore)
            continue
        wanted, shown = _conversation(restore.earlier), _markers(restore.session.replays[call])
        if v2 and dig(call.params, "replayFrom", "type") != "start":
            wanted = []  # Only a replay from the start has to hold everything.
        unshown = set(wanted) - set(shown)
        late = [update for update in restore.late if unshown.intersection(_markers([update]))] if unshown else []
        if v2:
            kept = shown + _markers(late) + restore.remembered
            wanted = [marker for marker in wanted if marker in kept]
        ends = kept_during(restore.session, "replay_complete", call)
        prompts = {turn.marker for turn in restore.earlier}
        arrived = shown + _markers(late)
        if late:
            message = "The agent replayed the conversation after its response."
            yield violated(message, restore.answered, late[0].at, cause="late")
        missing = [marker for marker in wanted if marker not in arrived]
        if len(restore.earlier) >= _LONG and 0 < len(missing) < len(wanted) and missing == wanted[: len(missing)]:
            message = "The replay of a long conversation lacks its beginning."
            yield violated(message, call.at, restore.answered, cause="lacks-beginning")
        else:
            for marker in missing:
                what = "prompt" if marker in prompts else "reply"
                message = f"The replay lacks the {what} of an earlier turn."
                yield violated(message, call.at, restore.answered, cause=f"lacks-{what}")
        if [marker for marker in dict.fromkeys(shown) if marker in wanted] != [m for m in wanted if m in shown]:
            yield violated("The replay is out of order.", call.at, restore.answered, cause="out-of-order")
        if v2 and len(ends) != 1 and not late:
            message = f"The replay has {'more than one' if ends else 'no'} replay_complete before the response."
            cause = "replay_complete-twice" if ends else "no-replay_complete"
            yield violated(message, call.at, restore.answered, cause=cause, source="v2/session-setup#replay-complete")
        if wanted:
            yield passed("", restore.answered)
        elif restore.earlier:
            yield inapplicable(_NOT_KEPT)


@rule(
    "session.replay-settled",
    "practice",
    "error",
    source="v1/session-setup#loading-a-session",
    fix="Store a final status for each call of a turn that ends early, or replay a call with no result as failed.",
    needs="a session that is loaded in a new process; if the load failed, mend session.replay first",
)
def replay_settled(history: History) -> Iterator[Finding]:
    """A replay in a new process leaves no tool call running."""
    for restore in _restores(history):
        session, turn = restore.session, restore.next_turn
        made = creation_of(history, session.id)
        forks = session.connection.named("session/fork")
        made_here = (made and made.connection is session.connection) or any(
            dig(fork.result, "sessionId") == session.id for fork in forks
        )
        if not restore.replays or made_here or (session.turns and session.turns[0].prompt.at < restore.answered):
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
                yield violated(message, restore.call.at, at, cause="left-running")


@rule(
    "session.resume",
    "must",
    "error",
    source=("v1/session-setup#resuming-a-session", "v2/session-setup#resuming-sessions"),
    fix="Restore the session for session/resume, but replay nothing unless v2's replayFrom asks for it.",
    needs="a session that has finished a turn and is then resumed; if the turn failed, mend that first",
)
def resume(history: History) -> Iterator[Finding]:
    """Resuming a session succeeds, and replays nothing."""
    for restore in _restores(history):
        call, updates = restore.call, restore.session.replays[restore.call]
        if restore.replays:
            continue
        old = set(_conversation(restore.earlier))
        replayed = [update.at for update in updates if old & set(_markers([update]))]
        replayed += [end.at for end in kept_during(restore.session, "replay_complete", call)]
        if call.refused:
            yield from _judge_refusal(history, restore)
        elif replayed:
            yield violated(
                "The agent sent a replay for a session/resume that asked for none.",
                call.at,
                replayed[0],
                cause="replayed",
            )
        elif old:
            yield passed("", restore.answered)


@rule(
    "session.context",
    "practice",
    "error",
    source="v1/session-setup#loading-a-session",
    fix="Give the model the stored conversation too, not only the client.",
    needs="a session that has finished a turn and is then restored and prompted again; if a turn failed, mend that "
    "first",
    harm="misleading",
)
def context(history: History) -> Iterator[Finding]:
    """After a session is loaded or resumed, the model gets its earlier turns. An agent that never sends its model an
    earlier turn is exempt. It is a warning if the restored session no longer calls its provider."""
    for restore in _restores(history):
        if restore.call.refused:
            yield inapplicable("The session was not restored.")
        else:
            yield from _judge_provider(restore)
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
            yield violated(
                "After the session was restored, the model got none of its turns.",
                restore.answered,
                at,
                cause="forgotten",
            )


def _judge_provider(restore: _Restore) -> Iterator[Finding]:
    """`turn.completes` fails such a turn. This says that the restoring is what broke it."""
    turn = restore.next_turn
    if not turn or not turn.marker or turn.exchanges or turn.cancel or turn.prompt_text.startswith("/"):
        return
    if not any(earlier.exchanges for earlier in restore.earlier):
        return
    message = "After the session was restored, its next turn never reached the provider that the earlier ones used."
    if miss := turn.timeout("turn_end"):
        yield missed(miss, message, restore.answered, cause="provider-lost", minor=True)
    elif turn.end:
        yield violated(message, restore.answered, turn.end.at, cause="provider-lost", minor=True)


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
    otherwise="The agent replayed no prompt as it was sent.",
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
                    yield violated(
                        "The agent replayed a prompt under another messageId.", answer.at, copies[0], cause="other-id"
                    )
    yield from only_v2(history)
