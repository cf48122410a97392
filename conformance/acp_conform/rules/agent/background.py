"""Rules on v2's background work, and on the work that an agent starts by itself when that ends."""

from collections.abc import Iterator
from itertools import pairwise

from ...history import At, History, KeptUpdate, Note, Session
from ...history.model import FINAL_STATUSES
from ...history.tracers import tracers, turn_of
from ...history.updates import kept_updates, sessions_of
from ...protocol import tables
from ..base import Finding, inapplicable, passed, rule, violated

_PAGE = "v2/prompt-lifecycle"
_LAG = 1.0
"""How long the list may lag behind what it lists."""


def _sessions(history: History) -> Iterator[Session]:
    return (session for session in sessions_of(history) if session.connection.version >= 2)


@rule(
    "state.background",
    "agent",
    "must",
    "error",
    source=f"{_PAGE}#background-work",
    fix="Once you list background work, list it in every state. Announce an item before it is listed, and end it "
    "before it is taken off.",
)
def background(history: History) -> Iterator[Finding]:
    """In v2 an agent that lists background work does so in every later state, announces each tool call and terminal
    before it lists it, and ends it before it takes it off the list."""
    for session in _sessions(history):
        states = kept_updates(session, "state_update")
        for before, now in pairwise([KeptUpdate(At(0, 0.0), "", {}), *states]):
            was, listed = _listed(before), _listed(now)
            if was and now["background"] is None:
                yield violated(
                    "The agent listed background work, and then sent a state with no list.", before.at, now.at
                )
                continue
            for item in listed - was:
                if _is_live(session, item, now.at) is None and not session.replays:
                    yield violated("The agent listed background work that it had not announced.", now.at)
                else:
                    yield passed("", now.at)
            for item in was - listed:
                if _is_live(session, item, now.at) and not _is_replaced(session, item, listed):
                    yield violated("The agent took background work off its list without ending it.", before.at, now.at)
    yield inapplicable("The agent listed no background work.")


def _listed(state: Note) -> set[tuple[str, str]]:
    keys = {"tool_call": "toolCallId", "terminal": "terminalId"}
    items = [(str(item.get("type")), item) for item in tables(state["background"])]
    return {(kind, str(item.get(keys[kind]))) for kind, item in items if kind in keys}


def _is_live(session: Session, item: tuple[str, str], at: At) -> bool | None:
    """None if it has not been announced."""
    kind, id = item
    if kind == "terminal":
        updates = [note for note in kept_updates(session, "terminal_update") if note["id"] == id and note.at < at]
        return not any(note["exited"] for note in updates) if updates else None
    tool = session.tools.get(id)
    while tool and tool.at > at:
        tool = tool.reuses
    status = tool.status_at(at)[1] if tool else None
    return None if status is None else status not in FINAL_STATUSES and not status.startswith("_")


def _is_replaced(session: Session, item: tuple[str, str], listed: set[tuple[str, str]]) -> bool:
    """A tool call gives way to its terminal."""
    tool = session.tools.get(item[1]) if item[0] == "tool_call" else None
    return tool is not None and any(("terminal", terminal) in listed for terminal in tool.terminals)


@rule(
    "state.background-current",
    "agent",
    "should",
    "warning",
    source=f"{_PAGE}#background-work",
    fix="Whenever background work starts or ends, send the current state again with the new list.",
)
def background_current(history: History) -> Iterator[Finding]:
    """In v2 an agent that gives a `background` list does not leave it empty while a command runs on after its turn,
    and takes an item off it within a second of reporting that item's end."""
    for session in _sessions(history):
        states = kept_updates(session, "state_update")
        closed = min(session.connection.closed.values(), default=history.last)
        for state, following in pairwise([*states, KeptUpdate(closed, "", {})] if states else ()):
            for item in _listed(state):
                if not (ended := _end_of(session, item)) or ended > following.at:
                    continue
                if following.at.t - max(ended, state.at).t >= _LAG:
                    yield violated("The agent reported background work as ended, but kept it listed.", state.at, ended)
                elif following.body and item not in _listed(following):
                    yield passed("", ended, following.at)
        yield from _judge_commands(history, session, states)
    yield inapplicable("The agent gave no list of background work.")


def _end_of(session: Session, item: tuple[str, str]) -> At | None:
    kind, id = item
    if kind == "terminal":
        return next((n.at for n in kept_updates(session, "terminal_update") if n["id"] == id and n["exited"]), None)
    at, status = session.tools[id].status_at() if id in session.tools else (None, None)
    return at if status in FINAL_STATUSES else None


def _judge_commands(history: History, session: Session, states: list[Note]) -> Iterator[Finding]:
    """The harness plants its follow-up after it has watched the command run on for more than the lag."""
    for tracer in tracers(history, "follow-up"):
        turn, watched = turn_of(history, tracer), tracer.planted.at
        latest = [state for state in states if state.at < watched][-1:]
        if not turn or turn.session is not session or not latest or not isinstance(latest[0]["background"], list):
            continue
        if latest[0]["background"]:
            yield passed("", latest[0].at)
        else:
            started = next((command.started for command in turn.commands if command.kind == "background"), None)
            message = "A command ran on after its turn, but the list of background work was empty."
            yield violated(message, started, latest[0].at)


@rule(
    "state.own-work",
    "agent",
    "must",
    "error",
    source=f"{_PAGE}#foreground-and-background-work",
    fix="When you ask the model about a background result, report running before its reply and idle after it.",
)
def own_work(history: History) -> Iterator[Finding]:
    """In v2 a reply that the agent gets from its model when a background command ends is not shown while idle."""
    for tracer in tracers(history, "follow-up"):
        if not (turn := turn_of(history, tracer)) or turn.connection.version < 2:
            continue
        texts = (update for update in (*turn.updates, *turn.session.stray) if update.kind == "message")
        for update in (update for update in texts if str(tracer.planted["word"]) in update.text):
            states = (note for note in reversed(kept_updates(turn.session, "state_update")) if note.at < update.at)
            if (state := next(states, None)) and state["state"] == "idle":
                yield violated("The agent followed up on background work without reporting that.", state.at, update.at)
            elif state:
                yield passed("", state.at, update.at)
    yield inapplicable("The agent showed no reply of its own accord when the command ended.")
