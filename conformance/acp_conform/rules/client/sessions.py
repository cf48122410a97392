"""Whether a client gets past a session that cannot be loaded or is gone, and closes one when its user does."""

from ... import jsonrpc
from ...history.capabilities import agent_supports
from ...history.client.view import ClientView
from ...history.sessions import asked, creation_of
from ..base import Findings, inapplicable, passed, rule, violated
from ..evidence import missed
from .evidence import needs


@rule(
    "client.load-refused",
    "practice",
    fix="If a session that has had no prompt cannot be loaded, open a new one, whatever the error's code.",
    source="v1/session-setup#loading-a-session",
    needs="a session/load that is refused; use the mock `load-refused`",
)
def load_refused(view: ClientView) -> Findings:
    """The user's prompt reaches the agent though it refuses to load a session that has had no prompt. Many agents store
    a session only at its first turn. If there is a conversation to lose, the client may stop and tell its user."""
    refused = [call for call in asked(view.history, "session/load") if call.refused]
    if not refused and view.turns:
        yield inapplicable("The client had no session/load refused.")
    for call in refused:
        used = any(turn.session.id == call.session_id and turn.prompt.at < call.at for turn in view.turns)
        if turn := view.next_turn(call.at):
            yield passed("", call.at, turn.prompt.at)
        elif used or not creation_of(view.history, call.session_id):
            yield inapplicable("The client does not replace a session that may hold a conversation.")
        elif wait := view.missed("prompt", call.at):
            message = "The agent refused to load an empty session, and the client never sent the user's prompt."
            yield missed(wait, message, call.at, cause="prompt-never-sent")


@rule(
    "client.close-sent",
    "practice",
    fix="Send session/close before you let go of the agent, so that it can free what its exit does not.",
    source="v1/session-setup#closing-a-session",
    needs="the profile's `close`, on a session whose agent offers session/close; use the mock `closable`",
)
def close_sent(view: ClientView) -> Findings:
    """When the user closes a session, an agent that offers `session/close` is sent it. The specification does not
    require that, and a client that quits may simply end its agents."""
    for action in view.actions("close"):
        turn = next((turn for turn in reversed(view.turns) if turn.prompt.at < action.at), None)
        if turn is None or not agent_supports(turn.connection, "close"):
            continue
        closes = (call for call in asked(view.history, "session/close") if call.session_id == turn.session.id)
        ended, message = turn.connection.closed, "The user closed the session, and the agent got no session/close."
        if close := next(closes, None):
            yield passed("", action.at, close.at)
        elif any(at < action.at for at in ended.values()):
            yield inapplicable("The session's agent had ended already.")
        elif wait := view.missed("close", action.at):
            yield missed(wait, message, action.at, cause="no-close")
        elif look := next((look for look in view.looks if look.at > action.at), None):  # the agent is gone by now
            yield violated(message, action.at, look.at, cause="no-close")


@rule(
    "client.delete-missing",
    "should",
    fix="Take error -32002 from session/delete as success: the session is gone, as the user wanted.",
    source="v*/session-delete#semantics",
    needs="a session/delete that is answered -32002, with no earlier match of shows.error; narrow that pattern",
)
def delete_missing(view: ClientView) -> Findings:
    """The client shows no error when the session that it deletes is not found."""
    for call in asked(view.history, "session/delete"):
        if not call.answer or call.answer.code != jsonrpc.RESOURCE_NOT_FOUND:
            continue
        looks = [look for look in view.looks if look.at > call.answer.at]
        if not view.can_tell("error"):
            yield needs(view, "error")
        elif not looks or view.obscured("error", call.at):
            continue
        elif told := view.says("error", call.answer.at, looks[0].at):
            yield violated(
                "The session was gone already, and the client reported an error.",
                call.answer.at,
                told,
                cause="error-shown",
            )
        else:
            yield passed("", call.answer.at, looks[0].at)
