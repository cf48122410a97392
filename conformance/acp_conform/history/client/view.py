"""A history as the client's user lived it: what they did, and what they were shown. See docs/clients.md.

The wire does not tell what a client displays, so the view joins three sources by their order in the trace: the user's
actions, the mock's notes, and the observations (terminal frames, command output, and the status command's answers).
The mock's text is found in an observation by its markers. A state, such as "cancelled", is found by the profile's
`shows` patterns or in the status; a pattern counts only where it matches more often than it ever had, since a redraw
repeats old lines. That something was shown can be proved at any place. That it was not can be proved only at a
`Settled` record (a "look"), which the driver writes once the client has had its time, and only by a sign that worked in
the warm-up (`facts`). A view caches what it derives, so the driver makes a new one whenever the history has grown.
"""

import contextlib
import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

from ... import jsonrpc
from ...protocol import dig, tables
from ...trace import MARKER, Side
from ...trace.facts import ClientFacts
from ...trace.records import (
    START,
    Action,
    Awaited,
    MockEvent,
    MockNote,
    Probe,
    ProcessExited,
    ProcessStarted,
    Screen,
    Settled,
    Shows,
    Status,
    UserAction,
    Wait,
)
from ..capabilities import handshake_of
from ..differences import squeeze
from ..model import At, Call, Connection, History, Turn
from ..settings import VALUE_FIELDS
from .display import Counter, Surface, outputs, surfaces
from .migration import implied_notes

STOPS: tuple[Action, ...] = ("cancel", "replace", "force_stop")
BUSY_STATES = ("running", "stopping")
RUNNING_STATUSES = ("pending", "in_progress", "running")
STATES = {"cancelled": "cancelled", "error": "failed", "max_tokens": "max_tokens", "refusal": "refusal"}
"""The state in a status that means the same as each pattern."""
SET_UP = "Give the mock what the client needs in the profile's [mock] table, such as `modes` or `methods`."
ANSWER_WAIT = 2.0
"""How long a request may stay open when no user is needed to answer it."""


def unconfirmed(turn: Turn, at: At) -> bool:
    """Whether the turn had been cancelled by then, and had not ended."""
    return turn.cancel is not None and turn.cancel.at < at and turn.open_at(at)


def closed_at(connection: Connection) -> At | None:
    return min(connection.closed.values(), default=None)


def unsupported_version(connection: Connection) -> Call | None:
    """The latest successful initialize, if the agent answered it with a later version than the client asked for."""
    if not (agreed := handshake_of(connection)):
        return None
    asked, answered = dig(agreed.params, "protocolVersion"), dig(agreed.result, "protocolVersion")
    return agreed if type(asked) is int and type(answered) is int and answered > asked else None


def refused_for_login(history: History) -> Call | None:
    """The first session/new that the agent refused with "Authentication required"."""
    calls = history.calls("session/new")
    return next((call for call in calls if call.code == jsonrpc.AUTH_REQUIRED), None)


def turned_away(history: History) -> bool:
    """Whether the agent has given the client a reason to send no prompt: another version, or a login that is due."""
    if refused_for_login(history):
        return not any(call.succeeded for call in history.calls("session/new"))
    return any(map(unsupported_version, history.connections.values()))


def refused_set_up(history: History) -> Call | None:
    """A change of a setting that the agent refused, if no prompt has come."""
    calls = () if history.turns else history.calls()
    return next((call for call in calls if call.refused and call.method.startswith("session/set_")), None)


def choices_in(opened: Any, about: str) -> list[str]:
    """The ids of the modes or of the models that an answer to session/new lists."""
    options = (each for each in tables(dig(opened, "configOptions")) if each.get("category") == about)
    values = [value.get("value") for each in options for value in tables(each.get("options"))]
    modes = tables(dig(opened, "modes", "availableModes")) if about == "mode" else []
    return strings(values or [mode.get("id") for mode in modes])


def judged_side(history: History) -> Side | None:
    """The side that a trace is about, or None for both. A mock's faults are scripted, so its own trace is about the
    client."""
    if history.header.side in ("agent", "client"):
        return history.header.side
    mocks = {note.conn for note in history.records(MockNote) if note.event == "started"}
    spoken = {id for id, connection in history.connections.items() if connection.spoke}
    return "client" if mocks and spoken <= mocks else None


def strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def stored_status(status: Status | None, markers: Collection[str]) -> Any:
    """What a status says of the tool call with one of these markers in its title, be it the turn's or a subagent's."""
    lists = [status.tools, *(child.get("tools") for child in tables(status.children))] if status else []
    tools = (tool for listed in lists for tool in tables(listed))
    return next((tool.get("status") for tool in tools if any(m in str(tool.get("title")) for m in markers)), None)


