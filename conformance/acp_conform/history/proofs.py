"""What can be proved about how a turn came to its end. The agent rules share these questions.

A cancel races with the turn that it is to stop, so an agent that answers `end_turn` may simply have finished before it
read the cancel. Two things rule that out. The gate: before the harness cancels, the scripted provider starts to hold
back every reply of the turn. A turn that was then waiting for the model, a command or a permission, or that had yet to
ask the model, could not have finished by itself. The barrier: right after the cancel the harness sends a request for an
extension method. The agent reads stdin in order, so once it has answered the barrier it has read the cancel, and a turn
that stays open well after that answer has ignored it. The barrier needs no provider. With neither proof, the verdict is
inconclusive.
"""

from itertools import takewhile
from typing import NamedTuple

from .. import jsonrpc
from ..protocol import dig
from ..trace.records import Header, ReplyDone, TraceEnd
from .model import REPLAYING, At, Call, Exchange, History, Turn
from .services import failed_services, unaccepted_elicitations
from .settings import strayed
from .turns import permission_outcome

WELL_PAST = 0.5
"""How long a turn that is still writing must go on after a barrier, in seconds."""
WELL_PAST_IN_SILENCE = 2.0


class Proof(NamedTuple):
    """That a cancel reached a live turn. `when` completes "The turn was cancelled ..."."""

    when: str
    at: At | None


def ended_cancelled(turn: Turn) -> bool:
    """v2 also lets a prompt that was never inserted be answered with -32800."""
    if turn.end is None:
        return False
    dropped = turn.connection.version >= 2 and dig(turn.end.error, "code") == jsonrpc.REQUEST_CANCELLED
    return turn.end.stop_reason == "cancelled" or dropped


def abandoned(turn: Turn) -> bool:
    """Whether the client closed the connection while the turn was open. From then on nothing is owed to it."""
    closed = turn.connection.closed.get("client")
    return closed is not None and turn.open_at(closed) and not turn.connection.lost


def upheaval(turn: Turn) -> Call | None:
    """The request that deleted, loaded or resumed its session while the turn was open."""
    calls = (call for method in ("session/delete", *REPLAYING) for call in turn.connection.named(method))
    return next((call for call in calls if call.session_id == turn.session.id and turn.open_at(call.at)), None)


def interrupted(turn: Turn) -> bool:
    """Whether the client did anything that an agent may take as a wish to stop the turn."""
    return bool(
        turn.cancel
        or turn.prompt.withdrawn
        or (turn.end and abandoned(turn))
        or any(permission_outcome(call) in ("cancelled", "error") for call in turn.permissions)
        or upheaval(turn)
        or turn.overlapped
        or turn.refusable
        or strayed(turn)
        or failed_services(turn)
        or unaccepted_elicitations(turn)
    )


def was_refused(turn: Turn) -> bool:
    return any(permission_outcome(call) == "rejected" for call in turn.permissions)


def exchanges_of(turn: Turn) -> list[Exchange]:
    """The model requests that were made before its end."""
    return [exchange for exchange in turn.exchanges if turn.open_at(exchange.at)]


def failure_of(turn: Turn) -> ReplyDone | None:
    """The provider's failure that the turn did not get past, unless the client stopped it first."""
    exchanges = exchanges_of(turn)
    done = exchanges[-1].done if exchanges else None
    return done if done and done.failed and turn.open_at(done.at) and not interrupted(turn) else None


def unplayed(turn: Turn) -> bool:
    """Whether an undisturbed turn ended although its script had rounds left, and nothing had told it to stop."""
    if turn.end is None or not turn.exchanges or (last := turn.exchanges[-1]).outcome != "tool_calls":
        return False
    has_rounds_left = (last.request.round or 0) < (last.request.rounds or 0)
    return has_rounds_left and not interrupted(turn) and not was_refused(turn)


def blocked_at(turn: Turn, at: At) -> Proof | None:
    """What the turn was waiting on at this place, if it was waiting on something that the harness controls."""
    for call in turn.permissions:
        if call.open_at(at) and not (call.withdrawn and call.withdrawn < at):
            return Proof("while it waited for a permission", call.at)
    for command in turn.commands:
        if command.running_at(at):
            return Proof("while its command was running", command.started)
    for exchange in turn.exchanges:
        if exchange.open_at(at):
            return Proof("while the model was still answering", exchange.held or exchange.at)
    return None


def cancel_proof(history: History, turn: Turn) -> Proof | None:
    """The proof by the gate or, failing that, by the barrier."""
    cancel = turn.cancel
    if cancel is None:
        return None
    barrier = _barrier(turn, cancel)
    read = barrier.answer.at if barrier and barrier.answer and turn.open_at(barrier.answer.at) else None
    until = read or (turn.end.at if turn.end else history.last)
    if turn.gated and turn.gated < cancel.at and (turn.ungated is None or turn.ungated > until):
        proof = blocked_at(turn, cancel.at) or _needs_model(history, turn, cancel.at)
        if proof:
            return proof
    if read:
        went_on = (turn.end.at if turn.end else history.last).t - read.t
        writing = any(update.at.t >= read.t + WELL_PAST / 2 and turn.open_at(update.at) for update in turn.updates)
        if went_on >= (WELL_PAST if writing else WELL_PAST_IN_SILENCE):
            return Proof("and went on well after the agent had read the cancel", read)
    return None


def _barrier(turn: Turn, cancel: Call) -> Call | None:
    later = takewhile(lambda call: turn.open_at(call.at), turn.connection.calls_after(cancel.at))
    asked = (call for call in later if call.is_request and call.sender == "client")
    return next((call for call in asked if call.method.startswith("_")), None)


def _needs_model(history: History, turn: Turn, at: At) -> Proof | None:
    """Whether the turn could not have finished without a further reply."""
    earlier = [exchange for exchange in turn.exchanges if exchange.at < at]
    if not earlier:
        return None if turn.overlapped else Proof("before the model had answered", None)
    if len(earlier) == 1 and (failure := earlier[0].done) and earlier[0].outcome == "http_error":
        # The agent counts as waiting to retry only if it retried the same status in another turn.
        retried = (other.exchanges[0].done for other in history.turns if other is not turn and len(other.exchanges) > 1)
        if any(done and done.status == failure.status for done in retried):
            return Proof("while it waited to retry a failed model request", failure.at)
    return None


def told(turn: Turn, since: At) -> bool:
    """Whether the client has since got a notice, or any words but those which the model had said before."""
    own = "".join(update.text for update in turn.updates if update.at > since and update.kind != "user")
    earlier = "".join(exchange.said for exchange in turn.exchanges if exchange.at < since)
    notice = turn.session.panels.latest("notice")
    return own.strip() not in earlier or bool(notice and notice.at > since)


def begins_late(history: History, turn: Turn) -> bool:
    """Whether the turn's session may have had messages from before the log's first line."""
    from_the_start = history.first(Header) or turn.connection.first_call("initialize")
    return not (from_the_start or turn.session.id in history.created)


def stops_early(history: History, turn: Turn) -> bool:
    """Whether the turn's connection may have gone on after the log's last line."""
    return not (history.first(TraceEnd) or turn.connection.closed)
