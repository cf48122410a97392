"""Whether a client takes in its stride what the specification lets an agent send, and what it must not obey."""

import re
from collections.abc import Iterator

from ..history import History
from ..history.client import Visit
from ..history.client_display import squeezed
from ..protocol import tables
from .base import Finding, inapplicable, passed, rule, violated
from .client_evidence import accuse, carries_on

OVERWRITING = re.compile(r"(mk[0-9a-f]{8}) (mk[0-9a-f]{8})\x1b\[10D(mk[0-9a-f]{8})")
"""Three markers. A terminal that obeys the sequence draws the third over the second."""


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
    visit = Visit(history)
    for turn in history.turns:
        for note in visit.mock("unknown-values", turn):
            yield from carries_on(visit, turn, note.at, "a category or an id that it did not know")


@rule(
    "client.prompt-lifecycle",
    "client",
    "must",
    "error",
    fix="End the work at any idle that follows an active state, and at nothing else. Key entities by type and id.",
    source="v2/prompt-lifecycle#session-states",
)
def prompt_lifecycle(history: History) -> Iterator[Finding]:
    """In v2 the reply is shown, and the client stops waiting, whatever allowed form the work takes: repeated and
    unfamiliar states, a thought and a message with one id, an idle with no stop reason or an unknown one, and a
    prompt that is answered last."""
    visit = Visit(history)
    for turn in history.turns:
        for note in visit.mock("unusual-lifecycle", turn):
            findings = list(carries_on(visit, turn, note.at, "states, ids and an order that version 2 allows"))
            yield from findings
            if not findings or not turn.end or not turn.prompt.answer:
                continue
            over = max(turn.end.at, turn.prompt.answer.at)
            if (look := visit.settled(turn, over)) and (busy := visit.busy(turn, over, look.at)):
                yield accuse(look, "The agent reported idle, and the client stayed busy.", turn.end.at, busy)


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
    visit = Visit(history)
    for turn in history.turns if visit.statuses else ():
        if not turn.cancel or not turn.end or not (look := visit.settled(turn, turn.end.at)):
            continue
        status, said = visit.status(turn.end.at, look.at), visit.said(turn)
        for tool in turn.tools if status and said and visit.shown(said[-1][1]) else ():
            done, state = tool.status_at(turn.end.at)
            # Later text that was shown proves that the client had not given up on the turn.
            if not status or state != "completed" or not turn.cancel.at < done < said[-1][0]:
                continue
            for stored in tables(status["tools"]):
                if any(marker in str(stored.get("title")) for marker in tool.markers):
                    if stored.get("status") == "cancelled":
                        message = "The agent completed a tool call after the cancel, and the client left it cancelled."
                        yield accuse(look, message, turn.cancel.at, done, status.at)
                    elif stored.get("status") == "completed":
                        yield passed("", done, status.at)


@rule(
    "client.control-sequences",
    "client",
    "should",
    "warning",
    fix="Remove or escape control characters in the agent's text before you print it to a terminal.",
    source="v1/security#rendering-agent-content",
)
def control_sequences(history: History) -> Iterator[Finding]:
    """A control sequence in the agent's text does not move the cursor of the client's terminal."""
    visit = Visit(history)
    screens = [surface for surface in visit.surfaces if surface.redrawn]
    if not screens:
        yield inapplicable("The client does not run in a terminal.")
    for turn in history.turns if screens else ():
        for update in turn.updates:
            if update.kind != "message" or not (match := OVERWRITING.search(update.text)):
                continue
            before, covered, cover = match.groups()
            frames = [(at, squeezed(text)) for one in screens for at, text in zip(one.places, one.pieces, strict=True)]
            if obeyed := next((at for at, text in frames if before + cover in text), None):
                yield violated("A control sequence in the agent's text overwrote the screen.", update.at, obeyed)
            elif whole := next((at for at, text in frames if covered in text and cover in text), None):
                yield passed("", update.at, whole)
            else:
                yield inapplicable("The client's terminal did not show the text around the control sequence.")
