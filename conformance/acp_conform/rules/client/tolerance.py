"""Whether a client carries on after what an agent may send but seldom does: odd framing, unknown names, rare orders.

One law, `_carries_on`, decides that. Each rule is a row of it: it names an oddity, and may ask for one thing more.
"""

import re
from typing import NamedTuple

from ... import jsonrpc
from ...history import At, Call, Turn
from ...history.client.view import STOPS, ClientView
from ...history.differences import squeeze
from ...trace.records import MockEvent
from ..base import Finding, Findings, cause_word, essential_rule, inapplicable, rule, unproven, violated
from ..evidence import missed, right_answer
from .evidence import INEXACT, OUTPUT, blind, left_open, reaches_user, stays_busy

MOCK_EXTENSION = "_acp-conform/"
"""No client knows a method with this prefix."""
NOTIFICATION = "https://www.jsonrpc.org/specification#notification"
CUSTOM_REQUESTS = "v*/extensibility#custom-requests"
MOJIBAKE = re.compile("[\ufffd\ud800-\udfffÃâð]")
"""What the pieces of the mock's characters become when they are decoded apart, or as Latin-1."""


class _Oddity(NamedTuple):
    at: At
    what: str
    suffix: str = ""
    """Ends the cause, in a rule that knows several oddities."""


def _carries_on(view: ClientView, turn: Turn, *oddities: _Oddity) -> list[Finding]:
    """Whether the turn went on to its end, and its last words were shown. Empty if something else disturbed it."""
    if not oddities or turn.cancel or view.actions(*STOPS, "quit") or turn.connection.lost:
        return []
    dropped, said = turn.connection.closed.get("client"), view.said(turn)
    if dropped and oddities[0].at < dropped and turn.open_at(dropped):
        at, what, suffix = _fatal(view, turn, [each for each in oddities if each.at < dropped])
        return [violated(f"The client dropped the agent after {what}.", at, dropped, cause=f"dropped-agent{suffix}")]
    if not (turn.end and said and said[-1][0] >= oddities[0].at):
        return []
    at, what, suffix = _fatal(view, turn, list(oddities))
    complaint = f"The client showed nothing more after {what}."
    return [reaches_user(view, turn, *said[-1], complaint, f"stopped-showing{suffix}", at)]


def _fatal(view: ClientView, turn: Turn, oddities: list[_Oddity]) -> _Oddity:
    """The first after which the client showed no more text or, if it shows none while a turn runs, the last."""
    shown = next((at for at, marker in reversed(view.said(turn)) if view.shown(marker)), None)
    return next((each for each in oddities if shown and each.at > shown), oddities[-1])


def _after_note(view: ClientView, event: MockEvent, what: str, suffix: str = "") -> Findings:
    for turn, note, _ in view.marked(event):
        yield from _carries_on(view, turn, _Oddity(note.at, what, suffix))


def _until_idle(view: ClientView, event: MockEvent, what: str) -> Findings:
    """As `_after_note`, and the client must then stop waiting."""
    for turn, note, _ in view.marked(event):
        if (findings := _carries_on(view, turn, _Oddity(note.at, what))) and turn.end and turn.prompt.answer:
            over = max(turn.end.at, turn.prompt.answer.at)
            findings += stays_busy(view, turn, over, "The agent reported idle, and the client stayed busy.")
        yield from findings


@essential_rule(
    "client.survives-updates",
    fix="Accept every kind of update and content in the schema, with any of its optional keys. Skip what you omit.",
    source=OUTPUT,
    needs="a turn that nobody stops; use the mock `ordinary-turn` and a `settle` step",
    harm="broken",
)
def survives_updates(view: ClientView) -> Findings:
    """A turn goes on to its end, and its last words are shown, after each kind of update that real agents send."""
    for turn in view.turns:
        kinds = [(one.at, one.about) for one in view.mock("ordinary", turn)]
        if not kinds and "client.survives-updates" in (view.history.header.exercises or ()):
            kinds = [(one.at, one.kind) for one in turn.updates]
        updates = (_Oddity(at, f"an ordinary update ({kind})", f":{cause_word(kind)}") for at, kind in kinds)
        yield from _carries_on(view, turn, *updates)


@rule(
    "client.prompt-lifecycle",
    "must",
    fix="End the work at any idle that follows an active state, and at nothing else. Key entities by type and id.",
    source="v2/prompt-lifecycle#session-states",
    needs="a version 2 turn that nobody stops; use the mock `unusual-lifecycle` and a `settle` step",
)
def prompt_lifecycle(view: ClientView) -> Findings:
    """In v2 the reply is shown, and the client stops waiting, whatever allowed form the work takes: repeated and
    unfamiliar states, a thought and a message with one id, an idle with no stop reason or an unknown one, and a
    prompt that is answered last."""
    yield from _until_idle(view, "unusual-lifecycle", "states, ids and an order that version 2 allows")


