"""Rules on how an agent uses its client: capabilities, paths, files and terminals."""

import posixpath
from collections import Counter
from collections.abc import Iterator

from ...history import At, Call, Connection, History
from ...history.capabilities import client_offers, handshake_of
from ...history.services import failed_services, is_service
from ...history.sessions import listings
from ...history.turns import permission_subject
from ...history.updates import (
    GATED,
    any_relative,
    folders,
    is_absolute,
    kept_updates,
    links,
    relative_paths,
    sessions_of,
)
from ...protocol import dig, tables
from ..base import Finding, inapplicable, passed, rule, violated
from .cancel import missed

_CAPABILITIES = {"fs/read_text_file": ("fs", "readTextFile"), "fs/write_text_file": ("fs", "writeTextFile")}
_BOOLEANS = ("session", "configOptions", "boolean")


def _uses(connection: Connection) -> Iterator[tuple[At, str, tuple[str, ...]]]:
    """Each thing that the agent did and that needs a capability of the client."""
    v1 = connection.version == 1
    for call in connection.calls:
        if call.sender == "client":
            if v1 and call.answer and _has_boolean(call.result):
                yield call.answer.at, "sent a boolean config option", _BOOLEANS
        elif v1 and is_service(call):
            if needed := _CAPABILITIES.get(call.method, ("terminal",) if call.method[0] == "t" else None):
                yield call.at, f"called {call.method[:80]}", needed
        elif call.method == "elicitation/create" and (mode := dig(call.params, "mode")) in ("form", "url"):
            yield call.at, f"asked for a {mode} elicitation", ("elicitation", mode)
    for session in connection.sessions.values() if v1 else ():
        for note in session.kept:
            if note["kind"] in GATED:
                yield note.at, f"sent a {note['kind']}", GATED[note["kind"]]
            elif note["kind"] == "reference":
                yield note.at, "put a session in a tool call", ("subagents",)
            elif _has_boolean(note.body):
                yield note.at, "sent a boolean config option", _BOOLEANS


def _has_boolean(holder: object) -> bool:
    return any(option.get("type") == "boolean" for option in tables(dig(holder, "configOptions")))


@rule(
    "capability.respected",
    "agent",
    "must",
    "error",
    source="v1/initialization#capabilities",
    fix="Read the client's capabilities in initialize, and take each that is left out as unsupported.",
)
def respected(history: History) -> Iterator[Finding]:
    """The agent uses nothing that the client has not advertised: files, terminals, elicitation, and in v1 boolean
    config options, notices, compaction, plan operations and subagents."""
    for connection in history.connections.values():
        if (handshake := handshake_of(connection)) is None:
            continue
        for at, what, needed in _uses(connection):
            if not client_offers(handshake, *needed):
                message = f"The agent {what}, but the client had not advertised {'.'.join(needed)}."
                yield violated(message, handshake.at, at)
        tempted = [note["turn"] for note in history.noted("provider", event="call") if note["file"]]
        offers = client_offers(handshake, "terminal") or client_offers(handshake, "fs", "readTextFile")
        for turn in history.turns:
            if turn.connection is connection and turn.end and not offers and (turn.marker in tempted or turn.commands):
                yield passed("", turn.end.at)
    if history.turns and not history.noted("provider", event="call"):
        yield inapplicable("The agent offers the model no tool for files or commands.")


@rule(
    "path.absolute",
    "agent",
    "must",
    "error",
    source="v1/overview#argument-requirements",
    fix="Resolve the model's path against the session's cwd before you send it to the client.",
)
def absolute(history: History) -> Iterator[Finding]:
    """The paths that the agent sends are absolute: of files, terminals, listed sessions, plans, subagents, and a tool
    call's locations and diffs. The scripted model's relative path is resolved against the session's `cwd`."""
    for call in history.calls():
        if is_service(call) and isinstance(path := dig(call.params, "path") or dig(call.params, "cwd"), str):
            yield passed("", call.at) if is_absolute(path) else violated(_relative(call.method[:80]), call.at)
        elif call.method == "session/request_permission" and relative_paths(permission_subject(call)):
            yield violated(_relative("a tool call"), call.at)
    for session in sessions_of(history):
        for note in kept_updates(session, "relative_path"):
            yield violated(_relative(note["where"]), note.at)
    for page in (page for listing in listings(history) for page in listing.pages):
        for entry in tables(dig(page.result, "sessions")):
            if page.answer and any_relative(*folders(entry)):
                yield violated(_relative("session/list"), page.answer.at)
    yield from _misplaced(history)
    yield inapplicable("The agent sent the client no path of a file or a terminal.")


