"""What a client tells its user about the end of a turn."""

from dataclasses import replace

from ...history import At, Turn
from ...history.client.view import ClientView, stored_status
from ...protocol import all_zero, dig
from ..base import Findings, essential_rule, inapplicable, passed, rule, unproven, violated
from ..evidence import CANCELLATION, accuse, missed
from .evidence import blind, cancel_rule, needs, no_look, reaches_user


def _reports_loss(view: ClientView, turn: Turn, gone: str) -> Findings:
    """`gone` begins each complaint."""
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
        yield missed(look, f"{gone}, and the client went on waiting for it.", busy, lost, cause="stayed-busy")
    elif not view.can_tell("error") and (still := view.frozen(turn, lost, look.at)):
        yield missed(look, f"{gone}, and the screen never changed.", still, lost, cause="screen-frozen")
    elif not view.can_tell("error"):
        yield needs(view, "error")
    elif view.obscured("error", lost):
        yield unproven("The screen matched shows.error before the agent went away. Narrow that pattern.", lost)
    else:
        yield missed(look, f"{gone}, and the client reported no error.", lost, cause="no-error")


@cancel_rule(
    "client.reports-disconnect",
    fix="Fail the open turn when the agent's stdout ends, whatever its exit code, and tell the user.",
    needs="an agent that goes away after a cancel; use the mock `cancel-then-disconnect` and a `settle` step",
    harm="misleading",
)
def reports_disconnect(view: ClientView) -> Findings:
    """An agent that goes away before it confirms a cancel is reported as that."""
    for turn, _ in view.history.cancelled:
        yield from _reports_loss(view, turn, "The agent went away without confirming the cancel")


@essential_rule(
    "client.reports-crash",
    fix="Fail the open turn when the agent's stdout ends, whatever its exit code, and tell the user.",
    source="v*/transports#stdio",
    needs="an agent that exits in mid-turn; use the mock `crash` and a `settle` step",
    harm="misleading",
)
def reports_crash(view: ClientView) -> Findings:
    """An agent that goes away in the middle of a turn is reported as that."""
    for turn in view.turns:
        if not turn.cancel:
            yield from _reports_loss(view, turn, "The agent went away in mid-turn")


@essential_rule(
    "client.error-shown",
    fix="Show the error's message, end the turn, and keep the session ready for the next prompt.",
    source="v*/overview#error-handling",
    needs="a failed turn whose message has a marker; use the mock `provider-400` and a `settle` step",
    harm="misleading",
)
def error_shown(view: ClientView) -> Findings:
    """A failed turn's message is shown, and the next prompt works."""
    for turn, end in view.history.ended:
        if not (markers := view.failure(turn)):
            continue
        message = "The turn failed, and its message was never shown."
        shown = reaches_user(view, turn, end.at, markers[0], message, "message-not-shown")
        if shown.outcome == "violated" and end.error is not None and markers[0] not in str(dig(end.error, "message")):
            message = "The turn failed, and the reason, which the agent gave only in the error's data, was never shown."
            shown = replace(shown, message=message, cause="details-not-shown", minor=True)
        yield shown
        if not (prompt := view.next_prompt(end.at)):
            continue
        following, wait = view.turn_of(prompt), view.missed("prompt", prompt.at)
        if following:
            if following.end and not following.cancel and shown.outcome == "passed" and (said := view.said(following)):
                message = "After a failed turn, the next was not shown."
                yield reaches_user(view, following, *said[-1], message, "next-turn-not-shown")
        elif wait and view.facts.can_prompt_again is False:
            yield unproven("Even in the control no second prompt was sent. Check the profile's `prompt`.", wait.at)
        elif wait:
            message = "After a failed turn, the next prompt never reached an agent."
            yield missed(wait, message, end.at, prompt.at, cause="next-prompt-lost")