@rule(
    "client.initial-state",
    "must",
    fix="Keep the state that the agent reports before it answers session/new or session/resume.",
    source="v2/prompt-lifecycle#initial-state-and-synchronization",
    needs="a session that is opened at work; use the mock `already-at-work` and a `settle` step",
    otherwise="The client sent no prompt into a session that it had opened at work.",
)
def initial_state(view: ClientView) -> Findings:
    """In v2 a session that was reported as `running` before it was opened is taken to be so: the next idle ends its
    work."""
    yield from _until_idle(view, "at-work", "a prompt that joined work under way")


@essential_rule(
    "client.long-lines",
    fix="Read lines of any length. A file's content or a diff easily passes the 64 KiB that many readers allow.",
    source="v*/transports#stdio",
    needs="a long line in a turn that nobody stops; use the mock `long-line` and a `settle` step",
)
def long_lines(view: ClientView) -> Findings:
    """A message of more than 64 KiB is read like any other."""
    for turn, note, markers in view.marked("long-line"):
        findings = _carries_on(view, turn, _Oddity(note.at, "a line of more than 64 KiB"))
        yield from findings
        if findings and findings[0].outcome == "passed":
            for marker in markers:
                yield reaches_user(
                    view, turn, note.at, marker, "A message of more than 64 KiB was skipped.", "line-skipped"
                )


def _renderings(view: ClientView, first: str, last: str) -> set[str]:
    """All that was ever shown between two markers."""
    texts = [str(note.text) for note in view.statuses]
    for surface in view.surfaces:
        texts += surface.pieces if surface.redrawn else [surface.text_at(view.history.last)]
    pattern = re.compile(f"{re.escape(first)}(.*?){re.escape(last)}")
    return {found for text in texts for found in pattern.findall(squeeze(text))}


@essential_rule(
    "client.split-characters",
    fix="Split the agent's output into lines as bytes, and decode whole lines.",
    source="v*/transports#stdio",
    needs="split characters in a turn that nobody stops; use the mock `split-characters` and a `settle` step",
)
def split_characters(view: ClientView) -> Findings:
    """A character whose bytes arrive in two reads is shown as it is when they arrive in one."""
    for turn, note, split in view.marked("split"):
        findings = _carries_on(view, turn, _Oddity(note.at, "a character that was split between two reads"))
        if not findings or findings[0].outcome != "passed":
            yield from findings
            continue
        whole = [marker for at, marker in view.said(turn) if at < note.at][-2:]
        expected = _renderings(view, *whole) if len(whole) == len(split) == 2 else set()
        if view.inexact:
            yield INEXACT
        elif not expected:
            message = "The same characters were not shown even when they arrived whole. Check the profile's locale."
            yield blind(view) or unproven(message)
        elif expected & (found := _renderings(view, *split)):
            yield findings[0]
        elif not any(one in squeeze(turn.text) for one in expected) and not any(map(MOJIBAKE.search, found)):
            yield inapplicable("The display changes these characters even when they arrive whole.")
        else:
            yield violated(
                "Characters that were split between two reads were garbled or lost.", note.at, cause="garbled"
            )


def _unknown_calls(view: ClientView, requests: bool) -> list[Call]:
    calls = (call for call in view.history.calls() if call.method.startswith(MOCK_EXTENSION))
    return [call for call in calls if call.sender == "agent" and call.is_request == requests]


@rule(
    "client.unknown-requests",
    ("should", "must"),
    severity="error",
    fix="Answer every request that you do not know with the error -32601.",
    source="v*/error#unknown-methods",
    partly_must=(1,),
    needs="an unknown request; use the mock `unknown-request` and `wait: answers`",
)
def unknown_requests(view: ClientView) -> Findings:
    """A request that the client does not know is answered with "Method not found"."""
    for call in _unknown_calls(view, requests=True):
        dropped = call.connection.closed.get("client")
        if call.code == jsonrpc.METHOD_NOT_FOUND:
            yield right_answer(call)
        elif call.answer:
            how, cause = ("another error", "another-error") if call.refused else ("a result", "result")
            message = f"An unknown request was answered with {how}, not -32601."
            yield violated(message, call.answer.at, cause=cause, minor=call.connection.version == 1)
        elif late := left_open(
            view, call, call.at, "An unknown request was never answered.", basis="must", source=CUSTOM_REQUESTS
        ):
            yield late
        elif dropped and view.is_run and not view.actions(*STOPS, "quit"):
            yield violated(
                "The client dropped the agent after an unknown request.", call.at, dropped, cause="dropped-agent"
            )


