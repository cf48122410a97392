"""Whether a client follows v2's states, background work and prompts that lose their answer."""

from collections.abc import Iterator

from ...history import History, Turn
from ...history.client.view import RUNNING_STATUSES, ClientView, stored_status, strings
from ...protocol import dig
from ..base import Finding, inapplicable, passed, rule, violated
from .evidence import accuse, carries_on, final_look

_PAGE = "v2/prompt-lifecycle"
_OVER = ("cancelled", "failed", "abandoned", "completed")


def _sees_it_through(view: ClientView, event: str, what: str) -> Iterator[Finding]:
    """Whether each turn in which the mock notes this event is shown to its end, and the client then stops waiting."""
    for turn in view.history.turns:
        for note in view.mock(event, turn):
            findings = list(carries_on(view, turn, note.at, what))
            yield from findings
            if not findings or not turn.end or not turn.prompt.answer:
                continue
            over = max(turn.end.at, turn.prompt.answer.at)
            if (look := view.settled(turn, over)) and (busy := view.busy(turn, over, look.at)):
                yield accuse(look, "The agent reported idle, and the client stayed busy.", turn.end.at, busy)


@rule(
    "client.prompt-lifecycle",
    "client",
    "must",
    "error",
    fix="End the work at any idle that follows an active state, and at nothing else. Key entities by type and id.",
    source=f"{_PAGE}#session-states",
)
def prompt_lifecycle(history: History) -> Iterator[Finding]:
    """In v2 the reply is shown, and the client stops waiting, whatever allowed form the work takes: repeated and
    unfamiliar states, a thought and a message with one id, an idle with no stop reason or an unknown one, and a
    prompt that is answered last."""
    yield from _sees_it_through(
        ClientView(history), "unusual-lifecycle", "states, ids and an order that version 2 allows"
    )


@rule(
    "client.initial-state",
    "client",
    "must",
    "error",
    fix="Keep the state that the agent reports before it answers session/new or session/resume.",
    source=f"{_PAGE}#initial-state-and-synchronization",
)
def initial_state(history: History) -> Iterator[Finding]:
    """In v2 a session that was reported as `running` before it was opened is taken to be so: the next idle ends its
    work."""
    yield from _sees_it_through(ClientView(history), "at-work", "a prompt that joined work under way")
    yield inapplicable("The client sent no prompt into a session that it had opened at work.")


@rule(
    "client.background-live",
    "client",
    "must",
    "error",
    fix="Give up on a tool call only when an idle state has a background list without it or its terminal.",
    source=f"{_PAGE}#background-work",
)
def background_live(history: History) -> Iterator[Finding]:
    """In v2 a tool call is not shown as over at the turn's end if it or its silent terminal is listed as background
    work, or if the agent lists none. Marking it at a cancel is a warning. Only a status can prove a violation."""
    view = ClientView(history)
    for turn, note, markers in view.marked("background", 2):
        if not turn.end:
            continue
        look = final_look(view, turn, turn.end.at)
        if isinstance(look, Finding):
            yield look
            continue
        status = view.status(turn.end.at, look.at)
        for marker in markers:
            if status and (stored := stored_status(status, [marker])) in _OVER:
                why = "listed background work" if turn.end.background else "work that may go on, with no list,"
                message = f"The client showed {why} as {stored}."
                yield violated(message, note.at, turn.end.at, status.at, minor=turn.cancel is not None)
            elif stored_status(status, [marker]) in RUNNING_STATUSES or view.running_line([marker], look.at):
                yield passed("", turn.end.at, look.at)
        yield inapplicable("Neither a status with `tools` nor shows.tool_running tells how the calls are shown.")


@rule(
    "client.prompt-matched",
    "client",
    "must",
    "error",
    fix="Tie a prompt to the user message whose id its answer gives, and to no other.",
    source=f"{_PAGE}#2-prompt-accepted",
)
def prompt_matched(history: History) -> Iterator[Finding]:
    """In v2 a client that shows another user's message also shows one that comes just before its own prompt's."""
    view = ClientView(history)
    for turn in history.turns:
        notes = [note for note in view.mock("interjection", turn) if strings(note["markers"])]
        if len(notes) != 2:
            continue
        early, control = (view.shown(strings(note["markers"])[0]) for note in notes)
        if not control:
            yield inapplicable("The client shows no message of another user.")
        elif early:
            yield passed("", notes[0].at, early)
        elif look := view.settled(turn, control):
            message = "The client took another user's message, which came first, for its own prompt."
            yield accuse(look, message, control, notes[0].at)


def _judge_retry(view: ClientView, turn: Turn) -> Iterator[Finding]:
    key, lost = dig(turn.prompt.params, "idempotencyKey"), turn.connection.lost
    assert lost
    if (again := view.resent(turn)) and again.session.id == turn.session.id:
        same = dig(again.prompt.params, "idempotencyKey") == key
        message = "The client sent a prompt again under another idempotency key."
        yield passed("", lost, again.prompt.at) if same else violated(message, turn.prompt.at, again.prompt.at)
    elif not again and view.can_tell("error"):
        for resume in view.history.calls("session/resume"):
            if not resume.answer or resume.result is None or resume.at < lost:
                continue
            if (look := view.settled(turn, resume.answer.at)) and not view.says("error", lost, look.at):
                message = "The client resumed the session, but neither sent its pending prompt nor reported it lost."
                yield accuse(look, message, turn.prompt.at, resume.answer.at, look.at)


@rule(
    "client.prompt-resent",
    "client",
    "should",
    "warning",
    fix="Store the idempotencyKey with the pending prompt, and send both again once you have resumed the session.",
    source=f"{_PAGE}#retrying-a-prompt",
)
def prompt_resent(history: History) -> Iterator[Finding]:
    """In v2 a client that resumes a session by itself, after the agent went away with a keyed prompt unanswered, sends
    that prompt again under the same key."""
    view = ClientView(history)
    for turn in history.turns:
        pending = turn.connection.lost and not turn.prompt.answer and not turn.cancel
        if pending and turn.connection.version >= 2 and dig(turn.prompt.params, "idempotencyKey"):
            yield from _judge_retry(view, turn)
    yield inapplicable("The client's prompt had no idempotency key, or it did not resume the session by itself.")
