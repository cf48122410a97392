"""The rule on reporting that a tool has begun."""

from collections.abc import Iterator

from ..history import History
from ..history.model import FINAL_STATUSES
from ..history.turns import permission_subject
from .base import Finding, inapplicable, passed, rule, violated
from .permission import refusal_of
from .tools import tool_of


@rule(
    "tool.in-progress",
    "agent",
    "should",
    "warning",
    source="v1/prompt-turn#5-tool-invocation-and-status-reporting",
    fix="Send the status in_progress when the tool starts, so that the client stops showing it as waiting.",
)
def in_progress(history: History) -> Iterator[Finding]:
    """A command that runs is marked `in_progress` before its final status. A cancelled turn is not judged."""
    for turn in history.turns:
        for command in turn.commands:
            tool = tool_of(turn, command)
            if tool is None or not command.started or turn.cancel or refusal_of(turn, command):
                continue
            asked = [(call.at, permission_subject(call)) for call in turn.permissions]
            statuses = tool.statuses + [(at, c.get("status")) for at, c in asked if c.get("toolCallId") == tool.id]
            ended, last = tool.status_at()
            if marked := [at for at, status in statuses if status == "in_progress"]:
                yield passed("", marked[0])
            elif last in FINAL_STATUSES and not any(status.startswith("_") for _, status in tool.statuses):
                yield violated("A command ran, but its tool call was never in_progress.", command.started, ended)
    yield inapplicable("No tool call could be matched to a command that ran to its end.")
