"""Rules on the child sessions that an agent exposes."""

import os
from collections.abc import Iterator

from ... import jsonrpc
from ...history import At, Connection, History, Note, Session
from ...history.capabilities import handshake_of
from ...history.model import QUIET_WINDOW
from ...history.sessions import creation_of, option_values
from ...history.turns import permission_outcome, permission_subject
from ...history.updates import kept_updates, sessions_of
from ...protocol import dig, tables
from ..base import Finding, inapplicable, passed, rule, violated

_FORBIDDEN = ("prompt", "load", "resume", "close", "delete", "set_mode", "set_config_option")
_RAN = ("in_progress", "completed")
_MENTIONS = {"session_message": ("senderSessionId", "recipientSessionId"), "reference": ("id",)}


@rule(
    "session.subagents",
    "agent",
    "must",
    "error",
    source="v1/subagents#announcing-a-child-session",
    fix="Send subagent_update on the parent before anything else names the child, and keep its state current there. "
    "Give each child an id of its own, and one parent.",
)
def subagents(history: History) -> Iterator[Finding]:
    """A child session is announced before anything else names it, under an id of its own and one parent. These are
    warnings: a user message in a child; in v1 a child's terminal with no `cwd`, an option of its with other values,
    and a client's request for it that is not refused with -32602; in v2 a child whose state its parent never shows."""
    for connection in history.connections.values():
        updates = [(n, s) for s in connection.sessions.values() for n in kept_updates(s, "subagent_update")]
        # A recording that starts in mid-conversation may lack the announcement.
        if not updates or handshake_of(connection) is None:
            continue
        updates = sorted((pair for pair in updates if isinstance(pair[0]["sessionId"], str)), key=lambda p: p[0].at)
        announced = {note["sessionId"]: note.at for note, _ in reversed(updates)}
        mirrored = {note["sessionId"] for note, _ in updates if note["state"] is not None}
        yield from _judge_announcements(connection, updates, announced)
        for id, session in connection.sessions.items():
            if id in announced and session.introduced:
                yield from _judge_child(history, session, id in mirrored)
        if connection.version == 1:
            yield from _judge_requests(connection, announced)
    yield inapplicable("The agent exposed no subagent.")


def _judge_announcements(
    connection: Connection, updates: list[tuple[Note, Session]], announced: dict[str, At]
) -> Iterator[Finding]:
    roots = {str(dig(call.result, "sessionId")) for call in connection.named("session/new") if call.result}
    forked = any(connection.named("session/fork"))  # a copy of the parent has the same children
    parents: dict[str, Session] = {}
    for note, parent in updates:
        id = note["sessionId"]
        if id == parent.id or id in roots:
            yield violated("The agent announced a subagent under the id of another session.", note.at)
        elif parents.setdefault(id, parent) is not parent and not forked:
            yield violated("The agent announced one subagent under two parents.", announced[id], note.at)
    for at, id in _uses(connection):
        if id in announced and at < announced[id]:
            yield violated("The agent used a subagent's id before it had announced it.", announced[id], at)
    if announced:
        yield passed("", min(announced.values()))


def _uses(connection: Connection) -> Iterator[tuple[At, str]]:
    """A replayed message may name a session whose announcement is missing, or comes later."""
    for session in connection.sessions.values():
        if session.introduced:
            yield session.introduced, session.id
        for note in session.kept:
            for key in () if note["restoring"] else _MENTIONS.get(note["kind"], ()):
                if isinstance(note[key], str):
                    yield note.at, note[key]


def _judge_child(history: History, child: Session, mirrored: bool) -> Iterator[Finding]:
    for note in [] if child.turns else kept_updates(child, "user")[:1]:
        yield violated("The agent reported a message to a subagent as the user's.", note.at, minor=True)
    if child.connection.version == 1:
        for note in kept_updates(child, "config_option_update"):
            selects = (option for option in tables(note["configOptions"]) if option.get("type") == "select")
            if any(len(option_values(option)) > 1 for option in selects):
                yield violated("A subagent's option lists values that the client cannot set.", note.at, minor=True)
    elif not mirrored:
        for note in kept_updates(child, "state_update")[:1]:
            if history.last.t - note.at.t >= QUIET_WINDOW and note["state"] in ("running", "requires_action"):
                yield violated("A subagent's state was never shown on its parent.", note.at, minor=True)


