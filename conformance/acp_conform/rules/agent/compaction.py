"""Rules on the compaction of a session's context."""

from collections.abc import Iterator

from ...history import At, History, KeptUpdate, Session
from ...history.model import QUIET_WINDOW
from ...history.transcript import FINAL_STATUSES
from ..base import Finding, passed, rule, violated

_SOURCE = ("v1/prompt-turn#session-compaction", "v2/prompt-lifecycle#session-compaction")


def _live_updates(session: Session) -> list[KeptUpdate]:
    return [update for update in session.panels.updates("compaction_update") if not update.restoring]


@rule(
    "compaction.unique-id",
    "must",
    "error",
    source=_SOURCE,
    fix="Give each compaction of a session a new compactionId.",
    otherwise="The agent reported no second compaction.",
)
def unique_id(history: History) -> Iterator[Finding]:
    """A compaction that has ended does not begin again under its id, other than in a replay."""
    for session in history.sessions():
        ended: dict[str, At] = {}
        for update in _live_updates(session):
            if not isinstance(id := update.body.get("compactionId"), str):
                continue
            if update.body.get("status") == "in_progress" and id in ended:
                yield violated(
                    "The agent began a compaction under the id of one that had ended.",
                    ended[id],
                    update.at,
                    cause="reused",
                )
            elif update.body.get("status") in FINAL_STATUSES:
                ended[id] = update.at
        if len(ended) > 1:
            yield passed("", *sorted(ended.values())[:2])


@rule(
    "compaction.finalized",
    "must",
    "error",
    source=_SOURCE,
    fix="However a compaction ends, send completed, failed or cancelled for it.",
    otherwise="The agent reported no compaction.",
)
def finalized(history: History) -> Iterator[Finding]:
    """No compaction is left `in_progress` in a session that has been closed, which ends all of its work."""
    for session in history.sessions():
        newest = {str(update.body.get("compactionId")): update for update in _live_updates(session)}
        closes = (call for call in session.calls if call.method == "session/close")
        closed = [(call.at, call.answer.at) for call in closes if call.answer and call.answer.error is None]
        for update in newest.values():
            status = update.body.get("status")
            if status in FINAL_STATUSES:
                yield passed("", update.at)
            for close, at in closed:
                if status == "in_progress" and update.at < close and history.last.t - at.t >= QUIET_WINDOW:
                    yield violated(
                        "A session was closed, and its compaction never got a final status.",
                        update.at,
                        at,
                        cause="left-open",
                    )
