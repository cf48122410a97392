"""What goes into a client comes out of it once, whole and in order: the reply, other updates, and the user's words."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

from ...history import At, Turn
from ...history.client.passages import Damage, Passage, passages
from ...history.client.view import ClientView, strings
from ...history.differences import squeeze
from ...history.transcript import FINAL_STATUSES, content_of
from ...protocol import dig, tables
from ...trace import MARKER
from ...trace.records import MockNote, Settled
from ..base import Finding, Findings, essential_rule, inapplicable, passed, violated
from ..evidence import accuse
from .evidence import OUTPUT, blind, no_look

DAMAGE: dict[Damage, str] = {
    "reordered": "Chunks that arrived together were shown out of order.",
    "doubled": "Chunks of the reply were shown more than once.",
    "repeated": "The whole reply was shown twice.",
    "lost": "Part of the reply is missing from the display.",
    "spaces-lost": "White space at the edge of a chunk was lost, so two words ran together.",
    "words-broken": "Each chunk was shown apart from the one before it, so words were broken.",
}
SHORT_REPLY = 300
"""So many characters fit on any screen."""
PARAGRAPHS = re.compile(rf"({MARKER.pattern})\n\n({MARKER.pattern})")
"""Markdown joins the lines of one paragraph, so only a blank line has to show."""
REDRAWING = re.compile(r"\r(?!\n)|\x1b\[\d*[AFGHJK]")
"""Output that moves the cursor holds each of its earlier states."""


def _undisturbed(view: ClientView) -> Iterator[Turn]:
    """The turns that ended well while the client was listening, and that nobody stopped."""
    for turn, end in view.history.ended:
        dropped = turn.connection.closed.get("client")
        stopped = turn.cancel or view.stop_of(turn) or (dropped and dropped < end.at)
        if end.stop_reason == "end_turn" and not stopped and not turn.overlapped:
            yield turn


def _frames(view: ClientView, since: At, until: At) -> Iterator[list[tuple[At, str]]]:
    """For each surface, what it held between two places, latest first."""
    for surface in view.surfaces:
        if surface.redrawn:
            frames = zip(surface.places, surface.pieces, strict=True)
            yield [(at, text) for at, text in frames if since < at <= until][::-1]
        elif not REDRAWING.search("".join(surface.pieces)):
            yield [(surface.last_change(until), surface.text_at(until))]


def _is_hole(view: ClientView, turn: Turn, marker: str, look: Settled) -> bool:
    """Whether the last frame with text from before and after a marker lacks it, so that it did not just scroll away.
    The prompt may be pinned above text that scrolls, so it counts only before a reply that is too short for that."""
    short = len(turn.text) <= SHORT_REPLY and all(update.kind == "message" for update in turn.updates)
    markers = MARKER.findall((turn.prompt_text if short else "") + turn.text)
    earlier, later = markers[: markers.index(marker)], markers[markers.index(marker) + 1 :]
    for frames in _frames(view, turn.prompt.at, look.at):
        for text in (squeeze(text) for _, text in frames):
            if any(one in text for one in earlier) and any(one in text for one in later):
                return marker not in text
    return False


def _is_lost(view: ClientView, turn: Turn, marker: str, look: Settled) -> bool:
    if view.shown(marker):  # OCR may overlook a word in any one frame
        return not view.inexact and _is_hole(view, turn, marker, look)
    later = MARKER.findall(turn.text.partition(marker)[2])
    return not view.screens or not any(map(view.shown, later)) or _is_hole(view, turn, marker, look)


def _joined_paragraphs(view: ClientView, turn: Turn, kind: str, what: str) -> Findings:
    """A one-line preview is allowed, if the text is also shown with its break."""
    updates = [] if view.inexact else [update for update in turn.updates if update.kind == kind]
    for sent, (first, second) in ((each.at, pair) for each in updates for pair in PARAGRAPHS.findall(each.text)):
        frames = [frame for frames in _frames(view, sent, view.history.last) for frame in frames]
        joined = next((at for at, text in frames if re.search(f"{first} *{second}", text)), None)
        if joined and not any(second in line and first not in line for _, text in frames for line in text.split("\n")):
            message = f"Two paragraphs of {what} were shown on one line."
            yield violated(message, sent, joined, cause=f"paragraphs-joined:{kind}", minor=True)


def _judge_passage(view: ClientView, turn: Turn, passage: Passage, look: Settled) -> Findings:
    markers, began = passage.markers, passage.chunks[0].at
    whole: list[tuple[At, str]] = []
    for frames in _frames(view, began, look.at):
        whole += [(at, text) for at, text in frames if all(one in squeeze(text) for one in markers)][:1]
    for at, text in whole:
        if damage := passage.damage(text, exact=not view.inexact):
            minor = damage in ("repeated", "words-broken")  # a summary, or a log of chunks, may be meant
            yield violated(DAMAGE[damage], began, at, cause=damage, minor=minor)
        else:
            yield passed("", began, at)
    if whole:
        return
    if lost := next((marker for marker in markers if _is_lost(view, turn, marker, look)), None):
        sent = next((chunk.at for chunk in passage.chunks if lost in chunk.text), began)
        yield blind(view) or accuse(look, DAMAGE["lost"], look.at, sent, cause="lost")
    else:
        yield inapplicable("The display never held the whole reply at once.")


@essential_rule(
    "client.reply-intact",
    fix="Append each chunk to its message as it is, in the order of arrival. Do not trim, drop or replay chunks.",
    source=OUTPUT,
    needs="a finished turn with several markers in its text; use the mock `chunk-burst` and a `settle` step",
    harm="misleading",
)
def reply_intact(view: ClientView) -> Findings:
    """A reply that comes in chunks is shown once, whole and in order, with the white space at their edges. Showing all
    of it twice, each chunk apart, or two paragraphs on one line, is a warning."""
    if not view.surfaces and not view.is_run:
        return
    # If text stops after some other message or a note of the mock's, that is for the rule on that message to say.
    breaks = sorted([*(call.at for call in view.history.calls()), *(one.at for one in view.history.records(MockNote))])
    for turn in _undisturbed(view):
        yield from _joined_paragraphs(view, turn, "message", "the reply")
        if not (found := passages(turn, breaks)) or view.mock("long-line", turn):
            continue
        if not (look := view.final_look(turn, found[-1].chunks[-1].at)):
            yield no_look(view, turn, turn.prompt.at)
            continue
        for passage in found:
            yield from _judge_passage(view, turn, passage, look)


def _usage_pattern(usage: dict[str, object]) -> str | None:
    """The ways in which a display gives the tokens used: in full, in thousands, or as a share of the window."""
    used, size = usage.get("used"), usage.get("size")
    if type(used) is not int or type(size) is not int or not 1000 <= used < min(size, 10**6):
        return None
    share = 100 * used // size
    shares = "|".join(map(str, (share, share + 1, 99 - share, 100 - share)))  # used, or left
    thousands = rf"{used // 1000}[,.']?{used % 1000:03}|({used // 1000}|{math.ceil(used / 1000)})(\.\d+)?[kK]"
    return rf"{thousands}|({shares})(\.\d+)?%"


def _tool_content(turn: Turn) -> Iterator[tuple[str, At, str]]:
    for tool in turn.tools:
        if titles := MARKER.findall(tool.title):
            yield "tool_titles", tool.at, titles[0]
        for at, update in tool.updates:
            for item in content_of(update) if "sessionUpdate" in update else ():  # not a permission request's
                if item.get("type") == "diff":  # a display may show either the path or the change
                    yield "diffs", at, "|".join(MARKER.findall(str(item)))
                else:
                    yield "tool_output", at, "|".join(MARKER.findall(str(dig(item, "content", "text")))[:1])


def _showable(turn: Turn) -> Iterator[tuple[str, At, str | None]]:
    """What the turn sent beside its reply: the kind, as `displays` names it, the place, and a pattern to find it by."""
    for update in turn.updates:
        if update.kind == "thought":
            yield from (("thoughts", update.at, marker) for marker in MARKER.findall(update.text))
    yield from _tool_content(turn)
    for kind, (*_, kept) in turn.session.panels.kept.items():
        if not turn.open_at(kept.at):
            continue
        if name := {"plan": "plans", "plan_update": "plans", "available_commands_update": "commands"}.get(kind):
            yield name, kept.at, "|".join(MARKER.findall(str(kept.body)))
        elif kind == "usage_update":
            yield "usage", kept.at, _usage_pattern(kept.body)
        elif kind == "current_mode_update":
            yield "modes", kept.at, "|".join(MARKER.findall(str(kept.body.get("currentModeId"))))


def _matched(view: ClientView, pattern: str) -> At | None:
    def count(text: str) -> int:
        return len(re.findall(pattern, squeeze(text)))

    stored = (one.at for one in view.statuses if count(str([one.tools, one.plan, one.commands, one.usage])))
    return min(filter(None, [view.first_match(count), *stored]), default=None)


def _got_past(view: ClientView, said: list[tuple[At, str]], sent: At) -> bool:
    """Only later text that was shown proves that the client had got as far as an update."""
    return any(at > sent and view.shown(marker) for at, marker in said)


def _still_running(view: ClientView, turn: Turn, said: list[tuple[At, str]], ended: At) -> Findings:
    """For each tool call that the agent finished, and that the last look shows as running."""
    if not (look := view.final_look(turn, ended)):
        return
    status = view.status(ended, look.at)
    for tool in turn.tools:
        done, state = tool.status_at(look.at)
        if state not in FINAL_STATUSES or not _got_past(view, said, done):
            continue
        never_ran = done == tool.at  # otherwise a log rightly says that it ran, and may end it without its title
        if running := view.shown_running(status, tool.markers, look.at, logs=never_ran):
            how = "announced" if never_ran else "reported"
            message = f"A tool call that the agent had {how} as {state} was still shown as running after the turn."
            yield accuse(look, message, done, running, cause=f"still-running:{how}-finished", minor=True)


@essential_rule(
    "client.updates-shown",
    fix="Show the update, and a tool call's latest status, even if that came with its announcement. If the client "
    "leaves a kind out on purpose, take it out of the profile's `displays`; if it folds it away, give it `unfold`.",
    source=OUTPUT,
    needs="a finished turn with an update of a kind in `displays`; use the mock `ordinary-turn` and a `settle` step",
)
def updates_shown(view: ClientView) -> Findings:
    """The client shows each kind of update that its profile lists in `displays`, such as thoughts, plans or diffs.
    It is a warning if a thought's paragraphs are shown on one line, or a finished tool call as running. A log may
    keep the line from when a call did run."""
    displays = view.history.observes.displays
    if not displays:
        yield inapplicable("The profile has no `displays`, which lists what the client shows beside the reply.")
        return
    for turn in _undisturbed(view):
        said = view.said(turn)
        if "thoughts" in displays:
            yield from _joined_paragraphs(view, turn, "thought", "a thought")
        if "tool_titles" in displays and turn.end:
            yield from _still_running(view, turn, said, turn.end.at)
        for kind, sent, pattern in _showable(turn):
            if kind not in displays or not pattern or (kind == "usage" and view.inexact):
                continue
            if shown := _matched(view, pattern):
                yield passed("", sent, shown)
            elif _got_past(view, said, sent) and (look := view.final_look(turn, sent)):
                message = f"The profile says that the client displays {kind}, and one such update was never shown."
                yield accuse(look, message, look.at, sent, cause=f"not-shown:{kind}")
        yield inapplicable("The turn had no update of a kind in the profile's `displays`.")


def _blocks(turn: Turn) -> list[str]:
    return strings([block.get("text") for block in tables(dig(turn.prompt.params, "prompt"))])


def _held_by_agent(turn: Turn, later: Turn) -> bool:
    """Whether the later prompt's session has the earlier prompt already. After a failure or a loss it may not."""
    taken = turn.cancel or (turn.end and turn.end.error is None)
    return bool(taken) and later.session is turn.session and later.prompt.at > turn.prompt.at


