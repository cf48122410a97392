"""What a client does on the wire, and to its agent's process, when the user stops a turn."""

from collections.abc import Iterator

from ... import jsonrpc
from ...history import Call, Turn
from ...history.client.view import ANSWER_WAIT, ClientView, closed_at, unconfirmed
from ...history.turns import permission_outcome, permission_subject
from ...trace.records import Closed, ProcessExited, Wait
from ..base import Findings, essential_rule, inapplicable, passed, rule, unproven, violated
from ..evidence import CANCELLATION, missed
from .evidence import CROSSING, cancel_rule, left_open


@cancel_rule(
    "client.cancel-sent",
    fix="Send session/cancel, with no id and with the turn's sessionId, before anything else that a stop does.",
    needs="a stop while a turn is live; put `wait: output` before the `cancel` step",
    harm="broken",
    explains_control=True,
)
def cancel_sent(view: ClientView) -> Findings:
    """A stop in a live turn sends `session/cancel`, as a notification, for the right session."""
    for turn in view.turns:
        if not (stop := view.stop_of(turn, ("cancel",))):
            continue
        cancels = [call for call in turn.connection.named("session/cancel") if call.at > stop.at]
        wait = view.missed("cancel", stop.at)
        if turn.cancel and turn.cancel.method == "session/cancel" and turn.cancel.is_request:
            yield violated(
                "The stop sent session/cancel as a request, with an id.",
                stop.at,
                turn.cancel.at,
                cause="sent-as-request",
            )
        elif turn.cancel:
            yield passed("", stop.at, turn.cancel.at)
        elif turn.end and not (wait and wait.at < turn.end.at):
            yield unproven(
                "The turn ended by itself before a cancel was due. Give the mock `wait: cancel`.", stop.at, turn.end.at
            )
        elif cancels:
            yield violated(
                "The stop sent session/cancel, but not for the turn's session.",
                stop.at,
                cancels[0].at,
                cause="wrong-session",
            )
        elif killed := [one for one in view.history.records(Closed) if one.conn == turn.connection.id and one.killed]:
            message = (
                "The client killed the agent outright, so a cancel that it sent first may have gone unread. "
                "Have it wait for the cancel's answer first."
            )
            yield unproven(message, stop.at, killed[0].at)
        elif (closed := turn.connection.closed.get("client")) and not turn.connection.lost:
            yield violated(
                "The stop dropped the agent without sending session/cancel.", stop.at, closed, cause="dropped-agent"
            )
        elif wait and any(call.open_at(stop.at) for call in turn.permissions):
            message = "No cancel was sent, but a permission dialog may have taken the stop. Check the `cancel` keys."
            yield unproven(message, stop.at, wait.at)
        elif wait:
            yield missed(
                wait, "The user stopped a live turn, and no session/cancel was sent.", stop.at, cause="not-sent"
            )


def _may_have_crossed(call: Call, cancel: Call) -> bool:
    return cancel.at.t - call.at.t < CROSSING


@rule(
    "client.permission-cancelled",
    ("must", "should"),
    severity="error",
    fix='On a stop, answer every open permission request with {"outcome": {"outcome": "cancelled"}}.',
    source=CANCELLATION,
    needs="a permission request that is open at session/cancel; check the profile's `cancel` action",
)
def permission_cancelled(view: ClientView) -> Findings:
    """Each permission request that is pending at the cancel is answered `cancelled`, or -32800 once the agent has
    withdrawn it. In v2 the answer is due when the agent withdraws the request."""
    for turn, cancel in view.history.cancelled:
        if turn.connection.version == 1 and cancel.method != "session/cancel":
            yield inapplicable("The client closed the session, which puts no such duty on it.")
            continue
        stop = view.stop_of(turn)
        for call in turn.permissions:
            answer, outcome = call.answer, permission_outcome(call)
            due = cancel.at if turn.connection.version == 1 else call.withdrawn
            if answer and outcome == "cancelled" and call.at < cancel.at:
                if answer.at > (stop or cancel).at or cancel.at.t - answer.at.t < CROSSING:
                    yield passed("", cancel.at, answer.at)
            elif not call.open_at(cancel.at) or _may_have_crossed(call, cancel) or due is None:
                continue
            elif answer and answer.code == jsonrpc.REQUEST_CANCELLED and call.withdrawn and call.withdrawn < answer.at:
                yield passed("", call.withdrawn, answer.at)
            elif answer and (turn.connection.version == 1 or answer.at.t - due.t >= CROSSING or stop):
                what = {"error": "with an error", "unknown": "with an unknown option"}.get(str(outcome))
                message = f"A permission request that was pending at the cancel was answered {what or f'as {outcome}'}."
                yield violated(message, call.at, cancel.at, answer.at, cause=f"answered:{outcome}")
            elif late := left_open(view, call, due, "A permission request that was pending at the cancel stayed open."):
                yield late
            elif closed_at(turn.connection):
                yield inapplicable("The client ended the connection instead of answering its permission requests.")
        if turn.permissions and not any(call.open_at(cancel.at) for call in turn.permissions):
            yield inapplicable("The client had answered every permission request before it sent the cancel.")


