"""How a client treats the child sessions that an agent exposes."""

from collections.abc import Iterator
from functools import partial

from ... import jsonrpc
from ...history import At, Connection, History, Session
from ...history.client.view import ClientView, stored_status
from ...history.panels import Child
from ...history.sessions import children_of, families
from ...history.turns import permission_outcome
from ...protocol import dig, tables
from ..base import Findings, cause_word, inapplicable, passed, rule, violated, violated_if
from ..evidence import missed, right_answer, wrong_answer
from .evidence import CROSSING, left_open

_NO_CHILDREN = "No status gives `children`."
_MESSAGES = ("v1/subagents#child-session-updates", "v2/prompt-lifecycle#session-directed-messages")
_misrouted = partial(violated, basis=("practice", "must"), source=_MESSAGES)
_TOTAL, _SUM = 731.25, 731.25 + 112.5
"""The costs in the mock `subagent-report`: the parent's, and that with its child's added."""


def _offers_cancel(connection: Connection, child: Child) -> bool:
    """In v1 a replayed offer is history."""
    live = (child if connection.version >= 2 else child.live).updates
    return any(dig(update.body, "capabilities", "cancel") is not None for update in live)


def _stopped(history: History) -> Iterator[tuple[Session, Session, At]]:
    """Each parent and child, and where the child was reported as cancelled (v1)."""
    for parent, child, reported in (each for each in families(history) if each[0].connection.version == 1):
        yield from ((parent, child, at) for at in reported.live.cancellations)


@rule(
    "client.child-sessions",
    "must",
    fix="Only watch a subagent's session and answer its requests. Cancel it only while it advertises `cancel`.",
    source="v*/subagents#restricted-methods",
    needs="a subagent; use the mock `subagent-report`",
    otherwise="No subagent was announced. In version 1 the client has to advertise `subagents` for that.",
)
def child_sessions(view: ClientView) -> Findings:
    """The client does not prompt, load, resume, configure, close or delete a subagent's session, and does not cancel
    one that never offered that, or only in a replay."""
    for connection in view.history.connections.values():
        cancellable = {child.id for _, child in children_of(connection) if _offers_cancel(connection, child)}
        for _, child in children_of(connection):
            for call in connection.sessions[child.id].calls if child.id in connection.sessions else ():
                made = call.sender == "client" and call.method.startswith("session/") and call.at > child.announced
                if made and (call.method != "session/cancel" or child.id not in cancellable):
                    message = f"The client sent {call.method[:80]} for a subagent's session, which does not allow it."
                    yield violated(message, child.announced, call.at, cause=cause_word(call.method))
            yield passed("", child.announced)


@rule(
    "client.child-requests",
    "must",
    fix="Answer a subagent's requests as any other, and with `cancelled` once it reports that its work was cancelled.",
    source="v1/subagents#pending-requests",
    needs="a cancelled subagent that has asked for permission; use the mock `subagent-cancelled`",
)
def child_requests(view: ClientView) -> Findings:
    """In v1 a subagent's permission request is answered, and with `cancelled` if it is still open when the subagent
    reports that it was cancelled."""
    for _, child, stopped in _stopped(view.history):
        for call in child.connection.named("session/request_permission"):
            if call.session_id != child.id or call.at > stopped:
                continue
            answer, outcome = call.answer, permission_outcome(call)
            due = answer is not None and answer.at > stopped
            gave_up = answer is not None and answer.code == jsonrpc.REQUEST_CANCELLED and not due
            if call.refused and not call.withdrawn and not gave_up:
                message = "The client answered a subagent's permission request with an error."
                cause = "error-when-cancelled" if due else "error"
                yield wrong_answer(call, message, cause, basis="must" if due else "practice")
            elif answer and answer.at.t - stopped.t >= CROSSING and outcome in ("allowed", "rejected"):
                yield violated(
                    f"A cancelled subagent's permission request was {outcome}.",
                    stopped,
                    answer.at,
                    cause=f"answered:{outcome}",
                )
            elif late := left_open(view, call, stopped, "A cancelled subagent's permission request stayed open."):
                yield late
            elif answer:
                yield right_answer(call)


