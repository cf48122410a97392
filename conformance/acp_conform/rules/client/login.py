"""Whether a client gets past an agent that wants a login before it opens a session, or in mid-session."""

from ... import jsonrpc
from ...history import At, Call
from ...history.capabilities import login_methods
from ...history.client.view import ClientView, refused_for_login
from ...history.sessions import asked
from ...protocol import dig
from ...trace import MARKER
from ...trace.records import Wait
from ..base import Findings, inapplicable, passed, rule, violated
from ..evidence import missed
from .evidence import OPENING, no_look, stays_busy


def _gave_up(view: ClientView, call: Call, since: At, message: str, cause: str) -> Findings:
    if wait := next((wait for wait in view.history.records(Wait) if wait.missed and wait.at > since), None):
        yield missed(wait, message, since, cause=cause)
    elif closed := call.connection.closed.get("client"):
        yield violated(message, since, closed, cause=cause)


@rule(
    "client.authenticates",
    "practice",
    fix="On error -32000, offer the agent's authMethods, call authenticate with the choice, and open the session anew.",
    source="v*/authentication",
    needs="a session that is refused with -32000 until the client logs in; use the mock `login`",
)
def authenticates(view: ClientView) -> Findings:
    """When the agent opens no session without a login, the client logs in and opens one, or shows its user the login
    methods."""
    if not view.mock("needs-login"):
        return  # a real agent's login may need more than the client has
    logins = [call for call in asked(view.history, "authenticate", "auth/login") if call.succeeded]
    opened = [call for call in asked(view.history, *OPENING) if call.succeeded]
    if logins and opened:
        yield passed("", logins[0].at, opened[0].at)
        return
    if not (refused := refused_for_login(view.history)) or not refused.answer or not view.is_run:
        return
    if logins:
        message = "The client logged in, and then did not open the session again."
        yield from _gave_up(view, logins[-1], logins[-1].at, message, "session-not-reopened")
    elif any(map(view.shown, MARKER.findall(str(login_methods(refused.connection))))):
        yield inapplicable("The client shows the login methods, and leaves the choice to its user.")
    elif not view.facts.shows_text or (view.statuses and not view.history.observes.shows):
        yield inapplicable("The client may be asking its user to log in, where the profile cannot see that.")
    else:
        message = "After -32000 the client gave up: it neither logged in nor showed the login method on offer."
        yield from _gave_up(view, refused, refused.answer.at, message, "never-authenticates")


@rule(
    "client.auth-errors",
    "should",
    fix="Expect error -32000 from any request, even in an open session. End the turn, and offer a login.",
    source="v*/authentication#active-sessions",
    needs="a turn that fails with -32000, with no login on offer; use the mock `logged-out` and a `settle` step",
    harm="cosmetic",
)
def auth_errors(view: ClientView) -> Findings:
    """When a turn fails with "Authentication required" and no login is on offer, the client stops waiting for it."""
    for turn, end in view.history.ended:
        if dig(end.error, "code") != jsonrpc.AUTH_REQUIRED:
            continue
        if any(dig(call.result, "authMethods") for call in turn.connection.named("initialize")):
            continue  # it may be waiting for its user to log in
        if not (look := view.final_look(turn, end.at)):
            yield no_look(view, turn, end.at)
        elif told := view.says("error", end.at, look.at) or view.drawn(str(dig(end.error, "message"))):
            yield passed("", end.at, told)
        else:
            complaint = "The turn failed for want of a login, and the client stayed busy."
            yield from stays_busy(view, turn, end.at, complaint)
            yield inapplicable("The client's display shows neither an error nor that it is busy.")
