"""Rules on v2's session state, and on the background work that it lists."""

from itertools import pairwise

from ...history import At, History, Session, Turn
from ...history.panels import State, Work, last_before
from ...history.tracers import tracers
from ...history.transcript import FINAL_STATUSES
from ..base import Findings, passed, rule, v2_must, violated, violated_if
from ..evidence import missed
from .helpers.turns import v2_turns

_STATES = ("running", "requires_action", "idle", "unknown")
_LAG = 1.0
"""How long the list of background work may lag behind that work, in seconds."""


@v2_must(
    "state.reported",
    source="v2/prompt-lifecycle#state-transitions",
    fix="Send running before you work and whenever work goes on after requires_action, and the current state before "
    "you answer session/resume.",
    needs="a turn that shows the scripted model's reply, or a session/resume that succeeds",
)
def reported(history: History) -> Findings:
    """In v2 the agent reports `running` before it shows the model's reply, again after `requires_action`, and its
    state before it answers `session/resume`. A state of its own is no substitute for `running`."""
    for session in history.sessions(version=2):
        states = session.panels.states
        for call in session.replays:
            if call.answer and not call.refused:
                silent = not any(call.open_at(state.at) for state in states)
                message = "The agent answered session/resume without reporting the session's state."
                source = "v2/prompt-lifecycle#initial-state-and-synchronization"
                yield violated_if(silent, message, call.at, call.answer.at, cause="none-at-resume", source=source)
        standard = [state for state in states if state.name in _STATES]
        for turn in session.turns:
            yield from _judge_replies(turn, standard)


def _judge_replies(turn: Turn, states: list[State]) -> Findings:
    replies = [e.texts[0] for e in turn.exchanges if e.texts]
    for update in (u for u in turn.updates if turn.open_at(u.at) and any(m in u.text for m in replies)):
        since, state, *_ = last_before(states, update.at) or State(turn.prompt.at, "idle")
        # Text that the model gave before a permission request may be sent on after it.
        fresh = any(e.at > since and e.texts and e.texts[0] in update.text for e in turn.exchanges)
        if state == "running" or (state in ("idle", "requires_action") and fresh):
            message = f"The agent showed a new reply while its state was {state}."
            yield violated_if(state != "running", message, since, update.at, cause=f"reply-while-{state}")


@rule(
    "state.requires-action",
    "should",
    source="v2/prompt-lifecycle#waiting-for-user-action",
    fix="Send the state requires_action while all of the work waits for a permission.",
    needs="a permission request that the scenario leaves open; if the agent never asks, set it to ask in its profile",
    only_v2=True,
)
def requires_action(history: History) -> Findings:
    """In v2 work that waits only for a permission is reported as `requires_action`."""
    for turn in v2_turns(history):
        states = turn.session.panels.states if turn.permissions else []
        if blocked := [state for state in states if state.name == "requires_action" and turn.open_at(state.at)]:
            yield passed("", blocked[0].at)
            continue
        for miss in history.missed_waits("requires_action"):
            waiting = [call for call in turn.permissions if call.open_at(miss.at)]
            busy = any(e.open_at(miss.at) for e in turn.exchanges) or any(c.running for c in turn.commands)
            if waiting and not busy and turn.open_at(miss.at):
                yield missed(
                    miss,
                    "The work waited for a permission, but its state did not say so.",
                    waiting[0].at,
                    cause="missing",
                )


@rule(
    "state.background",
    "must",
    source="v2/prompt-lifecycle#background-work",
    fix="Once you list background work, list it in every state. Announce an item before it is listed, and end it "
    "before it is taken off.",
    otherwise="The agent listed no background work.",
)
def background(history: History) -> Findings:
    """In v2 an agent that lists background work does so in every later state, announces each tool call and terminal
    before it lists it, and ends it before it takes it off the list."""
    for session in history.sessions(version=2):
        states = [state for state in session.panels.states if state.name in _STATES or state.listed is not None]
        for index, (before, now) in enumerate(pairwise([State(), *states])):
            was, listed = before.work, now.work
            if before.listed is not None and now.listed is None:
                message = "The agent listed background work, and then sent a state with no list."
                yield violated(message, before.at, now.at, cause="list-dropped")
                continue
            for item in listed - was:
                unannounced = _is_live(session, item, now.at) is None and not session.replays
                message = "The agent listed background work that it had not announced."
                yield violated_if(unannounced, message, now.at, cause="unannounced")
            for item in was - listed:
                # Work that the foreground waits on is not listed. By the next idle it must be ended or listed again.
                idle = next((states[i] for i in range(index, len(states)) if states[i].name == "idle"), None)
                if idle is None or item in idle.work:
                    continue
                if _is_live(session, item, idle.at) and not _is_replaced(session, item, listed | idle.work):
                    yield violated(
                        "The agent took background work off its list without ending it.",
                        before.at,
                        now.at,
                        cause="unlisted-while-live",
                    )


