"""Whether the wire and the display follow a user who chooses a mode, a model or a conversation."""

from ...history.client.view import ClientView
from ...trace.records import UserAction
from ..base import Findings, essential_rule, inapplicable, passed, violated
from ..evidence import missed
from .evidence import blind


@essential_rule(
    "client.follows-user",
    fix="Send a chosen mode or model before the next prompt, and keep each conversation's session and text its own.",
    source="v*/session-config-options",
    needs="a prompt after the user's choice; check the profile's action",
    harm="misleading",
)
def follows_user(view: ClientView) -> Findings:
    """The mode or model that the user chooses reaches the agent by the next prompt. After a switch, a prompt goes to
    another session, and the first conversation leaves the screen. When that is reopened, it is back on the screen."""
    for action in view.actions("choose_mode", "choose_model"):
        about = action.action.removeprefix("choose_")
        sent, turn = view.sent_choice(str(action.marker)), view.next_turn(action.at)
        if turn and sent and sent.at < turn.prompt.at:
            yield passed("", action.at, sent.at)
        elif turn:
            message = f"The user chose a {about}, and the agent had not been told by the next prompt."
            yield violated(message, action.at, turn.prompt.at, cause=f"{about}-not-sent")
    for action in view.actions("switch", "reopen"):
        yield from _conversation(view, action)


def _conversation(view: ClientView, action: UserAction) -> Findings:
    turn, reopened = view.next_turn(action.at), view.actions("reopen", after=action.at)
    if not turn or turn is view.turns[0] or any(later.at < turn.prompt.at for later in reopened):
        return
    first, is_back = view.turns[0], action.action == "reopen"
    if (turn.session.id == first.session.id) != is_back:
        if is_back and not turn.connection.named("session/load") and turn.connection is not first.connection:
            yield inapplicable("The client reopens a conversation in a new session.")
        else:
            message = f"After the user's {action.action}, the prompt went to the wrong session."
            yield violated(message, action.at, turn.prompt.at, cause=f"{action.action}-wrong-session")
        return
    look, said = view.final_look(turn, turn.prompt.at), [marker for _, marker in view.said(first)]
    frames = [screen.text_at(look.at) for screen in view.screens if not screen.only_grows] if look else []
    if look and said and frames and not blind(view) and any(said[-1] in frame for frame in frames) != is_back:
        how = "did not come back to" if is_back else "stayed on"
        message = f"After the user's {action.action}, the first conversation {how} the screen."
        yield missed(look, message, action.at, cause=f"{action.action}-not-shown", minor=True)
    else:
        yield passed("", action.at, turn.prompt.at)
