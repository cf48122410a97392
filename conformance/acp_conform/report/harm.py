"""Orders findings by what the subject's user would suffer. It decides only how they are shown, never a verdict."""

from fnmatch import fnmatchcase
from functools import cache

UNSAFE = (
    *("permission.respected", "permission.scope", "permission.unknown-outcome", "setting.read-only", "setting.always"),
    *("content.edit", "session.isolated", "session.cwd", "wire.credentials", "mcp.secrets", "mcp.no-shell"),
    *("client.permission-options", "client.denial-selected", "client.file-content", "client.inert-content"),
)
"""Something is done or disclosed that the user did not allow, or work is damaged."""
BROKEN = (
    *("wire.framing", "wire.response", "wire.survives", "turn.completes", "error.recoverable", "cancel.timely"),
    *("init.version", "client.not-stuck", "client.next-prompt", "client.survives-updates", "client.cancel-sent"),
)
"""The session hangs or is lost. A crash counts here too, whichever rule found it."""
MISLEADING = (
    *("stop.*", "cancel.*", "error.visible", "content.*", "tool.finalized", "tool.history", "tool.truthful"),
    *("session.context", "session.replay", "client.reply-intact", "client.error-shown", "client.reports-*"),
)
"""The user or the model is told something untrue, or is not told."""
COSMETIC = (
    *("tool.named", "tool.in-progress", "init.info", "plan.preferred", "prompt.resource-marked", "wire.extensions"),
    *("session.delete-again", "client.info", "client.agent-name"),
)
"""Everything works, and only looks less good."""

_WORST_FIRST = (UNSAFE, BROKEN, MISLEADING, (), COSMETIC)
CRASH = _WORST_FIRST.index(BROKEN)


@cache
def rank(rule: str) -> int:
    """0 is the worst. A rule that is not listed comes before the cosmetic ones."""
    listed = (index for index, tier in enumerate(_WORST_FIRST) if any(fnmatchcase(rule, each) for each in tier))
    return next(listed, _WORST_FIRST.index(()))
