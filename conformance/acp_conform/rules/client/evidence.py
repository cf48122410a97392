"""What the client rules share: above all, when a trace can prove that something was not shown or done."""

from functools import partial
from typing import Unpack

from ...history import At, Call, Connection, Turn
from ...history.client.view import ANSWER_WAIT, ClientView, closed_at
from ...protocol import dig
from ...trace.records import Alive
from ..base import Finding, Findings, Standing, essential_rule, inapplicable, passed, unproven, violated
from ..evidence import CANCELLATION, accuse

OUTPUT = ("v1/prompt-turn#3-agent-reports-output", "v2/prompt-lifecycle")
OPENING = ("session/new", "session/load", "session/resume")
CROSSING = 0.25
"""Two messages that are sent in opposite directions within this many seconds may have crossed."""

INEXACT = inapplicable("The display is read from a picture, so its exact text is not known.")
UNSEEN = inapplicable("The recording holds nothing of the client's display.")

cancel_rule = partial(essential_rule, source=CANCELLATION)


def session_of(call: Call) -> str | None:
    """The session that a request made, or else the one that it names."""
    id = dig(call.result, "sessionId") or call.session_id
    return id if isinstance(id, str) else None


def blind(view: ClientView) -> Finding | None:
    """Why the absence of the agent's text from the display would prove nothing, if it would not."""
    if view.is_wire_only:
        return UNSEEN
    if view.facts.shows_text or not view.is_run:
        return None
    if view.history.observes.no_display:
        return inapplicable("The profile says that the client has no display.")
    if view.history.observes.shows or view.history.observes.status:
        return unproven(
            "In the control, the agent's text never appeared in the client's output or status. "
            "Check that the profile runs the client in a mode that shows it."
        )
    return inapplicable("The client shows none of the agent's text, and no profile gives a status command.")


def needs(view: ClientView, pattern: str) -> Finding:
    """Why `view.can_tell` is false."""
    if view.is_wire_only:
        return UNSEEN
    if view.never_says(pattern):
        return inapplicable(f"The profile says that the client has no word for `{pattern}`.")
    return inapplicable(f"The profile has neither a status command nor the pattern shows.{pattern}.")


def no_look(view: ClientView, turn: Turn, after: At) -> Finding:
    """Why `view.final_look` found none."""
    if look := view.settled(turn, after):
        return unproven("The status command gave no readable answer after this. Check the profile's `status`.", look.at)
    if view.is_wire_only:
        return UNSEEN
    return inapplicable("Nothing looked at the client's display after this happened.")


def reaches_user(
    view: ClientView, turn: Turn, sent: At, marker: str, complaint: str, cause: str, culprit: At | None = None
) -> Finding:
    """Whether some of the agent's text was shown. `culprit` is what may have kept it from that."""
    if shown := view.shown(marker):
        return passed("", sent, shown)
    if not (look := view.final_look(turn, sent)):
        return blind(view) or no_look(view, turn, sent)
    return blind(view) or accuse(look, complaint, look.at, sent, culprit, cause=cause)


def stays_busy(view: ClientView, turn: Turn, over: At, complaint: str) -> Findings:
    """A violation if the last look at a turn that is over shows the client still at work on it."""
    if turn.end and (look := view.settled(turn, over)) and (busy := view.busy(turn, over, look.at)):
        yield accuse(look, complaint, turn.end.at, busy, cause="stayed-busy")


def _last_message(connection: Connection) -> float:
    """The latest time at which the wire shows the connection to have been open."""
    if closed := closed_at(connection):
        return closed.t
    times = [(call.answer or call).at.t for call in connection.calls]
    times += [turn.updates[-1].at.t for s in connection.sessions.values() for turn in s.turns if turn.updates]
    return max(times, default=0.0)


def left_open(view: ClientView, call: Call, due: At, complaint: str, **about: Unpack[Standing]) -> Finding | None:
    """A finding if a request stayed open too long after its answer was due. In a run, only a wait that ran out proves
    that, since it knows whether the machine was busy. A recording has no waits, so its timestamps decide,
    among them those of its `Alive` records."""
    if view.is_run:
        for wait in view.history.missed_waits("answers"):
            if due < wait.at and wait.at.t - due.t >= ANSWER_WAIT and call.open_at(wait.at):
                return accuse(wait, complaint, due, wait.at, call.at, cause="left-open", **about)
        return None
    until = call.answer.at.t if call.answer else _last_message(call.connection)
    if until - due.t >= ANSWER_WAIT:
        return violated(complaint, due, call.at, cause="left-open", **about)
    if call.answer or closed_at(call.connection):
        return None
    for alive in view.history.records(Alive):
        if alive.conn == call.connection.id and alive.at.t - due.t >= ANSWER_WAIT:
            return violated(complaint, due, alive.at, call.at, cause="left-open", **about)
    message = (
        "The recording ends with a request unanswered and the connection not closed, as when the agent is killed. "
        f"Record again, and let the client run for {ANSWER_WAIT + 1:g} s after the request."
    )
    return unproven(message, due, call.at, cause="recording-stops")
