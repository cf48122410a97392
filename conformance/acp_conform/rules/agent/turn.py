"""Rules on turns that nothing interrupts."""

from ...history import At, History, Turn
from ...history.proofs import interrupted, was_refused
from ...history.transcript import Transcript
from ...trace import MARKER
from ...trace.records import Stalled
from ...trace.requests import SIDE_TEXT
from ..base import Findings, essential_rule, needs_model, passed, rule, violated
from ..evidence import went_away
from .helpers.turns import COMPLETION, NEVER_ENDED, failure_before, judge_completion


@rule(
    "turn.flushed",
    ("practice", "must"),
    source=COMPLETION,
    fix="Wait until the reply's last update is written before you end the turn.",
    needs="a turn that the scripted model answers and nothing interrupts; see that the agent passes the reply on",
    follows_crash=True,
)
def flushed(history: History) -> Findings:
    """The reply's own text does not trail the end of the turn, and the turn does not end while a retry is due."""
    for turn, end in history.ended:
        if turn.cancel:
            continue
        late = [update for update in turn.updates if update.kind == "message" and update.at > end.at]
        in_time = Transcript(update for update in turn.updates if update.at < end.at).of("message").text
        shown, early = set(MARKER.findall(turn.text)), set(MARKER.findall(in_time))
        reply = {marker for exchange in turn.exchanges for marker in exchange.texts} & shown
        tail = "".join(update.text for update in late).strip()
        if SIDE_TEXT in tail and turn.exchanges and turn.exchanges[-1].failed:
            # Once a turn is over, the provider answers its requests as it does side requests.
            message = "The agent ended the turn at a provider's failure, and then retried and sent the reply."
            yield violated(message, end.at, late[-1].at, cause="ended-before-retry", basis="practice")
        elif reply - early or (tail and any(tail in exchange.said for exchange in turn.exchanges)):
            yield violated("Part of the reply came after the end of its turn.", end.at, late[0].at, cause="late-reply")
        elif reply:
            yield passed("", end.at)
        elif tail and not turn.exchanges:
            message = "Text came after a turn's end, and may be part of its reply. Test with the scripted provider."
            yield needs_model(history, message, end.at, late[0].at)
        elif in_time and history.observes.model in ("none", "live"):
            yield passed("", end.at)


@essential_rule(
    "turn.completes",
    source=COMPLETION,
    fix="Start each turn from a clean state, pass on the model's whole reply, and end the turn when the model is done.",
    needs="a turn that the scripted model answers and nothing interrupts; add such a prompt to the scenario",
    partly_must=(1, 2),
    harm="broken",
    blocks=True,
    follows_crash=True,
)
def completes(history: History) -> Findings:
    """A turn that is neither cancelled nor faulted ends, and carries its own reply and no other turn's. In a recording
    it fails if the agent goes away with the prompt open. Only ending the turn is a MUST."""
    for turn in history.turns:
        if turn.marker is None:
            if turn.end is None and not turn.cancel and (lost := turn.connection.lost) and lost > turn.prompt.at:
                message = "A turn never ended: the agent went away."
                yield went_away(message, turn.prompt.at, lost, **NEVER_ENDED)
        elif failure_before(turn):
            continue
        elif stall := next((record for record in history.records(Stalled) if turn.open_at(record.at)), None):
            subject = "The client stopped reading for a while, and the turn"
            yield from judge_completion(history, turn, subject, "slow-reader:", stall.at)
        elif disturbance := _disturbance_before(turn):
            word, what, at = disturbance
            yield from judge_completion(history, turn, f"After {what}, a later turn", f"after-{word}:", at)
        else:
            yield from judge_completion(history, turn, "A turn that nothing had interrupted")


def _disturbance_before(turn: Turn) -> tuple[str, str, At] | None:
    """The cancel or the failed turn since which no turn of the session has worked."""
    turns = turn.session.turns
    for other in reversed(turns[: turns.index(turn)]):
        if other.end is None:
            return None
        if other.cancel:
            return "cancel", "a cancelled turn", other.cancel.at
        failed = other.end.failed
        if interrupted(other) or was_refused(other):
            what = "a turn that failed" if failed else "a turn that the client had refused or disturbed"
            return "failure" if failed else "refusal", what, other.end.at
        if idle := _cancel_between(other.end.at, turn):
            return "idle-cancel", "a cancel with no turn running", idle
        if not failed:
            return None
    return None


def _cancel_between(since: At, turn: Turn) -> At | None:
    cancels = (call.at for call in turn.session.calls if call.method == "session/cancel")
    return next((at for at in cancels if since < at < turn.prompt.at), None)
