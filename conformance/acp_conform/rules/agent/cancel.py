"""Rules on what a cancel stops, and how soon."""

from functools import partial
from itertools import takewhile

from ...history import At, Call, End, History, Turn, Update
from ...history.model import QUIET_WINDOW
from ...history.proofs import blocked_at, cancel_proof, ended_cancelled
from ...trace.records import ProcessExited
from ..base import Basis, Findings, inapplicable, passed, rule, violated
from ..evidence import CANCELLATION, missed

_WIND_DOWN = 2.0
"""For how long after a cancelled turn's end an update that nothing else explains is that turn's, in seconds."""
_NEVER = 60.0
"""The specification sets no deadline. A silent turn counts as never answered after this many seconds."""

cancel_rule = partial(rule, source=CANCELLATION, harm="misleading", follows_crash=True)


@cancel_rule(
    "cancel.timely",
    "should",
    severity="error",
    fix="Let session/cancel, and session/close too, abort whatever the turn waits on, from its first moment.",
    needs="a cancel that reaches a live turn, and this turn may have ended first; make the scenario hold the model "
    "or a command",
    partly_must=(1, 2),
    harm="broken",
    blocks=True,
)
def timely(history: History) -> Findings:
    """A cancelled turn ends within the stop wait. A slow end breaks a SHOULD. It is a MUST if the turn never ends, and
    either writes on or is watched for a minute."""
    for turn, cancel in history.cancelled:
        watched = min([turn.end.at if turn.end else history.last, *turn.connection.closed.values()])
        miss = turn.timeout("stop")
        if miss or (history.header.side != "agent" and watched.t - cancel.at.t > history.stop_wait):
            message = _still_open(history, cancel, miss.at if miss else watched)
            writes = any(update.at.t > cancel.at.t + history.stop_wait for update in turn.updates)
            basis: Basis = "must" if not turn.end and (writes or watched.t - cancel.at.t >= _NEVER) else "should"
            if miss:
                yield missed(miss, message, cancel.at, cause="still-open", basis=basis)
            else:
                yield violated(message, cancel.at, watched, cause="still-open", basis=basis)
        elif turn.end and (ended_cancelled(turn) or cancel_proof(history, turn)):
            yield passed("", cancel.at, turn.end.at)
        elif turn.connection.lost:
            yield inapplicable("The agent went away.")


def _still_open(history: History, cancel: Call, at: At) -> str:
    begin = f"The turn was still open {history.stop_wait:g} s after"
    if cancel.method == "session/cancel":
        return f"{begin} its cancel."
    if cancel.open_at(at):
        return f"{begin} session/close, which the agent had not answered either."
    return f"{begin} session/close. The agent answered the close, but did not stop the turn."


@cancel_rule(
    "cancel.quiet",
    "must",
    fix="Wait for the turn's streams and tools to wind down, send their last updates, and only then answer cancelled.",
    needs="a cancelled turn that ends, and a moment of watching after that",
)
def quiet(history: History) -> Findings:
    """No message, thought or tool update of a turn follows its `cancelled`. A tool update belongs to the turn that
    announced the call, and text to the turn whose reply or message it continues. Anything else is the turn's only
    within two seconds, unless a later request or a subagent explains it. State updates, replay and v2's background
    work are exempt."""
    for turn, cancel in history.cancelled:
        end = turn.end
        if end is None:
            continue
        if end.stop_reason != "cancelled":
            yield inapplicable("The turn did not end with cancelled.")
            continue
        late = _late_updates(turn, end)
        for update in late:
            message = f"The agent sent a {update.kind} update for a turn after it had answered cancelled."
            cause = "tool-update" if update.tool else "text"
            yield violated(message, cancel.at, end.at, update.at, cause=cause)
        if not late and (history.watched_after(end.at) or _has_said_all(history, turn)):
            yield passed("", end.at)


