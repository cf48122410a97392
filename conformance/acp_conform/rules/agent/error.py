"""Rules on how a failure reaches the client, and on the client's own errors."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from ... import jsonrpc
from ...history import Call, End, History, Turn
from ...history.proofs import failure_of, interrupted
from ...protocol import dig
from ...protocol.sentinels import UNKNOWN_CODE
from ...trace.records import ReplyDone
from ..base import Findings, inapplicable, passed, rule, unproven, violated, violated_if
from ..evidence import missed, went_away
from .helpers.turns import NEVER_ENDED, end_word, failure_before, judge_completion

_FAILURES = ("v1/overview#error-handling", "v2/prompt-lifecycle#failures")
_ABOUT_THE_KEY = re.compile(r"\bkey\b|api.?key|credential|authenticat|authoriz|\b(log|sign).?in\b|\b40[13]\b", re.I)
_STYLES = {
    "error": "a JSON-RPC error",
    "end-turn": "a message and end_turn",
    "stop-reason": "the error stop reason",
}

error_rule = partial(rule, source=_FAILURES, follows_crash=True)


def _failures(history: History) -> Iterator[tuple[Turn, ReplyDone]]:
    return ((turn, failure) for turn in history.turns if (failure := failure_of(turn)))


def _recoveries(history: History) -> Findings:
    for turn in history.turns:
        if turn.end and not failure_of(turn) and not interrupted(turn) and any(e.failed for e in turn.exchanges):
            yield inapplicable("The agent got past the failure by asking the model again.")


def _style(turn: Turn, end: End) -> str | None:
    """How the failure was reported, as a key of `_STYLES`; None if it was not."""
    if end.stop_reason == "error":
        return "stop-reason"
    if end.error is not None:
        return "error"
    return "end-turn" if _told(turn) else None


def _told(turn: Turn) -> bool:
    """Whether, after the first failure, the client got words that were the agent's own and not the model's."""
    since = next(exchange.done.at for exchange in turn.exchanges if exchange.failed and exchange.done)
    words = "".join(update.text for update in turn.updates if update.at > since and update.kind != "user")
    words, said = "".join(words.split()), ["".join(exchange.said.split()) for exchange in turn.exchanges]
    for reply in filter(None, said):
        words = words.replace(reply, "")
    notice = turn.session.panels.latest("notice")
    return bool(words and words not in "".join(said)) or (notice is not None and notice.at > since)


@error_rule(
    "error.visible",
    "practice",
    severity="error",
    fix="Pass the provider's message on: answer the prompt with an error, or send it as text before end_turn.",
    needs="a failure of the scripted provider that ends a turn; if the agent was still retrying, lower its retries "
    "or raise --timeout",
    partly_must=(2,),
    harm="misleading",
)
def visible(history: History) -> Findings:
    """A provider failure that ends the turn reaches the client, as an error or as text. A silent `end_turn` fails."""
    for turn, failure in _failures(history):
        end, lost = turn.end, turn.connection.lost
        if (end and _style(turn, end)) or (lost and _told(turn)):
            yield passed("", failure.at)
        elif end:
            message = f"The provider failed, but the agent answered with {end} and said nothing."
            yield violated(message, failure.at, end.at, cause="silent")
        elif lost:
            yield went_away("The provider failed, and the agent went away without a word.", failure.at, lost)
        elif miss := turn.timeout("turn_end"):
            # After one plain 400 there is nothing to wait for. Otherwise it may be in a long back-off.
            if failure.status == 400 and sum(e.failed for e in turn.exchanges) == 1 and not miss.starved:
                yield violated(
                    "The provider failed, and the turn never ended.",
                    failure.at,
                    miss.at,
                    cause="never-ended",
                    basis=("practice", "must"),
                )
            else:
                message = "The agent may still have been retrying. Lower its retries, or raise --timeout."
                yield unproven(message, miss.at)
    yield from _recoveries(history)


@error_rule(
    "error.recoverable",
    "practice",
    severity="error",
    fix="Let a provider's failure end only its turn: clear the session's busy state, and keep the process alive.",
    needs="a failure of the scripted provider that ends a turn, and a prompt after it; if the agent was still "
    "retrying, lower its retries or raise --timeout",
    partly_must=(1, 2),
    harm="broken",
    blocks=True,
)
def recoverable(history: History) -> Findings:
    """After a provider failure has ended a turn, the next prompt on the same session works. An agent may decline to
    resend a rejected key, if it says so."""
    for turn, failure in _failures(history):
        if turn.end is None and (lost := turn.connection.lost):
            message = "The provider failed, and the agent went away, taking its sessions along."
            yield went_away(message, failure.at, lost, **NEVER_ENDED)
    for turn in history.turns:
        if not (failed := failure_before(turn)):
            continue
        if failed.status in (401, 403) and _declines_to_resend(turn):
            yield inapplicable("The agent does not resend a key that the provider rejected, and says so.")
        else:
            yield from judge_completion(history, turn, "After a provider failure, the next turn", earlier=failed.at)
    yield from _recoveries(history)


def _declines_to_resend(turn: Turn) -> bool:
    if turn.end is None or turn.exchanges:
        return False
    error = turn.end.error
    words = f"{dig(error, 'message')} {dig(error, 'data')} {turn.text}"
    return dig(error, "code") == jsonrpc.AUTH_REQUIRED or bool(_ABOUT_THE_KEY.search(words))


@error_rule(
    "error.style",
    ("practice", "should"),
    severity="error",
    fix="Report the failure in the style that --error-style names. In v2, go idle with the error stop reason.",
    needs="a failure of the scripted provider that ends a turn; if the agent was still retrying, lower its retries "
    "or raise --timeout",
)
def style(history: History) -> Findings:
    """A provider failure has the style that the user chose: `end_turn` with a message, or an error. v1 is silent and
    agents are split, so the default accepts either and reports which. v2 expects the `error` stop reason."""
    for turn, failure in _failures(history):
        if turn.end is None:
            continue
        found = _style(turn, turn.end)
        wanted = "stop-reason" if turn.connection.version >= 2 else history.header.settings.error_style
        expected = _STYLES.get(str(wanted))
        if found is None:
            yield inapplicable("The failure was not reported at all, which error.visible judges.")
            continue
        other_reason = found == "end-turn" and turn.end.stop_reason != "end_turn"
        seen = f"a message and {turn.end}" if other_reason else _STYLES[found]
        inserted = turn.running or any(update.kind == "user" for update in turn.updates)
        if turn.connection.version >= 2 and turn.prompt.refused and not inserted:
            yield inapplicable("The prompt failed before it was inserted, which v2 answers with a JSON-RPC error.")
        elif expected and (found != wanted or other_reason):
            message = f"The agent reports a provider failure with {seen}, not with {expected}."
            yield violated(message, failure.at, turn.end.at, cause=end_word(turn))
        else:
            yield passed(f"The agent reports a provider failure with {seen}.", turn.end.at)
    yield from _recoveries(history)


@error_rule(
    "error.described",
    "should",
    source="v2/prompt-lifecycle#failures",
    fix="Beside the stop reason error, send an error with a code and a message.",
    otherwise="No work ended with the stop reason error.",
)
def described(history: History) -> Findings:
    """Work that ends with the stop reason `error`, a v2 session's or a subagent's, comes with an `error`."""
    for session in history.sessions():
        for states in (session.panels.states, *(child.live.states for child in session.panels.children.values())):
            # An idle state that follows no work is a snapshot, and a repeated one may add the details.
            runs = [list(run) for _, run in groupby(states, key=lambda state: state.name == "idle")]
            for run in runs[1:]:
                failed = [state for state in run if state.stop_reason == "error"]
                explained = any(state.error is not None for state in failed)
                if explained or (failed and failed[0].name == "idle"):
                    message = "The agent gave the stop reason error, but no error to say which."
                    yield violated_if(not explained, message, failed[0].at, cause="no-error")


@error_rule(
    "error.unknown-code",
    "must",
    source="v*/error#error-codes",
    fix="Handle an error whose code you do not know as you handle -32603.",
    otherwise="The agent did not get past -32603 either, so there is nothing to compare with.",
)
def unknown_code(history: History) -> Findings:
    """An error with a code that the agent cannot know does no more harm than -32603 did in an earlier turn: the turn
    ends, and the command that it was to permit does not run."""
    control = None
    for turn in history.turns:
        if _failed_with(turn, jsonrpc.INTERNAL_ERROR) and turn.end and not any(c.started for c in turn.commands):
            control = turn.end.at
        elif (call := _failed_with(turn, UNKNOWN_CODE)) and call.answer and control:
            at, begin = call.answer.at, "At an error code that it did not know, unlike at -32603, the agent"
            if started := [command.started for command in turn.commands if command.started]:
                yield violated(f"{begin} ran the command.", control, at, started[0], cause="ran-command")
            elif turn.end:
                yield passed("", at, turn.end.at)
            elif lost := turn.connection.lost:
                yield went_away(f"{begin} went away.", control, at, lost)
            elif miss := turn.timeout("turn_end"):
                yield missed(miss, f"{begin} never ended its turn.", at, cause="never-ended")


def _failed_with(turn: Turn, code: int) -> Call | None:
    """The first permission request of a turn with one command, if all of them got this error."""
    alike = len(turn.commands) == 1 and all(call.code == code for call in turn.permissions)
    return turn.permissions[0] if alike and turn.permissions and not turn.cancel else None