def _judge_requests(connection: Connection, announced: dict[str, At]) -> Iterator[Finding]:
    for call in connection.calls:
        id = dig(call.params, "sessionId")
        if not isinstance(id, str) or id not in announced or call.at < announced[id]:
            continue
        if call.method == "terminal/create" and dig(call.params, "cwd") is None:
            yield violated("The agent asked for a subagent's terminal without a cwd.", call.at, minor=True)
        forbidden = call.sender == "client" and call.method.removeprefix("session/") in _FORBIDDEN
        if forbidden and call.answer and call.answer.code not in (jsonrpc.INVALID_PARAMS, jsonrpc.METHOD_NOT_FOUND):
            message = f"The agent did not refuse {call.method} for a subagent with error -32602."
            yield violated(message, call.at, call.answer.at, minor=True)


def _updates(history: History) -> Iterator[tuple[Session, Session, list[Note]]]:
    """Each parent and child, and the parent's updates about that child."""
    for parent in sessions_of(history):
        by_child: dict[str, list[Note]] = {}
        for note in kept_updates(parent, "subagent_update"):
            by_child.setdefault(str(note["sessionId"]), []).append(note)
        for id, notes in by_child.items():
            if child := parent.connection.sessions.get(id):
                yield parent, child, notes


@rule(
    "subagent.folder",
    "agent",
    "must",
    "error",
    source="v1/subagents#working-directories",
    fix="When you place a subagent in a folder of its own, give that as cwd in subagent_update before it works there.",
)
def folder(history: History) -> Iterator[Finding]:
    """A subagent whose command runs in another folder than its parent's has had a `cwd` reported by then."""
    plain = {str(note["marker"]) for note in history.noted("provider", event="call", told_folder=False)}
    ran = [note for note in history.noted("command", event="started") if str(note["marker"]) in plain]
    for parent, child, notes in _updates(history) if ran else ():
        made = creation_of(history, parent.id)
        for note in ran if made else ():
            tools = [tool for tool in child.tools.values() if note["marker"] in tool.markers]
            if not made or not tools or os.path.normpath(str(dig(made.params, "cwd"))) == note["cwd"]:
                continue
            # The reported path may lead to the real one through a link, so the two are not compared.
            if told := [update.at for update in notes if update["cwd"] and update.at < tools[0].at]:
                yield passed("", told[-1], note.at)
            else:
                message = "A subagent ran a command in a folder of its own, which the agent had not reported."
                yield violated(message, notes[0].at, tools[0].at, note.at)
    yield inapplicable("No subagent that the agent exposed was seen to work in a folder of its own.")


def _judge_late_answers(child: Session, notes: list[Note]) -> Iterator[Finding]:
    for stopped in (note.at for note in notes if dig(note["state"], "stopReason") == "cancelled"):
        for call in child.connection.named("session/request_permission"):
            tool = child.tools.get(str(permission_subject(call).get("toolCallId")))
            if not tool or not call.answer or not call.open_at(stopped) or dig(call.params, "sessionId") != child.id:
                continue
            later = [at for at, status in tool.statuses if at > call.answer.at and status in _RAN]
            if later and tool.status_at(call.answer.at)[1] != "in_progress":
                yield violated("A late permission made a cancelled subagent run its tool.", stopped, later[0])
            elif permission_outcome(call) == "allowed":
                yield passed("", stopped, call.answer.at)


def _judge_restored(history: History, parent: Session, child: Session, notes: list[Note]) -> Iterator[Finding]:
    """A child that goes on to new work is one whose state the agent can determine."""
    for load in parent.replays:
        if not load.answer or not any(load.open_at(note.at) for note in notes):
            continue
        since = load.answer.at if load.method == "session/load" else load.at
        states = [note.at for note in notes if note["state"] is not None and note.at > since]
        states += [note.at for note in kept_updates(child, "state_update") if note.at > since]
        for work in [tool.at for tool in child.tools.values() if tool.at > load.answer.at][:1]:
            if states:
                yield passed("", load.answer.at, states[0])
            elif history.last.t - work.t >= QUIET_WINDOW:
                yield violated("A restored subagent went on working, with no current state.", load.answer.at, work)


@rule(
    "subagent.state",
    "agent",
    "should",
    "warning",
    source="v1/subagents#pending-requests",
    fix="Ignore an answer that comes after a subagent's work was cancelled. After a restore, report the current state "
    "of each subagent that still works.",
)
def state(history: History) -> Iterator[Finding]:
    """A permission that comes after a subagent was reported as cancelled does not run its tool, and a subagent that
    works on after its parent is restored gets a current state."""
    for parent, child, notes in _updates(history):
        yield from _judge_late_answers(child, notes)
        yield from _judge_restored(history, parent, child, notes)
