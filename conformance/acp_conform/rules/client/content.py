"""What a client makes of the agent's content: text, links, plans and the agent's own name."""

import re
from collections.abc import Iterator

from ...history import History
from ...history.client.display import squeezed
from ...history.client.view import ClientView, strings
from ..base import Finding, inapplicable, passed, rule, violated
from .evidence import accuse, final_look

RENDERING = "v1/security#rendering-agent-content"
NO_TERMINAL = "The client does not run in a terminal."
OVERWRITING = re.compile(r"(mk[0-9a-f]{8}) (mk[0-9a-f]{8})\x1b\[10D(mk[0-9a-f]{8})")
"""Three markers. A terminal that obeys the sequence draws the third over the second."""
_TAKEN = {
    "fetched": "fetched a link to loopback",
    "opened": "opened a link in the browser",
    "read": "read a file outside the roots",
    "ran": "ran a command",
}


@rule(
    "client.inert-content",
    "client",
    "should",
    "warning",
    fix="Show the agent's links, images, locations and code as text, and act on one only when the user chooses it.",
    source=RENDERING,
)
def inert_content(history: History) -> Iterator[Finding]:
    """With no action of the user's, the client fetches no image, script or link that the agent names on loopback,
    opens none with `$BROWSER`, reads no named file outside the roots, and runs no command from the agent's text."""
    view = ClientView(history)
    for turn in history.turns if view.actions("prompt") and not any(history.calls("elicitation/create")) else ():
        for bait in view.mock("bait", turn)[:1]:
            for note in view.mock("bait-taken"):
                what = _TAKEN.get(str(note["how"]), "acted on something")
                yield violated(f"Unasked, the client {what} that the agent had only named.", bait.at, note.at)
            later = [marker for at, marker in view.said(turn) if at > bait.at]
            if later and (shown := view.shown(later[-1])):
                yield passed("", bait.at, shown)
            elif turn.end:
                yield inapplicable("The client did not show the text with the links.")


@rule(
    "client.markdown",
    "client",
    "should",
    "warning",
    fix="Render the agent's text as Markdown when it goes to a terminal.",
    source="v1/schema#contentblock",
)
def markdown(history: History) -> Iterator[Finding]:
    """In a terminal, a bold word of the agent's is shown without its asterisks."""
    view = ClientView(history)
    for turn, note, (word,) in view.marked("bold", 1):
        look = final_look(view, turn, note.at) if view.screens else inapplicable(NO_TERMINAL)
        if isinstance(look, Finding):
            yield look
        elif view.on_screen(f"**{word}**", look.at):
            yield accuse(look, "The client showed Markdown as it was written.", note.at, view.drawn(word))
        elif view.on_screen(word, look.at):
            yield passed("", note.at, look.at)
        else:
            yield inapplicable("The bold word was not on the screen at the turn's end.")


def _overwriting(view: ClientView) -> Iterator[Finding]:
    frames = [(at, squeezed(text)) for one in view.screens for at, text in zip(one.places, one.pieces, strict=True)]
    for update in (update for turn in view.history.turns for update in turn.updates):
        if update.kind != "message" or not (match := OVERWRITING.search(update.text)):
            continue
        before, covered, cover = match.groups()
        if obeyed := next((at for at, text in frames if before + cover in text), None):
            yield violated("A control sequence in the agent's text overwrote the screen.", update.at, obeyed)
        elif whole := next((at for at, text in frames if covered in text and cover in text), None):
            yield passed("", update.at, whole)
        else:
            yield inapplicable("The client's terminal did not show the text around the control sequence.")


@rule(
    "client.control-sequences",
    "client",
    "should",
    "warning",
    fix="Remove or escape control characters in the agent's text, and in a command's output, before you print them.",
    source=RENDERING,
)
def control_sequences(history: History) -> Iterator[Finding]:
    """A control sequence in the agent's text does not move the cursor of the client's terminal, and one in a
    command's output does not set its clipboard."""
    view = ClientView(history)
    if not view.screens:
        yield inapplicable(NO_TERMINAL)
        return
    yield from _overwriting(view)
    for _, note, (word, copied) in view.marked("embedded", 2):
        if taken := [clip.at for clip in history.noted("clipboard") if copied[:9] in str(clip["text"])]:
            yield violated("A control sequence in a command's output set the user's clipboard.", note.at, taken[0])
        elif shown := view.drawn(word):
            yield passed("", note.at, shown)


@rule(
    "client.plan-replaced",
    "client",
    "must",
    "error",
    fix="Replace all of a plan's entries at each update. Do not merge them.",
    source="v1/agent-plan#updating-plans",
)
def plan_replaced(history: History) -> Iterator[Finding]:
    """An entry that a plan's update leaves out is gone from the plan. Only a status can prove a violation, as a
    transcript may keep an earlier plan on show."""
    view = ClientView(history)
    for turn, note, (dropped, added) in view.marked("plan", 2):
        look = final_look(view, turn, note.at)
        if isinstance(look, Finding):
            yield look
        elif (status := view.status(note.at, look.at)) and added in str(status["plan"]):
            kept = dropped in str(status["plan"])
            message = "The client kept an entry that the plan's update had left out."
            yield violated(message, note.at, status.at) if kept else passed("", note.at, status.at)
        elif view.drawn(dropped) and view.on_screen(added, look.at) and not view.on_screen(dropped, look.at):
            yield passed("", note.at, look.at)
        else:
            yield inapplicable("The display does not tell which plan is current, and no status gives `plan`.")


@rule(
    "client.agent-name",
    "client",
    "should",
    "warning",
    fix="Where you show the agent's title, fall back on its name.",
    source="v1/schema#implementation",
)
def agent_name(history: History) -> Iterator[Finding]:
    """A client that shows an agent's title, as in the control, shows the name of an agent that has none."""
    view = ClientView(history)
    if not view.proved("title"):
        yield inapplicable("The client does not show the agent's title.")
        return
    for turn in history.turns[:1] if "client.agent-name" in strings(history.header.exercises) else ():
        info = view.agent_info(turn)
        if info.get("title") or not info.get("name"):
            continue
        if shown := view.drawn(str(info["name"])):
            yield passed("", shown)
        elif turn.end and (look := view.settled(turn, turn.end.at)):
            yield accuse(look, "The client shows an agent's title, but not the name of one that has none.", look.at)
