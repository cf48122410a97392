"""What a client shows its user between a cancel and the end of that turn."""

from itertools import pairwise

from ...history import At
from ...history.client.view import ClientView, closed_at, unconfirmed
from ..base import Findings, essential_rule, inapplicable, passed, rule, unproven, violated
from ..evidence import CANCELLATION
from .evidence import blind, cancel_rule, needs, no_look, reaches_user, stays_busy

PREMATURE = 1.0
"""A claim that precedes the agent's confirmation by less than this is not told apart from one that follows it."""
NO_WAIT = 0.4
"""A client that drops its agent this soon after the cancel has no stop wait."""
LONGEST_OWED_WAIT = 2.0
"""However long its stop wait, a client is blamed only for output that came this soon after the cancel."""
MARGIN = 0.15


@cancel_rule(
    "client.confirms-cancel",
    fix='Say "stopping" until the turn ends, and "cancelled" only if that is its stop reason.',
    needs="a cancel that the agent does not confirm, with no earlier match of shows.cancelled; narrow that pattern",
)
def confirms_cancel(view: ClientView) -> Findings:
    """Neither the display, the stored status nor the stop command's own answer says "cancelled" unless the agent
    did."""
    for turn, cancel in view.history.cancelled:
        if not view.can_tell("cancelled"):
            yield needs(view, "cancelled")
            return
        stop = min(cancel.at, (view.stop_of(turn) or cancel).at)
        claim, end = view.says("cancelled", stop, view.end_of(turn)), turn.end
        if end and end.stop_reason == "cancelled":
            if claim and end.at.t - claim.t >= PREMATURE:
                yield violated(
                    'The client said "cancelled" well before the agent did.',
                    cancel.at,
                    end.at,
                    claim,
                    cause="said-early",
                )
        elif claim and end:
            message = f'The client said "cancelled", but the agent ended the turn with {end}.'
            yield violated(message, cancel.at, end.at, claim, cause="said-of-another-end")
        elif claim:
            message = 'The client said "cancelled", but the agent never confirmed it.'
            yield violated(message, cancel.at, claim, cause="said-unconfirmed")
        elif view.facts.says_cancelled is False and "cancelled" not in view.patterns:
            yield inapplicable('The status does not say "cancelled" even of a turn that was, as in the control.')
        elif view.facts.says_cancelled is False:
            yield unproven(
                'Even in the control nothing said "cancelled". Correct shows.cancelled or, if the client has no such '
                'word, set never_says = ["cancelled"] in the profile.'
            )
        elif not view.obscured("cancelled", stop):
            look = view.final_look(turn, cancel.at)
            yield passed("", cancel.at, look.at) if look else no_look(view, turn, cancel.at)


def _looks_finished(view: ClientView, stop: At, look: At) -> At | None:
    """Where a display that showed the turn as running at the stop came to show it as over."""
    if status := view.status(stop, look):
        earlier = (one for one in view.statuses if stop < one.at <= look and one.state == status.state)
        return next(earlier).at if status.state in ("done", "idle") else None
    busy = view.patterns.get("busy")
    for screen in view.screens:
        if busy and busy.search(screen.text_at(stop)) and not busy.search(screen.text_at(look)):
            frames = list(zip(screen.places, screen.pieces, strict=True))
            last = max(at for at, text in frames if at <= look and busy.search(text))
            return next(at for at, _ in frames if at > last)
    return None


