"""What a client tells its user about the end of a turn."""

from collections.abc import Iterator

from ...history import At, Turn
from ...history.client.view import ClientView, closed_at, stored_status, unconfirmed
from ...history.model import FINAL_STATUSES
from ...protocol import all_zero
from ..base import Finding, inapplicable, passed, unproven, violated
from ..evidence import accuse, missed
from .evidence import CANCELLATION, blind, client_rule, needs, no_look, reaches_user

PREMATURE = 1.0
"""A claim that precedes the agent's confirmation by less than this is not told apart from one that follows it."""
NO_WAIT = 0.4
"""A client that drops its agent this soon after the cancel has no stop wait."""
LONGEST_OWED_WAIT = 2.0
"""However long its stop wait, a client is blamed only for output that came this soon after the cancel."""
MARGIN = 0.15


@client_rule(
    "client.confirms-cancel",
    "practice",
    "error",
    fix='Say "stopping" until the turn ends, and "cancelled" only if that is its stop reason.',
    source=CANCELLATION,
    needs="a cancel that the agent does not confirm, with no earlier match of shows.cancelled; narrow that pattern",
)
def confirms_cancel(view: ClientView) -> Iterator[Finding]:
    """Neither the display, the stored status nor the stop command's own answer says "cancelled" unless the agent
    did."""
    for turn in view.turns:
        if not (cancel := turn.cancel):
            continue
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
        elif claim:
            fate = f"ended the turn with {end}" if end else "never confirmed it"
            yield violated(
                f'The client said "cancelled", but the agent {fate}.',
                cancel.at,
                end.at if end else None,
                claim,
                cause="said-of-another-end" if end else "said-unconfirmed",
            )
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


@client_rule(
    "client.shows-stopping",
    "practice",
    "warning",
    fix='Show the turn as "stopping" until the agent ends it, or until you end the agent.',
    source=CANCELLATION,
    needs="a cancel that the agent ignores while it works on; use the mock `ignore-cancel` and a `settle` step",
    since=2,
)
def shows_stopping(view: ClientView) -> Iterator[Finding]:
    """The client does not look finished while an agent that it keeps is still at work on an unconfirmed cancel."""
    for turn in view.turns:
        if not (cancel := turn.cancel) or not (look := view.final_look(turn, cancel.at)):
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


@client_rule(
    "client.late-output",
    "practice",
    "error",
    fix="Keep reading and showing the turn after the cancel, until it ends or a wait of some seconds runs out.",
    source=CANCELLATION,
    needs="an answer that comes after a cancel; use the mock `late-end-turn` and a `settle` step",
)
def late_output(view: ClientView) -> Iterator[Finding]:
    """Output and an `end_turn` that arrive during the stop wait reach the user."""
    for turn in view.turns:
        if not (cancel := turn.cancel) or view.actions("force_stop", "quit", after=turn.prompt.at):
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
            if (look := view.settled(turn, end.at)) and (busy := view.busy(turn, end.at, look.at)):
                yield accuse(
                    look,
                    "The turn ended after the cancel, and the client stayed busy.",
                    end.at,
                    busy,
                    cause="stayed-busy",
                )
        elif dropped and not end and view.is_run and view.mock("answers-late"):
            # In a recording, the drop may be the teardown of the user's own test.
            if dropped.t - cancel.at.t < min(NO_WAIT, owed):
                message = "The client dropped the agent as soon as it had sent the cancel, so the answer was lost."
                yield violated(message, cancel.at, dropped, cause="no-stop-wait")
            else:
                yield inapplicable("The client's stop wait ran out before the late answer came.")


@client_rule(
    "client.no-stale-output",
    "practice",
    "error",
    fix="Give the next turn a new session or process, and route each update by its connection and sessionId.",
    source=("v1/prompt-turn", "v2/prompt-lifecycle"),
    needs="a next turn that is shown while a cancelled one is open; use the mock `stale-output` and a `settle` step",
)
def no_stale_output(view: ClientView) -> Iterator[Finding]:
    """An abandoned turn's output is not shown as part of the next."""
    for old, new in zip(view.turns, view.turns[1:], strict=False):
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


