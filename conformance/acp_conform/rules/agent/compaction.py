"""Rules on the compaction of a session's context."""

from ...history import History
from ...history.model import QUIET_WINDOW
from ...history.transcript import FINAL_STATUSES
from ..base import Findings, passed, rule, violated

_SOURCE = ("v1/prompt-turn#session-compaction", "v2/prompt-lifecycle#session-compaction")


@rule(
    "compaction.unique-id",
    "must",
    source=_SOURCE,
    fix="Give each compaction of a session a new compactionId.",
    otherwise="The agent reported no second compaction.",
)
def unique_id(history: History) -> Findings:
    """A compaction that has ended does not begin again under its id, other than in a replay."""
    for session in history.sessions():
        compactions = session.panels.compactions.values()
        for places in (each.restarted for each in compactions if each.restarted):
            yield violated("The agent began a compaction under the id of one that had ended.", *places, cause="reused")
        if len(ended := sorted(each.ended for each in compactions if each.ended)) > 1:
            yield passed("", *ended[:2])


@rule(
    "compaction.finalized",
    "must",
    source=_SOURCE,
    fix="However a compaction ends, send completed, failed or cancelled for it.",
    otherwise="The agent reported no compaction.",
)
def finalized(history: History) -> Findings:
    """No compaction is left `in_progress` in a session that has been closed, which ends all of its work."""
    for session in history.sessions():
        for reported, status in (each.latest for each in session.panels.compactions.values()):
            if status in FINAL_STATUSES:
                yield passed("", reported)
            for close, at in session.closes():
                if status == "in_progress" and reported < close and history.last.t - at.t >= QUIET_WINDOW:
                    yield violated(
                        "A session was closed, and its compaction never got a final status.",
                        reported,
                        at,
                        cause="left-open",
                    )