def _misplaced(history: History) -> Iterator[Finding]:
    """Each of the model's files has a name of its own. An agent that also looks for it elsewhere is not accused."""
    sent: dict[str, dict[str, At]] = {}
    for call in history.calls():
        if is_service(call) and isinstance(path := dig(call.params, "path"), str) and path.startswith("/"):
            sent.setdefault(posixpath.basename(path), {}).setdefault(posixpath.normpath(path), call.at)
    for note in history.noted("provider", event="call") if sent else ():
        meant = note["relative_to_cwd"]
        if isinstance(meant, str) and (places := sent.get(posixpath.basename(meant))) and meant not in places:
            message = "The agent resolved the model's relative path against a folder other than the session's cwd."
            yield violated(message, note.at, min(places.values()))


def _relative(where: str) -> str:
    return f"The agent sent a path that is not absolute, in {where}."


@rule(
    "service.errors",
    "agent",
    "practice",
    "error",
    source="v1/overview#error-handling",
    fix="Catch the client's error, fail the tool call with it, and go on with the turn or end it.",
)
def errors(history: History) -> Iterator[Finding]:
    """A turn still ends, in any way, when the client answers a file or terminal request with an error."""
    for turn in history.turns if any(map(is_service, history.calls())) else ():
        if turn.marker is None or turn.cancel or not (failed := failed_services(turn)):
            continue
        held = any(e.held and not (e.released or e.hangup) for e in turn.exchanges)
        held = held or any(command.running for command in turn.commands)
        if turn.end:
            yield passed("", failed[0].at, turn.end.at)
        elif lost := turn.connection.lost:
            yield violated("The client answered a request with an error, and the agent went away.", failed[0].at, lost)
        elif (miss := turn.timeout("turn_end")) and not held and all(call.answer for call in turn.permissions):
            yield missed(miss, "The client answered a request with an error, and the turn never ended.", failed[0].at)


@rule(
    "terminal.released",
    "agent",
    "must",
    "warning",
    source="v1/terminals#releasing-terminals",
    fix="Call terminal/release in a finally block, so that a cancel or an error frees the terminal too.",
)
def released(history: History) -> Iterator[Finding]:
    """Each terminal is released once its turn has ended and its command is over or was cancelled, and is not first
    put in a tool call after that. It is a warning, as the specification leaves open how soon."""
    for connection in history.connections.values():
        yield from _embedded_late(connection)
    for made in history.calls("terminal/create"):
        if made.sender != "agent" or (id := dig(made.result, "terminalId")) is None:
            continue
        releases = [call for call in made.connection.named("terminal/release") if dig(call.params, "terminalId") == id]
        if releases:
            yield passed("", releases[0].at)
        for miss in history.noted("wait", **{"for": "terminals_released"}) if not releases else ():
            if _is_done_with(history, made, miss.at):
                yield missed(miss, "The agent did not release a terminal whose turn was over.", made.at)


def _embedded_late(connection: Connection) -> Iterator[Finding]:
    freed = {str(dig(c.params, "terminalId")): c.at for c in reversed(list(connection.named("terminal/release")))}
    if not freed:
        return
    made = Counter(str(dig(call.result, "terminalId")) for call in connection.named("terminal/create"))
    notes = (note for session in connection.sessions.values() for note in kept_updates(session, "embedded"))
    shown = [(note.at, note["id"]) for note in notes if not note["restoring"]]
    for call in connection.named("session/request_permission"):
        shown += [(call.at, id) for kind, id in links(permission_subject(call)) if kind == "embedded"]
    for id, at in {id: at for at, id in sorted(shown, reverse=True)}.items():
        if made[id] == 1 and id in freed and freed[id] < at:
            yield violated("The agent put a terminal in a tool call only after it had released it.", freed[id], at)


def _is_done_with(history: History, made: Call, at: At) -> bool:
    """An agent may leave a command running in the background of a turn that nobody cancelled."""
    return any(
        turn.end.at < at and (turn.cancel or not any(command.running_at(at) for command in turn.commands))
        for turn in history.turns
        if turn.end and turn.connection is made.connection and turn.open_at(made.at)
    )