def _raised_late(turn: Turn, cancel: Call) -> Iterator[Call]:
    listed = turn.session.panels.state.background
    for call in turn.permissions:
        in_wait = turn.open_at(call.at) and (call.at > cancel.at or _may_have_crossed(call, cancel))
        tool = turn.session.tools.get(id := str(permission_subject(call).get("toolCallId")))
        background = tool.is_among(listed) if tool else id in listed
        if in_wait and not background and (call.answer is None or call.answer.at > cancel.at):
            yield call


@cancel_rule(
    "client.late-permission",
    fix="From the cancel until the turn ends, answer each new permission request `cancelled` at once.",
    needs="a permission request after the cancel; use the mock `permission-during-stop` and `wait: answers`",
)
def late_permission(view: ClientView) -> Findings:
    """A permission request that is raised during the stop wait is not approved, and not left open for 2 s while the
    agent is kept. In v2 that time runs from when the agent withdraws it."""
    for turn, cancel in view.history.cancelled:
        complaint = f"A permission request raised after the cancel was still open {ANSWER_WAIT:g} s later."
        raised, dropped = list(_raised_late(turn, cancel)), turn.connection.closed.get("client")
        for call in raised:
            if call.answer and permission_outcome(call) == "allowed":
                message = "The client approved a permission request that was raised after its cancel."
                yield violated(message, cancel.at, call.at, call.answer.at, cause="approved")
            elif turn.connection.version >= 2 and not call.withdrawn and not (call.answer or dropped):
                yield inapplicable("In version 2 the answer is due only once the agent withdraws the request.")
            elif (due := call.at if turn.connection.version == 1 else call.withdrawn) and (
                late := left_open(view, call, due, complaint)
            ):
                yield late
            elif call.at > cancel.at and (call.answer or dropped):
                yield passed("", cancel.at, call.at, call.answer.at if call.answer else dropped)
        if dropped and not raised and not turn.end:
            yield inapplicable("The client dropped the agent before it could ask for permission.")


@essential_rule(
    "client.no-overlap",
    fix="Hold the next prompt until the cancelled turn is answered, or send it to a new session or process.",
    source=("v1/prompt-turn", "v2/prompt-lifecycle"),
    needs="a next prompt while a cancelled turn is open; use the mock `stale-output`",
)
def no_overlap(view: ClientView) -> Findings:
    """No new prompt goes to a session whose cancelled turn is still open in the same agent process (v1)."""
    for index, turn in enumerate(view.turns):
        if not turn.cancel:
            continue
        if turn.connection.version >= 2:
            yield inapplicable("Version 2 allows a prompt during active work.")
            continue
        for later in map(view.turns.__getitem__, range(index + 1, len(view.turns))):
            if not turn.open_at(later.prompt.at):
                break
            lost = turn.connection.lost
            if not unconfirmed(turn, later.prompt.at) or (lost and lost.t - later.prompt.at.t < CROSSING):
                continue
            closed = any(turn.prompt.at < sent < answered < later.prompt.at for sent, answered in turn.session.closes())
            if later.session is turn.session and not closed:
                message = "A new prompt went to a session whose cancelled turn had not been answered."
                yield violated(message, turn.prompt.at, turn.cancel.at, later.prompt.at, cause="same-session")
                break
            elif view.actions("prompt", after=turn.cancel.at):
                yield passed("The next prompt went to another session or process.", turn.cancel.at, later.prompt.at)
        if (wait := view.missed("prompt", turn.cancel.at)) and turn.open_at(wait.at) and not turn.connection.lost:
            yield passed("The next prompt was held back.", turn.cancel.at, wait.at)