def _resent(turn: Turn, later: Turn, minor: bool) -> Finding:
    which = "cancelled" if turn.cancel else "answered"
    message = f"A prompt that had been {which} was sent to its session again."
    places = (turn.prompt.at, turn.cancel.at if turn.cancel else None, later.prompt.at)
    return violated(message, *places, cause=f"{which}-prompt-resent", minor=minor)


@essential_rule(
    "client.prompt-once",
    fix="Send only what the user has just typed. Mark a message as sent when you send it, not when its turn succeeds.",
    source=("v1/prompt-turn#1-user-message", "v2/prompt-lifecycle#1-user-message"),
    needs="a prompt that reaches the agent; check the profile's `prompt` action",
)
def prompt_once(view: ClientView) -> Findings:
    """What the user typed reaches its session once, and a cancelled prompt is not sent again. If the old text may have
    been left in the input box for the user to edit, that is a warning."""
    typed = [(action, action.marker) for action in view.actions("prompt") if action.marker]
    for action, marker in typed:
        if not (turn := view.turn_of(action)):
            continue
        if turn.prompt_text.count(marker) > 1:
            yield violated("What the user typed is in the prompt twice.", action.at, turn.prompt.at, cause="doubled")
        for later in turn.session.turns:
            if _held_by_agent(turn, later) and (block := next((b for b in _blocks(later) if marker in b), None)):
                yield _resent(turn, later, minor=any(other != marker and other in block for _, other in typed))
        yield passed("", action.at, turn.prompt.at)
    if typed:
        return
    for turn, later in pairwise(view.turns):  # a recording does not show what was typed
        old, new = _blocks(turn), _blocks(later)
        if turn.cancel and _held_by_agent(turn, later) and old and len(new) > len(old) and new[: len(old)] == old:
            yield _resent(turn, later, minor=True)
