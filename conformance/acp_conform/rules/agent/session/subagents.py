"""The rule on how the agent exposes child sessions."""

from collections.abc import Iterator

from .... import jsonrpc
from ....history import At, Connection, History, KeptUpdate, Session
from ....history.capabilities import handshake_of
from ....history.model import QUIET_WINDOW
from ....history.sessions import option_values
from ....history.updates import kept_updates
from ....protocol import dig, tables
from ...base import Finding, passed, rule, violated

_FORBIDDEN = ("prompt", "load", "resume", "close", "delete", "set_mode", "set_config_option")


@rule(
    "session.subagents",
    "must",
    "error",
    source="v*/subagents#announcing-a-child-session",
    fix="Send subagent_update on the parent before anything else names the child, and keep its state current there. "
    "Give each child an id of its own, and one parent.",
    otherwise="The agent exposed no subagent.",
)
def subagents(history: History) -> Iterator[Finding]:
    """A child session is announced before anything else names it, under an id of its own and one parent. These are
    warnings: a user message in a child; in v1 a child's terminal with no `cwd`, an option of its with other values,
    and a client's request for it that is not refused with -32602; in v2 a child whose state its parent never shows."""
    for connection in history.connections.values():
        updates = [(u, s) for s in connection.sessions.values() for u in kept_updates(s, "subagent_update")]
        # A recording that starts in mid-conversation may lack the announcement.
        if not updates or handshake_of(connection) is None:
            continue
        updates = sorted(((u, s) for u, s in updates if isinstance(u.body["sessionId"], str)), key=lambda p: p[0].at)
        announced = {update.body["sessionId"]: update.at for update, _ in reversed(updates)}
        mirrored = {update.body["sessionId"] for update, _ in updates if update.state is not None}
        yield from _judge_announcements(connection, updates, announced)
        for id, session in connection.sessions.items():
            if id in announced and session.introduced:
                yield from _judge_child(history, session, id in mirrored)
        if connection.version == 1:
            yield from _judge_requests(connection, announced)


def _judge_announcements(
    connection: Connection, updates: list[tuple[KeptUpdate, Session]], announced: dict[str, At]
) -> Iterator[Finding]:
    roots = {str(dig(call.result, "sessionId")) for call in connection.named("session/new") if call.result}
    forked = any(connection.named("session/fork"))  # a copy of the parent has the same children
    parents: dict[str, Session] = {}
    for update, parent in updates:
        id = update.body["sessionId"]
        if id == parent.id or id in roots:
            yield violated(
                "The agent announced a subagent under the id of another session.",
                update.at,
                cause="id-of-another-session",
            )
        elif parents.setdefault(id, parent) is not parent and not forked:
            yield violated(
                "The agent announced one subagent under two parents.", announced[id], update.at, cause="two-parents"
            )
    for at, id in _uses(connection):
        if id in announced and at < announced[id]:
            yield violated(
                "The agent used a subagent's id before it had announced it.",
                announced[id],
                at,
                cause="used-before-announced",
            )
    if announced:
        yield passed("", min(announced.values()))


def _uses(connection: Connection) -> Iterator[tuple[At, str]]:
    """A replayed message may name a session whose announcement is missing, or comes later."""
    for session in connection.sessions.values():
        if session.introduced:
            yield session.introduced, session.id
        for update in session.kept:
            if update.kind in ("session_message", "reference") and not update.restoring:
                named = (update.id, update.body.get("senderSessionId"), update.body.get("recipientSessionId"))
                yield from ((update.at, id) for id in named if isinstance(id, str))


def _judge_child(history: History, child: Session, mirrored: bool) -> Iterator[Finding]:
    if not child.turns and (messages := kept_updates(child, "user")):
        yield violated(
            "The agent reported a message to a subagent as the user's.",
            messages[0].at,
            minor=True,
            cause="user-message",
            basis="should",
            source="v*/subagents#messages-from-a-parent-to-a-child",
        )
    if child.connection.version == 1:
        for update in kept_updates(child, "config_option_update"):
            selects = (option for option in tables(update.body.get("configOptions")) if option.get("type") == "select")
            if any(len(option_values(option)) > 1 for option in selects):
                yield violated(
                    "A subagent's option lists values that the client cannot set.",
                    update.at,
                    minor=True,
                    cause="option-values",
                    basis="should",
                    source="v*/subagents#configuration",
                )
    elif not mirrored and (states := kept_updates(child, "state_update")):
        first = states[0]
        if history.last.t - first.at.t >= QUIET_WINDOW and first.state in ("running", "requires_action"):
            yield violated(
                "A subagent's state was never shown on its parent.",
                first.at,
                minor=True,
                cause="state-not-mirrored",
                basis="should",
                source="v2/prompt-lifecycle#session-states",
            )


def _judge_requests(connection: Connection, announced: dict[str, At]) -> Iterator[Finding]:
    for call in connection.calls:
        id = call.session_id
        if not isinstance(id, str) or id not in announced or call.at < announced[id]:
            continue
        if call.method == "terminal/create" and dig(call.params, "cwd") is None:
            yield violated(
                "The agent asked for a subagent's terminal without a cwd.",
                call.at,
                minor=True,
                cause="terminal-without-cwd",
                basis="should",
                source="v*/subagents#working-directories",
            )
        forbidden = call.sender == "client" and call.method.removeprefix("session/") in _FORBIDDEN
        if forbidden and call.answer and call.answer.code not in (jsonrpc.INVALID_PARAMS, jsonrpc.METHOD_NOT_FOUND):
            message = f"The agent did not refuse {call.method} for a subagent with error -32602."
            yield violated(
                message,
                call.at,
                call.answer.at,
                minor=True,
                cause="not-refused",
                basis="should",
                source="v*/subagents#restricted-methods",
            )
