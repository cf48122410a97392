"""Whether a trace shows a turn that worked. Most rules hold of a subject that does nothing, so exit 0 needs one."""

from itertools import takewhile

from ..history import History, Turn
from ..history.updates import kept_updates
from ..trace import Side

OF_A_RUN = {
    "agent": "No turn was seen to work: in the warm-up and in every scenario, a prompt got an error, no reply or no "
    "end. Make the agent answer an ordinary prompt; `--scenario agent/turn/plain --all-traces` saves what it does.",
    "client": "No turn was seen to work: the client never saw a prompt through to its end. Check how its profile sends "
    "one; `--scenario client/plain --all-traces` saves what it does.",
}


def turn_worked(history: History, judged: Side | None) -> bool:
    if judged == "client":  # how a turn ends is its agent's doing
        return any(turn.end for turn in history.turns)
    return any(map(_worked, history.turns))


def _worked(turn: Turn) -> bool:
    """It ended with a stop reason, after some output or a request to the client."""
    if not turn.end or turn.end.error is not None or turn.end.stop_reason is None:
        return False
    if any(update.kind == "tool" or (update.kind != "user" and update.text.strip()) for update in turn.updates):
        return True
    if any(turn.open_at(update.at) for update in kept_updates(turn.session, "terminal_update")):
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
    return "holds only turns that ended in an error or with no output"
