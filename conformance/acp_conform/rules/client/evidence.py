"""What the client rules share: above all, when a trace can prove that something was not shown or done."""

import functools
from collections.abc import Callable, Iterable, Iterator

from ...history import At, Call, Connection, History, Turn
from ...history.client.view import ANSWER_WAIT, STOPS, ClientView, closed_at
from ...protocol import dig
from ..base import Bases, Finding, Rule, Severity, Sources, inapplicable, passed, rule, unproven, violated
from ..evidence import accuse

CANCELLATION = "v1/prompt-turn#cancellation"
OPENING = ("session/new", "session/load", "session/resume")
CROSSING = 0.25
"""Two messages that are sent in opposite directions within this many seconds may have crossed."""

Check = Callable[[ClientView], Iterable[Finding]]


def client_rule(
    id: str, basis: Bases, severity: Severity, *, fix: str, source: Sources, since: int = 1
) -> Callable[[Check], Rule]:
    """`rule`, for a function that judges the client and takes the `ClientView` of the history."""

    def register(function: Check) -> Rule:
        @functools.wraps(function)
        def check(history: History) -> Iterable[Finding]:
            return function(ClientView(history))

        return rule(id, basis, severity, fix=fix, source=source, since=since)(check)

    return register


def session_of(call: Call) -> str | None:
    """The session that a request made, or else the one that it names."""
    id = dig(call.result, "sessionId") or call.session_id
    return id if isinstance(id, str) else None


def blind(view: ClientView) -> Finding | None:
    """Why the absence of the agent's text from the display would prove nothing, if it would not."""
    if view.facts.shows_text or (not view.is_run and (view.surfaces or view.statuses)):
        return None
    if view.history.observes.shows or view.history.observes.status:
        return unproven(
            "In the control, the agent's text never appeared in the client's output or status. "
            "Check that the profile runs the client in a mode that shows it."
        )
    return inapplicable("The client shows none of the agent's text, and no profile gives a status command.")


def needs(pattern: str) -> Finding:
    return inapplicable(f"The profile has neither a status command nor the pattern shows.{pattern}.")


def no_look(view: ClientView, turn: Turn, after: At) -> Finding:
    """Why `view.final_look` found none."""
    if look := view.settled(turn, after):
        return unproven("The status command gave no answer that could be read after this happened.", look.at)
    return inapplicable("Nothing looked at the client's display after this happened.")


def reaches_user(view: ClientView, turn: Turn, sent: At, marker: str, complaint: str) -> Finding:
    """Whether some of the agent's text was shown."""
    if shown := view.shown(marker):
        return passed("", sent, shown)
    look = view.final_look(turn, sent)
    return blind(view) or (accuse(look, complaint, look.at, sent) if look else no_look(view, turn, sent))


def carries_on(view: ClientView, turn: Turn, oddity: At, what: str) -> Iterator[Finding]:
    """Whether the turn went on to its end, and its last words were shown."""
    if turn.cancel or view.actions(*STOPS, "quit") or turn.connection.lost:
        return
    dropped = turn.connection.closed.get("client")
    if dropped and oddity < dropped and turn.open_at(dropped):
        yield violated(f"The client dropped the agent after {what}.", oddity, dropped)
    elif turn.end and (later := [(at, marker) for at, marker in view.said(turn) if at > oddity]):
        yield reaches_user(view, turn, *later[-1], f"The client showed nothing more after {what}.")


def _last_sign_of_life(connection: Connection) -> float:
    """The latest time at which the connection is known to have been open."""
    if closed := closed_at(connection):
        return closed.t
    times = [(call.answer or call).at.t for call in connection.calls]
    times += [turn.updates[-1].at.t for s in connection.sessions.values() for turn in s.turns if turn.updates]
    return max(times, default=0.0)


def left_open(view: ClientView, call: Call, since: At, complaint: str) -> Finding | None:
    """A finding if a request stayed open too long after its answer was due. In a run, only a wait that ran out proves
    that, since it knows whether the machine was busy. A recording has no waits, so its timestamps decide."""
    if view.is_run:
        for wait in view.history.missed_waits("answers"):
            if since < wait.at and wait.at.t - since.t >= ANSWER_WAIT and call.open_at(wait.at):
                return accuse(wait, complaint, since, wait.at, call.at)
        return None
    until = call.answer.at.t if call.answer else _last_sign_of_life(call.connection)
    return violated(complaint, since, call.at) if until - since.t >= ANSWER_WAIT else None