@rule(
    "client.shows-stopping",
    "practice",
    fix='Show the turn as "stopping" until the agent ends it, or until you end the agent.',
    source=CANCELLATION,
    needs="a cancel that the agent ignores while it works on; use the mock `ignore-cancel` and a `settle` step",
)
def shows_stopping(view: ClientView) -> Findings:
    """The client does not look finished while an agent that it keeps is still at work on an unconfirmed cancel."""
    for turn, cancel in view.history.cancelled:
        if not (look := view.final_look(turn, cancel.at)):
            continue
        stop, kept_until = (view.stop_of(turn) or cancel).at, min(closed_at(turn.connection) or look.at, look.at)
        work = [one.at for one in turn.updates if cancel.at < one.at < kept_until and turn.open_at(one.at)]
        if not work or work[-1].t - cancel.at.t < PREMATURE:
            yield inapplicable("The agent was not kept at work after the cancel.")
        elif not view.statuses and ("busy" not in view.patterns or view.facts.busy_clears is False):
            yield needs(view, "busy")
        elif view.says("error", stop, work[-1]) or view.says("cancelled", stop, work[-1]):
            yield inapplicable("The client told its user something else of the turn, which other rules judge.")
        elif (idle := _looks_finished(view, stop, work[-1])) and work[-1].t - idle.t >= PREMATURE:
            message = "The client looked finished while the agent, which had not confirmed the cancel, worked on."
            yield violated(message, cancel.at, idle, work[-1], cause="looks-finished")
        elif busy := view.busy(turn, cancel.at, work[len(work) // 2]):
            yield passed("", cancel.at, busy)
        else:
            yield inapplicable("The display did not show the turn as running even before the stop.")


@cancel_rule(
    "client.late-output",
    fix="Keep reading and showing the turn after the cancel, until it ends or a wait of some seconds runs out.",
    needs="an answer that comes after a cancel; use the mock `late-end-turn` and a `settle` step",
)
def late_output(view: ClientView) -> Findings:
    """Output and an `end_turn` that arrive during the stop wait reach the user."""
    for turn, cancel in view.history.cancelled:
        if view.actions("force_stop", "quit", after=turn.prompt.at):
            continue
        owed = min(view.history.stop_wait, LONGEST_OWED_WAIT) - MARGIN
        late = [(at, marker) for at, marker in view.said(turn) if cancel.at < at <= view.end_of(turn)]
        end, dropped = turn.end, turn.connection.closed.get("client")
        if late and end and end.stop_reason == "end_turn":
            sent, marker = late[-1]
            if not view.shown(marker) and (end.at.t - cancel.at.t > owed or (dropped and dropped < end.at)):
                yield inapplicable("The late answer came after the client's stop wait.")
                continue
            complaint = "An answer sent soon after the cancel was never shown."
            yield reaches_user(view, turn, sent, marker, complaint, "answer-not-shown")
            yield from stays_busy(view, turn, end.at, "The turn ended after the cancel, and the client stayed busy.")
        elif dropped and not end and view.is_run and view.mock("answers-late"):
            # In a recording, the drop may be the teardown of the user's own test.
            if dropped.t - cancel.at.t < min(NO_WAIT, owed):
                message = "The client dropped the agent as soon as it had sent the cancel, so the answer was lost."
                yield violated(message, cancel.at, dropped, cause="no-stop-wait")
            else:
                yield inapplicable("The client's stop wait ran out before the late answer came.")


@essential_rule(
    "client.no-stale-output",
    fix="Give the next turn a new session or process, and route each update by its connection and sessionId.",
    source=("v1/prompt-turn", "v2/prompt-lifecycle"),
    needs="a next turn that is shown while a cancelled one is open; use the mock `stale-output` and a `settle` step",
)
def no_stale_output(view: ClientView) -> Findings:
    """An abandoned turn's output is not shown as part of the next."""
    for old, new in pairwise(view.turns):
        if not unconfirmed(old, new.prompt.at):
            continue
        notes = [note for note in view.mock("stale") if note.conn == old.connection.id and note.at > new.prompt.at]
        own = [marker for _, marker in view.said(new)]
        if new.session is old.session and new.connection.version >= 2:
            yield inapplicable("In version 2 a prompt to the same session joins the work that is running.")
        elif notes and own:
            for marker in (marker for note in notes for marker in note.markers or ()):
                place = view.stored_together(marker, own[0]) or view.between(marker, own[0], own[-1], new.prompt.at)
                if place:
                    message = "The abandoned turn's output was shown inside the next turn's answer."
                    yield violated(message, new.prompt.at, notes[0].at, place, cause="inside-next-answer")
            if blind(view) or not (look := view.final_look(new, notes[-1].at)):
                yield blind(view) or no_look(view, new, notes[-1].at)
            elif all(map(view.shown, own)):
                yield passed("", notes[0].at, look.at)
        elif (dropped := old.connection.closed.get("client")) and new.end and not old.connection.lost:
            yield passed("The client dropped the old agent, so none of its output could arrive.", dropped)
    last = view.turns[-1] if view.turns else None
    if last and last.cancel and not last.end and view.missed("prompt", last.cancel.at):
        yield inapplicable("The client holds the next prompt back for as long as the old turn is open.")
