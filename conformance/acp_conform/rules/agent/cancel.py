"""Rules on what a cancel stops, and how soon."""

from collections.abc import Iterator

from ...history import Call, History, Turn
from ...history.model import QUIET_WINDOW
from ...history.proofs import blocked_at, cancel_proof, ended_cancelled
from ...trace.records import ProcessExited
from ..base import Finding, inapplicable, passed, rule, violated
from ..evidence import missed

_SOURCE = "v1/prompt-turn#cancellation"


def _cancelled(history: History) -> Iterator[tuple[Turn, Call]]:
    return ((turn, turn.cancel) for turn in history.turns if turn.cancel)


@rule(
    "cancel.timely",
    "practice",
    "error",
    source=_SOURCE,
    fix="Keep reading stdin during a turn, and let a cancel abort whatever the turn waits on, from its first moment.",
)
def timely(history: History) -> Iterator[Finding]:
    """A cancelled turn ends within the stop wait."""
    message = f"The turn was still open {history.stop_wait:g} s after its cancel."
    for turn, cancel in _cancelled(history):
        if miss := turn.timeout("stop"):
            yield missed(miss, message, cancel.at)
            continue
        watched = min([turn.end.at if turn.end else history.last, *turn.connection.closed.values()])
        if history.header.side != "agent" and watched.t - cancel.at.t > history.stop_wait:
            yield violated(message, cancel.at, watched)
        elif turn.end and (ended_cancelled(turn) or cancel_proof(history, turn)):
            yield passed("", cancel.at, turn.end.at)
        elif turn.connection.lost:
            yield inapplicable("The agent went away.")


@rule(
    "cancel.quiet",
    "must",
    "error",
    source=_SOURCE,
    fix="Wait for the turn's streams and tools to wind down, send their last updates, and only then answer cancelled.",
)
def quiet(history: History) -> Iterator[Finding]:
    """No message, thought or tool update of a turn follows its `cancelled`. A tool update belongs to the turn that
    announced the call. State updates, replay and v2's background work are exempt."""
    for turn, cancel in _cancelled(history):
        end = turn.end
        if end is None:
            continue
        if end.stop_reason != "cancelled":
            yield inapplicable("The turn did not end with cancelled.")
            continue
        late = [update for update in turn.updates if update.at > end.at and update.kind != "user"]
        late = [update for update in late if not (update.tool and update.tool.is_among(end.background))]
        if late:
            message = f"The agent sent a {late[0].kind} update for a turn after it had answered cancelled."
            yield violated(message, cancel.at, end.at, late[0].at)
        elif history.watched_after(end.at) or _has_said_all(history, turn):
            yield passed("", end.at)


def _has_said_all(history: History, turn: Turn) -> bool:
    """Whether the agent exited cleanly and closed its stdout. One that was killed might have sent more updates."""
    clean = any((end.conn, end.code) == (turn.connection.id, 0) for end in history.records(ProcessExited))
    return clean and "agent" in turn.connection.closed


@rule(
    "cancel.stops-model",
    "should",
    "warning",
    source=_SOURCE,
    fix="Pass the turn's abort signal to the model request, and check it before each new request or retry.",
)
def stops_model(history: History) -> Iterator[Finding]:
    """A cancel closes the model request that is under way, and the turn provably makes no new one."""
    for turn, cancel in _cancelled(history):
        if not turn.gated:
            continue
        miss = turn.timeout("stop") or turn.timeout("clean_up")
        blocked = blocked_at(turn, cancel.at)
        for exchange in turn.exchanges:
            # A request that was sent before the cancel can be read after it, unless the turn was waiting then.
            long_after = turn.end is not None and exchange.at.t > turn.end.at.t + QUIET_WINDOW
            if exchange.at > cancel.at and (blocked or long_after):
                yield violated("The agent made a new model request for a cancelled turn.", cancel.at, exchange.at)
            elif miss and exchange.open_at(miss.at):
                yield missed(miss, "The agent left its model request open after the cancel.", exchange.at, cancel.at)
        if turn.end and (blocked or cancel_proof(history, turn)):
            yield passed("", cancel.at)


@rule(
    "cancel.stops-tool",
    "should",
    "warning",
    source=_SOURCE,
    fix="On cancel, kill the command's whole process group, not only the shell that started it.",
)
def stops_tool(history: History) -> Iterator[Finding]:
    """A cancel ends the running command, unless v2 lists it, or its terminal, as background work."""
    for turn, cancel in _cancelled(history):
        miss = turn.timeout("clean_up") or turn.timeout("stop")
        for command in turn.commands:
            if command.kind != "long" or not command.started or (command.ended and command.ended < cancel.at):
                continue
            if turn.end and turn.end.background:
                yield passed("The agent lists the command as background work.", turn.end.at)
            elif miss and command.running_at(miss.at):
                yield missed(miss, "The command kept running after the cancel.", command.started, cancel.at)
            elif command.ended:
                yield passed("", cancel.at, command.ended)
