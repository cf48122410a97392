"""The rule on how the agent exposes child sessions."""

from collections.abc import Iterator

from .... import jsonrpc
from ....history import At, Connection, History, Session
from ....history.capabilities import handshake_of
from ....history.model import QUIET_WINDOW
from ....history.panels import option_values
from ....history.paths import linked
from ....history.sessions import children_of
from ....protocol import dig, tables
from ...base import Findings, discouraged, passed, rule, violated

_FORBIDDEN = ("prompt", "load", "resume", "close", "delete", "set_mode", "set_config_option")


@rule(
    "session.subagents",
    "must",
    source="v*/subagents#announcing-a-child-session",
    fix="Send subagent_update on the parent before anything else names the child, and keep its state current there. "
    "Give each child an id of its own, and one parent.",
    otherwise="The agent exposed no subagent.",
)
def subagents(history: History) -> Findings:
    """A child session is announced before anything else names it, under an id of its own and one parent. These are
    warnings: a user message in a child; in v1 a child's terminal with no `cwd`, an option of its with other values,
    and a client's request for it that is not refused with -32602; in v2 a child whose state its parent never shows."""
    for connection in history.connections.values():
        # A recording that starts in mid-conversation may lack the announcement.
        if not (children := children_of(connection)) or handshake_of(connection) is None:
            continue
        announced = {child.id: child.announced for _, child in reversed(children)}
        mirrored = {child.id for _, child in children if child.states}
        yield from _judge_announcements(connection, announced)
        for id, session in connection.sessions.items():
            if id in announced and session.introduced:
                yield from _judge_child(history, session, id in mirrored)
        if connection.version == 1:
            yield from _judge_requests(connection, announced)


def _judge_announcements(connection: Connection, announced: dict[str, At]) -> Findings:
    roots = {str(dig(call.result, "sessionId")) for call in connection.named("session/new") if call.result}
    forked = any(connection.named("session/fork"))  # a copy of the parent has the same children
    for parent, child in children_of(connection):
        if child.id == parent.id or child.id in roots:
            message = "The agent announced a subagent under the id of another session."
            yield violated(message, child.announced, cause="id-of-another-session")
        elif announced[child.id] < child.announced and not forked:
            message = "The agent announced one subagent under two parents."
            yield violated(message, announced[child.id], child.announced, cause="two-parents")
    for at, id in _uses(connection):
        if id in announced and at < announced[id]:
            message = "The agent used a subagent's id before it had announced it."
            yield violated(message, announced[id], at, cause="used-before-announced")
    if announced:
        yield passed("", min(announced.values()))


def _uses(connection: Connection) -> Iterator[tuple[At, str]]:
    """A replayed message may name a session whose announcement is missing, or comes later."""
    for session in connection.sessions.values():
        if session.introduced:
            yield session.introduced, session.id
        yield from ((at, id) for at, id in linked(session, "session") if not connection.is_restoring(at))
        for update in (update for update in session.panels.updates("session_message") if not update.restoring):
            named = update.body.get("senderSessionId"), update.body.get("recipientSessionId")
            yield from ((update.at, id) for id in named if isinstance(id, str))


def _judge_child(history: History, child: Session, mirrored: bool) -> Findings:
    if not child.turns and (messages := [update for update in child.updates if update.kind == "user"]):
        message = "The agent reported a message to a subagent as the user's."
        source = "v*/subagents#messages-from-a-parent-to-a-child"
        yield discouraged(message, messages[0].at, cause="user-message", source=source)
    if child.connection.version == 1:
        for update in child.panels.updates("config_option_update"):
            selects = (option for option in tables(update.body.get("configOptions")) if option.get("type") == "select")
            if any(len(option_values(option)) > 1 for option in selects):
                message = "A subagent's option lists values that the client cannot set."
                yield discouraged(message, update.at, cause="option-values", source="v*/subagents#configuration")
    elif not mirrored and (states := child.panels.states):
        first = states[0]
        if history.last.t - first.at.t >= QUIET_WINDOW and first.name in ("running", "requires_action"):
            message = "A subagent's state was never shown on its parent."
            source = "v2/prompt-lifecycle#session-states"
            yield discouraged(message, first.at, cause="state-not-mirrored", source=source)


def _judge_requests(connection: Connection, announced: dict[str, At]) -> Findings:
    for call in connection.calls:
        id = call.session_id
        if not isinstance(id, str) or id not in announced or call.at < announced[id]:
            continue
        if call.method == "terminal/create" and dig(call.params, "cwd") is None:
            message = "The agent asked for a subagent's terminal without a cwd."
            yield discouraged(message, call.at, cause="terminal-without-cwd", source="v*/subagents#working-directories")
        forbidden = call.sender == "client" and call.method.removeprefix("session/") in _FORBIDDEN
        if forbidden and call.answer and call.answer.code not in (jsonrpc.INVALID_PARAMS, jsonrpc.METHOD_NOT_FOUND):
            message = f"The agent did not refuse {call.method} for a subagent with error -32602."
            source = "v*/subagents#restricted-methods"
            yield discouraged(message, call.at, call.answer.at, cause="not-refused", source=source)