@cancel_rule(
    "client.not-stuck",
    fix="Bound the wait for the cancel's answer. Then end the agent's process, and run the next turn in a new one.",
    needs="a next prompt after an ignored cancel; check the profile's `replace` and `force_stop` actions",
    harm="broken",
)
def not_stuck(view: ClientView) -> Findings:
    """When a cancel is never confirmed, a model change or a forced stop still gets a new turn running."""
    for turn in view.turns:
        forced = [note for note in view.actions("replace", "force_stop") if turn.open_at(note.at)]
        if not forced or forced[0].at > view.end_of(turn):
            continue
        if not turn.cancel and not closed_at(turn.connection):
            yield inapplicable("The client does not stop the running turn for this action.")
            continue
        if not (prompt := view.next_prompt(forced[0].at)):
            continue
        if (following := view.turn_of(prompt)) and turn.open_at(following.prompt.at):
            yield passed("", forced[0].at, following.prompt.at)
        elif not following and not turn.end and (wait := view.missed("prompt", prompt.at)):
            action = "a model change" if forced[0].action == "replace" else "a forced stop"
            message = f"The agent ignored the cancel, and even after {action} the next prompt never reached one."
            yield missed(wait, message, forced[0].at, prompt.at, cause=f"after-{forced[0].action}")


@cancel_rule(
    "client.next-prompt",
    fix="Clear the stopping state when the turn ends, so that the session takes prompts again.",
    needs="a second prompt after a cancelled turn has ended; check the profile's `prompt` action",
    harm="broken",
)
def next_prompt(view: ClientView) -> Findings:
    """Once a cancelled turn has ended, the next prompt reaches an agent."""
    for turn, end in view.history.ended:
        if not turn.cancel or turn.connection.lost:
            continue
        if not (prompt := view.next_prompt(turn.prompt.at)) or prompt.at < end.at:
            continue
        if following := view.turn_of(prompt):
            yield passed("", end.at, following.prompt.at)
        elif (wait := view.missed("prompt", prompt.at)) and view.facts.can_prompt_again:
            message = "After a cancelled turn had ended, the next prompt never reached an agent."
            yield missed(wait, message, end.at, prompt.at, cause="next-prompt-lost")


@rule(
    "client.retires-agent",
    "practice",
    fix="Close the agent's stdin, then send SIGTERM, then SIGKILL, each after a short wait. Do so on exit too.",
    source="v*/transports#stdio",
    needs="an agent that is abandoned in mid-turn; use the mock `stubborn` and `wait: retired`",
)
def retires_agent(view: ClientView) -> Findings:
    """An agent process that the client has abandoned is ended, and none outlives the client."""
    for connection in view.history.connections.values():
        if connection.lost or all(turn.end for turn in view.turns if turn.connection is connection):
            continue
        dropped = connection.closed.get("client")
        waits = [wait for wait in view.history.records(Wait) if wait.conn == connection.id and wait.awaited == "exit"]
        exits = [
            one for one in view.history.records(ProcessExited) if one.conn == connection.id and one.sender == "agent"
        ]
        if waits:
            message = "The client was done with an agent whose turn never ended, and left its process running."
            yield missed(waits[0], message, dropped, cause="left-running")
        elif exits:
            yield passed("", dropped, exits[0].at)
        elif not dropped and view.actions("quit"):
            yield unproven(
                "After `quit`, something still held the agent's stdin open. Make `quit` end the whole client."
            )
        elif not dropped:
            yield inapplicable("The client kept its agent. With a `quit` action in the profile, its exit is judged.")
