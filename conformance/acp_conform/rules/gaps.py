"""What a log cannot prove. Every rule's findings pass through here, so no rule needs to know of damaged lines.

A violation becomes inconclusive if a `Gap` could explain it away. That is told from what is left of the lost message,
and from the lines that the violation cites:

- A fault within one message needs no other line, and no violation needs a line after its last.
- A lost message that starts, stops or ends a turn matters until a later turn starts alone. So does one of which too
  little is left to tell.
- An extension's result matters to a prompt that was refused, as it may have opened the session.
- A turn's output and work do not matter to the requests that set a session up. Within turns, lost text matters to what
  comes after its turn's end, and a lost tool update to its own tool call.
- Any other, such as the answer to `initialize`, matters to all but the findings that cite only a turn's own lines.
"""

from collections.abc import Iterator
from functools import cached_property

from ..history import At, History, Tool, Turn
from ..history.model import REPLAYING
from ..history.turns import TOOL_UPDATES, permission_subject
from ..trace import Side
from ..trace.records import Gap
from .base import Finding, Rule, inapplicable, unproven

_TEXT_UPDATES = ("agent_message_chunk", "agent_thought_chunk", "agent_message", "agent_thought")
_STEERING = (
    *("session/prompt", "session/cancel", "session/close", "session/request_permission", "$/cancel_request"),
    *(*REPLAYING, "state_update", "user_message", "user_message_chunk"),
)
_ADVICE = "Give the log as it was written, or record the conversation with `acp-conform record`."


class LogLimits:
    def __init__(self, history: History) -> None:
        self._history = history
        self._gaps = history.records(Gap)

    def apply(self, rule: Rule, side: Side, finding: Finding) -> Finding:
        """The finding, or what takes its place."""
        if finding.outcome == "passed" and rule.id == "wire.framing" and self._history.from_log:
            return inapplicable("A log may leave out what is not JSON-RPC, and does not tell who wrote it.")
        if finding.outcome == "passed" and rule.id == "wire.schema":
            gap = next((gap for gap in self._gaps if gap.sender in (side, None) and not _is_extension(gap)), None)
            return _undecided("A message", gap) if gap else finding
        if finding.outcome != "violated" or not self._history.from_log:
            return finding
        if rule.of_one_message:
            gap = self._lost_version()
        elif not any("agent" in connection.spoke for connection in self._history.connections.values()):
            return unproven(f"The agent's side is missing from the log. {_ADVICE}", cause="damaged-log")
        else:
            gap = self._lost_version() or next((gap for gap in self._gaps if self._matters(gap, finding)), None)
        return _undecided("This depends on a message that", gap, finding.evidence) if gap else finding

    def _lost_version(self) -> Gap | None:
        """An agent may answer `initialize` with an earlier version than it was asked for."""
        for connection in self._history.connections.values():
            if connection.version > 1 and (asked := connection.first_call("initialize")) and not asked.answer:
                return next((gap for gap in self._gaps if gap.at > asked.at), None)
        return None

    def _matters(self, gap: Gap, finding: Finding) -> bool:
        lines = finding.evidence or (self._history.last.line + 1,)
        if gap.at.line > max(lines):
            return False
        turns = [turn for line in lines if (turn := self._turn_at.get(line))]
        tools = [tool for line in lines if (tool := self._tool_at.get(line))]
        within_turns = len(turns) == len(lines)
        refused = (turn for turn in turns if turn.prompt.refused and turn.prompt.at.line in lines)
        unopened = any(turn.session.id not in turn.connection.activity for turn in refused)
        kind = gap.update if gap.method == "session/update" else gap.method
        if kind is None or kind in _STEERING:
            over = gap.open_until or gap.at.line
            later = within_turns and all(turn.prompt.at.line > over and not turn.overlapped for turn in turns)
            return unopened or not later or any(not (tool.announced and tool.title) for tool in tools)
        if _is_extension(gap):
            return unopened
        if kind not in (*_TEXT_UPDATES, *TOOL_UPDATES) and not kind.startswith(("fs/", "terminal/")):
            return unopened or not within_turns
        if not within_turns:
            return not self._of_setup.issuperset(lines)
        if kind in _TEXT_UPDATES:
            return any(turn.end and turn.prompt.at < gap.at and turn.end.at.line < max(lines) for turn in turns)
        asked = (call for turn in turns for call in turn.permissions if call.at.line in lines)
        ids = [*(tool.id for tool in tools), *(permission_subject(call).get("toolCallId") for call in asked)]
        return kind in TOOL_UPDATES and any(gap.tool in (None, id) for id in ids)

    @cached_property
    def _turn_at(self) -> dict[int, Turn]:
        return {at.line: turn for turn in self._history.turns for at in _places(turn) if at}

    @cached_property
    def _tool_at(self) -> dict[int, Tool]:
        return {at.line: tool for turn in self._history.turns for tool in turn.tools for at, _ in tool.updates}

    @cached_property
    def _of_setup(self) -> set[int]:
        """The lines of the client's requests and their answers, less the turns and the replays."""
        calls = (call for call in self._history.calls() if call.sender == "client" and call.method not in _STEERING)
        return {at.line for call in calls for at in (call.at, call.answer.at if call.answer else call.at)}


def _is_extension(gap: Gap) -> bool:
    return (gap.method or "").startswith("_")


def _undecided(what: str, gap: Gap, evidence: tuple[int, ...] = ()) -> Finding:
    message = f"{what} is not judged, as {gap.reason}. {_ADVICE}"
    return unproven(message, *(At(line, 0) for line in evidence), gap.at, cause="damaged-log")


def _places(turn: Turn) -> Iterator[At | None]:
    """A turn's own lines."""
    for call in filter(None, (turn.prompt, turn.cancel, *turn.permissions)):
        yield from (call.at, call.answer.at if call.answer else None)
    yield from (turn.running, turn.end.at if turn.end else None)
    yield from (update.at for update in turn.updates)