class ClientView:
    def __init__(self, history: History) -> None:
        self.history, self.turns = history, history.turns
        self.facts = history.observes.warm_up or ClientFacts()
        self.is_run = history.header.scenario is not None or history.header.exercises is not None
        """False for a bare recording, in which nobody waited for the client or followed a scenario."""
        self.looks = history.records(Settled)

    # What the user did.

    def actions(self, *names: Action, after: At = START) -> list[UserAction]:
        return [note for note in self.history.records(UserAction) if note.action in names and note.at > after]

    def stop_of(self, turn: Turn, names: tuple[Action, ...] = STOPS) -> UserAction | None:
        """The user's first attempt to stop the turn while it was live."""
        for note in self.actions(*names, after=turn.prompt.at):
            closed = closed_at(turn.connection)
            if turn.open_at(note.at) and note.at <= self.end_of(turn) and not (closed and closed < note.at):
                return note
        return None

    def next_prompt(self, after: At) -> UserAction | None:
        return next(iter(self.actions("prompt", after=after)), None)

    def next_turn(self, after: At) -> Turn | None:
        return next((turn for turn in self.turns if turn.prompt.at > after), None)

    def turn_of(self, prompt: UserAction) -> Turn | None:
        """The turn that a user's prompt became. The prompt's marker, if it has one, must be in it."""
        later = (turn for turn in self.turns if turn.prompt.at > prompt.at)
        return next((turn for turn in later if (prompt.marker or "") in turn.prompt_text), None)

    def resent(self, turn: Turn) -> Turn | None:
        """The next turn, if the client sent the same prompt again by itself."""
        later = self.next_turn(turn.prompt.at)
        if not later or later.prompt_text != turn.prompt_text or not self.actions("prompt"):
            return None
        return None if any(n.at < later.prompt.at for n in self.actions("prompt", after=turn.prompt.at)) else later

    def sent_choice(self, choice: str) -> Call | None:
        calls = (call for call in self.history.calls() if call.method.startswith("session/set_"))
        return next((c for c in calls if choice in (dig(c.params, key) for key in VALUE_FIELDS.values())), None)

    def typed_during_stop(self, at: At) -> bool:
        """Whether the last thing that the user did before a place was to begin a prompt during an unconfirmed stop."""
        last = [each for each in self.history.records(UserAction) if each.at < at][-1:]
        return any(one.action == "prompt" and unconfirmed(turn, one.at) for one in last for turn in self.turns[-1:])

    def missed(self, awaited: Awaited, after: At) -> Wait | None:
        """The first wait for this, after a place, that ran out."""
        return next((wait for wait in self.history.missed_waits(awaited) if wait.at > after), None)

    def end_of(self, turn: Turn) -> At:
        """The last place at which the display is about this turn."""
        later = [note.at for note in self.actions("prompt", after=turn.prompt.at)]
        later += [other.prompt.at for other in self.turns if other.prompt.at > turn.prompt.at]
        return min(later, default=self.history.last)

    def settled(self, turn: Turn, after: At) -> Settled | None:
        """The last point of the turn at which the client had had the time to show everything since a place."""
        looks = [look for look in self.looks if look.at > after]
        end = self.end_of(turn) if looks else START
        return next((look for look in reversed(looks) if look.at <= end), None)

    def final_look(self, turn: Turn, after: At) -> Settled | None:
        """As `settled`, but if the profile has a status command, that must have answered by then."""
        look = self.settled(turn, after)
        return None if look and self.history.observes.status and not self.status(after, look.at) else look

    # What the mock sent.

    def mock(self, event: MockEvent, turn: Turn | None = None) -> list[MockNote]:
        every = implied_notes(self.history.header) + self.history.records(MockNote)
        notes = [note for note in every if note.event == event]
        if turn and notes:
            end = self.end_of(turn)
            return [note for note in notes if note.conn == turn.connection.id and turn.prompt.at < note.at <= end]
        return notes

    def marked(self, event: MockEvent, count: int | None = None) -> list[tuple[Turn, MockNote, list[str]]]:
        """Each of the mock's notes of an event, with its turn and markers. With `count`, those that have so many."""
        if not self.mock(event):
            return []
        found = [(turn, note, note.markers or []) for turn in self.turns for note in self.mock(event, turn)]
        return [(turn, note, markers) for turn, note, markers in found if count in (None, len(markers))]

    @cached_property
    def probes(self) -> dict[Probe, Call]:
        """The mock's answered requests, by the name that its `probe` note gave each."""
        named = {(note.conn, note.id): note.probe for note in self.mock("probe")}
        calls = [call for call in self.history.calls() if call.sender == "agent" and call.answer] if named else []
        return {name: call for call in calls if (name := named.get((call.connection.id, call.id)))}

    def agent_info(self, turn: Turn) -> dict[str, Any]:
        handshake = handshake_of(turn.connection)
        result = handshake.result if handshake else None
        return next(iter(tables([dig(result, "agentInfo"), dig(result, "info")])), {})

    def said(self, turn: Turn) -> list[tuple[At, str]]:
        """The markers in the turn's own reply."""
        stale = {marker for note in self.mock("stale") for marker in note.markers or ()}
        texts = [update for update in turn.updates if update.kind == "message" and turn.open_at(update.at)]
        return [(text.at, marker) for text in texts for marker in MARKER.findall(text.text) if marker not in stale]

    def said_afterwards(self, turn: Turn) -> list[tuple[At, str]]:
        """The markers in text that followed the normal end of a turn which nobody had stopped."""
        end = turn.end
        if not end or end.stop_reason != "end_turn" or turn.cancel:
            return []
        texts = [update for update in turn.updates if update.kind == "message" and update.at > end.at]
        return [(text.at, marker) for text in texts for marker in MARKER.findall(text.text)]

    def failure(self, turn: Turn) -> list[str]:
        """The markers in the message of a turn that failed or, if it has none, in the error's details."""
        if turn.end and turn.end.error is not None:
            return MARKER.findall(str(dig(turn.end.error, "message"))) or MARKER.findall(str(turn.end.error))
        return [marker for note in self.mock("failure", turn) for marker in note.markers or ()]

    # What the user was shown.

    @cached_property
    def surfaces(self) -> list[Surface]:
        screens = self.history.records(Screen)
        return surfaces(self.history, [*screens, *outputs(self.history, logs=False), *self.statuses])

    @property
    def is_wire_only(self) -> bool:
        """Whether this is a recording to which nobody added what the client showed."""
        return not (self.is_run or self.surfaces or self.statuses)

    @cached_property
    def inexact(self) -> bool:
        """Whether the display is read from pictures. Markers are then found, but no other text can be relied on."""
        return any(one.inexact for one in self.history.records(Screen)) or any(one.inexact for one in self.statuses)

    @cached_property
    def screens(self) -> list[Surface]:
        return [surface for surface in self.surfaces if surface.redrawn]

    @cached_property
    def statuses(self) -> list[Status]:
        return [status for status in self.history.records(Status) if status.state is not None]

    @cached_property
    def patterns(self) -> dict[str, re.Pattern[str]]:
        patterns = {}
        for table in tables([self.history.observes.shows, *(one.patterns for one in self.history.records(Shows))]):
            for name, text in table.items():
                with contextlib.suppress(re.error, TypeError, OverflowError, RecursionError):
                    patterns[name] = re.compile(text)
        return patterns

    def status(self, after: At, until: At) -> Status | None:
        """The last status that was both asked for and given between two places."""
        for note in reversed(self.statuses):
            asked = note.at.line if note.asked is None else note.asked
            if asked >= after.line and note.at <= until:
                return note
        return None

    def drawn(self, words: str) -> At | None:
        """Where a screen or a command's output first had these words."""
        wanted = squeeze(words)
        return self.first_match(lambda text: wanted in squeeze(text))

    def first_match(self, count: Counter, after: At = START, until: At | None = None) -> At | None:
        """Where the count first rose on any surface."""
        places = (surface.rises(count, after, until or self.history.last) for surface in self.surfaces)
        return min(filter(None, places), default=None)

    def on_screen(self, marker: str, at: At) -> bool:
        return any(marker in squeeze(screen.text_at(at)) for screen in self.screens)

    def shown(self, marker: str) -> At | None:
        places = [self.drawn(marker)]
        places += [note.at for note in self.statuses if marker in str([note.text, note.error, note.tools])]
        return min(filter(None, places), default=None)

    def _counter(self, name: str) -> Counter:
        """Counts a pattern. A tool call's own line says how the call ended, not how the turn did."""
        pattern = self.patterns[name]
        tools = {marker for turn in self.turns for tool in turn.tools for marker in tool.markers}

        def count(text: str) -> int:
            if not pattern.search(text):
                return 0
            lines = (line for line in text.split("\n") if tools.isdisjoint(MARKER.findall(line)))
            return sum(1 for _ in pattern.finditer("\n".join(lines)))

        return count

    def never_says(self, name: str) -> bool:
        return name in (self.history.observes.never_says or ())

    def logged(self, name: str, after: At, until: At) -> bool:
        """Whether a background program printed this, which no user sees."""
        logs = surfaces(self.history, outputs(self.history, logs=True))
        return name in self.patterns and any(log.rises(self._counter(name), after, until) for log in logs)

    def can_tell(self, name: str) -> bool:
        if self.never_says(name):
            return False
        return name in self.patterns or (name in STATES and bool(self.history.observes.status or self.statuses))

    def says(self, name: str, after: At, until: At) -> At | None:
        """Where the display or the status first said this, between two places."""
        places: list[At | None] = [
            note.at for note in self.statuses if after < note.at <= until and note.state == STATES.get(name)
        ]
        if name in self.patterns:
            places.append(self.first_match(self._counter(name), after, until))
        return min(filter(None, places), default=None)

    def obscured(self, name: str, at: At) -> bool:
        """Whether the pattern had matched a screen before, so that a new match may not raise its count."""
        return name in self.patterns and any(screen.most(self._counter(name), at) for screen in self.screens)

    def busy(self, turn: Turn, since: At, at: At) -> At | None:
        """What shows the client still at work on the turn. A sign counts only if it cleared in the control."""
        if (status := self.status(since, at)) and status.state in BUSY_STATES:
            return status.at
        if "busy" in self.patterns and self.facts.busy_clears is not False:
            for screen in self.screens:
                if self.patterns["busy"].search(screen.text_at(at)):
                    return screen.last_change(at)
        return self.waiting_command(turn, at) if self.facts.command_returns else None

    def frozen(self, turn: Turn, since: At, at: At) -> At | None:
        """The last frame of a running client's screen, if it shows this turn and nothing has been shown since."""
        exits = [one for one in self.history.records(ProcessExited) if one.action in ("start", "prompt")]
        if exits or any(since < surface.last_change(at) for surface in self.surfaces):
            return None
        for screen in self.screens:
            if any(marker in squeeze(screen.text_at(at)) for _, marker in self.said(turn)):
                return screen.last_change(at)
        return None

    def waiting_command(self, turn: Turn, at: At) -> At | None:
        """The start of the turn's prompt command, if that was still running."""
        for start in reversed(self.history.records(ProcessStarted)):
            if start.action == "prompt" and start.at < turn.prompt.at:
                exits = self.history.records(ProcessExited)
                return None if any(one.command == start.command and one.at < at for one in exits) else start.at
        return None

    def running_tool(self, turn: Turn, since: At, at: At) -> At | None:
        """What shows one of the turn's tool calls as running. In a log, a call's last line counts."""
        background = turn.end.background if turn.end else frozenset()
        tools = [t for t in turn.tools if not t.is_among(background) or t.is_final(at)]
        if status := self.status(since, at):
            running = [tool for tool in tables(status.tools) if tool.get("status") in RUNNING_STATUSES]
            if len(running) > len(turn.tools) - len(tools):
                return status.at
        return self.running_line([marker for tool in tools for marker in tool.markers], at)

    def shown_running(self, status: Status | None, markers: Collection[str], at: At, logs: bool = True) -> At | None:
        """Where a status, or else a line of the display, has the tool call with these markers as running."""
        if status and stored_status(status, markers) in RUNNING_STATUSES:
            return status.at
        return self.running_line(markers, at, logs)

    def running_line(self, markers: Collection[str], at: At, logs: bool = True) -> At | None:
        if pattern := self.patterns.get("tool_running"):
            for surface in (one for one in self.surfaces if logs or not one.only_grows):
                lines = surface.text_at(at).split("\n")
                for marker in markers:
                    if any(map(pattern.search, [line for line in lines if marker in line][-1:])):
                        return surface.last_change(at)
        return None

    def between(self, marker: str, first: str, second: str, after: At) -> At | None:
        """Where a marker was shown between two others, on a line that is not labelled as an earlier turn's."""
        label = self.patterns.get("earlier")

        def count(text: str) -> int:
            text = squeeze("\n".join(line for line in text.split("\n") if not (label and label.search(line))))
            low, high = sorted((text.find(first), text.find(second)))
            return low >= 0 and marker in text[low:high]

        return self.first_match(count, after)

    def stored_together(self, marker: str, other: str) -> At | None:
        """Where a status gave two markers as the text of one turn."""
        return next((n.at for n in self.statuses if marker in str(n.text) and other in str(n.text)), None)
