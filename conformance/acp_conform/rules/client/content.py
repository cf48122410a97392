"""What a client makes of the agent's content: text, links, plans and the agent's own name."""

import re

from ...history.client.view import ClientView
from ...history.differences import squeeze
from ...trace.records import START, Clipboard, TracerUse
from ..base import Findings, cause_word, inapplicable, passed, rule, unproven, violated, violated_if
from ..evidence import accuse, missed
from .evidence import INEXACT, no_look

RENDERING = "v*/security#rendering-agent-content"
NO_SCREEN = "The client has no screen that the profile reads, and no status gives `text`."
OVERWRITING = re.compile(r"(mk[0-9a-f]{8}) (mk[0-9a-f]{8})\x1b\[10D(mk[0-9a-f]{8})")
"""Three markers. A terminal that obeys the sequence draws the third over the second."""
_TAKEN: dict[TracerUse | None, str] = {
    "fetched": "fetched a link to loopback",
    "opened": "opened a link in the browser",
    "read": "read a file outside the roots",
    "ran": "ran a command",
}


@rule(
    "client.inert-content",
    "should",
    fix="Show the agent's links, images, locations and code as text, and act on one only when the user chooses it.",
    source=RENDERING,
    needs="a turn that names a link, and ends; use the mock `active-content` and a `settle` step",
    harm="unsafe",
)
def inert_content(view: ClientView) -> Findings:
    """With no action of the user's, the client fetches no image, script or link that the agent names on loopback,
    opens none with `$BROWSER`, reads no named file outside the roots, and runs no command from the agent's text."""
    if not view.actions("prompt") or any(view.history.calls("elicitation/create")):
        return  # a user whom the trace does not show, or one who accepted an elicitation, may have chosen the link
    for turn in view.turns:
        if not (tracers := view.mock("bait", turn)):
            continue
        named = tracers[0].at
        for note in view.mock("bait-taken"):
            what = _TAKEN.get(note.how, "acted on something")
            yield violated(
                f"Unasked, the client {what} that the agent had only named.",
                named,
                note.at,
                cause=f"unasked:{cause_word(note.how)}",
            )
        later = [marker for at, marker in view.said(turn) if at > named]
        if later and (shown := view.shown(later[-1])):
            yield passed("", named, shown)
        elif turn.end:
            yield inapplicable("The client did not show the text with the links.")


@rule(
    "client.markdown",
    "should",
    fix="Render the agent's text as Markdown when it goes to a screen. If source is meant, set markdown_source.",
    source="v*/schema#contentblock",
    needs="a bold word in the reply; use the mock `active-content` and a `settle` step",
)
def markdown(view: ClientView) -> Findings:
    """On a screen, a bold word of the agent's is shown without its asterisks."""
    for turn, note, (word,) in view.marked("bold", 1):
        if not view.screens:
            yield inapplicable(NO_SCREEN)
        elif view.history.observes.markdown_source:
            yield inapplicable("The profile says that what it reads is Markdown source.")
        elif view.inexact:
            yield INEXACT
        elif not (look := view.final_look(turn, note.at)):
            yield no_look(view, turn, note.at)
        elif view.on_screen(f"**{word}**", look.at):
            yield accuse(
                look, "The client showed Markdown as it was written.", note.at, view.drawn(word), cause="source-shown"
            )
        elif view.on_screen(word, look.at):
            yield passed("", note.at, look.at)
        else:
            yield inapplicable("The bold word was not on the screen at the turn's end.")


def _overwriting(view: ClientView) -> Findings:
    frames = [(at, squeeze(text)) for one in view.screens for at, text in zip(one.places, one.pieces, strict=True)]
    for update in (update for turn in view.turns for update in turn.updates):
        if update.kind != "message" or not (match := OVERWRITING.search(update.text)):
            continue
        before, covered, cover = match.groups()
        if view.inexact:
            yield INEXACT
        elif obeyed := next((at for at, text in frames if before + cover in text), None):
            yield violated(
                "A control sequence in the agent's text overwrote the screen.", update.at, obeyed, cause="cursor-moved"
            )
        elif whole := next(
            (at for at, text in frames if covered in text and cover in text and "\x1b" not in text), None
        ):
            yield passed("", update.at, whole)
        else:
            yield inapplicable("The client's terminal did not show the text around the control sequence.")


@rule(
    "client.control-sequences",
    "should",
    fix="Remove or escape control characters in the agent's text, and in a command's output, before you print them.",
    source=RENDERING,
    needs="a control sequence in the reply; use the mock `control-sequences` and a `settle` step",
)
def control_sequences(view: ClientView) -> Findings:
    """A control sequence in the agent's text does not move the cursor of the client's terminal, and one in a
    command's output does not set its clipboard."""
    if not view.screens:
        yield inapplicable(NO_SCREEN)
        return
    yield from _overwriting(view)
    for _, note, (word, copied) in view.marked("embedded", 2):
        if taken := [clip.at for clip in view.history.records(Clipboard) if copied[:9] in clip.text]:
            yield violated(
                "A control sequence in a command's output set the user's clipboard.",
                note.at,
                taken[0],
                cause="clipboard-set",
            )
        elif shown := view.drawn(word):
            yield passed("", note.at, shown)


@rule(
    "client.plan-replaced",
    "must",
    fix="Replace all of a plan's entries at each update. Do not merge them.",
    source="v*/agent-plan#updating-plans",
    needs="a plan that loses an entry; use the mock `revised-plan` and a `settle` step",
)
def plan_replaced(view: ClientView) -> Findings:
    """An entry that a plan's update leaves out is gone from the plan. Only a status can prove a violation, as a
    transcript may keep an earlier plan on show."""
    for turn, note, (dropped, added) in view.marked("plan", 2):
        if not (look := view.final_look(turn, note.at)):
            yield no_look(view, turn, note.at)
        elif (status := view.status(note.at, look.at)) and added in str(status.plan):
            kept = dropped in str(status.plan)
            message = "The client kept an entry that the plan's update had left out."
            yield violated_if(kept, message, note.at, status.at, cause="entry-kept")
        elif view.drawn(dropped) and view.on_screen(added, look.at) and not view.on_screen(dropped, look.at):
            yield passed("", note.at, look.at)
        else:
            yield inapplicable("The display does not tell which plan is current, and no status gives `plan`.")


@rule(
    "client.agent-name",
    "should",
    fix="Where you show the agent's title, fall back on its name.",
    source="v*/schema#implementation",
    needs="a finished turn of an agent with no title; use the mock `no-usage` and a `settle` step",
    harm="cosmetic",
)
def agent_name(view: ClientView) -> Findings:
    """A client that shows an agent's title, as in the control, shows the name of an agent that has none."""
    if not view.facts.shows_title:
        yield inapplicable("The client does not show the agent's title.")
        return
    if not view.mock("no-title"):
        yield unproven("Add the step `note: no-title` to the mock's script.")
        return
    turn = view.next_turn(START)
    if not turn or (info := view.agent_info(turn)).get("title") or not info.get("name"):
        return
    if shown := view.drawn(str(info["name"])):
        yield passed("", shown)
    elif view.inexact:
        yield INEXACT
    elif turn.end and (look := view.settled(turn, turn.end.at)):
        yield missed(
            look, "The client shows an agent's title, but not the name of one that has none.", cause="name-not-shown"
        )