def _reports_loss(view: ClientView, turn: Turn, when: str) -> Iterator[Finding]:
    lost = turn.connection.lost
    if turn.end or not lost or lost < turn.prompt.at:
        if turn.connection.closed.get("client") and not turn.end:
            yield inapplicable("The client dropped the agent first.")
    elif view.resent(turn):
        yield inapplicable("The client sent the prompt again by itself.")
    elif not (look := view.final_look(turn, lost)):
        yield no_look(view, turn, lost)
    elif reported := view.says("error", lost, look.at):
        yield passed("", lost, reported)
    elif view.logged("error", lost, look.at) and look.at.t - lost.t < (view.history.header.settings.show_wait or 0):
        message = "Only a log, which no user sees, reported the loss before the run ended. Run the scenario again."
        yield unproven(message, lost, look.at)
    elif busy := view.busy(turn, lost, look.at):
        yield accuse(
            look,
            f"The agent went away {when}, and the client went on waiting for it.",
            busy,
            lost,
            look.at,
            cause="stayed-busy",
        )
    elif not view.can_tell("error") and (still := view.frozen(turn, lost, look.at)):
        yield accuse(
            look,
            f"The agent went away {when}, and the screen never changed.",
            still,
            lost,
            look.at,
            cause="screen-frozen",
        )
    elif not view.can_tell("error"):
        yield needs(view, "error")
    elif view.obscured("error", lost):
        yield unproven("The screen matched shows.error before the agent went away. Narrow that pattern.", lost)
    else:
        yield accuse(
            look, f"The agent went away {when}, and the client reported no error.", lost, look.at, cause="no-error"
        )


@client_rule(
    "client.reports-disconnect",
    "practice",
    "error",
    fix="Fail the open turn when the agent's stdout ends, whatever its exit code, and tell the user.",
    source=CANCELLATION,
    needs="an agent that goes away after a cancel; use the mock `cancel-then-disconnect` and a `settle` step",
)
def reports_disconnect(view: ClientView) -> Iterator[Finding]:
    """An agent that goes away before it confirms a cancel is reported as that."""
    for turn in view.turns:
        if turn.cancel:
            yield from _reports_loss(view, turn, "without confirming the cancel")


@client_rule(
    "client.reports-crash",
    "practice",
    "error",
    fix="Fail the open turn when the agent's stdout ends, whatever its exit code, and tell the user.",
    source="v*/transports#stdio",
    needs="an agent that exits in mid-turn; use the mock `crash` and a `settle` step",
)
def reports_crash(view: ClientView) -> Iterator[Finding]:
    """An agent that goes away in the middle of a turn is reported as that."""
    for turn in view.turns:
        if not turn.cancel:
            yield from _reports_loss(view, turn, "in mid-turn")


@client_rule(
    "client.error-shown",
    "practice",
    "error",
    fix="Show the error's message, end the turn, and keep the session ready for the next prompt.",
    source="v*/overview#error-handling",
    needs="a failed turn whose message has a marker; use the mock `provider-400` and a `settle` step",
)
def error_shown(view: ClientView) -> Iterator[Finding]:
    """A failed turn's message is shown, and the next prompt works."""
    for turn in view.turns:
        if not turn.end or not (markers := view.failure(turn)):
            continue
        failed = turn.end.at
        shown = reaches_user(
            view, turn, failed, markers[0], "The turn failed, and its message was never shown.", "message-not-shown"
        )
        yield shown
        if not (prompt := view.next_prompt(failed)):
            continue
        following, wait = view.turn_of(prompt), view.missed("prompt", prompt.at)
        if following and following.end and not following.cancel and shown.outcome == "passed":
            if said := view.said(following):
                yield reaches_user(
                    view, following, *said[-1], "After a failed turn, the next was not shown.", "next-turn-not-shown"
                )
        elif not following and wait and view.facts.can_prompt_again is False:
            yield unproven("Even in the control no second prompt was sent. Check the profile's `prompt`.", wait.at)
        elif not following and wait:
            yield missed(
                wait,
                "After a failed turn, the next prompt never reached an agent.",
                failed,
                prompt.at,
                cause="next-prompt-lost",
            )


