"""Words a part of the conversation that the model no longer gets as it was."""

from ....history.memory import Change, Recall
from ...base import Finding, violated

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


def judge_change(recall: Recall, change: Change, subject: str = "The model") -> Finding:
    """A warning, since the specification does not say what a model is sent."""
    cause = "turn-lost" if (change.part, change.how) == ("prompt", "lost") else f"{change.part}-{change.how}"
    message = f"{subject} {_HOW[change.how].format(_PARTS[change.part])}."
    return violated(message, change.at, recall.exchange.at, cause=cause, minor=True)