@rule(
    "client.stop-reason-shown",
    "practice",
    fix="Tell the user when a turn ends with any stop reason other than end_turn.",
    source=("v1/prompt-turn#stop-reasons", "v2/prompt-lifecycle#stop-reasons"),
    needs="max_tokens or refusal, with no earlier match of its pattern; narrow that pattern in [shows]",
)
def stop_reason_shown(view: ClientView) -> Findings:
    """A turn that ends with `max_tokens` or `refusal` is not shown as a success."""
    for turn, end in view.history.ended:
        if (reason := end.stop_reason) not in ("max_tokens", "refusal"):
            continue
        if not view.can_tell(reason):
            yield needs(view, reason)
        elif not (look := view.final_look(turn, end.at)):
            yield no_look(view, turn, end.at)
        elif told := view.says(reason, end.at, look.at) or view.says("error", end.at, look.at):
            yield passed("", end.at, told)
        elif not view.obscured(reason, end.at):
            message = f"The turn ended with {reason}, and the client did not say so."
            yield accuse(look, message, look.at, end.at, cause=reason)


@rule(
    "client.tools-settled",
    "should",
    fix="Mark the turn's unfinished tool calls as cancelled when you send the cancel.",
    source=CANCELLATION,
    needs="a cancelled turn that ends with a tool call unfinished; check the profile's `cancel` action",
)
def tools_settled(view: ClientView) -> Findings:
    """No tool call is shown as running after its cancelled turn has ended."""
    for turn, end in view.history.ended:
        if not turn.cancel or not turn.tools:
            continue
        if "tool_running" not in view.patterns and not any(note.tools is not None for note in view.statuses):
            yield inapplicable("The profile has neither the pattern shows.tool_running nor a status with tools.")
            return
        if not (look := view.final_look(turn, end.at)):
            yield no_look(view, turn, end.at)
        elif running := view.running_tool(turn, end.at, look.at):
            message = "A tool call was still shown as running after its cancelled turn."
            yield accuse(look, message, end.at, running, cause="still-running")
        elif all(tool.is_final(look.at) for tool in turn.tools):
            continue  # the agent left the client nothing to do
        elif view.running_tool(turn, turn.prompt.at, (view.stop_of(turn) or turn.cancel).at):
            yield passed("", end.at, look.at)
        else:
            yield unproven("The tool call was not seen running even before the stop. Check shows.tool_running.")


@rule(
    "client.late-tools",
    "should",
    fix="Mark tool calls as cancelled only for the time being, and let the agent's later updates replace that.",
    source=CANCELLATION,
    needs="a status with `tools`, after a call that completes late; use the mock `late-end-turn` and a `settle` step",
)
def late_tools(view: ClientView) -> Findings:
    """A tool call that the agent completes after the cancel is not left as cancelled in the client's status."""
    for turn, end in view.history.ended:
        if not turn.cancel or not (look := view.settled(turn, end.at)):
            continue
        status, said = view.status(end.at, look.at), view.said(turn)
        if not status or not said or not view.shown(said[-1][1]):
            continue  # only later text that was shown proves that the client had not given up on the turn
        for tool in turn.tools:
            done, state = tool.status_at(end.at)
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


@rule(
    "client.usage-omitted",
    "practice",
    fix="Treat usage as optional, and keep absent usage absent. Zero means that the turn was free.",
    source=("v1/prompt-turn#session-usage-updates", "v2/prompt-lifecycle#session-usage-updates"),
    needs="a turn that ends with no usage; use the mock `no-usage` and a `settle` step",
)
def usage_omitted(view: ClientView) -> Findings:
    """Absent usage is accepted, and not shown or stored as zero."""
    # A failure is put down to the usage only where nothing else sets the turn apart from the control's.
    like_control = view.mock("no-usage") and view.facts.shows_no_error
    for turn, end in view.history.ended:
        if end.error is not None or end.usage is not None or turn.session.panels.latest("usage_update"):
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
        elif "zero_usage" not in view.patterns and not any(note.has_usage for note in view.statuses):
            yield inapplicable("The profile has neither the pattern shows.zero_usage nor a status with usage.")
        elif view.obscured("zero_usage", end.at):
            yield unproven("The screen matched shows.zero_usage before the turn ended. Narrow that pattern.")
        else:
            yield passed("", end.at, look.at)


@rule(
    "client.replay-not-live",
    "practice",
    fix="Treat the updates that arrive before the answer to session/load as history.",
    source=("v1/session-setup#loading-sessions", "v2/session-setup#resuming-sessions"),
    needs="a turn that is shown after a replay; use the mock `replayed-history` and a `settle` step",
)
def replay_not_live(view: ClientView) -> Findings:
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