@client_rule(
    "client.stop-reason-shown",
    "practice",
    "warning",
    fix="Tell the user when a turn ends with any stop reason other than end_turn.",
    source=("v1/prompt-turn#stop-reasons", "v2/prompt-lifecycle#stop-reasons"),
    needs="max_tokens or refusal, with no earlier match of its pattern; narrow that pattern in [shows]",
)
def stop_reason_shown(view: ClientView) -> Iterator[Finding]:
    """A turn that ends with `max_tokens` or `refusal` is not shown as a success."""
    for turn in view.turns:
        if not turn.end or (reason := turn.end.stop_reason) not in ("max_tokens", "refusal"):
            continue
        if not view.can_tell(reason):
            yield needs(view, reason)
        elif not (look := view.final_look(turn, turn.end.at)):
            yield no_look(view, turn, turn.end.at)
        elif told := view.says(reason, turn.end.at, look.at) or view.says("error", turn.end.at, look.at):
            yield passed("", turn.end.at, told)
        elif not view.obscured(reason, turn.end.at):
            yield accuse(
                look,
                f"The turn ended with {reason}, and the client did not say so.",
                look.at,
                turn.end.at,
                cause=reason,
            )


@client_rule(
    "client.tools-settled",
    "should",
    "warning",
    fix="Mark the turn's unfinished tool calls as cancelled when you send the cancel.",
    source=CANCELLATION,
    needs="a cancelled turn that ends with a tool call unfinished; check the profile's `cancel` action",
)
def tools_settled(view: ClientView) -> Iterator[Finding]:
    """No tool call is shown as running after its cancelled turn has ended."""
    for turn in view.turns:
        if not turn.cancel or not turn.end or not turn.tools:
            continue
        if "tool_running" not in view.patterns and not any(note.tools is not None for note in view.statuses):
            yield inapplicable("The profile has neither the pattern shows.tool_running nor a status with tools.")
            return
        if not (look := view.final_look(turn, turn.end.at)):
            yield no_look(view, turn, turn.end.at)
        elif running := view.running_tool(turn, turn.end.at, look.at):
            yield accuse(
                look,
                "A tool call was still shown as running after its cancelled turn.",
                turn.end.at,
                running,
                cause="still-running",
            )
        elif all(tool.status_at(look.at)[1] in FINAL_STATUSES for tool in turn.tools):
            continue  # the agent left the client nothing to do
        elif view.running_tool(turn, turn.prompt.at, (view.stop_of(turn) or turn.cancel).at):
            yield passed("", turn.end.at, look.at)
        else:
            yield unproven("The tool call was not seen running even before the stop. Check shows.tool_running.")


@client_rule(
    "client.late-tools",
    "should",
    "warning",
    fix="Mark tool calls as cancelled only for the time being, and let the agent's later updates replace that.",
    source=CANCELLATION,
    needs="a status with `tools`, after a call that completes late; use the mock `late-end-turn` and a `settle` step",
)
def late_tools(view: ClientView) -> Iterator[Finding]:
    """A tool call that the agent completes after the cancel is not left as cancelled in the client's status."""
    for turn in view.turns:
        if not turn.cancel or not turn.end or not (look := view.settled(turn, turn.end.at)):
            continue
        status, said = view.status(turn.end.at, look.at), view.said(turn)
        if not status or not said or not view.shown(said[-1][1]):
            continue  # only later text that was shown proves that the client had not given up on the turn
        for tool in turn.tools:
            done, state = tool.status_at(turn.end.at)
            if state != "completed" or not turn.cancel.at < done < said[-1][0]:
                continue
            if (stored := stored_status(status, tool.markers)) == "cancelled":
                message = "The agent completed a tool call after the cancel, and the client left it cancelled."
                yield accuse(look, message, turn.cancel.at, done, status.at, cause="left-cancelled")
            elif stored == "completed":
                yield passed("", done, status.at)


