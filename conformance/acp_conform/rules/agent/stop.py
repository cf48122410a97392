"""Rules on the stop reason."""

from functools import partial
from itertools import takewhile

from ...history import History
from ...history.proofs import (
    abandoned,
    begins_late,
    cancel_proof,
    ended_cancelled,
    exchanges_of,
    interrupted,
    was_refused,
)
from ..base import Bases, Findings, inapplicable, needs_model, passed, rule, unproven, violated
from ..evidence import CANCELLATION, went_away
from .helpers.turns import end_word, wrong_end

_LIMITS = {"max_tokens": "The model reached its token limit", "refusal": "The model refused"}

stop_rule = partial(rule, harm="misleading", follows_crash=True)


@stop_rule(
    "stop.cancelled",
    "must",
    source=CANCELLATION,
    fix='Catch the abort wherever the turn may be waiting, and answer {"stopReason": "cancelled"}.',
    needs="a turn that ends after its cancel; make the scenario hold the model until it cancels, and then wait",
)
def cancelled(history: History) -> Findings:
    """A cancel that provably reached a live turn ends it with `cancelled`: not with `end_turn`, an error or the
    agent's own disconnect."""
    for turn, cancel in history.cancelled:
        end, lost = turn.end, turn.connection.lost
        how = "cancelled" if cancel.method == "session/cancel" else "stopped by session/close"
        if end and ended_cancelled(turn):
            yield passed("", cancel.at, end.at)
        elif end is None and lost and lost > cancel.at:
            yield went_away(f"The turn was {how}, but the agent went away without ending it.", cancel.at, lost)
        elif end is None:
            if turn.timeout("stop"):
                message = "The cancelled turn never ended, so it has no stop reason to judge. Mend cancel.timely first."
                yield unproven(message, cancel.at)
        elif abandoned(turn):
            continue
        elif proof := cancel_proof(history, turn):
            message = f"The turn was {how} {proof.when}, but the agent answered with {end}."
            yield violated(message, proof.at, cancel.at, end.at, cause=end_word(turn))
        else:
            message = f"The turn ended with {end} after a cancel, but may have finished before the agent read it."
            message += " Cancel while the scripted model or a command holds the turn."
            yield needs_model(history, message, cancel.at, end.at)


@stop_rule(
    "stop.spurious-cancel",
    ("must", "should"),
    severity="error",
    source=("v1/prompt-turn#stop-reasons", "v2/prompt-lifecycle#stop-reasons"),
    fix="Tie a cancel to the turn that was running when it came, and keep `cancelled` for the client's cancel.",
    needs="a turn that ends with nothing having interrupted it",
)
def spurious_cancel(history: History) -> Findings:
    """A turn that nobody cancelled does not end `cancelled`. Closing stdin or the session, or answering a permission
    request `cancelled`, counts as cancelling. A turn with a rejected permission is not judged, as the option may
    have meant to stop."""
    for turn in history.turns:
        if turn.end is None or interrupted(turn):
            continue
        if turn.end.stop_reason != "cancelled":
            yield passed()
        elif was_refused(turn):
            yield inapplicable("The client chose a reject option, which the agent may have offered as a way to stop.")
        elif turn is turn.session.turns[0] and begins_late(history, turn):
            yield inapplicable("The turn may overlap one from before the log begins.")
        else:
            yield wrong_end(turn, "The turn ended with cancelled, but nobody had cancelled it.", cause="cancelled")


@stop_rule(
    "stop.mapping",
    ("must", "should"),
    source=("v1/prompt-turn#stop-reasons", "v2/prompt-lifecycle#stop-reasons"),
    fix="Read the model's finish reason: answer max_tokens for its token limit, and refusal for a refusal or filter.",
    needs="a turn that ends after the scripted model's reply",
)
def mapping(history: History) -> Findings:
    """The model's token limit gives `max_tokens`, its refusal gives `refusal`, and nothing else does."""
    for turn, end in history.ended:
        exchanges = exchanges_of(turn)
        last = exchanges[-1].done if exchanges else None
        if last is None or last.at > end.at or interrupted(turn):
            continue
        outcomes = [exchange.outcome for exchange in exchanges]
        cause = _LIMITS.get(last.outcome)
        if cause and end.stop_reason != last.outcome:
            # v1's `refusal` is the agent's own, and its MUST is only about which stop reason is given.
            binding = last.outcome == "max_tokens" and end.stop_reason is not None
            basis: Bases = ("must" if binding else "practice", "should")
            yield violated(
                f"{cause}, but the agent answered with {end}.",
                last.at,
                end.at,
                cause=f"{last.outcome}-as-{end_word(turn)}",
                basis=basis,
            )
        elif str(end.stop_reason) in _LIMITS and end.stop_reason not in outcomes:
            yield violated(
                f"The agent answered with {end}, but the model had given no such reason.",
                last.at,
                end.at,
                cause=f"unfounded-{end_word(turn)}",
                basis="practice",
            )
        else:
            yield passed()


@stop_rule(
    "stop.command",
    "should",
    source="v2/prompt-lifecycle#work-boundaries-and-local-commands",
    fix="When one of your own commands is done, report idle with the stop reason end_turn.",
    otherwise="None of the agent's commands ran to a normal end in v2.",
)
def command_ended(history: History) -> Findings:
    """In v2 the work of a command that the agent lists ends with a stop reason. Any but `end_turn` may mean that it
    did not succeed, and is not judged."""
    for turn, end in history.ended:
        word = next(iter(turn.prompt_text.split(maxsplit=1)), "")
        if turn.connection.version < 2 or end.error is not None or turn.cancel or turn.overlapped:
            continue
        if word.startswith("/") and word[1:] in turn.session.panels.command_names:
            # A repeated idle may add the reason.
            states = (state for state in turn.session.panels.states if state.at >= end.at)
            reasons = [state.stop_reason for state in takewhile(lambda state: state.name == "idle", states)]
            if "end_turn" in reasons:
                yield passed("", end.at)
            elif not any(reasons) and history.watched_after(end.at):
                yield wrong_end(
                    turn, "The agent ended one of its commands with no stop reason.", cause="no-stop-reason"
                )
