"""What a log cannot prove. Every rule's findings pass through here, so no rule needs to know of damaged lines.

A violation becomes inconclusive if a `Gap` could explain it away. That is told from what is left of the lost message,
and from the lines that the violation cites:

- A fault within one message needs no other line, and no violation needs a line after its last.
- A lost text or tool update matters to its own turn's text, to its own tool call, and to replays.
- A lost message that starts, stops or ends a turn matters until a later turn starts alone. So does one of which too
  little is left to tell.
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

_OF_ONE_MESSAGE = ("wire.framing", "wire.schema", "wire.reserved", "wire.credentials", "path.absolute")
_TEXT_UPDATES = ("agent_message_chunk", "agent_thought_chunk", "agent_message", "agent_thought")
_STEERING = ("session/prompt", "session/cancel", "session/close", "session/request_permission", "$/cancel_request")
_STEERING_UPDATES = (None, "state_update", "user_message", "user_message_chunk")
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
            gap = next((gap for gap in self._gaps if gap.sender in (side, None)), None)
            return _undecided("A message", gap) if gap else finding
        if finding.outcome != "violated" or not self._history.from_log:
            return finding
        if rule.id in _OF_ONE_MESSAGE:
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
        if finding.evidence and gap.at.line > max(finding.evidence):
            return False
        turns = [self._turn_at.get(line) for line in finding.evidence] or [None]
        tools = [tool for line in finding.evidence if (tool := self._tool_at.get(line))]
        is_update = gap.method == "session/update"
        if is_update and gap.update in _TEXT_UPDATES:
            cited = (self._turn_at[line] for line in finding.evidence if line in self._text_lines)
            replayed = None in turns and any(any(self._history.calls(method)) for method in REPLAYING)
            return replayed or any(turn.prompt.at < gap.at for turn in cited)
        if is_update and gap.update in TOOL_UPDATES:
            asked = (call for turn in turns if turn for call in turn.permissions if call.at.line in finding.evidence)
            ids = [*(tool.id for tool in tools), *(permission_subject(call).get("toolCallId") for call in asked)]
            return None in turns or any(gap.tool in (None, id) for id in ids)
        if gap.method in (None, *_STEERING, *REPLAYING) or (is_update and gap.update in _STEERING_UPDATES):
            over = gap.open_until or gap.at.line
            later = all(turn and turn.prompt.at.line > over and not turn.overlapped for turn in turns)
            return not later or any(not (tool.announced and tool.title) for tool in tools)
        return None in turns

    @cached_property
    def _turn_at(self) -> dict[int, Turn]:
        return {at.line: turn for turn in self._history.turns for at in _places(turn) if at}

    @cached_property
    def _tool_at(self) -> dict[int, Tool]:
        return {at.line: tool for turn in self._history.turns for tool in turn.tools for at, _ in tool.updates}

    @cached_property
    def _text_lines(self) -> set[int]:
        return {update.at.line for turn in self._history.turns for update in turn.updates if not update.tool}


def _undecided(what: str, gap: Gap, evidence: tuple[int, ...] = ()) -> Finding:
    message = f"{what} is not judged, as {gap.reason}. {_ADVICE}"
    return unproven(message, *(At(line, 0) for line in evidence), gap.at, cause="damaged-log")


def _places(turn: Turn) -> Iterator[At | None]:
    """A turn's own lines."""
    for call in filter(None, (turn.prompt, turn.cancel, *turn.permissions)):
        yield from (call.at, call.answer.at if call.answer else None)
    yield from (turn.running, turn.end.at if turn.end else None)
    yield from (update.at for update in turn.updates)
