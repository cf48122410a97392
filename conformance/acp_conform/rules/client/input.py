"""Whether a client copes with unusual things that real agents send."""

import re
from collections.abc import Iterator

from ... import jsonrpc
from ...history import History
from ...history.client.display import squeezed
from ...history.client.view import ClientView, strings
from ..base import Finding, inapplicable, passed, rule, unproven, violated
from .evidence import accuse, blind, carries_on, left_open, reaches_user

MOCK_EXTENSION = "_acp-conform/"
"""No client knows a method with this prefix."""


@rule(
    "client.long-lines",
    "client",
    "practice",
    "error",
    fix="Read lines of any length. A file's content or a diff easily passes the 64 KiB that many readers allow.",
    source="v1/transports#stdio",
)
def long_lines(history: History) -> Iterator[Finding]:
    """A message of more than 64 KiB is read like any other."""
    view = ClientView(history)
    for turn in history.turns:
        for note in view.mock("long-line", turn):
            findings = list(carries_on(view, turn, note.at, "a line of more than 64 KiB"))
            yield from findings
            if findings and findings[0].outcome == "passed":
                for marker in strings(note["markers"]):
                    yield reaches_user(view, turn, note.at, marker, "A message of more than 64 KiB was skipped.")


def _renderings(view: ClientView, first: str, last: str) -> set[str]:
    """All that was ever shown between two markers."""
    texts = [str(note["text"]) for note in view.statuses]
    for surface in view.surfaces:
        texts += surface.pieces if surface.redrawn else [surface.text_at(view.history.last)]
    pattern = re.compile(f"{re.escape(first)}(.*?){re.escape(last)}")
    return {found for text in texts for found in pattern.findall(squeezed(text))}


@rule(
    "client.split-characters",
    "client",
    "practice",
    "error",
    fix="Split the agent's output into lines as bytes, and decode whole lines.",
    source="v1/transports#stdio",
)
def split_characters(history: History) -> Iterator[Finding]:
    """A character whose bytes arrive in two reads is shown as it is when they arrive in one."""
    view = ClientView(history)
    for turn in history.turns:
        for note in view.mock("split", turn):
            findings = list(carries_on(view, turn, note.at, "a character that was split between two reads"))
            if not findings or findings[0].outcome != "passed":
                yield from findings
                continue
            split, whole = strings(note["markers"]), [marker for at, marker in view.said(turn) if at < note.at][-2:]
            expected = _renderings(view, *whole) if len(whole) == len(split) == 2 else set()
            if not expected:
                yield blind(view) or unproven("The same characters were not shown even when they arrived whole.")
            elif expected & _renderings(view, *split):
                yield findings[0]
            else:
                yield violated("Characters that were split between two reads were garbled or lost.", note.at)


@rule(
    "client.unknown-requests",
    "client",
    "should",
    "error",
    fix="Answer every request that you do not know with the error -32601.",
    source="v1/error#unknown-methods",
)
def unknown_requests(history: History) -> Iterator[Finding]:
    """A request that the client does not know is answered with "Method not found"."""
    view = ClientView(history)
    for call in history.calls():
        if call.sender != "agent" or not call.is_request or not call.method.startswith(MOCK_EXTENSION):
            continue
        dropped = call.connection.closed.get("client")
        if call.answer and call.answer.code == jsonrpc.METHOD_NOT_FOUND:
            yield passed("", call.at, call.answer.at)
        elif call.answer:
            how = "a result" if call.answer.error is None else "another error"
            yield violated(f"An unknown request was answered with {how}, not -32601.", call.answer.at, minor=True)
        elif late := left_open(view, call, call.at, "An unknown request was never answered."):
            yield late
        elif dropped and history.header.side and not view.actions("cancel", "replace", "force_stop", "quit"):
            yield violated("The client dropped the agent after an unknown request.", call.at, dropped)


@rule(
    "client.unknown-notifications",
    "client",
    "should",
    "error",
    fix="Ignore a notification, a kind of session update or a type of config option that you do not know.",
    source="v1/extensibility#custom-notifications",
)
def unknown_notifications(history: History) -> Iterator[Finding]:
    """A notification that the client does not know is ignored. So is a config option of an unknown type, and in v2 an
    unknown kind of session update."""
    view = ClientView(history)
    for turn in history.turns:
        for note in view.mock("unknown-kinds", turn):
            yield from carries_on(view, turn, note.at, "an update or a config option of an unknown kind")
    for call in history.calls():
        if call.sender == "agent" and not call.is_request and call.method.startswith(MOCK_EXTENSION):
            for flaw in history.flaws if len(history.connections) == 1 else ():
                if (flaw.sender, flaw.kind) == ("client", "response") and flaw.at > call.at:
                    yield violated("The client answered an unknown notification.", call.at, flaw.at, minor=True)
            for turn in history.turns:
                if turn.connection is call.connection and turn.open_at(call.at) and view.actions("prompt"):
                    yield from carries_on(view, turn, call.at, "an unknown notification")


@rule(
    "client.unknown-tool",
    "client",
    "practice",
    "warning",
    fix="Take an update for an unknown tool call as a new call, or ignore it.",
    source="v1/tool-calls#updating",
)
def unknown_tool(history: History) -> Iterator[Finding]:
    """An update for a tool call that was never announced does not break the turn."""
    view = ClientView(history)
    for turn in history.turns if view.actions("prompt") else ():
        for tool in [tool for tool in turn.tools if not tool.announced][:1]:
            yield from carries_on(view, turn, tool.at, "an update for an unknown tool call")


@rule(
    "client.idle-updates",
    "client",
    "practice",
    "error",
    fix="Accept session/update at any time. Agents send commands, titles and modes when no turn is running.",
    source="v1/slash-commands#advertising-commands",
)
def idle_updates(history: History) -> Iterator[Finding]:
    """An update that arrives outside a turn does not break the next turn."""
    view, what = ClientView(history), "an update outside a turn"
    if not view.mock("idle-update") and view.proved("keeps_agent") is False:
        yield inapplicable("The client starts an agent for each turn.")
    for note in view.mock("idle-update")[:1] if view.actions("prompt") else ():
        connection = next((known for known in history.connections.values() if known.id == note["conn"]), None)
        following = next((turn for turn in history.turns if turn.prompt.at > note.at), None)
        earlier = [turn for turn in history.turns if turn.prompt.at < note.at]
        dropped = connection.closed.get("client") if connection else None
        wait = view.missed("prompt", note.at)
        if earlier and dropped and following and following.connection is not connection:
            if view.proved("keeps_agent"):
                yield violated(f"The client dropped the agent after {what}.", note.at, dropped)
            else:
                yield inapplicable("The client starts an agent for each turn.")
        elif following:
            yield from carries_on(view, following, note.at, what)
        elif wait and view.proved("again" if earlier else "prompt"):
            yield accuse(wait, f"The prompt never reached an agent after {what}.", note.at, wait.at)
