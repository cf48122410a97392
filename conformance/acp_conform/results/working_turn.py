"""Whether a trace shows a turn that worked. Most rules hold of a subject that does nothing, so exit 0 needs one."""

from itertools import takewhile

from ..history import History, Turn
from ..history.client.view import ClientView, unsupported_version
from ..rules.hollow import mock_purposes
from ..trace import Side

OF_A_RUN = {
    "agent": "No turn was seen to work: in the warm-up and in every scenario, a prompt got an error, no reply or no "
    "end. Make the agent answer an ordinary prompt; `--scenario agent/turn/plain --all-traces` saves what it does.",
    "client": "No turn was seen to work: the client never saw a prompt through to its end and showed the reply. Check "
    "how its profile sends one and reads the display; `--scenario client/plain --all-traces` saves what it does. If it "
    "shows replies to nobody, say `no_display = true` in its profile.",
}


def turn_worked(history: History, judged: Side | None) -> bool:
    if judged == "client":
        return _client_worked(history)
    return any(_worked(turn) and (not history.header.scenario or _completed(history, turn)) for turn in history.turns)


def _client_worked(history: History) -> bool:
    """How a turn ends is its agent's doing. Some mocks end none, and the rules that they are there for decide."""
    if mock_purposes(history):
        return bool(history.turns) or any(map(unsupported_version, history.connections.values()))
    view = ClientView(history)
    ended = [turn for turn in history.turns if turn.end]
    if history.header.scenario and not (view.facts.shows_text or history.observes.no_display):
        return any(view.shown(marker) for turn in ended for _, marker in view.said(turn))
    return bool(ended)


def _completed(history: History, turn: Turn) -> bool:
    """A scenario's turn must do more than a recording's: its output may be the agent's own notice of a failure."""
    if not turn.end or turn.end.stop_reason != "end_turn" or turn.cancel:
        return False
    if history.scripted:
        return any(marker in turn.text for exchange in turn.exchanges for marker in exchange.texts)
    return any(update.kind == "message" and update.text.strip() for update in turn.updates)


def _worked(turn: Turn) -> bool:
    """It ended with a stop reason, after some output or a request to the client."""
    if not turn.end or turn.end.error is not None or turn.end.stop_reason in (None, "error"):
        return False
    if any(update.kind == "tool" or (update.kind != "user" and update.text.strip()) for update in turn.updates):
        return True
    if any(turn.open_at(update.at) for update in turn.session.panels.updates("terminal_update")):
        return True
    during = takewhile(lambda call: turn.open_at(call.at), turn.connection.calls_after(turn.prompt.at))
    return any(call.sender == "agent" and call.is_request for call in during)


def why_none_worked(history: History) -> str:
    """The end of a sentence about a trace that has no working turn."""
    speakers = {side for connection in history.connections.values() for side in connection.spoke}
    if len(speakers) < 2:
        return f"holds only the {speakers.pop()}'s messages" if speakers else "holds no messages"
    if not history.turns:
        return "holds no prompt"
    if not any(turn.end for turn in history.turns):
        return "holds no finished turn"
    if any(map(_worked, history.turns)):
        return "holds no turn that ran to its end with a reply"
    return "holds only turns that ended in an error or with no output"
