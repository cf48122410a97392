"""What the laws on content share: about the model's tool calls, and about its memory of the conversation."""

import re

from ....history import Tool
from ....history.memory import Change, Recall
from ....trace.records import ModelCall
from ...base import Finding, unproven, violated

_PARTS = {
    "prompt": "an earlier prompt",
    "reply": "its own earlier reply",
    "remark": "what it had said before a tool call",
    "call": "its own tool call",
    "result": "an earlier tool result",
}
_HOW = {
    "lost": "no longer got {}",
    "altered": "got {} changed or in part",
    "misattributed": "got {} under another role",
}
ON_DEMAND = re.compile(r"(?i)tool.?search|(search|use|call|load).?(tool|capabilit)|mcp(?!.*resource)|codemode|^exec$")
"""The names of tools through which a model finds or calls others."""


def judge_change(recall: Recall, change: Change, subject: str = "The model") -> Finding:
    """Words a part that the model no longer gets as it was. Only a warning: the specification does not cover this."""
    cause = "turn-lost" if (change.part, change.how) == ("prompt", "lost") else f"{change.part}-{change.how}"
    message = f"{subject} {_HOW[change.how].format(_PARTS[change.part])}."
    return violated(message, change.at, recall.exchange.at, cause=cause, minor=True)


def unmatched(call: ModelCall, tools: list[Tool]) -> Finding:
    """For a call of the model's that one of these may show."""
    message = (
        "Nothing tells which tool call shows the model's call. Give each its arguments in rawInput, or its file in "
        "locations."
    )
    return unproven(message, call.at, *(tool.at for tool in tools), cause="unmatched")