@rule(
    "client.unknown-notifications",
    "should",
    severity="error",
    fix="Ignore a notification, a kind of session update or a type of config option that you do not know.",
    source="v*/extensibility#custom-notifications",
    partly_must=(1, 2),
    needs="an unknown notification in a turn that nobody stops; "
    "use the mock `unknown-notification` and a `settle` step",
)
def unknown_notifications(view: ClientView) -> Findings:
    """A notification that the client does not know is ignored. So is a config option of an unknown type, and in v2 an
    unknown kind of session update."""
    yield from _after_note(view, "unknown-kinds", "an update or a config option of an unknown kind", ":kind")
    alone = len(view.history.connections) == 1  # a flaw does not say which connection it was on
    for call in _unknown_calls(view, requests=False):
        for flaw in view.history.flaws:
            if alone and (flaw.sender, flaw.kind) == ("client", "response") and flaw.at > call.at:
                message = "The client answered an unknown notification."
                yield violated(message, call.at, flaw.at, cause="answered", basis="must", source=NOTIFICATION)
        dropped, wait = call.connection.closed.get("client"), view.missed("prompt", call.at)
        if view.facts.can_prompt and not view.turns and dropped and wait and call.at < dropped < wait.at:
            message = "The client dropped the agent after an unknown notification, before it sent the prompt."
            yield violated(message, call.at, dropped, cause="dropped-agent:opening")
        for turn in view.turns:
            if turn.connection is call.connection and turn.open_at(call.at) and view.actions("prompt"):
                yield from _carries_on(view, turn, _Oddity(call.at, "an unknown notification", ":method"))


@rule(
    "client.unknown-tool",
    ("practice", "must"),
    fix="Take an update for an unknown tool call as a new call, or ignore it.",
    source=("v1/tool-calls#updating", "v2/prompt-lifecycle#entity-ids"),
    needs="an update for an unknown tool call, in version 1; use the mock `unknown-tool` and a `settle` step",
)
def unknown_tool(view: ClientView) -> Findings:
    """An update for a tool call that was never announced does not break the turn."""
    for turn in view.turns:
        tool = next((tool for tool in turn.tools if not tool.announced), None)
        if tool and view.actions("prompt"):
            yield from _carries_on(view, turn, _Oddity(tool.at, "an update for an unknown tool call"))


def _late_text(view: ClientView) -> Findings:
    if not view.facts.keeps_agent or blind(view):
        return
    for turn in view.turns:
        for sent, marker in view.said_afterwards(turn):
            look = view.final_look(turn, sent)
            if look and not look.starved and not view.shown(marker):
                disputed = " Maintainers dispute whether an agent may send it." if turn.connection.version == 1 else ""
                message = f"Text that came just after a turn's end was never shown.{disputed}"
                yield violated(message, sent, look.at, cause="late-text-lost", basis="practice", minor=True)


@rule(
    "client.idle-updates",
    ("practice", "must"),
    severity="error",
    fix="Accept session/update at any time. Agents send commands, titles and modes when no turn is running.",
    source=("v1/slash-commands#advertising-commands", "v2/transports#message-timing"),
    needs="a turn after an update outside any turn; use the mock `updates-before-prompt` and a `settle` step",
)
def idle_updates(view: ClientView) -> Findings:
    """An update that arrives outside a turn does not break the next turn. It is a warning if a client that keeps its
    agent never shows text that follows a turn's end. Maintainers dispute whether a v1 agent may send such text."""
    notes, what = view.mock("idle-update"), "an update outside a turn"
    if not notes and view.facts.keeps_agent is False:
        yield inapplicable("The client starts an agent for each turn.")
    if not notes or not view.actions("prompt"):
        return
    yield from _late_text(view)
    sent, connection = notes[0].at, view.history.connections.get(notes[0].conn)
    following, between_turns = view.next_turn(sent), any(turn.prompt.at < sent for turn in view.turns)
    dropped = connection.closed.get("client") if connection else None
    can_prompt = view.facts.can_prompt_again if between_turns else view.facts.can_prompt
    if between_turns and dropped and following and following.connection is not connection:
        if view.facts.keeps_agent:
            yield violated(f"The client dropped the agent after {what}.", sent, dropped, cause="dropped-agent")
        else:
            yield inapplicable("The client starts an agent for each turn.")
    elif following:
        yield from _carries_on(view, following, _Oddity(sent, what))
    elif can_prompt and (wait := view.missed("prompt", sent)):
        yield missed(wait, f"The prompt never reached an agent after {what}.", sent, cause="next-prompt-lost")


@rule(
    "client.unknown-values",
    "must",
    fix="Take a config option's category as optional free text, and ignore an id that you do not know.",
    source="v*/session-config-options#option-categories",
    needs="unknown categories in a turn that nobody stops; use the mock `unknown-values` and a `settle` step",
)
def unknown_values(view: ClientView) -> Findings:
    """The turn goes on after config options with a missing or unknown category and, where the client advertises those
    features, the removal of an unknown plan and the completion of an unknown elicitation."""
    yield from _after_note(view, "unknown-values", "a category or an id that it did not know")
