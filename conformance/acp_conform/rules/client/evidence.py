"""What the client rules have in common: when a trace is good enough to say that something was not shown or done."""

from collections.abc import Iterator

from ...history import At, Call, Connection, Note, Turn
from ...history.client.view import ANSWER_WAIT, ClientView, closed_at
from ..base import Finding, inapplicable, passed, unproven, violated

STARVED = "The machine was too busy to prove that the client missed a deadline. Run fewer workers."


def accuse(wait: Note, message: str, *evidence: At | None) -> Finding:
    """A violation that rests on a wait, unless the machine spoiled that wait."""
    return unproven(STARVED, wait.at) if wait["starved"] else violated(message, *evidence)


def blind(view: ClientView) -> Finding | None:
    """Why the absence of the agent's text from the display would prove nothing, if it would not."""
    history = view.history
    if view.proved("text") or (not history.header.side and (view.surfaces or view.statuses)):
        return None
    if history.observes.shows or history.observes.status:
        return unproven(
            "In the control, the agent's text never appeared in the client's output or status. "
            "Check that the profile runs the client in a mode that shows it."
        )
    return inapplicable("The client shows none of the agent's text, and no profile gives a status command.")


def needs(pattern: str) -> Finding:
    return inapplicable(f"The profile has neither a status command nor the pattern shows.{pattern}.")


def final_look(view: ClientView, turn: Turn, after: At) -> Note | Finding:
    """The point at which the client had had the time to show what followed a place, or why there is none."""
    look = view.settled(turn, after)
    if look is None:
        return inapplicable("Nothing looked at the client's display after this happened.")
    if view.history.observes.status and not view.status(after, look.at):
        return unproven("The status command gave no answer that could be read after this happened.", look.at)
    return look


def reaches_user(view: ClientView, turn: Turn, sent: At, marker: str, complaint: str) -> Finding:
    """Whether some of the agent's text was shown."""
    if shown := view.shown(marker):
        return passed("", sent, shown)
    look = blind(view) or final_look(view, turn, sent)
    return look if isinstance(look, Finding) else accuse(look, complaint, look.at, sent)


def carries_on(view: ClientView, turn: Turn, oddity: At, what: str) -> Iterator[Finding]:
    """Whether the turn went on to its end, and its last words were shown."""
    if turn.cancel or view.actions("cancel", "replace", "force_stop", "quit") or turn.connection.lost:
        return
    dropped = turn.connection.closed.get("client")
    if dropped and oddity < dropped and turn.open_at(dropped):
        yield violated(f"The client dropped the agent after {what}.", oddity, dropped)
    elif turn.end:
        for sent, marker in [entry for entry in view.said(turn) if entry[0] > oddity][-1:]:
            yield reaches_user(view, turn, sent, marker, f"The client showed nothing more after {what}.")


def last_sign_of_life(connection: Connection) -> float:
    """The latest time at which the connection is known to have been open."""
    if closed := closed_at(connection):
        return closed.t
    times = [(call.answer or call).at.t for call in connection.calls]
    times += [turn.updates[-1].at.t for s in connection.sessions.values() for turn in s.turns if turn.updates]
    return max(times, default=0.0)


def left_open(view: ClientView, call: Call, since: At, complaint: str) -> Finding | None:
    """A finding if a request that was due from a place stayed open too long. A run has waits; a recording, times."""
    if view.history.header.side:
        for wait in view.history.noted("wait", met=False):
            due = wait["for"] == "answers" and wait.at.t - since.t >= ANSWER_WAIT and since < wait.at
            if due and call.open_at(wait.at):
                return accuse(wait, complaint, since, wait.at, call.at)
        return None
    until = call.answer.at.t if call.answer else last_sign_of_life(call.connection)
    return violated(complaint, since, call.at) if until - since.t >= ANSWER_WAIT else None