def _zeros(view: ClientView, ended: At, until: At) -> At | None:
    status = view.status(ended, until)
    if status and (all_zero(status.usage) or all_zero({"total": status.usage})):  # a table, or one number
        return status.at
    return view.says("zero_usage", ended, until)


@client_rule(
    "client.usage-omitted",
    "practice",
    "warning",
    fix="Treat usage as optional, and keep absent usage absent. Zero means that the turn was free.",
    source=("v1/prompt-turn#session-usage-updates", "v2/prompt-lifecycle#session-usage-updates"),
    needs="a turn that ends with no usage; use the mock `no-usage` and a `settle` step",
)
def usage_omitted(view: ClientView) -> Iterator[Finding]:
    """Absent usage is accepted, and not shown or stored as zero."""
    # A failure is put down to the usage only where nothing else sets the turn apart from the control's.
    like_control = view.mock("no-usage") and view.facts.shows_no_error
    for turn in view.turns:
        end = turn.end
        if not end or end.error is not None or end.usage is not None or "usage_update" in turn.session.latest:
            continue
        plain = like_control and not turn.cancel and end.stop_reason == "end_turn"
        if not (look := view.final_look(turn, end.at)):
            yield no_look(view, turn, end.at)
        elif zeros := _zeros(view, end.at, look.at):
            yield violated(
                "The agent reported no usage, and the client gave it as zero.", end.at, zeros, cause="shown-as-zero"
            )
        elif plain and (failed := view.says("error", end.at, look.at)):
            yield violated(
                "A turn that ended well, but with no usage, was shown as a failure.",
                end.at,
                failed,
                cause="shown-as-failure",
            )
        elif "zero_usage" in view.patterns or any(note.has_usage for note in view.statuses):
            if not view.obscured("zero_usage", end.at):
                yield passed("", end.at, look.at)
            else:
                yield unproven("The screen matched shows.zero_usage before the turn ended. Narrow that pattern.")
        else:
            yield inapplicable("The profile has neither the pattern shows.zero_usage nor a status with usage.")


@client_rule(
    "client.replay-not-live",
    "practice",
    "warning",
    fix="Treat the updates that arrive before the answer to session/load as history.",
    source=("v1/session-setup#loading-sessions", "v2/session-setup#resuming-sessions"),
    needs="a turn that is shown after a replay; use the mock `replayed-history` and a `settle` step",
)
def replay_not_live(view: ClientView) -> Iterator[Finding]:
    """The history that a loaded session replays is not shown as part of the new turn."""
    replays = [(note, note.markers[-1]) for note in view.mock("replay") if note.markers]
    if not replays:
        yield inapplicable("The client did not load its session into a new agent process.")
    for note, old in replays:
        turn = view.next_turn(note.at)
        if not turn or turn.connection.id != note.conn or not (own := view.said(turn)):
            continue
        sent, new = own[0]
        typed = [str(prompt.marker) for prompt in view.actions("prompt") if view.turn_of(prompt) is turn]
        if place := view.stored_together(old, new) or (view.between(old, typed[0], new, note.at) if typed else None):
            yield violated(
                "Replayed history was shown as part of the answer to the new prompt.",
                note.at,
                place,
                cause="inside-new-answer",
            )
        elif blind(view) or not (look := view.final_look(turn, sent)):
            yield blind(view) or no_look(view, turn, sent)
        elif view.shown(old) and not (typed and view.shown(typed[0])) and not view.statuses:
            yield inapplicable(
                "The client shows the history but not the prompt, so where the new turn starts is unseen."
            )
        elif view.shown(new):
            yield passed("", note.at, look.at)
