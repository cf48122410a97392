"""Rules on resuming a session, and on what the model gets once one is restored."""

from ....history import History
from ....history.conversation import Restore, may_have_compacted, restores
from ....history.differences import key_words
from ....history.memory import recalls
from ...base import Findings, essential_rule, inapplicable, passed, rule, violated
from ...evidence import missed
from ..helpers.content import judge_change
from ..helpers.requests import NOT_KEPT, judge_not_restored


@rule(
    "session.resume",
    "must",
    source=("v1/session-setup#resuming-a-session", "v2/session-setup#resuming-sessions"),
    fix="Restore the session for session/resume, but replay nothing unless v2's replayFrom asks for it.",
    needs="a session that has finished a turn and is then resumed",
)
def resume(history: History) -> Findings:
    """Resuming a session succeeds, and replays nothing."""
    for restore in (restore for restore in restores(history) if not restore.replays):
        replayed = [update.at for update in restore.in_time if restore.markers & key_words(update.text)]
        replayed += [end.at for end in restore.ends]
        if restore.call.refused:
            yield from judge_not_restored(history, restore)
        elif replayed:
            message = "The agent sent a replay for a session/resume that asked for none."
            yield violated(message, restore.call.at, replayed[0], cause="replayed")
        elif restore.earlier:
            yield passed("", restore.answered)


@essential_rule(
    "session.context",
    source="v1/session-setup#loading-a-session",
    fix="Give the model the stored conversation too, not only the client.",
    needs="a session that has finished a turn and is then restored and prompted again",
    harm="misleading",
)
def context(history: History) -> Findings:
    """After a session is loaded or resumed, the model gets the conversation that it had before, tool calls and their
    results included. It fails if the model gets none of it, and warns if a part is lost or changed, or if the restored
    session no longer calls its provider. The agent may compact, and one that never sends earlier turns is exempt."""
    for restore in restores(history):
        if restore.call.refused:
            yield inapplicable("The session was not restored.")
        else:
            yield from _judge_provider(restore)
        if not restore.earlier or not (request := restore.next_request):
            continue
        if restore.markers.intersection(restore.remembered):
            yield from _judge_parts(history, restore)
            yield passed("", request.at)
        elif not _sends_earlier_turns(restore):
            yield inapplicable("The agent was not seen to send its model earlier turns at all.")
        elif restore.call.connection.version >= 2 and not key_words([update.text for update in restore.in_time]):
            yield inapplicable(NOT_KEPT)
        else:
            message = "After the session was restored, the model got none of its turns."
            yield violated(message, restore.answered, request.at, cause="forgotten")


def _judge_parts(history: History, restore: Restore) -> Findings:
    """In v2 a turn that the replay lacks was not kept."""
    replayed = key_words([update.text for update in restore.in_time])
    may_drop = restore.call.connection.version >= 2 and restore.replays
    for recall in (recall for recall in history.derived(recalls) if recall.exchange is restore.next_request):
        if not recall.in_order:
            message = "After the session was restored, the model got the conversation out of order."
            yield violated(message, restore.answered, recall.exchange.at, cause="order", minor=True)
        for change in recall.changes:
            dropped = may_drop and change.turn.marker not in replayed
            if not dropped and not may_have_compacted(history, change.turn, recall.turn, recall.exchange):
                yield judge_change(recall, change, "After the session was restored, the model")


def _judge_provider(restore: Restore) -> Findings:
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


def _sends_earlier_turns(restore: Restore) -> bool:
    first = restore.earlier[0]
    later = (turn for turn in restore.session.conversation.turns if first.prompt.at < turn.prompt.at < restore.answered)
    return any(first.marker in exchange.quoted.user for turn in later for exchange in turn.exchanges)