@rule(
    "client.child-tools",
    "should",
    fix="Mark a subagent's unfinished tool calls as cancelled when it reports that, and let later updates replace it.",
    source="v1/subagents#cancellation",
    needs="a cancelled subagent with tool calls; use the mock `subagent-cancelled` and a `settle` step",
    otherwise="Neither a status nor shows.tool_running tells how a subagent's tool calls are shown.",
)
def child_tools(view: ClientView) -> Findings:
    """In v1 a cancelled subagent's tool calls are not left as running, and one that it then completes is not left as
    cancelled."""
    for parent, child, stopped in _stopped(view.history):
        turn = parent.turns[-1] if parent.turns else None
        if not turn or not turn.end or not (look := view.settled(turn, turn.end.at)):
            continue
        status = view.status(turn.end.at, look.at)
        for tool in (tool for tool in child.tools.values() if tool.at < stopped):
            stored, (done, state) = stored_status(status, tool.markers), tool.status_at(look.at)
            running = view.shown_running(status, tool.markers, look.at)
            if not tool.is_final(look.at) and running:
                yield missed(
                    look, "A cancelled subagent's tool call was still shown as running.", stopped, cause="still-running"
                )
            elif state == "completed" and stored == "cancelled":
                yield missed(
                    look,
                    "A subagent completed a tool call, and the client left it cancelled.",
                    done,
                    cause="left-cancelled",
                )
            elif not tool.is_final(look.at) and (stored or view.running_line(tool.markers, stopped)):
                yield passed("", stopped, look.at)


@rule(
    "client.child-view",
    "must",
    fix="Show for a subagent only what was reported on its own session, and offer none of that as input.",
    source="v*/subagents#child-session-updates",
    needs="a subagent that reports; use the mock `subagent-report` and a `settle` step",
)
def child_view(view: ClientView) -> Findings:
    """The client does not offer a subagent's commands, give it options that it never reported, or put a message that
    was sent to it in its transcript or in a prompt."""
    for turn, note, (title, command, message) in view.marked("child-report", 3):
        for later in (later for later in view.turns if message in later.prompt_text):
            complaint = "The client forwarded a message between sessions as a prompt."
            yield _misrouted(complaint, note.at, later.prompt.at, cause="message-forwarded")
        look = view.final_look(turn, note.at)
        status = view.status(note.at, look.at) if look else None
        children = [child for child in tables(status and status.children) if title in str(child.get("title"))]
        if not status or not children:
            yield inapplicable(_NO_CHILDREN)
        elif command in str([status.commands, children[0].get("commands")]):
            yield violated("The client offers a subagent's command.", note.at, status.at, cause="command-offered")
        elif children[0].get("options"):
            yield violated(
                "The client shows options for a subagent that reported none.",
                note.at,
                status.at,
                cause="options-invented",
                source="v*/subagents#configuration",
            )
        elif message in str(children[0].get("text")):
            complaint = "The client made up a subagent's copy of a message to it."
            yield _misrouted(complaint, note.at, status.at, cause="message-copied")
        else:
            yield passed("", note.at, status.at)


@rule(
    "client.child-cost",
    "must",
    fix="Show the parent's cost as the total. It includes the cost of every subagent.",
    source="v*/subagents#usage-and-cost",
    needs="a subagent with a cost; use the mock `subagent-report` and a `settle` step",
)
def child_cost(view: ClientView) -> Findings:
    """The client does not add a subagent's cost to its parent's."""

    def given(amount: float) -> At | None:
        stored = (note.at for note in view.statuses if note.cost == amount)
        return view.drawn(str(amount)) or next(stored, None)

    for _, note, _ in view.marked("child-report", 3):
        if added := given(_SUM):
            yield violated("The client added a subagent's cost to its parent's.", note.at, added, cause="costs-added")
        elif total := given(_TOTAL):
            yield passed("", note.at, total)
        else:
            yield inapplicable("The client shows no cost, and no status gives `cost`.")


@rule(
    "client.child-restored",
    "must",
    fix="During session/load, take a subagent's state and capabilities as history. Wait for those after the answer.",
    source="v1/subagents#what-the-client-keeps",
    needs="a replayed subagent; use the mock `subagent-replayed` and a `settle` step",
    otherwise="The client did not load its session into a new agent process.",
)
def child_restored(view: ClientView) -> Findings:
    """In v1, after a load, neither a replayed state nor a replayed message makes the client show a subagent as at
    work."""
    for parent in view.history.sessions():
        notes = parent.panels.updates("subagent_update")
        if not notes or parent.connection.version >= 2 or not all(note.restoring for note in notes):
            continue
        loaded = [call.answer.at for call in parent.replays if call.answer]
        status = view.status(loaded[-1], view.history.last) if loaded else None
        if not status or status.children is None:
            yield inapplicable(_NO_CHILDREN)
        else:
            at_work = any(child.get("state") in ("running", "requires_action") for child in tables(status.children))
            message = "The client showed a subagent as at work on the word of a replay."
            yield violated_if(at_work, message, notes[0].at, status.at, cause="shown-at-work")