def _late_updates(turn: Turn, end: End) -> list[Update]:
    """The updates after its end that are the turn's own. A session may also send updates outside any turn."""
    ids = {update.id for update in turn.updates if update.at < end.at and update.kind != "user"} - {None}
    markers = [marker for exchange in turn.exchanges for marker in exchange.texts]
    late = []
    for update in (update for update in turn.updates if update.at > end.at and update.kind != "user"):
        if tool := update.tool:
            if tool.is_among(end.background) or turn.session.lists_later(tool, end.at):
                continue
            # A v2 agent that gives no list may have left the call running in the background.
            own = tool.at < end.at and (turn.connection.version == 1 or end.lists_background)
        else:
            own = update.id in ids or any(marker in update.text for marker in markers)
        if own or _is_unexplained(turn, end, update):
            late.append(update)
    return late


def _is_unexplained(turn: Turn, end: End, update: Update) -> bool:
    """Whether it came soon after the end, with no request of the client in between and no subagent at work."""
    if update.at.t - end.at.t > _WIND_DOWN:
        return False
    between = takewhile(lambda call: call.at < update.at, turn.connection.calls_after(end.at))
    if any(call.sender == "client" and call.is_request and call.session_id == turn.session.id for call in between):
        return False
    reported = ([one for one in child.states if one.at < end.at] for child in turn.session.panels.children.values())
    return all(states[-1].name == "idle" for states in reported if states)


def _has_said_all(history: History, turn: Turn) -> bool:
    """Whether the agent exited cleanly and closed its stdout. One that was killed might have sent more updates."""
    clean = any((end.conn, end.code) == (turn.connection.id, 0) for end in history.records(ProcessExited))
    return clean and "agent" in turn.connection.closed


@cancel_rule(
    "cancel.stops-model",
    "should",
    fix="Pass the turn's abort signal to the model request, and check it before each new request or retry.",
    needs="a cancel that reaches a turn which uses the scripted provider, and then ends",
)
def stops_model(history: History) -> Findings:
    """A cancel closes the model request that is under way, and the turn provably makes no new one."""
    for turn, cancel in history.cancelled:
        if not turn.gated:
            continue
        miss = turn.timeout("stop") or turn.timeout("clean_up")
        blocked = blocked_at(turn, cancel.at)
        for exchange in turn.exchanges:
            # A request that was sent before the cancel can be read after it, unless the turn was waiting then. On a
            # busy machine it can be read much later, but then the agent has closed it while the gate still held it.
            long_after = turn.end is not None and exchange.at.t > turn.end.at.t + QUIET_WINDOW
            aborted = exchange.hangup is not None and (turn.ungated is None or exchange.hangup < turn.ungated)
            if exchange.at > cancel.at and (blocked or (long_after and not aborted)):
                yield violated(
                    "The agent made a new model request for a cancelled turn.",
                    cancel.at,
                    exchange.at,
                    cause="new-request",
                )
            elif miss and exchange.open_at(miss.at):
                yield missed(
                    miss,
                    "The agent left its model request open after the cancel.",
                    exchange.at,
                    cancel.at,
                    cause="request-left-open",
                )
        if turn.end and (blocked or cancel_proof(history, turn)):
            yield passed("", cancel.at)


@cancel_rule(
    "cancel.stops-tool",
    "should",
    fix="On cancel, kill the command's whole process group, not only the shell that started it.",
    needs="a cancel that reaches a running command that the harness can see; a profile can set `shell_tool` and "
    "`tool_arguments`",
)
def stops_tool(history: History) -> Findings:
    """A cancel ends the running command, unless v2 lists it, or its terminal, as background work."""
    for turn, cancel in history.cancelled:
        miss = turn.timeout("clean_up") or turn.timeout("stop")
        for command in turn.commands:
            if command.kind != "long" or not command.started or (command.ended and command.ended < cancel.at):
                continue
            if turn.end and turn.end.background:
                yield passed("The agent lists the command as background work.", turn.end.at)
            elif miss and command.running_at(miss.at):
                yield missed(
                    miss, "The command kept running after the cancel.", command.started, cancel.at, cause="kept-running"
                )
            elif command.ended:
                yield passed("", cancel.at, command.ended)