def _is_live(session: Session, item: Work, at: At) -> bool | None:
    """None if it has not been announced."""
    kind, id = item
    if kind == "terminal":
        terminal = session.panels.terminals.get(id)
        if not (terminal and terminal.announced and terminal.announced < at):
            return None
        return not (terminal.exited and terminal.exited < at)
    tool = session.tools.get(id)
    while tool and tool.at > at:
        tool = tool.reuses
    status = tool.status_at(at)[1] if tool else None
    return None if status is None else status not in FINAL_STATUSES and not status.startswith("_")


def _is_replaced(session: Session, item: Work, listed: frozenset[Work]) -> bool:
    """Whether a tool call left the list because its terminal is listed in its place."""
    tool = session.tools.get(item[1]) if item[0] == "tool_call" else None
    return tool is not None and any(("terminal", terminal) in listed for terminal in tool.terminals)


@rule(
    "state.background-current",
    "should",
    source="v2/prompt-lifecycle#background-work",
    fix="Whenever background work starts or ends, send the current state again with the new list.",
    otherwise="The agent gave no list of background work.",
)
def background_current(history: History) -> Findings:
    """In v2 an agent that gives a `background` list does not leave it empty while a command runs on after its turn,
    and takes an item off it within a second of reporting that item's end."""
    for session in history.sessions(version=2):
        closed = min(session.connection.closed.values(), default=history.last)
        for state, following in pairwise([*session.panels.states, State(closed)]):
            for item in state.work:
                if not (ended := _end_of(session, item)) or ended > following.at:
                    continue
                if following.at.t - max(ended, state.at).t >= _LAG:
                    yield violated(
                        "The agent reported background work as ended, but kept it listed.",
                        state.at,
                        ended,
                        cause="kept-listed",
                    )
                elif state is not session.panels.state and item not in following.work:
                    yield passed("", ended, following.at)
        yield from _judge_commands(history, session)


def _end_of(session: Session, item: Work) -> At | None:
    kind, id = item
    if kind == "terminal":
        return terminal.exited if (terminal := session.panels.terminals.get(id)) else None
    at, status = session.tools[id].status_at() if id in session.tools else (None, None)
    return at if status in FINAL_STATUSES else None


def _judge_commands(history: History, session: Session) -> Findings:
    """By the time that the harness plants its follow-up tracer, the command has run on for longer than `_LAG`."""
    for tracer in tracers(history, "follow-up"):
        turn, latest = tracer.turn, last_before(session.panels.states, tracer.planted.at)
        if not turn or turn.session is not session or not latest or latest.listed is None:
            continue
        started = next((command.started for command in turn.commands if command.kind == "background"), None)
        message = "A command ran on after its turn, but the list of background work was empty."
        yield violated_if(not latest.listed, message, started, latest.at, cause="empty-list")


@rule(
    "state.own-work",
    "must",
    source="v2/prompt-lifecycle#foreground-and-background-work",
    fix="When you ask the model about a background result, report running before its reply and idle after it.",
    otherwise="The agent showed no reply of its own accord when the command ended.",
)
def own_work(history: History) -> Findings:
    """In v2 a reply that the agent gets from its model when a background command ends is not shown while idle."""
    for tracer in tracers(history, "follow-up"):
        if not (turn := tracer.turn) or turn.connection.version < 2:
            continue
        texts = (update for update in (*turn.updates, *turn.session.stray) if update.kind == "message")
        for update in (update for update in texts if tracer.planted.word in update.text):
            if state := last_before(turn.session.panels.states, update.at):
                message = "The agent followed up on background work without reporting that."
                yield violated_if(state.name == "idle", message, state.at, update.at, cause="idle")
