"""Whether a client follows v2's background work, and the prompts that it has sent."""

from ...history import Turn
from ...history.client.view import ClientView, stored_status
from ...history.panels import State, last_before
from ...protocol import dig
from ..base import Findings, discouraged, inapplicable, passed, rule, violated
from ..evidence import accuse, missed
from .evidence import no_look

_PAGE = "v2/prompt-lifecycle"
_OVER = ("cancelled", "failed", "abandoned", "completed")


@rule(
    "client.background-live",
    "must",
    fix="Give up on a tool call only when an idle state has a background list without it or its terminal.",
    source=f"{_PAGE}#background-work",
    needs="a version 2 turn that ends with work under way; use the mock `background-work` and a `settle` step",
)
def background_live(view: ClientView) -> Findings:
    """In v2 a tool call is not shown as over at the turn's end if it or its silent terminal is listed as background
    work, or if the agent lists none. Marking it at a cancel is a warning. Only a status can prove a violation."""
    for turn, note, markers in view.marked("background", 2):
        if not turn.end:
            continue
        if not (look := view.final_look(turn, turn.end.at)):
            yield no_look(view, turn, turn.end.at)
            continue
        status = view.status(turn.end.at, look.at)
        listed = (last_before(turn.session.panels.states, (turn.cancel or turn.end).at) or State()).background
        for marker in markers:
            if turn.cancel and not any(marker in tool.markers and tool.is_among(listed) for tool in turn.tools):
                continue  # the client is to mark an unlisted call as cancelled when it sends the cancel
            if status and (stored := stored_status(status, [marker])) in _OVER:
                why = "listed background work" if turn.end.background else "work that may go on, with no list,"
                message, places = f"The client showed {why} as {stored}.", (note.at, turn.end.at, status.at)
                if turn.cancel:
                    yield discouraged(message, *places, cause="marked-at-cancel", source=f"{_PAGE}#cancellation")
                else:
                    cause = "listed-work-ended" if turn.end.background else "unlisted-work-ended"
                    yield violated(message, *places, cause=cause)
            elif view.shown_running(status, [marker], look.at):
                yield passed("", turn.end.at, look.at)
        yield inapplicable("Neither a status with `tools` nor shows.tool_running tells how the calls are shown.")


@rule(
    "client.prompt-matched",
    "must",
    fix="Tie a prompt to the user message whose id its answer gives, and to no other.",
    source=f"{_PAGE}#2-prompt-accepted",
    needs="two messages of another user; use the mock `other-user` and a `settle` step",
)
def prompt_matched(view: ClientView) -> Findings:
    """In v2 a client that shows another user's message also shows one that comes just before its own prompt's."""
    for turn in view.turns:
        notes = [(note.at, note.markers[0]) for note in view.mock("interjection", turn) if note.markers]
        if len(notes) != 2:
            continue
        early, control = (view.shown(marker) for _, marker in notes)
        sent = notes[0][0]
        if not control:
            yield inapplicable("The client shows no message of another user.")
        elif early:
            yield passed("", sent, early)
        elif look := view.settled(turn, control):
            message = "The client took another user's message, which came first, for its own prompt."
            yield accuse(look, message, control, sent, cause="matched-by-order")


def _judge_retry(view: ClientView, turn: Turn) -> Findings:
    key, lost = dig(turn.prompt.params, "idempotencyKey"), turn.connection.lost
    assert lost
    if (again := view.resent(turn)) and again.session.id == turn.session.id:
        if dig(again.prompt.params, "idempotencyKey") == key:
            yield passed("", lost, again.prompt.at)
        else:
            message = "The client sent a prompt again under another idempotency key."
            yield violated(message, turn.prompt.at, again.prompt.at, cause="new-key")
    elif not again and view.can_tell("error"):
        for resume in view.history.calls("session/resume"):
            if not resume.answer or resume.result is None or resume.at < lost:
                continue
            if (look := view.settled(turn, resume.answer.at)) and not view.says("error", lost, look.at):
                message = "The client resumed the session, but neither sent its pending prompt nor reported it lost."
                yield missed(look, message, turn.prompt.at, resume.answer.at, cause="prompt-forgotten")


@rule(
    "client.prompt-resent",
    "should",
    fix="Store the idempotencyKey with the pending prompt, and send both again once you have resumed the session.",
    source=f"{_PAGE}#retrying-a-prompt",
    needs="a prompt that loses its answer; use the mock `lost-answer`",
    otherwise="The client's prompt had no idempotency key, or it did not resume the session by itself.",
)
def prompt_resent(view: ClientView) -> Findings:
    """In v2 a client that resumes a session by itself, after the agent went away with a keyed prompt unanswered, sends
    that prompt again under the same key."""
    for turn in view.turns:
        pending = turn.connection.lost and not turn.prompt.answer and not turn.cancel
        if pending and turn.connection.version >= 2 and dig(turn.prompt.params, "idempotencyKey"):
            yield from _judge_retry(view, turn)
