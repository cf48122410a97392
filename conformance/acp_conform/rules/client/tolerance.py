"""Whether a client takes in its stride what the specification lets an agent send."""

from collections.abc import Iterator

from ... import jsonrpc
from ...history import History
from ...history.client.view import ClientView, stored_status
from ...history.sessions import asked
from ...protocol import dig
from ..base import Finding, inapplicable, passed, rule, violated
from .evidence import accuse, carries_on, final_look, needs

AUTH_REQUIRED = -32000


@rule(
    "client.unknown-values",
    "client",
    "must",
    "error",
    fix="Take a config option's category as optional free text, and ignore an id that you do not know.",
    source="v1/session-config-options#option-categories",
)
def unknown_values(history: History) -> Iterator[Finding]:
    """The turn goes on after config options with a missing or unknown category and, where the client advertises those
    features, the removal of an unknown plan and the completion of an unknown elicitation."""
    view = ClientView(history)
    for turn in history.turns:
        for note in view.mock("unknown-values", turn):
            yield from carries_on(view, turn, note.at, "a category or an id that it did not know")


@rule(
    "client.late-tools",
    "client",
    "should",
    "warning",
    fix="Mark tool calls as cancelled only for the time being, and let the agent's later updates replace that.",
    source="v1/prompt-turn#cancellation",
)
def late_tools(history: History) -> Iterator[Finding]:
    """A tool call that the agent completes after the cancel is not left as cancelled in the client's status."""
    view = ClientView(history)
    for turn in history.turns if view.statuses else ():
        if not turn.cancel or not turn.end or not (look := view.settled(turn, turn.end.at)):
            continue
        status, said = view.status(turn.end.at, look.at), view.said(turn)
        for tool in turn.tools if status and said and view.shown(said[-1][1]) else ():
            done, state = tool.status_at(turn.end.at)
            # Later text that was shown proves that the client had not given up on the turn.
            if not status or state != "completed" or not turn.cancel.at < done < said[-1][0]:
                continue
            if (stored := stored_status(status, tool.markers)) == "cancelled":
                message = "The agent completed a tool call after the cancel, and the client left it cancelled."
                yield accuse(look, message, turn.cancel.at, done, status.at)
            elif stored == "completed":
                yield passed("", done, status.at)


@rule(
    "client.bare-agent",
    "client",
    "should",
    "warning",
    fix="Do without each feature that the agent does not advertise. Every agent can open a session and take a prompt.",
    source="v1/initialization#capabilities",
)
def bare_agent(history: History) -> Iterator[Finding]:
    """The client prompts an agent that advertises no capability."""
    view = ClientView(history)
    for hello in asked(history, "initialize")[:1] if view.proved("prompt") else ():
        if not hello.answer or dig(hello.result, "agentCapabilities") != {}:
            continue
        if history.turns:
            yield passed("", hello.answer.at, history.turns[0].prompt.at)
        elif wait := view.missed("prompt", hello.answer.at) or view.missed("the profile", hello.answer.at):
            yield accuse(
                wait, "The client would not prompt an agent that advertises nothing.", hello.answer.at, wait.at
            )


@rule(
    "client.auth-errors",
    "client",
    "should",
    "warning",
    fix="Expect error -32000 from any request, even in an open session. End the turn, and offer a login.",
    source="v1/authentication#active-sessions",
)
def auth_errors(history: History) -> Iterator[Finding]:
    """When a turn fails with "Authentication required" and no login is on offer, the client stops waiting for it."""
    view = ClientView(history)
    for turn in history.turns:
        if not turn.end or dig(turn.end.error, "code") != AUTH_REQUIRED:
            continue
        if any(dig(call.result, "authMethods") for call in turn.connection.named("initialize")):
            continue  # it may be waiting for its user to log in
        look = final_look(view, turn, turn.end.at)
        if isinstance(look, Finding):
            yield look
        elif told := view.says("error", turn.end.at, look.at) or view.drawn(str(dig(turn.end.error, "message"))):
            yield passed("", turn.end.at, told)
        elif busy := view.busy(turn, turn.end.at, look.at):
            yield accuse(look, "The turn failed for want of a login, and the client stayed busy.", turn.end.at, busy)
        else:
            yield inapplicable("The client's display shows neither an error nor that it is busy.")


@rule(
    "client.delete-missing",
    "client",
    "should",
    "warning",
    fix="Take error -32002 from session/delete as success: the session is gone, as the user wanted.",
    source="v1/session-delete#semantics",
)
def delete_missing(history: History) -> Iterator[Finding]:
    """The client shows no error when the session that it deletes is not found."""
    view = ClientView(history)
    for call in asked(history, "session/delete"):
        if not call.answer or call.answer.code != jsonrpc.RESOURCE_NOT_FOUND:
            continue
        looks = [note for note in history.noted("settled") if note.at > call.answer.at]
        if not view.can_tell("error"):
            yield needs("error")
        elif not looks or view.obscured("error", call.at):
            continue
        elif told := view.says("error", call.answer.at, looks[0].at):
            yield violated("The session was gone already, and the client reported an error.", call.answer.at, told)
        else:
            yield passed("", call.answer.at, looks[0].at)
